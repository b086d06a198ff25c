"""What a fit found, for the user to inspect."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class History:
    """The J policies that a fit found. The first acts at random."""

    weights: np.ndarray
    """[J, P] The reward that each was solved for; zero for the first."""
    expectations: np.ndarray
    """[J, P] Their feature expectations."""
    expert: np.ndarray
    """[P] The demonstrator's."""
    scales: np.ndarray
    """[P] The unit of each feature, in which distances and margins are measured."""
    margins: np.ndarray
    """[J] The mixture's distance from the demonstrator once each had joined it."""
    mixture: np.ndarray
    """[J] The share of each in the final mixture."""

    def __post_init__(self) -> None:
        count, size = len(self.margins), len(self.expert)
        shapes = [(count, size)] * 2 + [(size,)] * 2 + [(count,)] * 2
        if count < 2 or [array.shape for array in vars(self).values()] != shapes:
            raise ValueError("the arrays of its policies do not fit together")

    def number_of(self, weights: np.ndarray) -> int | None:
        """The policy that was solved for weights [P], if any was."""
        same = (self.weights[1:] == weights).all(axis=1)
        return int(same.argmax()) + 1 if same.any() else None

    @property
    def distances(self) -> np.ndarray:
        """[J] Each policy's own distance from the demonstrator."""
        return np.linalg.norm((self.expectations - self.expert) / self.scales, axis=1)
