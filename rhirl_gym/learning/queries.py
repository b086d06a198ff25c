"""Active learning: from which start would another demonstration teach most?

Uncertainty is given as deviations [C, N, A]: C independent ways in which the policy may be wrong, each by one standard
deviation, at N decisions. They are changes in twice the square root of each action's probability, so that their
products are the Fisher information of a demonstration that meets those decisions.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rhirl_gym.learning.explaining import Decisions
from rhirl_gym.learning.posterior import Posterior
from rhirl_gym.planning.sweeps import log_softmax
from rhirl_gym.rollouts.record import Policies

MOST_POLLED, MOST_DIRECTIONS = 4000, 16
_NUDGE = 1e-5


def distinct(lanes: np.ndarray, decisions: Decisions) -> np.ndarray:
    """The rows to poll, of decisions in episodes `lanes` [N]. Being stuck is not much to learn, so repeats go."""
    firsts = np.unique(np.column_stack([lanes, *decisions]), axis=0, return_index=True)[1]
    return np.sort(firsts)[:: -(-len(firsts) // MOST_POLLED)]


def of_posterior(
    posterior: Posterior, under: Callable[[np.ndarray], Policies], beta: float, decisions: Decisions
) -> np.ndarray:
    """The deviations of the Boltzmann policy along each axis of the posterior. `under` gives any weights' policy."""

    def roots(offset: np.ndarray) -> np.ndarray:
        weights = posterior.mode + np.pad(offset, (0, len(posterior.mode) - len(offset)))
        return 2 * np.exp(log_softmax(decisions.scores(under(weights)), beta) / 2)

    variances, axes = np.linalg.eigh(posterior.covariance)
    nudges = _NUDGE * (axes * np.sqrt(np.abs(variances))).T
    return (np.array([roots(nudge) for nudge in nudges]) - roots(np.zeros(0))) / _NUDGE


def of_committee(committee: Sequence[Policies], decisions: Decisions) -> np.ndarray:
    """The deviations of several policies from their mean."""
    roots = 2 * np.sqrt([decisions.choices(policy) for policy in committee])
    return (roots - roots.mean(axis=0)) / np.sqrt(len(committee))


def most_telling(
    starts: np.ndarray, lanes: np.ndarray, deviations: np.ndarray, failed: np.ndarray, count: int
) -> list[int]:
    """Choose among starts [L, D], whose episodes meet the decisions of `lanes` [N].

    Those from which the agent `failed` [L] come first, and then those that add most information to what the earlier
    choices give (a D-optimal design). No start comes twice while there is another.
    """
    axes = np.linalg.eigh(np.einsum("cna,dna->cd", deviations, deviations))[1][:, -MOST_DIRECTIONS:]
    main = np.einsum("cd,cna->nda", axes, deviations)
    known, information = np.eye(axes.shape[1]), np.zeros((len(starts), axes.shape[1], axes.shape[1]))
    np.add.at(information, lanes, main @ main.transpose(0, 2, 1))
    chosen: list[int] = []
    fresh = np.ones(len(starts), bool)
    for _ in range(count):
        chosen.append(best := int(np.lexsort((np.linalg.slogdet(known + information)[1], failed, fresh))[-1]))
        known = known + information[best]
        fresh &= (starts != starts[best]).any(axis=1)
    return chosen
