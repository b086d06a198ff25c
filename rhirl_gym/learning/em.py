"""Sorting episodes among several rewards by expectation-maximisation (Babes et al., 2011)."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.learning import posterior
from rhirl_gym.planning.likelihood import Likelihood
from rhirl_gym.planning.planner import Planner
from rhirl_gym.progress import Progress

MAX_ROUNDS = 50
TOLERANCE = 1e-2
"""EM has converged when no responsibility moves by more than this in a round."""


class Clusters(NamedTuple):
    weights: np.ndarray
    """[K, P]"""
    shares: np.ndarray
    """[K] The prior chance of each reward."""
    responsibilities: np.ndarray
    """[E, K] The chance that each episode followed each reward."""
    log_likelihood: float
    converged: bool


class Clustering:
    """One lookahead graph of the episodes serves every reward, round and restart."""

    def __init__(self, planner: Planner, demos: Demos) -> None:
        self._likelihood = Likelihood(planner, demos.states, demos.actions)
        self._size, self._count = planner.reward.size, len(demos)
        self._episodes = np.arange(len(demos)).repeat([len(episode) for episode in demos])

    def expect(self, weights: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, float]:
        """The responsibilities [E, K] under rewards [K, P] with priors [K], and the log-likelihood of the mixture."""
        logs = np.transpose([np.bincount(self._episodes, self._likelihood.log_probabilities(row)) for row in weights])
        logs += np.log(shares)
        totals = logsumexp(logs, axis=1, keepdims=True)
        return np.exp(logs - totals), float(totals.sum())

    def best(self, count: int, restarts: int, rng: np.random.Generator, progress: Progress) -> Clusters:
        """The most probable of the mixtures of `count` rewards that EM finds from `restarts` random beginnings."""
        scales = posterior.feature_scales(self._likelihood, self._size)
        pooled, found = posterior.fit_map(self._likelihood, scales).weights, []
        for done in range(restarts):
            progress("clustering", done, restarts)
            found.append(self._climb(rng.dirichlet(np.ones(count), self._count), np.tile(pooled, (count, 1)), scales))
        progress("clustering", restarts, restarts)
        return max(found, key=lambda m: m.log_likelihood - posterior.PRECISION / 2 * np.sum((m.weights * scales) ** 2))

    def _climb(self, responsibilities: np.ndarray, weights: np.ndarray, scales: np.ndarray) -> Clusters:
        for _ in range(MAX_ROUNDS):
            pairs = zip(weights, responsibilities.T[:, self._episodes], strict=True)
            weights = np.array([posterior.fit_map(self._likelihood, scales, *pair).weights for pair in pairs])
            before, shares = responsibilities, responsibilities.mean(axis=0).clip(1e-12)
            responsibilities, log_likelihood = self.expect(weights, shares)
            if converged := bool(np.abs(responsibilities - before).max() < TOLERANCE):
                break
        return Clusters(weights, shares, responsibilities, log_likelihood, converged)
