"""Where an agent tries out its policies."""

from typing import Protocol

import gymnasium as gym
import numpy as np

from rhirl_gym.envs.copies import private_copy
from rhirl_gym.planning.model import Dynamics
from rhirl_gym.planning.planner import Policies
from rhirl_gym.planning.rollouts import Rollouts, roll_out


class Practice(Protocol):
    def run(self, policies: Policies, n_policies: int, n_starts: int, max_steps: int) -> Rollouts:
        """Run every policy from the same fresh starts. Lanes go policy by policy."""


class ModelPractice:
    """Practice in a model, from starts that a private copy of the environment draws."""

    def __init__(self, env: gym.Env, dynamics: Dynamics, rng: np.random.Generator) -> None:
        self._env, self._dynamics, self._rng = private_copy(env), dynamics, rng
        self._env.reset(seed=int(rng.integers(2**31)))

    def starts(self, count: int) -> np.ndarray:
        return np.array([self._env.reset()[0] for _ in range(count)], np.float64).reshape(count, -1)

    def run(self, policies: Policies, n_policies: int, n_starts: int, max_steps: int) -> Rollouts:
        starts, groups = np.tile(self.starts(n_starts), (n_policies, 1)), np.arange(n_policies).repeat(n_starts)
        return roll_out(self._advance, policies, starts, groups, max_steps)

    def _advance(self, lanes: np.ndarray, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._dynamics.step(states, actions, self._rng)
