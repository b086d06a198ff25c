"""What the demonstrations were for, as a cost that any rollout can be given."""

from dataclasses import dataclass

import numpy as np

from rhirl_gym.agents.cleaning import last_quarter
from rhirl_gym.compiled import summing_kernel
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.planning.features import FeatureSet
from rhirl_gym.planning.model import Dynamics
from rhirl_gym.planning.rollouts import Rollouts

FAILURE = 3.0
STYLE = 2.0
PACE = 0.3
FAR = 3.0
"""Standard deviations beyond which a state is simply unlike the demonstrations."""
_MOST_STATES = 256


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

    def costs(
        self, rollouts: Rollouts, features: FeatureSet, spread: np.ndarray, hurry: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each rollout's cost [L], and whether it turned out as the demonstrations did [L]."""
        columns, steps = features(rollouts.arrivals), rollouts.steps
        costs = np.minimum(2.0, rollouts.totals(columns @ self.aversions))
        if not (hurry and self.ends):
            costs += STYLE * rollouts.totals(_unlikeness(columns, self.visited, spread)) / steps
        if self.ends:
            pace = steps / self.lengths[0]
            costs += FAILURE * ~rollouts.ended + (pace if hurry else PACE * pace + np.maximum(0, pace - 1))
            return costs, rollouts.ended
        astray = np.where(rollouts.ended, 1.0, _unlikeness(features(rollouts.finals), self.finals, spread))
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
    return np.log(np.maximum(1.0, np.where(binary, (by_chance + 0.5) / (2 * by_choice + 1), 1.0)))


def _unlikeness(columns: np.ndarray, known: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """From 0 to 1: how far each row [N] is from the nearest of `known` [V, C], in units of `spread` [C]."""
    scaled = (columns[:, : len(spread)] / spread).astype(np.float32), (known / spread).T.astype(np.float32, order="C")
    return np.minimum(np.sqrt(_nearest(*scaled)) / FAR, 1.0)


@summing_kernel
def _nearest(points: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The squared distance [N] from each of `points` [N, C] to the nearest column of `known` [C, V]."""
    nearest, squares = np.empty(len(points), np.int32), np.empty(known.shape[1], np.float32)
    ranks = squares.view(np.int32)  # floats that are not negative sort as their bits do, and integers take a SIMD min
    for n in range(len(points)):
        squares[:] = 0
        for c in range(len(known)):
            for v in range(known.shape[1]):
                squares[v] += (known[c, v] - points[n, c]) ** 2
        least = ranks[0]
        for v in range(len(ranks)):
            least = min(least, ranks[v])
        nearest[n] = least
    return nearest.view(np.float32)
