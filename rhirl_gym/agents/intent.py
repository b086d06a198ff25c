"""What the demonstrations were for, as a cost that any rollout can be given."""

from dataclasses import dataclass

import numpy as np

from rhirl_gym.agents.cleaning import last_quarter
from rhirl_gym.compiled import summing_kernel
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.planning.features import FeatureSet
from rhirl_gym.planning.model import Dynamics
from rhirl_gym.planning.rollouts import Rollouts

# The most that a rollout pays, where taking as long as the demonstrations costs 1:
FAILURE = 5.0  # for not turning out as they did
STRAYING = 2.0  # for visiting states unlike theirs
MISSING = 3.0  # for not passing where they did
AVOIDED = 2.0  # for triggering what they avoided

CAUTION = 0.5
"""The least aversion to a feature that the demonstrator never triggered."""
FAR = 3.0
"""Standard deviations beyond which a state is simply unlike the demonstrations."""
_MOST_STATES = 128


@dataclass(frozen=True)
class Intent:
    """A few statistics of the demonstrations, in the features' own terms, so that they hold in a changed world."""

    ends: np.ndarray
    """[] Whether the demonstrations reached an ending, rather than carrying on."""
    lengths: np.ndarray
    """[2] The mean and the greatest number of steps."""
    visited: np.ndarray
    """[V, C] The coordinates of demonstrated states."""
    finals: np.ndarray
    """[W, C] Those of the last quarter of each episode."""
    aversions: np.ndarray
    """[F] For each feature that is 0 or 1, how strongly the demonstrator avoided it."""

    @classmethod
    def of(cls, demos: Demos, features: FeatureSet, dynamics: Dynamics, rng: np.random.Generator) -> "Intent | None":
        """None if there are only fragments, which say nothing of how episodes should turn out."""
        if not (whole := [episode for episode in demos if not episode.fragment]):
            return None
        lengths, size = [len(episode) for episode in whole], features.coordinates
        visited = _thinned(demos.states, _MOST_STATES)
        finals = _thinned(np.concatenate([last_quarter(episode) for episode in whole]), _MOST_STATES)
        return cls(
            np.array(whole[0].terminated),
            np.array([np.mean(lengths), max(lengths)]),
            features(visited)[:, :size],
            features(finals)[:, :size],
            _aversions(demos, features, dynamics, rng),
        )

    def step_limits(self, env_limit: int | None) -> tuple[int, int]:
        """How long a rollout may last at first, and at most."""
        longest = int(self.lengths[1])
        most = env_limit or max(1000, 2 * longest)
        if self.ends:
            return min(max(int(self.lengths[0]), 100), most), most
        return (min(max(longest, 100), most),) * 2

    def judge(
        self, features: FeatureSet, spread: np.ndarray, hurry: bool, rollouts: Rollouts
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each rollout's cost [L], and whether it turned out as the demonstrations did [L]."""
        columns, steps = features(rollouts.arrivals), rollouts.steps
        costs = np.minimum(AVOIDED, rollouts.totals(columns @ self.aversions))
        if not (hurry and self.ends):
            strayed, missed = _unlikeness(columns, rollouts.lanes, len(steps), self.visited, spread)
            costs += STRAYING * rollouts.totals(strayed) / steps + MISSING * missed.mean(axis=1)
        if self.ends:
            pace = steps / self.lengths[0]
            costs += FAILURE * ~rollouts.ended + pace + (0 if hurry else np.maximum(0, pace - 1))
            return costs, rollouts.ended
        astray, _ = _unlikeness(features(rollouts.finals), np.arange(len(steps)), len(steps), self.finals, spread)
        astray[rollouts.ended] = 1.0
        return costs + FAILURE * astray, astray < 0.5


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]


def _aversions(demos: Demos, features: FeatureSet, dynamics: Dynamics, rng: np.random.Generator) -> np.ndarray:
    """The log of how much less often the demonstrator triggered a feature than random actions would have, less ln 2."""
    states, actions, n_actions = _thinned(demos.states, 5000), _thinned(demos.actions, 5000), dynamics.n_actions
    arrivals, _ = dynamics.step(states.repeat(n_actions, axis=0), np.tile(np.arange(n_actions), len(states)), rng)
    columns = features(arrivals).reshape(len(states), n_actions, -1)
    binary = np.isin(columns, (0, 1)).all(axis=(0, 1)) & (np.arange(columns.shape[2]) >= features.coordinates)
    by_chance, by_choice = columns.mean(axis=1).sum(axis=0), columns[np.arange(len(states)), actions].sum(axis=0)
    evidence = np.log(np.maximum(1.0, np.where(binary, (by_chance + 0.5) / (2 * by_choice + 1), 1.0)))
    return np.maximum(evidence, CAUTION * (binary & (by_choice == 0)))


def _unlikeness(
    columns: np.ndarray, lanes: np.ndarray, n_lanes: int, known: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Distances from 0 to 1, in units of `spread` [C].

    They run from each row of `columns` to the nearest of `known` [V, C], giving [N], and from each of those to
    the nearest row of each lane, giving [L, V].
    """
    points = (columns[:, : len(spread)] / spread / FAR).astype(np.float32)
    to_known, from_known = np.ones(len(points), np.float32), np.ones((n_lanes, len(known)), np.float32)
    targets = (known / spread / FAR).T.astype(np.float32, order="C")
    _lower(points, lanes, targets, to_known.view(np.int32), from_known.view(np.int32))
    return np.sqrt(to_known), np.sqrt(from_known)


@summing_kernel
def _lower(
    points: np.ndarray, lanes: np.ndarray, known: np.ndarray, to_known: np.ndarray, from_known: np.ndarray
) -> None:
    """Lower both tables to the least squared distances between `points` [N, C] and the columns of `known` [C, V].

    The tables hold float32 bits: floats that are not negative sort as their bits do, and integers take a SIMD min.
    """
    squares = np.empty(known.shape[1], np.float32)
    bits = squares.view(np.int32)
    for n in range(len(points)):
        squares[:] = 0
        for c in range(len(known)):
            for v in range(len(squares)):
                squares[v] += (known[c, v] - points[n, c]) ** 2
        least, of_lane = to_known[n], from_known[lanes[n]]
        for v in range(len(bits)):
            least, of_lane[v] = min(least, bits[v]), min(of_lane[v], bits[v])
        to_known[n] = least
