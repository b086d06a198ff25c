"""A lookahead that is so small that merging equal states would cost more than it saves."""

from functools import lru_cache

import numpy as np

from rhirl_gym.compiled import kernel
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.graph import CERTAIN, Graph

MOST_LEAVES = 128


def grow(
    dynamics: Dynamics, roots: np.ndarray, horizon: int, past_endings: bool, groups: np.ndarray | None = None
) -> Graph:
    """The unmerged graph of a deterministic model from states [N, D], each in one of `groups` [N]."""
    n_actions, (count, size) = dynamics.n_actions, roots.shape
    n_nodes, levels, edges = _shape(count, n_actions, horizon)
    states, tags = np.empty((n_nodes, size)), np.zeros(n_nodes, np.int32)
    states[:count], level = roots, roots.repeat(n_actions, 0)
    if groups is not None:
        tags[:count] = 2 * groups
    for first, actions, n_following in levels:
        next_states, terminated, _ = dynamics.outcomes(level, actions.copy())
        level = np.empty((n_following, size))
        _store(states, tags, first, next_states, terminated, n_actions, past_endings, level)
    return Graph(states, tags, *edges)


@lru_cache(512)
def _shape(n_roots: int, n_actions: int, horizon: int) -> tuple[int, list[tuple], tuple[np.ndarray, ...]]:
    """What is the same from any states: the number of nodes, the levels, and the last four fields of the graph.

    A level has its first node, the action that leads to each of its nodes, and the size of the next level.
    """
    reach = n_roots * np.cumsum(n_actions ** np.arange(horizon + 1))
    children = np.arange(n_roots, reach[-1], dtype=np.int32).reshape(-1, n_actions, 1)
    sizes = [*np.diff(reach).tolist(), 0]
    levels = [(int(reach[depth]), np.arange(sizes[depth]) % n_actions, sizes[depth + 1]) for depth in range(horizon)]
    return int(reach[-1]), levels, (children, CERTAIN, reach, np.arange(n_roots, dtype=np.int32))


@kernel
def _store(
    states: np.ndarray,
    tags: np.ndarray,
    first: int,
    level: np.ndarray,
    terminated: np.ndarray,
    n_actions: int,
    past_endings: bool,
    following: np.ndarray,
) -> None:
    """Write a level from node `first` on and, to `following`, each of its nodes once for each action.

    A model is never stepped from an ending. The first root stands in, and the sweeps ignore what comes of that.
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
                following[np.uint64(i * n_actions + action), d] = states[0, d] if stopped else level[i, d]
