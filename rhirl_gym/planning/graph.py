"""The lookahead graph. It does not depend on the reward, so one graph serves every evaluation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rhirl_gym.compiled import kernel
from rhirl_gym.models.dynamics import Dynamics, every_action
from rhirl_gym.planning.nodes import Nodes

CERTAIN = np.empty((0, 0, 0))


class Graph(NamedTuple):
    """S nodes in order of their least depth. The first E lie before the horizon, and have children."""

    states: np.ndarray
    """[S, D]"""
    tags: np.ndarray
    """[S] Twice the node's group, plus 1 if the transition into it ended the episode."""
    children: np.ndarray
    """[E, A, K] The node that each outcome of each action leads to."""
    probs: np.ndarray
    """[E, A, K] The probability of each outcome; empty if all is certain."""
    reach: np.ndarray
    """[horizon + 1] How many nodes lie within each depth."""
    roots: np.ndarray
    """[N] The node of each state that the graph was grown from."""

    @property
    def terminated(self) -> np.ndarray:
        return self.tags & 1 == 1

    def choices(self) -> tuple[np.ndarray, np.ndarray]:
        """Every action in every node that has children: states [E * A, D] and actions [E * A]."""
        count, n_actions, _ = self.children.shape
        return every_action(self.states[:count], n_actions)


def expand(
    dynamics: Dynamics,
    states: np.ndarray,
    horizon: int,
    past_endings: bool = False,
    groups: np.ndarray | None = None,
    merge_leaves: bool = True,
    watch: Callable[[list[int]], None] | None = None,
) -> Graph:
    """Look `horizon` steps ahead of states [N, D], with one model call a level.

    Equal states merge, across depths too, but never across `groups` [N]; at the last level, only if
    `merge_leaves`. Before each level `watch` sees the reach so far, and may raise.
    """
    n_actions, (count, size) = dynamics.n_actions, states.shape
    room = min(count * (n_actions ** min(horizon, 9) * 3 // 2 + 1), 40 * count + 2000)  # seldom outgrown
    nodes = Nodes(size, room)
    roots = nodes.add(states, np.zeros(count, np.int32) if groups is None else (2 * groups).astype(np.int32))
    first, last, n_open = 0, nodes.count, nodes.count
    reach, listed = [last], []
    for depth in range(horizon):
        if not n_open:
            break
        frontier, actions = np.empty((n_open * n_actions, size)), np.empty(n_open * n_actions, np.int64)
        _pair(nodes.states, nodes.tags, first, last, n_actions, past_endings, frontier, actions)
        if watch is not None:
            watch(reach)
        next_states, terminated, probs = dynamics.outcomes(frontier, actions)
        n_outcomes = len(next_states) // len(actions)
        if not depth:
            children = np.empty((max(last, room // n_actions), n_actions, n_outcomes), np.int32)
        elif n_outcomes != children.shape[2]:
            counts = f"{children.shape[2]}, then {n_outcomes}"
            raise ValueError(f"the model must always list as many outcomes, but gave {counts}")
        elif last > len(children):
            children = np.concatenate([children, np.empty((last, n_actions, n_outcomes), np.int32)])
        if probs is not None:
            listed.append(probs)
        if depth == horizon - 1 and not merge_leaves:
            nodes.stop_merging()
        n_open = nodes.descend(first, next_states, terminated, children, past_endings)
        first, last = last, nodes.count
        reach.append(last)
    reach += [last] * (horizon + 1 - len(reach))
    if first < reach[-2]:  # only endings were left
        children = np.concatenate([children[:first], np.zeros((reach[-2] - first, *children.shape[1:]), np.int32)])
    tags, children, probs = nodes.tags[:last], children[: reach[-2]], CERTAIN
    if listed:
        probs = np.zeros(children.shape)
        probs[past_endings | (tags[: len(probs)] & 1 == 0)] = np.concatenate(listed).reshape(-1, *probs.shape[1:])
    return Graph(nodes.states[:last], tags, children, probs, np.array(reach), roots)


@kernel
def _pair(
    states: np.ndarray,
    tags: np.ndarray,
    first: int,
    last: int,
    n_actions: int,
    past_endings: bool,
    repeated: np.ndarray,
    actions: np.ndarray,
) -> None:
    """Write each open node from `first` to `last` with every action: states [M, D] and actions [M]."""
    row = 0
    for node in range(first, last):
        if past_endings or not tags[node] & 1:
            for action in range(n_actions):
                actions[np.uint64(row)] = action
                for d in range(states.shape[1]):
                    repeated[np.uint64(row), d] = states[np.uint64(node), d]
                row += 1
