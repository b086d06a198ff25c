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
    signs: np.ndarray
    """[P] 1 or -1 keeps a parameter on that side of zero; 0 leaves it free."""

    def ask(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Candidates [count, P]."""
        offsets = self.variance**0.5 * rng.standard_normal((count // 2, len(self.mean)))
        candidates = self.mean + np.vstack([offsets, -offsets])
        return np.where(candidates * self.signs < 0, -candidates, candidates)

    def tell(self, elites: np.ndarray) -> "Search":
        """Move toward the best candidates [K, P], which come best first."""
        shares = np.log(len(elites) + 0.5) - np.log(np.arange(1, len(elites) + 1))
        shares, offsets = shares / shares.sum(), elites - self.mean
        variance = MEMORY * self.variance + (1 - MEMORY) * shares @ offsets**2
        return Search(self.mean + shares @ offsets, variance, self.signs)
