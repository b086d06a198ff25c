"""Finite sets of states that stand for a whole state space, so that a table of values can cover it."""

import math
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym.compiled import kernel
from rhirl_gym.planning.nodes import Nodes

FEW_LEVELS = 12
"""A variable seen at no more values than this is discrete, and keeps exactly those."""
MOST_POINTS = 100
"""Along one continuous variable."""


class Mesh(Protocol):
    tolerance: float
    """The relative change in values below which more sweeps over it are not worthwhile."""

    @property
    def states(self) -> np.ndarray:
        """[S, D]"""

    def locate(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each of states [N, D] as a weighted mean of the mesh's: their numbers [N, K] and their shares [N, K]."""


class Listing:
    """Every state of a finite model."""

    tolerance = 1e-12

    def __init__(self, states: np.ndarray) -> None:
        self._index = Nodes(states.shape[1], len(states))
        self._index.add(states, np.zeros(len(states), np.int32))
        self.states = self._index.states[: self._index.count]

    def numbers(self, states: np.ndarray) -> np.ndarray:
        """The row [N] of `self.states` that holds each of states [N, D]."""
        numbers = self._index.find(states)
        if (numbers < 0).any():
            raise ValueError(f"{states[numbers.argmin()].tolist()} is not one of the model's states")
        return numbers

    def locate(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.numbers(states)[:, None], np.ones((len(states), 1))


class Lattice:
    """A grid whose cells are cut into simplices (Kuhn's triangulation): a state lies between D + 1 points, not 2^D."""

    tolerance = 4e-4

    def __init__(self, axes: list[np.ndarray]) -> None:
        self.axes = axes
        self._ticks, self._firsts = np.concatenate(axes), np.cumsum([0, *map(len, axes)])

    @classmethod
    def around(cls, seen: np.ndarray, low: ArrayLike, high: ArrayLike, size: int) -> "Lattice | None":
        """At most `size` points around the states `seen` [N, D], within `low` and `high` [D]; None if too few."""
        reach = np.ptp(seen, axis=0) / 4
        least, most = np.clip([seen.min(axis=0) - reach, seen.max(axis=0) + reach], low, high)
        axes = [levels(column) for column in seen.clip(low, high).T]
        smooth = sum(axis is None for axis in axes)
        room = size / math.prod(len(axis) for axis in axes if axis is not None)
        points = min(int(room ** (1 / max(smooth, 1)) + 1e-9), MOST_POINTS)
        if points < (3 if smooth else 1):
            return None
        return cls([np.linspace(least[d], most[d], points) if axis is None else axis for d, axis in enumerate(axes)])

    @property
    def states(self) -> np.ndarray:
        return np.stack(np.meshgrid(*self.axes, indexing="ij"), axis=-1).reshape(-1, len(self.axes))

    def locate(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A state outside the lattice counts as the nearest on its edge."""
        return _simplices(self._ticks, self._firsts, states)


def outline(states: np.ndarray) -> np.ndarray:
    """The little [32, D] of states [N, D] that a lattice depends on: in each column, distinct values in order."""
    distinct = [_distinct(column) for column in states.T]
    return np.column_stack([values[np.linspace(0, len(values) - 1, 32).round().astype(int)] for values in distinct])


def _distinct(values: np.ndarray) -> np.ndarray:
    return values[np.unique(values.round(9), return_index=True)[1]]


def levels(values: np.ndarray) -> np.ndarray | None:
    """The points along a discrete variable, where a model may know no others; None for a continuous one."""
    if len(distinct := _distinct(values)) <= FEW_LEVELS:
        return distinct
    if not (distinct % 1).any() and np.ptp(distinct) < 10 * MOST_POINTS:
        return np.arange(distinct[0], distinct[-1] + 1)
    return None


@kernel
def _simplices(ticks: np.ndarray, firsts: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Walk from each cell's lowest corner to its highest, along the axes on which the state is furthest first."""
    size = states.shape[1]
    corners, shares = np.empty((len(states), size + 1), np.int32), np.empty((len(states), size + 1))
    fractions, strides = np.zeros(size + 1), np.empty(size, np.int64)
    for n in range(len(states)):
        corner, stride = 0, 1
        for placed in range(size):
            d = size - 1 - placed
            first, count = firsts[d], firsts[d + 1] - firsts[d]
            below, above = first, first + count - 1
            while above - below > 1:
                middle = (below + above) // 2
                below, above = (middle, above) if ticks[middle] <= states[n, d] else (below, middle)
            fraction = 0.0
            if count > 1:
                fraction = min(max((states[n, d] - ticks[below]) / (ticks[above] - ticks[below]), 0.0), 1.0)
            rank = placed
            while rank and fractions[rank - 1] < fraction:
                fractions[rank], strides[rank] = fractions[rank - 1], strides[rank - 1]
                rank -= 1
            fractions[rank], strides[rank] = fraction, stride * (above - below)
            corner += stride * (below - first)
            stride *= count
        corners[n, 0], shares[n, 0] = corner, 1 - fractions[0]
        for k in range(size):
            corners[n, k + 1], shares[n, k + 1] = corners[n, k] + strides[k], fractions[k] - fractions[k + 1]
    return corners, shares
