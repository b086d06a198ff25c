"""The outer loop. A policy is known here only by its gap: the expert's feature expectations less its own."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from rhirl_gym.progress import Progress

STALLED = 0.999
"""A policy that leaves more than this share of the margin has not helped."""
NUDGE = 0.2


def max_margin(gaps: np.ndarray, mixture: np.ndarray) -> np.ndarray:
    """The mixture [J] of gaps [J, P] that is nearest to zero.

    This is the dual of "maximise t, with w . gap >= t for every gap and |w| <= 1": t is the length of the mixed gap
    and w its direction. As a least-distance programme, it is solved exactly by non-negative least squares.
    """
    system = np.vstack([gaps.T / (np.abs(gaps).max() or 1.0), np.ones(len(gaps))])
    shares, _ = nnls(system, np.append(np.zeros(gaps.shape[1]), 1.0), maxiter=100 * len(gaps))
    return shares / shares.sum()


def projection(gaps: np.ndarray, mixture: np.ndarray) -> np.ndarray:
    """The mixture [J] nearest to zero on the segment from `mixture` [J - 1] to the newest of gaps [J, P]."""
    current = mixture @ gaps[:-1]
    segment = current - gaps[-1]
    share = np.clip(current @ segment / (segment @ segment or 1.0), 0, 1)
    return np.append((1 - share) * mixture, share)


METHODS = {"projection": projection, "max_margin": max_margin}


class Matching(NamedTuple):
    """J policies. The first acts at random, and its direction is zero."""

    directions: np.ndarray
    """[J, P] The unit weights that each was solved for."""
    gaps: np.ndarray
    """[J, P]"""
    margins: np.ndarray
    """[J] The length of the mixed gap once each had joined."""
    mixture: np.ndarray
    """[J]"""


def match(
    gap_under: Callable[[np.ndarray], np.ndarray],
    random_gap: np.ndarray,
    method: str,
    satisfied: Callable[[float], bool],
    iterations: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Matching:
    """Add policies until `satisfied` with the margin. `gap_under` solves for weights [P] and gives the gap [P]."""
    directions, gaps, mixture = [np.zeros(len(random_gap))], random_gap[None], np.ones(1)
    margins = [np.linalg.norm(random_gap)]
    for done in range(iterations):
        progress("matching", done, iterations)
        direction = _unit(mixture @ gaps)
        if done and not 1e-9 < margins[-1] < STALLED * margins[-2]:  # it would lead nowhere, or to the same policy
            anchor = direction if margins[-1] > 1e-9 else directions[1]
            direction = _unit(anchor + NUDGE * _unit(rng.standard_normal(len(anchor))))
        directions.append(direction)
        gaps = np.vstack([gaps, gap_under(direction)])
        mixture = METHODS[method](gaps, mixture)
        margins.append(np.linalg.norm(mixture @ gaps))
        if satisfied(float(margins[-1])):
            break
    progress("matching", iterations, iterations)
    return Matching(np.array(directions), gaps, np.array(margins), mixture)


def separate(
    gaps_under: Callable[[np.ndarray], np.ndarray],
    random_gaps: np.ndarray,
    epsilon: float,
    iterations: int,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray]:
    """The lecture slide's loop, in which a policy has a gap [E, P] for each episode, and the margin is the least
    over all episodes and policies. It gives directions [J, P] and margins [J], as in a `Matching`."""

    def nearest(gaps: np.ndarray) -> np.ndarray:
        return max_margin(gaps, np.empty(0)) @ gaps

    directions, gaps, mixed = [np.zeros(random_gaps.shape[1])], random_gaps, [nearest(random_gaps)]
    for done in range(iterations):
        progress("matching", done, iterations)
        directions.append(_unit(mixed[-1] if np.linalg.norm(mixed[-1]) > 1e-9 else gaps.mean(axis=0)))
        gaps = np.vstack([gaps, gaps_under(directions[-1])])
        mixed.append(nearest(gaps))
        before, margin = np.linalg.norm(mixed[-2:], axis=1)
        if not epsilon < margin < before * (1 - 1e-9):  # with no change, the same reward would come again
            break
    progress("matching", iterations, iterations)
    return np.array(directions), np.linalg.norm(mixed, axis=1)


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or 1.0)
