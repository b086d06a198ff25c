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
    edges, actions = _edges(len(roots), dynamics.n_actions, horizon)
    reach = edges[2].tolist()
    states, tags = np.empty((reach[-1], roots.shape[1])), np.zeros(reach[-1], np.int32)
    states[: reach[0]], level = roots, roots.repeat(dynamics.n_actions, 0)
    if groups is not None:
        tags[: reach[0]] = 2 * groups
    for first in reach[:-1]:
        next_states, terminated, _ = dynamics.outcomes(level, actions[: len(level)].copy())
        level = _store(states, tags, first, level, next_states, terminated, dynamics.n_actions, past_endings)
    return Graph(states, tags, *edges)


@lru_cache(512)
def _edges(n_roots: int, n_actions: int, horizon: int) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """They are the same from any states, so they are made once; so is the action that leads to each leaf."""
    reach = n_roots * np.cumsum(n_actions ** np.arange(horizon + 1))
    children = np.arange(n_roots, reach[-1], dtype=np.int32).reshape(-1, n_actions, 1)
    edges = children, CERTAIN, reach, np.arange(n_roots, dtype=np.int32)
    return edges, np.arange(reach[-1] - reach[-2]) % n_actions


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
) -> np.ndarray:
    """Write a level from node `first` on, and return what the next is stepped from: each node, once for each action.

    A model is never stepped from an ending. Its parent stands in, and the sweeps ignore what comes of that.
    """
    size, above = level.shape[1], first - len(level) // n_actions
    following = np.empty((len(level) * n_actions if first + len(level) < len(states) else 0, size))
    for parent in range(len(level) // n_actions):
        for i in range(parent * n_actions, (parent + 1) * n_actions):
            tags[first + i] = tags[above + parent] & ~1 | terminated[i]
    arrived, stored, finite = level.reshape(-1), states[first:].reshape(-1), True
    for i in range(len(arrived)):
        stored[i] = arrived[i]
        finite &= np.isfinite(arrived[i])
    if not finite:
        raise ValueError("the model gave a state that is not finite")
    for i in range(len(following) // n_actions):
        for d in range(size):
            value = parents[i, d] if terminated[i] and not past_endings else level[i, d]
            for action in range(n_actions):
                following[np.uint64(i * n_actions + action), d] = value
    return following
