"""Telling what is forbidden from what is only costly."""

import numpy as np

from rhirl_gym.planning.likelihood import Likelihood

GAINS = 2.0 ** np.arange(11)
IMPLAUSIBLE = 20
"""A fall in log-likelihood beyond which no larger gain is tried."""


def firm_penalties(likelihood: Likelihood, weights: np.ndarray, avoided: np.ndarray) -> np.ndarray:
    """Weights [P] with the penalty on each `avoided` [F] feature raised to its posterior mean.

    Demonstrations that never pay a penalty give it only a lower bound, and the most probable weight under a Gaussian
    prior sits on that bound. A planner does best by the mean, and under a prior that is flat in the penalty's
    logarithm, the mean is far beyond. A penalty that was seen to be paid stays about where it was.
    """
    weights = weights.copy()
    for column in np.flatnonzero(avoided & (weights[: len(avoided)] < 0)):
        logs: list[float] = []
        for gain in GAINS:
            raised = np.where(np.arange(len(weights)) == column, gain * weights, weights)
            logs.append(likelihood.log_probabilities(raised).sum())
            if logs[-1] < logs[0] - IMPLAUSIBLE:
                break
        weights[column] *= np.average(GAINS[: len(logs)], weights=np.exp(np.subtract(logs, max(logs))))
    return weights
