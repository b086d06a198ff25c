"""The cross-entropy method (CEM), with a diagonal Gaussian, mirrored samples and log-rank weights."""

from dataclasses import dataclass

import numpy as np

MEMORY = 0.7
"""The share of the variance that carries over to the next round."""


@dataclass(frozen=True)
class Search:
    mean: np.ndarray
    """[P]"""
    variance: np.ndarray
    """[P] Zero holds a parameter fixed."""

    def ask(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Candidates [count, P]."""
        offsets = self.variance**0.5 * rng.standard_normal((count // 2, len(self.mean)))
        return self.mean + np.vstack([offsets, -offsets])

    def tell(self, elites: np.ndarray) -> "Search":
        """Move toward the best candidates [K, P], which come best first."""
        shares = np.log(len(elites) + 0.5) - np.log(np.arange(1, len(elites) + 1))
        shares, offsets = shares / shares.sum(), elites - self.mean
        return Search(self.mean + shares @ offsets, MEMORY * self.variance + (1 - MEMORY) * shares @ offsets**2)
