"""Features: functions from states [N, D], or from states and actions, to [N, F].

The planner works through them a column at a time, so those that are laid out by column save it a copy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym.arrays import spread_of
from rhirl_gym.compiled import kernel

StateFeatures = Callable[[np.ndarray], np.ndarray]
ActionFeatures = Callable[[np.ndarray, np.ndarray], np.ndarray]
Units = tuple[tuple[float, ...], tuple[float, ...]]
"""The mean and the gain of each coordinate. A tuple's length is part of its type, so kernels unroll loops over it."""
MOST_UNROLLED = 8
"""With more coordinates, the compiler gives up unrolling, and listing their products is the faster way."""


@dataclass(frozen=True)
class FeatureSet:
    """Named features.

    The first `coordinates` columns describe the state. A learner standardises them on the demonstrations, adds
    their products, and measures in them how far a state is from the demonstrated ones.
    """

    function: StateFeatures
    names: tuple[str, ...]
    as_states: Callable[[ArrayLike], np.ndarray] = np.asarray
    coordinates: int = 0
    form: "QuadraticForm | None" = None

    def __call__(self, states: ArrayLike) -> np.ndarray:
        return self.function(self.as_states(states))

    def standardisation(self, states: np.ndarray) -> np.ndarray:
        """The mean and the spread [2, C] of the coordinates over states [N, D]."""
        if not self.coordinates:
            return np.empty((2, 0))
        coordinates = self(states)[:, : self.coordinates]
        return np.array([coordinates.mean(axis=0), spread_of(coordinates)])

    def quadratic(self, standardisation: np.ndarray) -> "FeatureSet":
        """The standardised coordinates, their products, then the other columns as they are."""
        if not self.coordinates:
            return self
        named, others = self.names[: self.coordinates], self.names[self.coordinates :]
        products = [f"{a}^2" if a == b else f"{a} * {b}" for a, b in combinations_with_replacement(named, 2)]
        mean, gain = standardisation[0].copy(), 1 / standardisation[1]
        form = QuadraticForm(self, (tuple(mean.tolist()), tuple(gain.tolist()))) if len(mean) <= MOST_UNROLLED else None

        def features(states: np.ndarray) -> np.ndarray:
            columns = np.ascontiguousarray(self(states).T)
            listed = np.empty((len(columns) + len(products), columns.shape[1]))
            _list_quadratic(columns, mean, gain, listed)
            return listed.T

        return FeatureSet(features, (*named, *products, *others), form=form)


class QuadraticForm(NamedTuple):
    """What quadratic features are made of, from which a reward is found without listing the products."""

    base: FeatureSet
    units: Units


@kernel
def _list_quadratic(columns: np.ndarray, mean: np.ndarray, gain: np.ndarray, features: np.ndarray) -> None:
    """Write features [F, N] from columns [C + G, N], of which the first C are coordinates."""
    size, count, n_products = len(mean), columns.shape[1], len(mean) * (len(mean) + 1) // 2
    row = size
    for i in range(size):
        for n in range(count):
            features[i, n] = (columns[i, n] - mean[i]) * gain[i]
    for i in range(size):
        for j in range(i, size):
            for n in range(count):
                features[row, n] = features[i, n] * features[j, n]
            row += 1
    for i in range(size, len(columns)):
        for n in range(count):
            features[n_products + i, n] = columns[i, n]


def checked_columns(what: str, values: ArrayLike, rows: int, columns: int | None = None) -> np.ndarray:
    """What a user's feature function returned, as the kernels need it: finite, contiguous float64 [N, F]."""
    table = np.ascontiguousarray(values, np.float64)
    if table.ndim != 2 or len(table) != rows or columns not in (None, table.shape[1]):
        raise ValueError(f"{what} must return an array [{rows}, {columns or 'F'}], got {list(table.shape)}")
    if not np.isfinite(table).all():
        raise ValueError(f"{what} must be finite, but column {np.isfinite(table).all(axis=0).argmin()} is not")
    return table
