"""Features: functions from states [N, D], or from states and actions, to [N, F]."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym.arrays import spread_of
from rhirl_gym.compiled import kernel

StateFeatures = Callable[[np.ndarray], np.ndarray]
ActionFeatures = Callable[[np.ndarray, np.ndarray], np.ndarray]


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
        mean, gain = tuple(standardisation[0].tolist()), tuple((1 / standardisation[1]).tolist())
        return FeatureSet(lambda states: _quadratic(self(states), mean, gain), (*named, *products, *others))


@kernel
def _quadratic(columns: np.ndarray, mean: tuple[float, ...], gain: tuple[float, ...]) -> np.ndarray:
    """A tuple's length is part of its type, so this is compiled for each size, with its short loops unrolled."""
    size, others = len(mean), columns.shape[1] - len(mean)
    features = np.empty((len(columns), size * (size + 3) // 2 + others))
    for n in range(len(columns)):
        for i in range(size):
            features[n, i] = (columns[n, i] - mean[i]) * gain[i]
        column = np.uint64(size)
        for i in range(size):
            for j in range(i, size):
                features[n, column] = features[n, np.uint64(i)] * features[n, np.uint64(j)]
                column += np.uint64(1)
        for i in range(others):
            features[n, column + np.uint64(i)] = columns[n, np.uint64(size + i)]
    return features


def checked_columns(what: str, values: ArrayLike, rows: int, columns: int | None = None) -> np.ndarray:
    """What a user's feature function returned, as the kernels need it: finite, contiguous float64 [N, F]."""
    table = np.ascontiguousarray(values, np.float64)
    if table.ndim != 2 or len(table) != rows or columns not in (None, table.shape[1]):
        raise ValueError(f"{what} must return an array [{rows}, {columns or 'F'}], got {list(table.shape)}")
    if not np.isfinite(table).all():
        raise ValueError(f"{what} must be finite, but column {np.isfinite(table).all(axis=0).argmin()} is not")
    return table
