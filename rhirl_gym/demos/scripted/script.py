"""What every scripted demonstrator provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np


class Take(NamedTuple):
    """One episode to play: from where, how, and for how long if it is to stop early."""

    start: np.ndarray
    policy: Callable[[np.ndarray], Any]
    max_steps: int | None = None


class Script(ABC):
    """One demonstrator, whose habits are drawn once and shared by all their episodes."""

    styles: ClassVar[tuple[str, ...]]
    episodes: ClassVar[int]
    keywords: ClassVar[tuple[str, ...]] = ()

    def __init__(self, domain: Any, style: str, rng: np.random.Generator) -> None:
        self.domain, self.style, self.rng = domain, style, rng

    def starts(self, count: int) -> np.ndarray:
        return self.domain.starts(self.rng, count)

    def takes(self, starts: list[np.ndarray]) -> list[Take]:
        return [Take(start, self.act) for start in starts]

    @abstractmethod
    def act(self, state: np.ndarray) -> Any:
        """A discrete action or, where the domain is continuous, either kind."""
