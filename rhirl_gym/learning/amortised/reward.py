"""The reward that the network serves: minus the distance from the track, with a weight on each variable."""

from typing import Any

import numpy as np

from rhirl_gym.learning.amortised.track import Track

SMOOTHING = 0.01
PRECISION = 0.1
"""Of the Gaussian prior on the weights' logarithms, beside the mean log-likelihood: steps are far from independent."""


def prior(track: Track) -> np.ndarray:
    """The weights [D] of the track's own distance, but for switches such as contacts. They sum to 1.

    A model's gradients through a switch mean little, and a policy would learn to exploit them.
    """
    weights = track.weights.astype(float) ** 2 * np.where(track.switches, 0.01, 1)
    return weights / weights.sum()


def costs(weights: Any, offsets: Any) -> Any:
    """[...] of offsets [..., D] from the track, as arrays or as tensors."""
    return (offsets**2 @ weights + SMOOTHING) ** 0.5


def likeliest(start: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The MAP weights [D], about `start`, under which a softmax of returns picks the demonstrated action sequences.

    `offsets` [N, C, H, D] are those of C candidate sequences from each of N states. The first was demonstrated.
    The softmax's sharpness is fitted too, so the weights can sum to 1.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    offsets = offsets.astype(float)

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        changes, beta = logs[:-1], np.exp(logs[-1])
        weights = start * np.exp(changes)
        paid = costs(weights, offsets)
        log_probs = log_softmax(-beta * paid.sum(axis=2), axis=1)
        slopes = beta * ((np.arange(paid.shape[1]) == 0) - np.exp(log_probs))[..., None] / len(paid)
        gradient = weights * np.tensordot(slopes / (2 * paid), offsets**2, 3) + PRECISION * changes
        return PRECISION / 2 * changes @ changes - log_probs[:, 0].mean(), np.append(gradient, (slopes * paid).sum())

    bounds = [(-5, 5)] * (len(start) + 1)
    found = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 30})
    weights = start * np.exp(found.x[:-1])
    return weights / weights.sum()


def effects(weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """[D] The share of choices among candidates, with offsets [N, C, H, D], that change without each weight."""
    ablated = [weights, *(weights * (1 - np.eye(len(weights))))]
    choices = np.array([costs(each, offsets).sum(axis=2).argmin(axis=1) for each in ablated])
    return np.asarray((choices[1:] != choices[0]).mean(axis=1))
