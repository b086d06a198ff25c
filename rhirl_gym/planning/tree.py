"""A lookahead that is so small that merging equal states would cost more than it saves."""

from functools import lru_cache

import numpy as np

from rhirl_gym.compiled import kernel
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.graph import CERTAIN, Graph
from rhirl_gym.planning.sweeps import NO_ROWS

MOST_LEAVES = 128


def grow(
    dynamics: Dynamics, roots: np.ndarray, horizon: int, past_endings: bool, groups: np.ndarray | None = None
) -> Graph:
    """The unmerged graph of a deterministic model from states [N, D], each in one of `groups` [N]."""
    n_actions, (count, size) = dynamics.n_actions, roots.shape
    edges, firsts, actions = _edges(count, n_actions, horizon)
    states, tags = np.empty((firsts[-1], size)), np.zeros(firsts[-1], np.int32)
    states[:count], level = roots, roots.repeat(n_actions, 0)
    if groups is not None:
        tags[:count] = 2 * groups
    for first, taken in zip(firsts, actions, strict=False):
        next_states, terminated, _ = dynamics.outcomes(level, taken.copy())
        following = np.empty((len(taken) * n_actions, size)) if taken is not actions[-1] else NO_ROWS
        _store(states, tags, first, level, next_states, terminated, n_actions, past_endings, following)
        level = following
    return Graph(states, tags, *edges)


@lru_cache(512)
def _edges(n_roots: int, n_actions: int, horizon: int) -> tuple[tuple[np.ndarray, ...], list[int], list[np.ndarray]]:
    """They are the same from any states, so they are made once; so are each level's first node and its actions."""
    reach = n_roots * np.cumsum(n_actions ** np.arange(horizon + 1))
    children = np.arange(n_roots, reach[-1], dtype=np.int32).reshape(-1, n_actions, 1)
    edges = children, CERTAIN, reach, np.arange(n_roots, dtype=np.int32)
    return edges, reach.tolist(), [np.arange(count) % n_actions for count in np.diff(reach)]


@kernel
def _store(
    states: np.ndarray,
    tags: np.ndarray,
    first: int,
    parents: np.ndarray,
    level: np.ndarray,
    terminated: np.ndarray,
    n_actions: int,
    past_endings: bool,
    following: np.ndarray,
) -> None:
    """Write a level from node `first` on and, to `following`, each of its nodes once for each action.

    A model is never stepped from an ending. Its parent stands in, and the sweeps ignore what comes of that.
    """
    size, n_parents = level.shape[1], len(level) // n_actions
    for action in range(n_actions):
        for parent in range(n_parents):
            child = np.uint64(parent * n_actions + action)
            tags[np.uint64(first) + child] = tags[np.uint64(first - n_parents + parent)] & ~1 | terminated[child]
    arrived, stored, finite = level.reshape(-1), states[first:].reshape(-1), True
    for i in range(len(arrived)):
        stored[i] = arrived[i]
        finite &= abs(arrived[i]) < np.inf
    if not finite:
        raise ValueError("the model gave a state that is not finite")
    for i in range(len(following) // n_actions):
        stopped = terminated[i] and not past_endings
        for action in range(n_actions):
            for d in range(size):
                following[np.uint64(i * n_actions + action), d] = parents[i, d] if stopped else level[i, d]
