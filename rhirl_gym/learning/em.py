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
MOST_SEEDS = 32
"""The most episodes that are fitted alone, which keeps the time linear in their number."""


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
        self._planner, self._demos = planner, demos
        self._episodes = np.arange(len(demos)).repeat([len(episode) for episode in demos])

    def expect(self, weights: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, float]:
        """The responsibilities [E, K] under rewards [K, P] with priors [K], and the log-likelihood of the mixture."""
        logs = self._logs(weights).T + np.log(shares)
        totals = logsumexp(logs, axis=1, keepdims=True)
        return np.exp(logs - totals), float(totals.sum())

    def best(self, count: int, restarts: int, rng: np.random.Generator, progress: Progress) -> Clusters:
        """The most probable of the mixtures of `count` rewards that EM finds from `restarts` beginnings.

        Each begins with the rewards of single episodes: the first from the best of those, the others from any.
        """
        scales = posterior.feature_scales(self._likelihood, self._planner.reward.size)
        drawn = [self._demos[number] for number in rng.permutation(len(self._demos))[: max(MOST_SEEDS, count)].tolist()]
        alone = (Likelihood(self._planner, episode.states, episode.actions) for episode in drawn)
        seeds = np.array([posterior.fit_map(likelihood, scales).weights for likelihood in alone])
        logs, found = self._logs(seeds), dict[frozenset, Clusters]()
        for done in range(restarts):
            progress("clustering", done, restarts)
            chosen = _covering(logs, count, [int(rng.integers(len(seeds)))] if done else [])
            responsibilities = self.expect(seeds[chosen], np.ones(count) / count)[0]
            labels = responsibilities.argmax(axis=1)
            if (split := frozenset(np.flatnonzero(labels == label).tobytes() for label in range(count))) not in found:
                found[split] = self._climb(responsibilities, seeds[chosen], scales)
        progress("clustering", restarts, restarts)
        penalty = posterior.PRECISION / 2 * scales**2
        return max(found.values(), key=lambda mixture: mixture.log_likelihood - np.sum(penalty * mixture.weights**2))

    def _logs(self, weights: np.ndarray) -> np.ndarray:
        """The log-likelihood [K, E] of each episode under rewards [K, P]."""
        return np.array([np.bincount(self._episodes, self._likelihood.log_probabilities(row)) for row in weights])

    def _climb(self, responsibilities: np.ndarray, weights: np.ndarray, scales: np.ndarray) -> Clusters:
        for _ in range(MAX_ROUNDS):
            pairs = zip(weights, responsibilities.T[:, self._episodes], strict=True)
            weights = np.array([posterior.fit_map(self._likelihood, scales, *pair).weights for pair in pairs])
            before, shares = responsibilities, responsibilities.mean(axis=0).clip(1e-12)
            responsibilities, log_likelihood = self.expect(weights, shares)
            if converged := bool(np.abs(responsibilities - before).max() < TOLERANCE):
                break
        return Clusters(weights, shares, responsibilities, log_likelihood, converged)


def _covering(logs: np.ndarray, count: int, chosen: list[int]) -> list[int]:
    """Add rows of log-likelihoods [M, E] to those `chosen`, each the one that most raises the episodes' best."""
    while len(chosen) < count:
        totals = np.maximum(logs, logs[chosen].max(axis=0, initial=-np.inf)).sum(axis=1)
        totals[chosen] = -np.inf
        chosen = [*chosen, int(totals.argmax())]
    return chosen
