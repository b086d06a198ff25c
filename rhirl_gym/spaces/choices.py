"""Finite action spaces, whose actions learners see as indices from 0."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Discrete, MultiBinary, MultiDiscrete
from numpy.typing import ArrayLike

from rhirl_gym.spaces.parts import leaves, part_bounds


@dataclass(frozen=True)
class Choices:
    """A finite action space. Part k of an action is one of `counts[k]` whole numbers from `firsts[k]`."""

    counts: tuple[int, ...]
    firsts: tuple[int, ...]
    shape: tuple[int, ...] = ()

    @classmethod
    def of(cls, space: gym.Space) -> "Choices | None":
        """None unless `space` is Discrete, MultiDiscrete or MultiBinary."""
        if isinstance(space, Discrete):
            return cls((int(space.n),), (int(space.start),))
        if not isinstance(space, MultiDiscrete | MultiBinary):
            return None
        low, high = (tuple(map(int, bound)) for bound in part_bounds(space))
        return cls(tuple(last + 1 - first for first, last in zip(low, high, strict=True)), low, space.shape or ())

    def __str__(self) -> str:
        low, high = list(self.firsts), (np.add(self.firsts, self.counts) - 1).tolist()
        return f"from {low} to {high}" if self.shape else f"from {low[0]} to {high[0]}"

    @property
    def n(self) -> int:
        return math.prod(self.counts)

    @property
    def space(self) -> gym.Space:
        if not self.shape:
            return Discrete(self.counts[0], start=self.firsts[0])
        return MultiDiscrete(np.reshape(self.counts, self.shape), start=np.reshape(self.firsts, self.shape))

    @property
    def size(self) -> int:
        """The number of parts."""
        return len(self.counts)

    def holds(self, actions: np.ndarray) -> np.ndarray:
        """Whether each [N] of actions [N, ...] is one of these."""
        offsets = actions.reshape(len(actions), -1)
        if offsets.shape[1] != len(self.counts):
            return np.zeros(len(actions), bool)
        offsets = offsets - self.firsts
        return ((offsets >= 0) & (offsets < self.counts) & (offsets % 1 == 0)).all(axis=1)

    def encode(self, actions: ArrayLike) -> np.ndarray:
        actions = np.asarray(actions)
        if not (held := self.holds(actions)).all():
            raise ValueError(f"expected an action {self}, got {actions[held.argmin()].tolist()}")
        offsets = actions.reshape(len(actions), -1).astype(np.int64) - self.firsts
        return np.asarray(np.ravel_multi_index(tuple(offsets.T), self.counts))

    def decode(self, indices: ArrayLike) -> np.ndarray:
        indices = np.asarray(indices)
        if not self.shape:
            return np.asarray(indices + self.firsts[0]) if self.firsts[0] else indices
        return (np.stack(np.unravel_index(indices, self.counts), -1) + self.firsts).reshape(*indices.shape, *self.shape)

    def mask(self, given: Any) -> np.ndarray | None:
        """Which actions [A] are allowed; None if there is no mask, or it allows nothing, as at an ending.

        `given` has a flag for each action. Where an action has parts it may instead have a flag for each value of
        each part, as a tuple of masks (Gymnasium's way) or end to end (sb3-contrib's).
        """
        if given is None:
            return None
        flags = np.concatenate([np.ravel(part) for _, part in leaves(given)]).astype(bool)
        if len(flags) == sum(self.counts):
            flags = reduce(np.logical_and.outer, np.split(flags, np.cumsum(self.counts)[:-1])).ravel()
        if len(flags) != self.n:
            raise ValueError(f"expected an action mask with a flag for each of {self.n} actions, got {given!r}")
        return flags if flags.any() else None
