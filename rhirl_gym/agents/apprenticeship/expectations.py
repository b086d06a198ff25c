"""Feature expectations, (1 - gamma) E[sum of gamma^t features], of the demonstrator and of any policy."""

import math
from typing import NamedTuple

import numpy as np

from rhirl_gym.agents.apprenticeship.task import Policy
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.planning.model import Dynamics
from rhirl_gym.planning.rewards import LinearReward
from rhirl_gym.planning.rollouts import roll_out

LANES = 256
"""About how many episodes estimate an expectation when the model or the policy is random."""


class Steps(NamedTuple):
    """M steps of several episodes, or lanes."""

    lanes: np.ndarray
    times: np.ndarray
    last: np.ndarray
    """[M] Whether its lane goes no further."""
    states: np.ndarray
    actions: np.ndarray
    arrivals: np.ndarray
    ended: np.ndarray

    @classmethod
    def shown(cls, demos: Demos, dynamics: Dynamics, rng: np.random.Generator) -> "Steps":
        """The model supplies a last observation that is missing."""
        parts = []
        for lane, episode in enumerate(demos):
            times, arrivals = np.arange(len(episode)), episode.observations[1:]
            if len(arrivals) < len(episode):
                arrivals = np.vstack([arrivals, dynamics.step(episode.states[-1:], episode.actions[-1:], rng)[0]])
            last, lanes = times == times[-1], np.full(len(times), lane)
            parts.append((lanes, times, last, episode.states, episode.actions, arrivals, last & episode.terminated))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def taken(
        cls, policy: Policy, starts: np.ndarray, max_steps: int, dynamics: Dynamics, rng: np.random.Generator
    ) -> "Steps":
        log: list[tuple[np.ndarray, ...]] = []

        def advance(lanes: np.ndarray, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            arrivals, ended = dynamics.step(states, actions, rng)
            times = np.full(len(lanes), len(log))
            log.append((lanes, times, ended | (times == max_steps - 1), states, actions, arrivals, ended))
            return arrivals, ended

        roll_out(advance, lambda states, _: policy(states), starts, np.zeros(len(starts), int), max_steps)
        return cls(*map(np.concatenate, zip(*log, strict=True)))

    def features(self, reward: LinearReward, rows: np.ndarray | slice) -> np.ndarray:
        return reward.columns(self.states[rows], self.actions[rows], self.arrivals[rows], self.ended[rows])


class Expectations:
    """Measures a policy as the demonstrator was measured: from the same starts, and for as long.

    An episode that ended counts for ever, with its last step repeated. One that was cut short counts until the cut.
    """

    def __init__(
        self, demos: Demos, dynamics: Dynamics, reward: LinearReward, gamma: float, step_limit: int, seed: int
    ) -> None:
        self._dynamics, self._reward, self._gamma, self._seed = dynamics, reward, gamma, seed
        self._starts = np.array([episode.observations[0] for episode in demos])
        self._windows = np.array([math.inf if episode.terminated else len(episode) for episode in demos])
        longest = max(map(len, demos))
        self._max_steps = int(min(self._windows.max(), max(longest, min(step_limit, 4 / (1 - gamma)))))
        self.shown = Steps.shown(demos, dynamics, np.random.default_rng(seed))
        self.expert = self._mean(self.shown, self._windows)

    def of(self, policy: Policy, random: bool = False) -> np.ndarray:
        """[P]. Every policy meets the same stream of random numbers."""
        repeats = math.ceil(LANES / len(self._starts)) if random or self._dynamics.kind != "step" else 1
        starts, rng = self._starts.repeat(repeats, axis=0), np.random.default_rng(self._seed)
        steps = Steps.taken(policy, starts, self._max_steps, self._dynamics, rng)
        return self._mean(steps, self._windows.repeat(repeats))

    def scales(self, wandered: Steps, rng: np.random.Generator) -> np.ndarray:
        """Each feature's spread [P] over equally many demonstrated and random steps."""
        drawn = [
            steps.features(self._reward, rng.integers(len(steps.lanes), size=500)) for steps in (self.shown, wandered)
        ]
        scales = np.vstack(drawn).std(axis=0)
        if self._reward.pays_ending:  # a single step, but it stands for the rest of time
            scales[-1 - len(self._reward.action_feature_names)] = 0.5
        return np.where(scales > 1e-9, scales, 1.0)

    def _mean(self, steps: Steps, windows: np.ndarray) -> np.ndarray:
        until = np.minimum(np.where(steps.last, math.inf, steps.times + 1), windows[steps.lanes])
        shares = np.maximum(self._gamma**steps.times - self._gamma**until, 0) / len(windows)
        chunks = (slice(first, first + 8192) for first in range(0, len(shares), 8192))
        return np.sum([shares[rows] @ steps.features(self._reward, rows) for rows in chunks], axis=0)
