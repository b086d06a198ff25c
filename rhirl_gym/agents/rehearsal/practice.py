"""Where an agent tries out its policies."""

from collections.abc import Sequence
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from rhirl_gym.envs.copies import private_copy
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.planner import Policies
from rhirl_gym.planning.rollouts import Rollouts, roll_out

MOST_COPIES = 64


class Practice(Protocol):
    def run(self, policies: Policies, n_policies: int, n_starts: int, max_steps: int) -> Rollouts:
        """Run every policy from the same fresh starts. Lanes go policy by policy."""


class ModelPractice:
    """Practice in a model, from starts that a private copy of the environment draws."""

    def __init__(self, env: gym.Env, dynamics: Dynamics, rng: np.random.Generator) -> None:
        self._env, self._dynamics, self._rng = private_copy(env), dynamics, rng
        self._env.reset(seed=int(rng.integers(2**31)))

    def starts(self, count: int) -> np.ndarray:
        return _as_states([self._env.reset()[0] for _ in range(count)])

    def run(self, policies: Policies, n_policies: int, n_starts: int, max_steps: int) -> Rollouts:
        starts, groups = np.tile(self.starts(n_starts), (n_policies, 1)), np.arange(n_policies).repeat(n_starts)
        return roll_out(self._advance, policies, starts, groups, max_steps)

    def _advance(self, lanes: np.ndarray, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._dynamics.step(states, actions, self._rng)


class RealPractice:
    """Practice in private copies of the environment itself, for at most `budget` steps. It never looks at a reward."""

    def __init__(self, env: gym.Env, budget: int, rng: np.random.Generator) -> None:
        self._env, self._rng, self._copies = env, rng, list[gym.Env]()
        self.budget, self.steps_taken = budget, 0

    def run(self, policies: Policies, n_policies: int, n_starts: int, max_steps: int) -> Rollouts:
        """A lane that the environment truncates, or that the budget cannot pay for, stops without an ending."""
        seeds = self._rng.integers(2**31, size=n_starts).tolist() * n_policies  # so that all meet the same luck
        groups = np.arange(n_policies).repeat(n_starts)
        firsts = range(0, len(seeds), MOST_COPIES)
        waves = [
            self._wave(policies, seeds[i : i + MOST_COPIES], groups[i : i + MOST_COPIES], max_steps) for i in firsts
        ]
        waves = [wave._replace(lanes=wave.lanes + first) for wave, first in zip(waves, firsts, strict=True)]
        return Rollouts(*map(np.concatenate, zip(*waves, strict=True)))

    def _wave(self, policies: Policies, seeds: list[int], groups: np.ndarray, max_steps: int) -> Rollouts:
        self._copies += [private_copy(self._env) for _ in seeds[len(self._copies) :]]
        starts = [copy.reset(seed=seed)[0] for copy, seed in zip(self._copies, seeds, strict=False)]
        terminated = np.zeros(len(seeds), bool)

        def advance(lanes: np.ndarray, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            if self.steps_taken + len(lanes) > self.budget:
                return states, np.ones(len(lanes), bool)
            self.steps_taken += len(lanes)
            steps = [self._copies[lane].step(a) for lane, a in zip(lanes.tolist(), actions.tolist(), strict=True)]
            next_states, _, terminated[lanes], truncated, _ = zip(*steps, strict=True)
            return _as_states(next_states), terminated[lanes] | np.array(truncated, bool)

        return roll_out(advance, policies, _as_states(starts), groups, max_steps)._replace(terminated=terminated)

    def close(self) -> None:
        while self._copies:
            self._copies.pop().close()


def _as_states(observations: Sequence[Any]) -> np.ndarray:
    return np.array(observations, np.float64).reshape(len(observations), -1)
