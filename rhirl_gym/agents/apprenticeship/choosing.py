"""Which one policy to act by. Being near the demonstrator from their few starts says little about other starts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rhirl_gym.agents.apprenticeship.expectations import discounted_mean
from rhirl_gym.agents.apprenticeship.history import History
from rhirl_gym.agents.apprenticeship.trials import Steps
from rhirl_gym.planning.rewards import LinearReward
from rhirl_gym.progress import Progress

GOOD_MATCH = 0.99
STRICTNESS = 10.0
"""How much more a gap counts in a feature that the demonstrator never triggered."""


class Audition(NamedTuple):
    """How a policy fared from fresh starts."""

    match: float
    """The share of episodes that reached an ending if the demonstrations did, and otherwise reached none."""
    expectations: np.ndarray
    """[P]"""

    @classmethod
    def of(cls, steps: Steps, ends: bool, reward: LinearReward, gamma: float) -> "Audition":
        match = float(np.mean(steps.terminated[steps.last] == ends))
        return cls(match, discounted_mean(steps, reward, gamma, np.array([np.inf])))


def choose(history: History, audition: Callable[[np.ndarray], Audition], progress: Progress) -> int:
    """The nearest of the policies that match well, or else the one that matches best.

    A feature that the demonstrator never triggered has the same target from any start, so it is measured from fresh
    ones as well. That can only add to a distance, so the search goes outward and stops early.
    """
    distances, shunned = history.distances, history.expert == 0
    best = -np.inf, -np.inf, 0
    for done, number in enumerate(order := 1 + distances[1:].argsort(kind="stable")):
        progress("choosing", done, len(order))
        if best[:2] >= (GOOD_MATCH, -distances[number]):
            break
        match, expectations = audition(history.weights[number])
        distance = np.hypot(distances[number], STRICTNESS * np.linalg.norm((expectations / history.scales)[shunned]))
        best = max(best, (min(match, GOOD_MATCH), -distance, int(number)))
    progress("choosing", len(order), len(order))
    return best[2]
