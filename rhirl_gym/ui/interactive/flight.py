"""One episode as it unfolds, live or replayed."""

from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.demos.episodes import Episode
from rhirl_gym.rollouts.actors import Actor


class Flight:
    """The states [D] so far and the actions between them."""

    def __init__(self, start: Any) -> None:
        self.states = [_as_state(start)]
        self.actions: list[int] = []
        self.terminated = self.over = False

    def episode(self, first_step: int = 0, fragment: bool = False) -> Episode:
        states, actions = np.array(self.states[first_step:]), np.array(self.actions[first_step:])
        return Episode(states, actions, self.terminated, fragment=fragment)


class LiveFlight(Flight):
    """Resets the environment, then steps it."""

    def __init__(self, env: gym.Env, seed: int | None, start: Any = None, max_steps: int | None = None) -> None:
        self._env, self._max_steps = env, max_steps
        self.observation, _ = env.reset(seed=seed, options=None if start is None else {"state": start})
        super().__init__(self.observation)

    def step(self, action: Any) -> None:
        self.observation, _, terminated, truncated, _ = self._env.step(action)
        self.states.append(_as_state(self.observation))
        self.actions.append(action)
        self.terminated = bool(terminated)
        self.over = bool(terminated or truncated) or len(self.actions) == self._max_steps

    def fly(self, pilot: Actor) -> None:
        """Let an agent take one step."""
        if not self.actions:
            pilot.restart()
        action = pilot([self.observation])[0]
        self.step(action if action.ndim else action.item())


class Replay(Flight):
    """Shows the recorded states themselves, so slips and other physics replay as they happened."""

    def __init__(self, episode: Episode, max_steps: int | None = None) -> None:
        super().__init__(episode.observations[0])
        self._episode, self._length = episode, min(len(episode), max_steps or len(episode))

    def step(self) -> None:
        episode, done = self._episode, len(self.actions) + 1
        self.actions.append(int(episode.actions[done - 1]))
        self.states.append(episode.observations[min(done, len(episode.observations) - 1)])
        self.over = done == self._length
        self.terminated = done == len(episode) and episode.terminated


def _as_state(observation: Any) -> np.ndarray:
    return np.array(observation, float).reshape(-1)
