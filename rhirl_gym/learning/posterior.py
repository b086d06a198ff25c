"""The posterior over the weights: its maximum (MAP) and its width. Also the paper's plain gradient ascent."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rhirl_gym.planning.likelihood import Likelihood
from rhirl_gym.planning.sweeps import log_softmax
from rhirl_gym.progress import Progress

PRECISION = 0.5
"""Of the Gaussian prior on scaled weights."""
MAX_ITERATIONS = 300


class Estimate(NamedTuple):
    weights: np.ndarray
    converged: bool


@dataclass(frozen=True)
class Posterior:
    """A Gaussian over P weights. Only the first K have a width: a network's parameters are too many."""

    mode: np.ndarray
    """[P]"""
    covariance: np.ndarray
    """[K, K]"""

    @property
    def intervals(self) -> np.ndarray:
        """95% bounds [P, 2]."""
        reach = np.full(len(self.mode), np.inf)
        reach[: len(self.covariance)] = 1.96 * np.sqrt(np.diag(self.covariance))
        return np.column_stack([self.mode - reach, self.mode + reach])

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """[count, P]"""
        offsets = rng.multivariate_normal(np.zeros(len(self.covariance)), self.covariance, count, check_valid="ignore")
        return self.mode + np.pad(offsets, ((0, 0), (0, len(self.mode) - len(self.covariance))))

    def after(self, other: "Posterior") -> "Posterior":
        """Of the other's weights and then these, which were fitted to other steps."""
        from scipy.linalg import block_diag

        whole = len(other.covariance) == len(other.mode)
        return Posterior(np.append(other.mode, self.mode), block_diag(other.covariance, *[self.covariance] * whole))


def laplace(likelihood: Likelihood, mode: np.ndarray, scales: np.ndarray) -> Posterior:
    """The Laplace approximation, with the Fisher information for the likelihood's curvature.

    It covers the weights before the first whose scale is infinite.
    """
    size, beta = int(np.isfinite(scales).cumprod().sum()), likelihood.backup.beta
    q = likelihood.q_values(mode)
    policy = np.exp(log_softmax(q, beta))
    slopes = np.empty((size, *q.shape))  # of beta Q, in scaled weights
    for k in range(size):
        nudged = mode.copy()
        nudged[k] += 1e-6 / scales[k]
        slopes[k] = (likelihood.q_values(nudged) - q) * beta / 1e-6
    scores = ((slopes - (slopes * policy).sum(axis=2, keepdims=True)) * np.sqrt(policy)).reshape(size, -1)
    covariance = np.linalg.inv(scores @ scores.T + PRECISION * np.eye(size))
    return Posterior(mode.copy(), covariance / np.outer(scales[:size], scales[:size]))


def feature_scales(likelihood: Likelihood, size: int) -> np.ndarray:
    """How much each feature's lookahead return differs between the actions, over the demonstrated states [P].

    In these units one prior serves every domain. A feature on which no demonstrated choice bears keeps its own unit.
    """
    nudges = 1e-9 / likelihood.backup.beta * np.eye(size)  # too small to move the policy off uniform
    spreads = np.array([likelihood.q_values(nudge).var(axis=1).mean() ** 0.5 / 1e-9 for nudge in nudges])
    spreads *= likelihood.backup.beta
    return likelihood.backup.beta * np.where(spreads > 1e-9, spreads, 1.0)


def fit_map(
    likelihood: Likelihood,
    scales: np.ndarray,
    start: np.ndarray | None = None,
    counts: np.ndarray | None = None,
    mean: np.ndarray | float = 0.0,
) -> Estimate:
    """Maximise the posterior by L-BFGS, from `start` [P] or the prior's `mean`. Steps have `counts` [N]."""
    from scipy.optimize import minimize

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = likelihood(mean + scaled / scales, counts)
        return PRECISION / 2 * scaled @ scaled - value, PRECISION * scaled - gradient / scales

    scaled = np.zeros(len(scales)) if start is None else (start - mean) * scales
    found = minimize(loss, scaled, jac=True, method="L-BFGS-B", options={"maxiter": MAX_ITERATIONS, "ftol": 1e-7})
    return Estimate(mean + found.x / scales, bool(found.success))


def ascend(likelihood: Likelihood, size: int, learning_rate: float, steps: int, progress: Progress) -> Estimate:
    """Fixed steps of gradient ascent from zero, with no prior."""
    weights, gradient = np.zeros(size), np.full(size, np.inf)
    for done in range(steps):
        progress("fitting", done, steps)
        gradient = likelihood(weights)[1]
        weights = weights + learning_rate * gradient
    progress("fitting", steps, steps)
    return Estimate(weights, bool(np.abs(gradient).max() < 1e-4 * likelihood.n_steps))
