"""Continuous actions, and the few candidates among them that a lookahead tries."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from rhirl_gym.arrays import subsample

MOST_PARTS = 4
"""With more, enough candidates to stand for the whole space make rehearsal too slow."""
_LEVELS = 5
"""Along each part, in the grid that supplies whatever candidates the demonstrations do not."""


@dataclass(frozen=True)
class Ranges:
    """A continuous action space. Part k of an action lies from `low[k]` to `high[k]`.

    To a learner that looks ahead, an action is the index of one of `n` candidates. Like a learned weight, they are
    no part of what makes two spaces equal.
    """

    low: tuple[float, ...]
    high: tuple[float, ...]
    shape: tuple[int, ...]
    dtype: str = field(default="float32", compare=False)
    chosen: tuple[tuple[float, ...], ...] = field(default=(), compare=False)
    """The candidates that `fitted_to` chose, if it has."""

    def __post_init__(self) -> None:
        """Take the lists of JSON too."""
        for name in ("low", "high", "shape"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        object.__setattr__(self, "chosen", tuple(map(tuple, self.chosen)))
        sized = len(self.low) == len(self.high) == self.size > 0 and np.dtype(self.dtype).kind == "f"
        if not sized or (self.chosen and not (len(self.chosen) == self.n and self.holds(np.array(self.chosen)).all())):
            raise ValueError(f"expected the bounds and the candidates of an action of shape {self.shape}")

    @classmethod
    def of(cls, space: Any) -> "Ranges | None":
        """None unless `space` is a Box of floats."""
        if not isinstance(space, Box) or space.low.dtype.kind != "f":
            return None
        low, high = (tuple(bound.ravel().tolist()) for bound in (space.low, space.high))
        return cls(low, high, tuple(map(int, space.shape)), space.low.dtype.name)

    def __str__(self) -> str:
        low, high = (", ".join(f"{value:g}" for value in bound) for bound in (self.low, self.high))
        return f"from [{low}] to [{high}]"

    @property
    def size(self) -> int:
        """The number of parts, K."""
        return math.prod(self.shape)

    @property
    def n(self) -> int:
        return 4 * self.size + 1

    @property
    def space(self) -> Box:
        return Box(self.shaped(np.array(self.low)), self.shaped(np.array(self.high)), dtype=np.dtype(self.dtype).type)

    def holds(self, actions: np.ndarray) -> np.ndarray:
        """Whether each [N] of actions [N, ...] has the right number of finite parts. Clipping mends the rest."""
        rows = actions.reshape(len(actions), -1)
        return np.isfinite(rows).all(axis=1) & (rows.shape[1] == self.size)

    def clipped(self, actions: ArrayLike) -> np.ndarray:
        """Actions [N, ...] as float64 rows [N, K] within the bounds."""
        actions = np.asarray(actions, float)
        if not (held := self.holds(actions)).all():
            raise ValueError(f"expected an action {self}, got {actions[held.argmin()].tolist()}")
        return actions.reshape(len(actions), -1).clip(self.low, self.high)

    def shaped(self, rows: np.ndarray) -> np.ndarray:
        """Rows [..., K] as the environment takes them."""
        return rows.reshape((*rows.shape[:-1], *self.shape)).astype(self.dtype)

    def finite_bounds(self, seen: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The bounds [K]. A missing one lies at the furthest of the actions `seen` [N, K], and at least 1 from 0."""
        rows = self.clipped(np.outer([-1, 1], np.ones(self.size)))
        rows = rows if seen is None else np.vstack([rows, seen])
        low, high = np.array(self.low), np.array(self.high)
        return np.where(low > -1e30, low, rows.min(axis=0)), np.where(high < 1e30, high, rows.max(axis=0))

    def stretched(self, units: np.ndarray) -> np.ndarray:
        """Rows [..., K] from -1 to 1, as networks give them, as the environment's actions."""
        middle, reach = self.frame
        return self.shaped((middle + reach * units).clip(self.low, self.high))

    @cached_property
    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        """The middle [K] of each part, and its reach [K] to either side."""
        low, high = self.finite_bounds()
        return (low + high) / 2, np.where(high > low, (high - low) / 2, 1.0)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Uniformly random rows [count, K]."""
        return rng.uniform(*self.finite_bounds(), (count, self.size))

    def require_few_parts(self) -> None:
        if self.size > MOST_PARTS:
            raise ValueError(
                f"a lookahead takes continuous actions of at most {MOST_PARTS} parts, but these have {self.size}; "
                "use RHIRL with its default model, features and horizon, which trains a network to look ahead, or "
                "BehaviorCloning if the environment cannot afford practice"
            )

    def fitted_to(self, actions: np.ndarray) -> "Ranges":
        """With the space's corners as candidates, then those of the actions [N, K] that best stand for the rest.

        This is greedy k-medoids. A grid over the space has the faintest say, so it fills any places left over.
        Of four parts, every other corner is enough to push hard in each direction.
        """
        self.require_few_parts()
        low, high = self.finite_bounds(actions)
        grid = np.array(list(product(*np.linspace(low, high, _LEVELS).T)))
        points = np.vstack([grid, subsample(actions, 500)]).astype(self.dtype).astype(float)
        say = np.where(np.arange(len(points)) < len(grid), 1e-6, 1.0)
        distances = self._distances(points, points)
        wanted = (self.size < 4) | ((grid == high).sum(axis=1) % 2 == 0)
        picked = np.flatnonzero(((grid == low) | (grid == high)).all(axis=1) & wanted)
        picked = picked[np.unique(grid[picked], axis=0, return_index=True)[1]].tolist()
        while len(picked) < self.n:
            picked.append((np.minimum(distances, distances[picked].min(axis=0)) @ say).argmin())
        return replace(self, chosen=tuple(sorted(map(tuple, points[picked].tolist()))))

    @cached_property
    def candidates(self) -> np.ndarray:
        """[A, K] Spread over the space, until they are `fitted_to` demonstrations."""
        return np.array(self.chosen or self.fitted_to(np.empty((0, self.size))).chosen)

    @cached_property
    def odds(self) -> np.ndarray:
        """[A] About how much of the space each candidate stands for. Drawn evenly, they would push to one side."""
        draws = self.draw(100 * self.n, np.random.default_rng(0))
        return np.bincount(self.encode(draws), minlength=self.n) / 100 + 0.1

    def encode(self, actions: ArrayLike) -> np.ndarray:
        """The index [N] of the candidate nearest to each of actions [N, ...]."""
        return self._distances(self.clipped(actions), self.candidates).argmin(axis=1)

    def decode(self, indices: ArrayLike) -> np.ndarray:
        return self.shaped(self.candidates[np.asarray(indices)])

    def mask(self, given: Any) -> None:
        """No continuous action is ever forbidden."""

    def _distances(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Squared [N, M], with each part's reach as its unit."""
        return (((rows[:, None] - others) / self.frame[1]) ** 2).sum(axis=2)
