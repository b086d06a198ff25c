"""Practice in private copies of the environment, with actions of any size. It passes on no reward."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rhirl_gym.envs.copies import private_copy
from rhirl_gym.learning.amortised.track import CLOSING, FAR, Track
from rhirl_gym.spaces import Spaces

LANES = 10
NOISES = np.linspace(0.015, 0.285, LANES)
PATIENCE = np.geomspace(1, 0.1, LANES)
"""Each lane's noise on actions, and the share of an episode's length after which it starts again."""
LEAST_PATIENCE = 100
OPENINGS = 20

Policy = Callable[[np.ndarray], np.ndarray]
"""From standardised states [N, D] to actions [N, K] that span -1 to 1."""


class Steps(NamedTuple):
    """Each is [T, lanes, ...]."""

    states: np.ndarray
    actions: np.ndarray
    next_states: np.ndarray
    anchors: np.ndarray
    """The number of the track's anchor that is nearest to the next state."""
    afterwards: np.ndarray
    """Where an episode ended or was lost, the cost of every step from then on; elsewhere NaN."""
    restarted: np.ndarray


class Lanes:
    def __init__(self, env: gym.Env, track: Track, length: int, rng: np.random.Generator) -> None:
        """An episode has at most `length` steps."""
        self._spaces, self._track, self.length, self._rng, self.steps_taken = Spaces.of(env), track, length, rng, 0
        self._copies = [private_copy(env) for _ in range(LANES)]
        self._patience = np.maximum(PATIENCE * length, LEAST_PATIENCE)
        self._trails = np.zeros((LANES, CLOSING + 1, self._spaces.size), np.float32)
        self._ages, self._limits = np.zeros((2, LANES))
        for lane in range(LANES):
            self._restart(lane)

    def explore(self, policy: Policy, steps: int) -> Steps:
        """Go on with each lane's episode, with noise, and begin another when it is over or has lost the track."""
        log = []
        for _ in range(steps // LANES):
            states = self._trails[:, -1].copy()
            actions = self._rng.normal(policy(states), NOISES[:, None]).clip(-1, 1).astype(np.float32)
            next_states, terminated, truncated = self._step(self._copies, actions)
            self._trails, self._ages = np.hstack([self._trails[:, 1:], next_states[:, None]]), self._ages + 1
            distances = self._track.distances(next_states).min(axis=1)
            afterwards = np.where(distances > self._limits, distances, np.nan)
            for lane in np.flatnonzero(terminated).tolist():  # a bad ending is no way out, however far off the start
                cost = self._track.ending_cost(self._trails[lane])
                afterwards[lane] = cost if cost < FAR else max(distances[lane], self._limits[lane])
            over = ~np.isnan(afterwards) | truncated | (self._ages >= self._patience)
            log.append((states, actions, next_states, self._track.nearest(next_states), afterwards, over))
            for lane in np.flatnonzero(over).tolist():
                self._restart(lane)
        return Steps(*map(np.array, zip(*log, strict=True)))

    def trial(self, policy: Policy, seeds: list[int]) -> list[tuple[np.ndarray, bool]]:
        """The path from each seed with no noise, and whether it ended. Exploration cannot go on afterwards."""
        paths = [[self._seen([copy.reset(seed=seed)[0]])[0]] for copy, seed in zip(self._copies, seeds, strict=False)]
        running, ended = np.arange(len(paths)), np.zeros(len(paths), bool)
        for _ in range(self.length):
            actions = policy(np.array([paths[lane][-1] for lane in running]))
            states, ended[running], truncated = self._step([self._copies[lane] for lane in running], actions)
            for lane, state in zip(running, states, strict=True):
                paths[lane].append(state)
            if not len(running := running[~(ended[running] | truncated)]):
                break
        return list(zip(map(np.array, paths), ended.tolist(), strict=True))

    def starts(self, seeds: list[int]) -> np.ndarray:
        """[N, D] As the environment gives them. Exploration cannot go on afterwards."""
        return np.vstack([self._spaces.encode([self._copies[0].reset(seed=seed)[0]]) for seed in seeds])

    def close(self) -> None:
        while self._copies:
            self._copies.pop().close()

    def _restart(self, lane: int) -> None:
        start = self._seen([self._copies[lane].reset(seed=int(self._rng.integers(2**31)))[0]])
        self._trails[lane], self._ages[lane] = start, 0
        self._limits[lane] = FAR + self._track.distances(start).min()

    def _step(self, copies: list[gym.Env], actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        assert self._spaces.ranges
        outcomes = [copy.step(a) for copy, a in zip(copies, self._spaces.ranges.stretched(actions), strict=True)]
        seen, _, terminated, truncated, _ = zip(*outcomes, strict=True)
        self.steps_taken += len(copies)
        return self._seen(seen), np.array(terminated, bool), np.array(truncated, bool)

    def _seen(self, observations: tuple | list) -> np.ndarray:
        return self._track.standard(_finite(self._spaces.encode(observations)))


def scatter(env: gym.Env, actions: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """The spread [D] that the environment's starts leave after the same actions [T, K], and the steps that took."""
    with closing(private_copy(env)) as copy:
        lasts, steps = zip(*(_replayed(copy, actions, int(rng.integers(2**31))) for _ in range(OPENINGS)), strict=True)
    low, high = np.quantile(_finite(Spaces.of(env).encode(lasts)), [0.25, 0.75], axis=0)
    return (high - low) / 1.35, sum(steps)


def seconds_a_step(env: gym.Env, actions: np.ndarray) -> tuple[float, int]:
    """The CPU time of a step, over actions [T, K] from a start, and the steps that took."""
    with closing(private_copy(env)) as copy:
        _, first = _replayed(copy, actions[:1], 0)  # which may compile or load
        began, (_, steps) = time.process_time(), _replayed(copy, actions, 0)
        return (time.process_time() - began) / steps, first + steps


def _replayed(env: gym.Env, actions: np.ndarray, seed: int) -> tuple[Any, int]:
    ranges, seen, steps = Spaces.of(env).ranges, env.reset(seed=seed)[0], 0
    assert ranges
    for action in ranges.shaped(actions):
        (seen, _, terminated, truncated, _), steps = env.step(action), steps + 1
        if terminated or truncated:
            break
    return seen, steps


def _finite(states: np.ndarray) -> np.ndarray:
    if not np.isfinite(states).all():
        raise ValueError("expected finite observations, but the environment gave a NaN or an infinity")
    return states
