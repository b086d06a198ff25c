"""What the models that an agent makes for itself have in common."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from rhirl_gym.arrays import Arrays
from rhirl_gym.spaces import Spaces


class Transitions(NamedTuple):
    """States [N, D], actions [N], next states [N, D], and whether each step ended its episode [N]."""

    states: np.ndarray
    actions: np.ndarray
    next_states: np.ndarray
    terminated: np.ndarray

    @classmethod
    def joined(cls, parts: list["Transitions"]) -> "Transitions":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class ArrayModel(ABC):
    """A model that is nothing but `arrays`, so that an agent's file can hold it."""

    name: ClassVar[str]
    """What `model=` calls it."""

    def __init__(self, spaces: Spaces) -> None:
        self.spaces, self.n_actions = spaces, spaces.n_actions
        self._arrays: Arrays = {}

    @property
    def blank(self) -> bool:
        return not self._arrays

    @property
    def arrays(self) -> Arrays:
        if self.blank:
            raise ValueError("this model has not been learned yet; call fit(demos) first")
        return self._arrays

    @abstractmethod
    def restore(self, arrays: Arrays) -> None:
        """Take back `arrays`, checking that they fit."""


class LearnedModel(ArrayModel):
    """A model that is only an estimate, so it cannot vouch for a demonstration or for an agent."""

    name = "learned"
    explore_steps: ClassVar[int]
    """The default budget of exploration."""

    @abstractmethod
    def learn(self, transitions: Transitions) -> None: ...
