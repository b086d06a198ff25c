"""One episode as it unfolds, live or replayed."""

from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.demos.episodes import Episode
from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.spaces import flattened


class Flight:
    """The flattened observations [D] so far, and the actions between them."""

    def __init__(self, start: Any) -> None:
        self.states = [flattened([start])[0]]
        self.actions: list[Any] = []
        self.terminated = self.over = False

    def episode(self, first_step: int = 0, fragment: bool = False, failed: bool = False) -> Episode:
        states, actions = np.array(self.states[first_step:]), np.array(self.actions[first_step:])
        return Episode(states, actions, self.terminated, fragment=fragment, failed=failed)


class LiveFlight(Flight):
    """Resets the environment, then steps it. The same `seed` and `start` begin the same flight."""

    def __init__(self, env: gym.Env, seed: int, start: Any = None, max_steps: int | None = None) -> None:
        self._env, self.seed, self.start, self.max_steps = env, seed, start, max_steps
        self.observation, self.info = env.reset(seed=seed, options=None if start is None else {"state": start})
        super().__init__(self.observation)

    def again(self, env: gym.Env) -> "LiveFlight":
        return LiveFlight(env, self.seed, self.start, self.max_steps)

    def step(self, action: np.ndarray) -> None:
        taken = action if action.ndim else action.item()
        self.observation, _, terminated, truncated, self.info = self._env.step(taken)
        self.states.append(flattened([self.observation])[0])
        self.actions.append(taken)
        self.terminated = bool(terminated)
        self.over = bool(terminated or truncated) or len(self.actions) == self.max_steps

    def ask(self, pilot: Actor) -> np.ndarray:
        """What an agent would do now. One with a memory must be asked at every step."""
        if not self.actions:
            pilot.restart()
        return pilot([self.observation], [self.info])[0]

    def fly(self, pilot: Actor) -> None:
        """Let an agent take one step."""
        self.step(self.ask(pilot))


class Replay(Flight):
    """Shows the recorded states themselves, so slips and other physics replay as they happened."""

    def __init__(self, episode: Episode, max_steps: int | None = None) -> None:
        super().__init__(episode.observations[0])
        self._episode, self._length = episode, min(len(episode), max_steps or len(episode))

    def step(self) -> None:
        episode, done = self._episode, len(self.actions) + 1
        self.actions.append(episode.actions[done - 1].tolist())
        self.states.append(episode.observations[min(done, len(episode.observations) - 1)])
        self.over = done == self._length
        self.terminated = done == len(episode) and episode.terminated
