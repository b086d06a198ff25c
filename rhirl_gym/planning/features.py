"""Features: functions from states [N, D] to [N, F]."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

StateFeatures = Callable[[np.ndarray], np.ndarray]
ActionFeatures = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class FeatureSet:
    """Named features that a model offers.

    The first `coordinates` columns describe the state. A learner standardises them on the demonstrations, adds
    their products, and measures in them how far a state is from the demonstrated ones.
    """

    function: StateFeatures
    names: tuple[str, ...]
    as_states: Callable[[ArrayLike], np.ndarray] = np.asarray
    coordinates: int = 0

    def __call__(self, states: ArrayLike) -> np.ndarray:
        return self.function(self.as_states(states))
