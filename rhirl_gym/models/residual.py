"""A learned model that is too slow to look ahead in, but true enough to solve for values in."""

import numpy as np

from rhirl_gym.arrays import subsample
from rhirl_gym.models.arrays import Transitions
from rhirl_gym.models.regression import RegressionModel

FEATURES, MOST_STEPS = 256, 20_000
_RIDGE = 1e-3


class ResidualModel:
    """A regression model, plus what it misses, by ridge regression on random Fourier features (Rahimi and Recht)."""

    def __init__(self, base: RegressionModel, transitions: Transitions, rng: np.random.Generator) -> None:
        self._base, self.n_actions = base, base.n_actions
        self._low, self._high, self._mean, self._spread = base.arrays["frame"]
        size = len(self._mean)
        self._waves = (rng.standard_normal((size, FEATURES)) / size**0.5).astype(np.float32)
        shifts = rng.uniform(0, 2 * np.pi, FEATURES) + 0.3 * rng.standard_normal((self.n_actions, FEATURES))
        self._shifts = shifts.astype(np.float32)
        states, actions, next_states, _ = (subsample(column, MOST_STEPS) for column in transitions)
        inputs, missed = self._features(states, actions).astype(float), next_states - base.step(states, actions)[0]
        self._gains = np.linalg.solve(inputs.T @ inputs + _RIDGE * np.eye(FEATURES), inputs.T @ missed).astype(
            np.float32
        )

    def step(self, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        next_states = self._base.step(states, actions)[0] + self._features(states, actions) @ self._gains
        next_states = next_states.clip(self._low, self._high)
        return next_states, self._base.ends(next_states)

    def _features(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return np.cos(((states - self._mean) / self._spread).astype(np.float32) @ self._waves + self._shifts[actions])
