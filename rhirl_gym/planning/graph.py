"""The lookahead graph. It does not depend on the reward, so one graph serves every evaluation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rhirl_gym.compiled import kernel
from rhirl_gym.models.dynamics import Dynamics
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
        return _choices(self.states, self.tags, 0, len(self.children), self.children.shape[1], True)


@kernel
def _choices(
    states: np.ndarray, tags: np.ndarray, first: int, last: int, n_actions: int, past_endings: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Pair the open nodes from `first` to `last` with every action: states [M, D] and actions [M]."""
    rows = (last - first) * n_actions
    repeated, actions, row = np.empty((rows, states.shape[1])), np.empty(rows, np.int64), 0
    for node in range(first, last):
        if past_endings or not tags[node] & 1:
            for action in range(n_actions):
                for d in range(states.shape[1]):
                    repeated[row, d] = states[node, d]
                actions[row] = action
                row += 1
    return repeated[:row], actions[:row]


@kernel
def _arrival_tags(
    tags: np.ndarray, first: int, last: int, fan: int, terminated: np.ndarray, past_endings: bool
) -> np.ndarray:
    """The tags of the `fan` outcomes of each open node from `first` to `last`, given which of them `terminated`."""
    arrivals, row = np.empty(len(terminated), np.int32), 0
    for node in range(first, last):
        if past_endings or not tags[node] & 1:
            for _ in range(fan):
                arrivals[row] = tags[node] & ~1 | terminated[row]
                row += 1
    return arrivals


def expand(
    dynamics: Dynamics,
    states: np.ndarray,
    horizon: int,
    past_endings: bool = False,
    groups: np.ndarray | None = None,
    watch: Callable[[list[int]], None] | None = None,
) -> Graph:
    """Look `horizon` steps ahead of states [N, D], with one model call a level.

    Equal states merge, across depths too, but never across `groups` [N]. Before each level `watch` sees the reach
    so far, and may raise.
    """
    n_actions = dynamics.n_actions
    unmerged = len(states) * (n_actions ** min(horizon, 9) * 3 // 2 + 1)
    nodes = Nodes(states.shape[1], min(unmerged, 40 * len(states) + 2000) + 256)  # room that is seldom outgrown
    roots = nodes.add(states, np.zeros(len(states), np.int32) if groups is None else (2 * groups).astype(np.int32))
    reach, children = [nodes.count], []
    probs: list[np.ndarray] = []
    first, n_outcomes = 0, 1
    for _ in range(horizon):
        last = nodes.count
        frontier, actions = _choices(nodes.states, nodes.tags, first, last, n_actions, past_endings)
        if not len(actions):
            break
        if watch is not None:
            watch(reach)
        next_states, terminated, probability = dynamics.outcomes(frontier, actions)
        if probability is not None:
            if probs and probability.shape[1] != n_outcomes:
                listed = f"{n_outcomes}, then {probability.shape[1]}"
                raise ValueError(f"the model must always list as many outcomes, but gave {listed}")
            n_outcomes = probability.shape[1]
            probs.append(probability)
        tags = _arrival_tags(nodes.tags, first, last, n_actions * n_outcomes, terminated, past_endings)
        children.append(nodes.add(next_states, tags))
        first = last
        reach.append(nodes.count)
    reach += [nodes.count] * (horizon + 1 - len(reach))
    tags = nodes.tags[: nodes.count]

    def by_node(levels: list[np.ndarray]) -> np.ndarray:
        """Rows [E, A, K]. Those of ended nodes, which were not opened, are zero."""
        rows = (np.concatenate(levels) if len(levels) > 1 else levels[0]).reshape(-1, n_actions, n_outcomes)
        if len(rows) == reach[-2]:
            return rows
        padded = np.zeros((reach[-2], n_actions, n_outcomes), rows.dtype)
        padded[tags[: reach[-2]] & 1 == 0] = rows
        return padded

    edges = by_node(children), by_node(probs) if probs else CERTAIN
    return Graph(nodes.states[: nodes.count], tags, *edges, np.array(reach), roots)
