"""Practice in private copies of the environment, with actions of any size. It passes on no reward."""

from collections.abc import Callable
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rhirl_gym.envs.copies import private_copy
from rhirl_gym.learning.amortised.track import FAR, Track
from rhirl_gym.spaces import Spaces

LANES = 10
NOISES = np.linspace(0.015, 0.285, LANES)
PATIENCE = np.geomspace(1, 0.1, LANES)
"""Each lane's noise on actions, and the share of a demonstration's length after which it starts again."""
LEAST_PATIENCE = 100

Policy = Callable[[np.ndarray], np.ndarray]
"""From standardised states [N, D] to actions [N, K] that span -1 to 1."""


class Steps(NamedTuple):
    """Each is [T, lanes, ...]."""

    states: np.ndarray
    actions: np.ndarray
    next_states: np.ndarray
    costs: np.ndarray
    """The distance from the track."""
    afterwards: np.ndarray
    """Where an episode ended or was lost, the cost of every step from then on; elsewhere NaN."""
    restarted: np.ndarray


class Lanes:
    def __init__(self, env: gym.Env, track: Track, rng: np.random.Generator) -> None:
        self._spaces, self._track, self._rng, self.steps_taken = Spaces.of(env), track, rng, 0
        self._copies = [private_copy(env) for _ in range(LANES)]
        self._patience = np.maximum(PATIENCE * track.lengths.max(), LEAST_PATIENCE)
        self._states, self._ages, self._limits = np.zeros((LANES, self._spaces.size), np.float32), *np.zeros((2, LANES))
        for lane in range(LANES):
            self._restart(lane)

    def explore(self, policy: Policy, steps: int) -> Steps:
        """Go on with each lane's episode, with noise, and begin another when it is over or has lost the track."""
        log = []
        for _ in range(steps // LANES):
            states = self._states
            actions = self._rng.normal(policy(states), NOISES[:, None]).clip(-1, 1).astype(np.float32)
            next_states, terminated, truncated = self._step(self._copies, actions)
            costs = self._track.distances(next_states).min(axis=1)
            afterwards = np.where(costs > self._limits, costs, np.nan)
            if terminated.any():
                afterwards[terminated] = self._track.ending_costs(next_states[terminated])
            self._states, self._ages = next_states.copy(), self._ages + 1
            over = ~np.isnan(afterwards) | truncated | (self._ages >= self._patience)
            log.append((states, actions, next_states, costs, afterwards, over))
            for lane in np.flatnonzero(over).tolist():
                self._restart(lane)
        return Steps(*map(np.array, zip(*log, strict=True)))

    def trial(self, policy: Policy, seeds: list[int], length: int) -> list[tuple[float, bool]]:
        """The track's verdict on an episode from each seed, with no noise. Exploration cannot go on afterwards."""
        paths = [[self._seen([copy.reset(seed=seed)[0]])[0]] for copy, seed in zip(self._copies, seeds, strict=False)]
        running, ended = np.arange(len(paths)), np.zeros(len(paths), bool)
        for _ in range(length):
            actions = policy(np.array([paths[lane][-1] for lane in running]))
            states, ended[running], truncated = self._step([self._copies[lane] for lane in running], actions)
            for lane, state in zip(running, states, strict=True):
                paths[lane].append(state)
            if not len(running := running[~(ended[running] | truncated)]):
                break
        return [self._track.judge(np.array(path), end, length) for path, end in zip(paths, ended, strict=True)]

    def close(self) -> None:
        while self._copies:
            self._copies.pop().close()

    def _restart(self, lane: int) -> None:
        start = self._seen([self._copies[lane].reset(seed=int(self._rng.integers(2**31)))[0]])
        self._states[lane], self._ages[lane] = start[0], 0
        self._limits[lane] = FAR + self._track.distances(start).min()

    def _step(self, copies: list[gym.Env], actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        assert self._spaces.ranges
        outcomes = [copy.step(a) for copy, a in zip(copies, self._spaces.ranges.stretched(actions), strict=True)]
        seen, _, terminated, truncated, _ = zip(*outcomes, strict=True)
        self.steps_taken += len(copies)
        return self._seen(seen), np.array(terminated, bool), np.array(truncated, bool)

    def _seen(self, observations: tuple | list) -> np.ndarray:
        if not np.isfinite(states := self._spaces.encode(observations)).all():
            raise ValueError("expected finite observations, but the environment gave a NaN or an infinity")
        return self._track.standard(states)
