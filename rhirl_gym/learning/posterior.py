"""The maximum a posteriori (MAP) estimate of the weights, and the paper's plain gradient ascent."""

from typing import NamedTuple

import numpy as np

from rhirl_gym.planning.likelihood import Likelihood
from rhirl_gym.progress import Progress

PRECISION = 0.5
"""Of the Gaussian prior on scaled weights."""
MAX_ITERATIONS = 300


class Estimate(NamedTuple):
    weights: np.ndarray
    converged: bool


def feature_scales(likelihood: Likelihood, size: int) -> np.ndarray:
    """How much each feature's lookahead return differs between the actions, over the demonstrated states [P].

    In these units one prior serves every domain. A feature on which no demonstrated choice bears keeps its own unit.
    """
    nudges = 1e-9 / likelihood.backup.beta * np.eye(size)  # too small to move the policy off uniform
    spreads = np.array([likelihood.q_values(nudge).var(axis=1).mean() ** 0.5 / 1e-9 for nudge in nudges])
    spreads *= likelihood.backup.beta
    return likelihood.backup.beta * np.where(spreads > 1e-9, spreads, 1.0)


def fit_map(
    likelihood: Likelihood, scales: np.ndarray, start: np.ndarray | None = None, counts: np.ndarray | None = None
) -> Estimate:
    """Maximise the posterior by L-BFGS, from `start` [P] or zero. `counts` [N] says how much each step counts."""
    from scipy.optimize import minimize

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = likelihood(scaled / scales, counts)
        return PRECISION / 2 * scaled @ scaled - value, PRECISION * scaled - gradient / scales

    scaled = np.zeros(len(scales)) if start is None else start * scales
    found = minimize(loss, scaled, jac=True, method="L-BFGS-B", options={"maxiter": MAX_ITERATIONS, "ftol": 1e-7})
    return Estimate(found.x / scales, bool(found.success))


def ascend(likelihood: Likelihood, size: int, learning_rate: float, steps: int, progress: Progress) -> Estimate:
    """Fixed steps of gradient ascent from zero, with no prior."""
    weights, gradient = np.zeros(size), np.full(size, np.inf)
    for done in range(steps):
        progress("fitting", done, steps)
        gradient = likelihood(weights)[1]
        weights = weights + learning_rate * gradient
    progress("fitting", steps, steps)
    return Estimate(weights, bool(np.abs(gradient).max() < 1e-4 * likelihood.n_steps))
