"""The navigation grid's rules."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.compiled import kernel
from rhirl_gym.envs.domain import DeterministicDomain, Domain, PaperSettings, Payoffs
from rhirl_gym.envs.navigation import maps
from rhirl_gym.envs.scene import Scene
from rhirl_gym.rewards.features import FeatureSet

NORTH, SOUTH, EAST, WEST = range(4)
MOVES = ((0, 1), (0, -1), (1, 0), (-1, 0))
VEERS = np.array([[NORTH, EAST, WEST], [SOUTH, EAST, WEST], [EAST, NORTH, SOUTH], [WEST, NORTH, SOUTH]])
"""For each action: itself, then the two that a slip turns it into."""
_GOAL, _OBSTACLE = 1, 2


@kernel
def _cell(states: np.ndarray, i: int, width: int, height: int) -> tuple[int, int]:
    x, y = states[i, 0], states[i, 1]
    if not (0 <= x < width and 0 <= y < height and x == int(x) and y == int(y)):
        raise ValueError("a navigation state is a cell of the map: two whole numbers (x, y)")
    return int(x), int(y)


@kernel
def look_up(table: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The rows [N, F] of a table [width, height, F] at states [N, 2]."""
    rows = np.empty((len(states), table.shape[2]))
    for i in range(len(states)):
        x, y = _cell(states, i, table.shape[0], table.shape[1])
        for column in range(table.shape[2]):
            rows[i, column] = table[x, y, column]
    return rows


@kernel
def _advance(
    world: np.ndarray,
    states: np.ndarray,
    actions: np.ndarray,
    next_states: np.ndarray,
    terminated: np.ndarray,
    obstacle: np.ndarray,
) -> None:
    """`world` [width, height] marks goals and obstacles."""
    width, height = world.shape
    for i in range(len(states)):
        if not NORTH <= actions[i] <= WEST:
            raise ValueError("navigation's actions are 0 to 3")
        x, y = _cell(states, i, width, height)
        dx, dy = MOVES[actions[i]]
        x, y = min(max(x + dx, 0), width - 1), min(max(y + dy, 0), height - 1)
        next_states[i, 0], next_states[i, 1] = x, y
        terminated[i], obstacle[i] = world[x, y] == _GOAL, world[x, y] == _OBSTACLE


class Grid(Domain):
    """Walk to a blue cell, around the colours in `avoid`."""

    state_names = ("x", "y")
    action_names = ("north", "south", "east", "west")
    n_actions = 4
    payoffs = Payoffs(ending=1.0, obstacle=-10.0, otherwise=0.0)
    default_horizon = 20
    landmarks = ("layout",)
    advance = staticmethod(_advance)

    def __init__(self, cells: np.ndarray, avoid: str, slip: float) -> None:
        self.cells = cells
        self.width, self.height = cells.shape
        self.slip = slip
        avoided = maps.colour_codes(avoid)
        self.avoid = "".join(maps.LETTERS[code] for code in avoided)
        self.settings = {"layout": maps.write_layout(cells), "avoid": self.avoid, "slip": slip}
        self.world = (_GOAL * (cells == maps.BLUE) + _OBSTACLE * np.isin(cells, avoided)).astype(np.int8)
        # Gymnasium warns of a Box whose bounds are equal, as those of a corridor would be.
        self.low, self.high = np.zeros(2), np.maximum(np.array(cells.shape) - 1.0, 1.0)

    @cached_property
    def states(self) -> np.ndarray:
        """Every state [width * height, 2], x outer. Listing them marks the model as finite."""
        return np.ascontiguousarray(np.indices(self.cells.shape, float).reshape(2, -1).T)

    @cached_property
    def _empty_cells(self) -> np.ndarray:
        return self.states[self.cells.ravel() == maps.EMPTY]

    def starts(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Any empty cell."""
        if not len(self._empty_cells):
            raise ValueError('the layout has no empty cell to start from; pass options={"state": (x, y)}')
        return self._empty_cells[rng.integers(len(self._empty_cells), size=count)]

    def checked_start(self, state: ArrayLike) -> np.ndarray:
        start = super().checked_start(state)
        _checked_cell("the state", start.tolist(), self.cells)
        return start

    def feature_sets(self) -> dict[str, FeatureSet]:
        return self._feature_sets

    @cached_property
    def _feature_sets(self) -> dict[str, FeatureSet]:
        from rhirl_gym.envs.navigation.features import feature_sets

        return feature_sets(self)

    def scene(self) -> Scene:
        from rhirl_gym.envs.navigation.drawing import GridScene

        return GridScene(self)

    def paper_settings(self, horizon: int) -> PaperSettings:
        """From the paper's longest horizon on, the goal is in sight and the colours alone are enough."""
        if checks.whole("the horizon of the paper's recipe on navigation", horizon) >= 45:
            return PaperSettings(beta=10, gamma=0.99, learning_rate=1e-3, steps=10, features="colours")
        return PaperSettings(beta=10, gamma=0.99, learning_rate=1e-5 if horizon else 1e-4, steps=10)


class FirmGrid(Grid, DeterministicDomain):
    """Every move goes where it was meant to."""


class SlipperyGrid(Grid):
    """With probability `slip`, a move veers to its left or its right."""

    @property
    def _chances(self) -> np.ndarray:
        return np.array([1 - self.slip, self.slip / 2, self.slip / 2])

    def slipped(self, actions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        veers = _veers(actions)
        return veers[np.arange(len(veers)), self._chances[:2].cumsum().searchsorted(rng.random(len(veers)), "right")]

    def outcomes(self, states: ArrayLike, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pure model: next states [N, 3, 2], terminated [N, 3] and probabilities [N, 3]."""
        states = self.as_states(states)
        next_states, terminated, _ = self.move(states.repeat(3, axis=0), _veers(actions).ravel())
        return next_states.reshape(-1, 3, 2), terminated.reshape(-1, 3), np.tile(self._chances, (len(states), 1))


def navigation(
    layout: str | Sequence[str] | None = None, goal: Sequence[int] | None = None, avoid: str = "RGP", slip: float = 0.0
) -> Grid:
    cells = maps.read_layout(maps.paper_layout() if layout is None else layout)
    if goal is not None:
        cells[cells == maps.BLUE] = maps.EMPTY
        cells[_checked_cell("goal", goal, cells)] = maps.BLUE
    slip = checks.number("slip", slip, 0, 1)
    return (SlipperyGrid if slip else FirmGrid)(cells, avoid, slip)


def _veers(actions: ArrayLike) -> np.ndarray:
    actions = np.asarray(actions)
    if actions.ndim != 1 or actions.dtype.kind not in "iu" or ((actions < NORTH) | (actions > WEST)).any():
        raise ValueError(f"navigation's actions are whole numbers from 0 to 3, got {actions}")
    return VEERS[actions]


def _checked_cell(name: str, cell: Any, cells: np.ndarray) -> tuple[int, int]:
    width, height = cells.shape
    if np.shape(cell) != (2,) or cell[0] not in range(width) or cell[1] not in range(height):
        raise ValueError(f"{name} must be a cell (x, y) of the {width} x {height} map, got {cell!r}")
    return int(cell[0]), int(cell[1])
