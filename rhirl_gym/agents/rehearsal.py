"""Rehearsal: try weights near the fit, and move toward those that behave as the demonstrator did."""

from collections.abc import Callable

import numpy as np

from rhirl_gym.progress import Progress

Trial = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]
"""Weights [C, P] and a number of fresh starts give each row's mean cost [C] and its share of matching rollouts [C]."""

ROUNDS, CANDIDATES, ELITES, STARTS = 12, 32, 8, 16
FINAL_STARTS = 128


def rehearse(
    trial: Trial, weights: np.ndarray, spread: np.ndarray, rng: np.random.Generator, progress: Progress
) -> tuple[np.ndarray, float]:
    """The cross-entropy method, from `weights` [P] with offsets `normal @ spread` [P, P]: best weights, and match."""
    mean, widths, finalists = np.zeros(len(weights)), np.full(len(weights), 2.0), [weights]
    for done in range(ROUNDS):
        progress("rehearsing", done, ROUNDS)
        drawn = mean + widths * rng.standard_normal((CANDIDATES, len(weights)))
        drawn[0] = mean
        costs, _ = trial(weights + drawn @ spread, STARTS)
        elites = drawn[costs.argsort(kind="stable")[:ELITES]]
        mean, widths = elites.mean(axis=0), 0.5 * widths + 0.5 * elites.std(axis=0)
        if done >= ROUNDS - 3:
            finalists += [weights + mean @ spread, weights + elites[0] @ spread]
    costs, matches = trial(np.array(finalists), FINAL_STARTS)
    progress("rehearsing", ROUNDS, ROUNDS)
    return finalists[costs.argmin()], float(matches[costs.argmin()])
