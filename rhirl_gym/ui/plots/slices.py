"""A plane to draw on in any environment: a map of discrete states, or a slice through two variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.envs.scene import GREY, Box, Landmark

POINTS = 80
"""Along each side of a slice."""
MOST_LABELS = 400


@dataclass(frozen=True)
class Slice:
    """The states that differ from `rest` [D] in two variables. If those are the same one, it is a strip."""

    variables: tuple[int, int]
    rest: np.ndarray
    extent: Box
    labels: tuple[str, str]
    slice_note: str
    to_scale = tiled = False

    @classmethod
    def through(cls, states: np.ndarray, names: Sequence[str], variables: Sequence[int]) -> "Slice":
        """Around states [N, D], with the other variables at their medians."""
        x, y = variables
        margins = np.where(np.ptp(states, axis=0) > 0, np.ptp(states, axis=0) / 10, 1)
        low, high = states.min(axis=0) - margins, states.max(axis=0) + margins
        note = "with the other variables at their medians" * (len(names) > 2)
        return cls((x, y), np.median(states, axis=0), (low[x], high[x], low[y], high[y]), (names[x], names[y]), note)

    def landmarks(self) -> list[Landmark]:
        return []

    def probes(self) -> np.ndarray:
        (left, right, bottom, top), shares = self.extent, (np.arange(POINTS) + 0.5) / POINTS
        states = np.tile(self.rest, (POINTS, POINTS, 1))
        states[..., self.variables[1]] = bottom + shares * (top - bottom)
        states[..., self.variables[0]] = left + shares[:, None] * (right - left)
        return states

    def path(self, states: np.ndarray) -> np.ndarray:
        return states[:, self.variables]


@dataclass(frozen=True)
class Map:
    """Discrete states as cells: on the grid of a toy-text environment, or else in rows, by number."""

    cells: np.ndarray
    """[S, 2] The column of each state, and its row from the bottom. Several states may share a cell."""
    letters: Sequence[str]
    """[S]"""
    labels: tuple[str, str] = ("column", "row, from the bottom")
    to_scale = tiled = True

    @classmethod
    def of(cls, env: gym.Env, n_states: int, first_state: int) -> "Map":
        world: Any = env.unwrapped
        numbers, drawn = np.arange(n_states), np.asarray(getattr(world, "desc", ()))
        labels, letters = cls.labels, [""] * n_states
        if drawn.ndim == 2 and drawn.size == n_states:  # FrozenLake
            rows, columns = np.divmod(numbers, drawn.shape[1])
            letters = drawn.ravel().astype(str).tolist()
        elif np.size(shape := getattr(world, "shape", 0)) == 2 and np.prod(shape) == n_states:  # CliffWalking
            rows, columns = np.unravel_index(numbers, shape)
        elif hasattr(world, "decode") and hasattr(world, "locs"):  # Taxi
            rows, columns = np.array([tuple(world.decode(number))[:2] for number in numbers]).T
            stands = dict(zip(world.locs, "RGYB", strict=False))
            letters = [stands.get(place, "") for place in zip(rows.tolist(), columns.tolist(), strict=True)]
        else:
            rows, columns = np.divmod(numbers, int(np.ceil(n_states**0.5)))
            labels, letters = ("states by number, row by row", ""), (numbers + first_state).astype(str).tolist()
        return cls(np.column_stack([columns, rows.max() - rows]), letters, labels)

    @property
    def extent(self) -> Box:
        right, top = self.cells.max(axis=0) + 0.5
        return -0.5, right, -0.5, top

    @property
    def slice_note(self) -> str:
        return "at best in each cell" * (len(self._firsts) < len(self.cells))

    def landmarks(self) -> list[Landmark]:
        """A letter in the corner of each cell that has one."""
        shown = self._firsts if len(self._firsts) <= MOST_LABELS else self._firsts[:0]
        corners = zip(self.cells[shown].tolist(), (self.letters[state] for state in shown), strict=True)
        return [Landmark((x - 0.5, x - 0.15, y + 0.15, y + 0.5), GREY, text) for (x, y), text in corners if text]

    def spread(self, values: np.ndarray) -> np.ndarray:
        """The best [X, Y] in each cell of a value for each state [S]; NaN where there is no state."""
        grid = np.full(self.cells.max(axis=0) + 1, np.nan)
        np.fmax.at(grid, (self.cells[:, 0], self.cells[:, 1]), values)
        return grid

    def path(self, states: np.ndarray) -> np.ndarray:
        return self.cells[states[:, 0].astype(int)].astype(float)

    @property
    def _firsts(self) -> np.ndarray:
        return np.unique(self.cells, axis=0, return_index=True)[1]


def numbered(variables: Any, names: Sequence[str]) -> list[int]:
    """Two variables that a user gave by name or by number."""
    if np.shape(variables) != (2,):
        raise ValueError(f"variables must be two of {', '.join(names)}, or their numbers; got {variables!r}")
    return [
        names.index(checks.one_of("a variable", each, names))
        if isinstance(each, str)
        else checks.whole("a variable's number", each, 0, len(names) - 1)
        for each in variables
    ]
