"""Active learning, by query by committee: where would another demonstration teach most?"""

from collections.abc import Iterable

import numpy as np

from rhirl_gym.learning.explaining import Decisions
from rhirl_gym.rollouts.record import Policies, Rollouts

MOST_POLLED = 4000
"""The most decisions that the committee is asked about."""


def disputes(rollouts: Rollouts, decisions: Decisions, own: Policies, committee: Iterable[Policies]) -> np.ndarray:
    """In how many decisions [L, C] of each of its episodes each of the `committee` would overrule an agent.

    A state that an episode comes back to counts once, so that being stuck is not taken for much to learn.
    """
    firsts = np.unique(np.column_stack([rollouts.lanes, *decisions]), axis=0, return_index=True)[1]
    rows = np.sort(firsts)[:: -(-len(firsts) // MOST_POLLED)]
    polled = Decisions(*(part[rows] for part in decisions))
    shunned, lanes = polled.choices(own) == 0, rollouts.lanes[rows]
    votes = [
        np.bincount(lanes, (polled.choices(each) * shunned).sum(axis=1), len(rollouts.steps)) for each in committee
    ]
    return np.reshape(votes, (-1, len(rollouts.steps))).T * len(firsts) / len(rows)


def most_telling(starts: np.ndarray, disputed: np.ndarray, failed: np.ndarray, count: int) -> list[int]:
    """Choose among starts [L, D]: those from which the agent `failed` [L] first, and then those that settle most of
    what is `disputed` [L, C]. Each dispute counts for less once an earlier choice has it, and no start comes twice
    while there is another."""
    chosen: list[int] = []
    fresh = np.ones(len(starts), bool)
    for _ in range(count):
        gains = np.log1p(disputed[chosen].sum(axis=0) + disputed).sum(axis=1)
        chosen.append(int(np.lexsort((gains, failed, fresh))[-1]))
        fresh &= (starts != starts[chosen[-1]]).any(axis=1)
    return chosen
