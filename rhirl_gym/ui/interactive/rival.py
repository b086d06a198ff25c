"""A second agent, which flies from the same starts as the first."""

from typing import Any

from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.envs.copies import private_copy
from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.ui.insight import reward_map
from rhirl_gym.ui.interactive.flight import LiveFlight
from rhirl_gym.ui.interactive.stage import Stage, route_of, stage_of

GRACE = 20
"""Once the leader has finished, a rival gets half as many steps again, and this many more."""


class Rival:
    """It has a copy of the leader's world to itself."""

    def __init__(self, agent: Any, name: str, stage: Stage, leader: LiveFlight) -> None:
        config = EnvConfig.of(stage.env)  # a copy goes without its pictures, and so may not render
        self.name, self.stage = name, stage_of(config.make("rgb_array") if config else private_copy(stage.env))
        self.stage.show(reward_map(agent, self.stage.env), route_of(agent))
        self.follow(leader)
        self._pilot = Actor(agent, self.stage.env, self.flight.observation)

    def follow(self, leader: LiveFlight) -> None:
        """Begin where `leader` begins."""
        self._leader, self.flight = leader, leader.again(self.stage.env)

    def step(self) -> None:
        if not self.flight.over:
            self.flight.fly(self._pilot)
            self.flight.over |= self._leader.over and len(self.flight.actions) > 1.5 * len(self._leader.actions) + GRACE
