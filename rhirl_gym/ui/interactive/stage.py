"""Pictures of a flight: one of our domains with an agent's reward and plan, or any environment's own rendering."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.envs.canvas import Canvas
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.envs.domain import Domain
from rhirl_gym.envs.scene import NIGHT, ORANGE, WHITE
from rhirl_gym.envs.sdl import pygame
from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.ui.insight import RewardMap, domain_of, path_ahead
from rhirl_gym.ui.interactive.flight import Flight, Replay

STEPS_AHEAD = 30


class Stage(ABC):
    reward_map: RewardMap | None = None
    shows_plans = False

    def __init__(self, env: gym.Env) -> None:
        self.env = env

    def show_reward(self, reward_map: RewardMap | None) -> None:  # noqa: B027
        """Only our own domains have a plane to draw it on."""

    def checked_starts(self, starts: Any) -> list[np.ndarray]:
        """One state [D] or several [E, D], as a list."""
        raise ValueError("a start can be chosen only in rhirl_gym's own environments")

    @abstractmethod
    def picture(self, flight: Flight, share: float, pilot: Actor | None) -> pygame.Surface:
        """The flight, `share` of the way through its last step. `pilot` is the agent that flies, if one does."""


class DomainStage(Stage):
    shows_plans = True

    def __init__(self, env: gym.Env, domain: Domain) -> None:
        super().__init__(env)
        self.domain, self.scene = domain, domain.scene()
        self._world = Canvas.of(self.scene)
        self._planner: Actor | None = None
        self._plan: list[np.ndarray] = []
        self._plan_ends = False
        domain.move(domain.low[None], [0])  # load the kernel now, not at the first key

    def show_reward(self, reward_map: RewardMap | None) -> None:
        self.reward_map = reward_map
        self._world = Canvas.of(self.scene, None if reward_map is None else reward_map.colours())

    def checked_starts(self, starts: Any) -> list[np.ndarray]:
        several = np.iterable(starts) and any(map(np.iterable, starts))
        return [self.domain.checked_start(start) for start in (starts if several else [starts])]

    def picture(self, flight: Flight, share: float, pilot: Actor | None) -> pygame.Surface:
        canvas, past = self._world.copy(), flight.states[:-1] or flight.states
        state = past[-1] + share * (flight.states[-1] - past[-1])
        canvas.line(np.array([*past, state])[:, :2], ORANGE, bold=True)
        if pilot is not None and pilot.batched and not flight.over:
            canvas.discs(np.array(self._plan_from(flight.states[-1], pilot))[1:, :2], 2, WHITE, rim=NIGHT)
        resting = not flight.actions or (flight.over and share == 1)
        self.scene.paint_actor(canvas, state, None if resting else flight.actions[-1])
        return canvas.surface

    def _plan_from(self, state: np.ndarray, pilot: Actor) -> list[np.ndarray]:
        """The pilot's path from `state`. While the flight follows it, each step costs just one more decision."""
        known = self._plan[:2] if pilot is self._planner else []
        if known and np.array_equal(known[0], state):
            return self._plan
        if known and np.array_equal(known[-1], state):
            del self._plan[0]
            if not self._plan_ends:
                self._plan[-1:], self._plan_ends = path_ahead(pilot, self.domain, self._plan[-1], 1)
        else:
            self._plan, self._plan_ends = path_ahead(pilot, self.domain, state, STEPS_AHEAD)
        self._planner = pilot
        return self._plan


class RenderedStage(Stage):
    """Another Gymnasium environment, rendered once a step."""

    _shown: np.ndarray | None = None

    def picture(self, flight: Flight, share: float, pilot: Actor | None) -> pygame.Surface:
        if flight.states[-1] is not self._shown:
            self._shown = flight.states[-1]
            if isinstance(flight, Replay):
                self._pose(self._shown)
            self._picture = pygame.surfarray.make_surface(np.asarray(self.env.render()).swapaxes(0, 1))
        return self._picture

    def _pose(self, state: np.ndarray) -> None:
        """Put the environment in a recorded state, as Gymnasium's classic-control and toy-text ones allow."""
        inner: Any = self.env.unwrapped
        self.env.reset()
        if hasattr(inner, "s") and state.shape == (1,):
            inner.s = int(state[0])
        elif np.shape(getattr(inner, "state", 0)) == state.shape:
            inner.state = state
        else:
            raise ValueError(f"cannot replay {type(inner).__name__}: its observations do not give its whole state")


@contextmanager
def staged(env: gym.Env | EnvConfig | str) -> Iterator[Stage]:
    """A stage for an environment. One that cannot be drawn as it is gets a private twin that can."""
    if isinstance(env, gym.Env):
        domain = domain_of(env)
        if domain is not None and env.render_mode != "human":
            yield DomainStage(env, domain)
            return
        if env.render_mode == "rgb_array":
            yield RenderedStage(env)
            return
    if (config := EnvConfig.given(env)) is None:
        raise ValueError(f'expected an environment\'s id, or one made with render_mode="rgb_array"; got {env}')
    with config.make("rgb_array") as twin:
        if "rgb_array" not in twin.metadata.get("render_modes", ()):
            raise ValueError(f"{config.id} cannot be shown: it has no rgb_array rendering")
        with staged(twin) as stage:
            yield stage
