"""Where an agent tries out its policies. Neither place shows it a reward."""

import math
import time
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from rhirl_gym.envs.copies import private_copy
from rhirl_gym.models.arrays import Transitions
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.rollouts.record import Policies, Rollouts, roll_out
from rhirl_gym.spaces import Spaces

MOST_COPIES = 64


class Practice(Protocol):
    @property
    def steps_left(self) -> float:
        """Of its budget, which callers keep within."""

    @property
    def steps_unspent(self) -> float:
        """Of its budget in steps alone, however long they would take."""

    def run(self, policies: Policies, n_policies: int, n_starts: int, max_steps: int) -> Rollouts:
        """Run every policy from the same fresh starts. Lanes go policy by policy."""


class ModelPractice:
    """Practice in a model, from starts that a private copy of the environment draws."""

    steps_left = steps_unspent = math.inf

    def __init__(self, env: gym.Env, dynamics: Dynamics, rng: np.random.Generator) -> None:
        self._given, self._spaces, self._dynamics, self._rng = env, Spaces.of(env), dynamics, rng
        self._seed = int(rng.integers(2**31))

    @cached_property
    def _env(self) -> gym.Env:
        env = private_copy(self._given)
        env.reset(seed=self._seed)
        return env

    def starts(self, count: int) -> np.ndarray:
        return np.concatenate([self._spaces.encode([self._env.reset()[0]]) for _ in range(count)])

    def run(self, policies: Policies, n_policies: int, n_starts: int, max_steps: int) -> Rollouts:
        return self.run_from(self.starts(n_starts), policies, n_policies, max_steps)

    def run_from(self, starts: np.ndarray, policies: Policies, n_policies: int, max_steps: int) -> Rollouts:
        groups = np.arange(n_policies).repeat(len(starts))
        return roll_out(self._advance, policies, np.tile(starts, (n_policies, 1)), groups, max_steps)

    def _advance(self, lanes: np.ndarray, states: np.ndarray, scores: np.ndarray) -> Any:
        actions = scores.argmax(axis=1)
        next_states, terminated = self._dynamics.step(states, actions, self._rng)
        return actions, next_states, terminated, terminated


class RealPractice:
    """Practice in private copies of the environment itself, within `info["action_mask"]` where it gives one.

    A `watcher` is shown every step.
    """

    def __init__(
        self,
        env: gym.Env,
        budget: float,
        rng: np.random.Generator,
        seconds: float = math.inf,
        watcher: Callable[[Transitions], None] | None = None,
    ) -> None:
        self._watcher = watcher
        self._env, self._spaces, self._rng, self._copies = env, Spaces.of(env), rng, list[gym.Env]()
        self.budget, self.steps_taken, self._seconds, self._began = budget, 0, seconds, time.process_time()
        self._seconds_running, self._longest, self._cut_offs = 0.0, 0, Counter[int]()

    @property
    def step_limit(self) -> int | None:
        """The length of the longest episode, if the environment has cut several off there."""
        return self._longest if self._cut_offs[self._longest] > 1 else None

    @property
    def steps_left(self) -> float:
        """Of the `budget`, as far as the CPU `seconds` that are left will pay for them at the pace so far."""
        left = self._seconds - (time.process_time() - self._began)
        in_time = left * self.steps_taken / (self._seconds_running + 1e-9) if self.steps_taken else math.inf
        return min(self.steps_unspent, max(in_time, 0))

    @property
    def steps_unspent(self) -> float:
        return self.budget - self.steps_taken

    def run(self, policies: Policies, n_policies: int, n_starts: int, max_steps: int) -> Rollouts:
        seeds = self._rng.integers(2**31, size=n_starts).tolist() * n_policies  # so that all meet the same luck
        groups = np.arange(n_policies).repeat(n_starts)
        waves = [slice(first, first + MOST_COPIES) for first in range(0, len(seeds), MOST_COPIES)]
        began = time.process_time()
        rollouts = Rollouts.joined([self._wave(policies, seeds[wave], groups[wave], max_steps) for wave in waves])
        self._seconds_running += time.process_time() - began
        self._longest = max(self._longest, int(rollouts.steps.max()))
        self._cut_offs.update(rollouts.steps[~rollouts.terminated & (rollouts.steps < max_steps)].tolist())
        if self._watcher:
            self._watcher(rollouts.transitions)
        return rollouts

    def _wave(self, policies: Policies, seeds: list[int], groups: np.ndarray, max_steps: int) -> Rollouts:
        spaces, copies = self._spaces, self._copies
        copies += [private_copy(self._env) for _ in seeds[len(copies) :]]
        starts, infos = zip(*(copy.reset(seed=seed) for copy, seed in zip(copies, seeds, strict=False)), strict=True)
        masks = [spaces.action_mask(info) for info in infos]

        def advance(lanes: np.ndarray, states: np.ndarray, scores: np.ndarray) -> Any:
            running, actions = lanes.tolist(), scores.argmax(axis=1)
            for row, lane in enumerate(running):
                if (mask := masks[lane]) is not None:
                    actions[row] = np.where(mask, scores[row], -np.inf).argmax()
            decoded = spaces.decode_actions(actions)
            taken = zip(running, decoded.tolist() if decoded.ndim == 1 else decoded, strict=True)
            seen, _, terminated, truncated, infos = zip(
                *[copies[lane].step(action) for lane, action in taken], strict=True
            )
            for lane, info in zip(running, infos, strict=True):
                masks[lane] = spaces.action_mask(info)
            self.steps_taken += len(running)
            ended = np.array(terminated, bool)
            return actions, _finite(spaces.encode(seen)), ended, ended | np.array(truncated, bool)

        return roll_out(advance, policies, _finite(spaces.encode(starts)), groups, max_steps)

    def close(self) -> None:
        while self._copies:
            self._copies.pop().close()


def _finite(states: np.ndarray) -> np.ndarray:
    if not (finite := np.isfinite(states).all(axis=1)).all():
        raise ValueError(f"expected finite observations, but the environment gave {states[finite.argmin()].tolist()}")
    return states
