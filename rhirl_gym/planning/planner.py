"""The receding-horizon lookahead, or model-predictive control (MPC): Q-values for batches of states."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.budget import MAX_MEMORY, Budget
from rhirl_gym.planning.graph import Graph, expand
from rhirl_gym.planning.meshes import Listing
from rhirl_gym.planning.pricing import Pricing, RewardModel
from rhirl_gym.planning.sweeps import Backup
from rhirl_gym.planning.tree import MOST_LEAVES, grow
from rhirl_gym.threads import in_threads

QValues = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Several rewards at once: states [N, D] and the reward that each is under [N] give Q [N, A]."""

CHUNK_NODES = 16_384
"""Batches are cut so that each one's lookahead has about this many nodes before merging."""


class Planner:
    """Looks `horizon` steps (at least 1) into a model, under any weights of one reward model."""

    def __init__(
        self, dynamics: Dynamics, reward: RewardModel, horizon: int, backup: Backup, max_memory: float = MAX_MEMORY
    ) -> None:
        self.dynamics, self.reward, self.horizon, self.backup = dynamics, reward, horizon, backup
        self.max_memory = max_memory
        fan = dynamics.n_actions * (1 if dynamics.kind == "step" else dynamics.samples)
        self._tree_size = fan ** min(horizon, 64)
        self._certain, self._past_endings = dynamics.kind == "step", backup.endings == "continue"
        self._solved = b"", np.empty(0)

    def chunks(self, count: int, nodes: int = CHUNK_NODES, least: int = 1) -> list[slice]:
        """Cut `count` states into batches of about `nodes` nodes. A finite model's graph is small, so it gets one."""
        size = count if self.dynamics.states is not None else max(least, nodes // self._tree_size)
        return [slice(first, first + size) for first in range(0, count, size)]

    def look_ahead(
        self, states: np.ndarray, groups: np.ndarray | None = None, copies: float = 1.0, merge_leaves: bool = True
    ) -> tuple[Graph, Pricing]:
        """The graph from states [N, D], with its features. `copies` of it must fit the budget together."""
        budget = None
        if len(states) * self._tree_size * copies > 8 * CHUNK_NODES:
            listed, n_actions = self.dynamics.states, self.dynamics.n_actions
            node_bytes = 8 * (states.shape[1] + len(self.reward.names) + 8)
            n_states = None if listed is None else len(listed)
            budget = Budget(self.max_memory, self.horizon, node_bytes, 8 * n_actions, copies, n_states)
        graph = expand(self.dynamics, states, self.horizon, self._past_endings, groups, merge_leaves, budget)
        if budget:
            budget.check(graph.reach.tolist())
        return graph, self.reward.on(graph)

    def q_values(self, states: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Q [N, A] of states [N, D] under weights [P]. A finite model is solved once, and then only looked up."""
        if self.dynamics.states is not None:
            key, table = self._solved
            if key != weights.tobytes():
                _, table = self._solved = weights.tobytes(), self._solve(weights)
            return table[self._listing.numbers(states)]
        if self.dynamics.kind == "sample":  # alone, so that what is drawn for a state does not depend on its batch
            return np.concatenate([self.search(state[None], weights[None]) for state in states])
        return self.search(states, weights[None])

    def search(self, states: np.ndarray, weights: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """Q [N, A] from a fresh lookahead, each state under the row of weights [C, P] that `groups` [N] names."""
        if len(states) > 1 and len(chunks := self.chunks(len(states))) > 1:
            count_each = len(states[chunks[0]]) * self._tree_size
            parts = [(states[chunk], weights, None if groups is None else groups[chunk]) for chunk in chunks]
            return np.concatenate(in_threads(lambda part: self.search(*part), parts, count_each))
        if self._certain and self._tree_size <= MOST_LEAVES:
            graph = grow(self.dynamics, states, self.horizon, self._past_endings, groups)
            pricing = self.reward.on(graph)
        else:  # the leaves are priced only once, so merging them pays only where outcomes repeat
            graph, pricing = self.look_ahead(states, groups, merge_leaves=not self._certain)
        return self.backup.q_values(graph, pricing.rewards(weights))

    def under(self, weights: np.ndarray) -> QValues:
        """The Q-values of each row of weights [C, P]."""
        if self.dynamics.states is None:
            return lambda states, groups: self.search(states, weights, groups)
        tables = np.empty((len(weights), len(self._listing.states), self.dynamics.n_actions))

        def solve(row: int) -> None:
            tables[row] = self._solve(weights[row])

        in_threads(solve, range(len(weights)), self._everywhere[0].reach.sum())
        return lambda states, groups: tables[groups, self._listing.numbers(states)]

    def horizon_within(self, nodes: int, states: np.ndarray) -> int:
        """The longest horizon, from 2 up to this one, at which a decision in states [N, D] stays within `nodes`."""
        if self.dynamics.states is not None or self.horizon <= 2 or self._tree_size <= nodes:
            return self.horizon
        reach = np.mean([self.look_ahead(state[None])[0].reach for state in states], axis=0)
        return max(2, int((reach[1:] <= nodes).sum()))

    def shortened(self, horizon: int) -> "Planner":
        if horizon >= self.horizon:
            return self
        return Planner(self.dynamics, self.reward, horizon, self.backup, self.max_memory)

    @cached_property
    def _listing(self) -> Listing:
        assert self.dynamics.states is not None
        return Listing(self.dynamics.states)

    @cached_property
    def _everywhere(self) -> tuple[Graph, Pricing]:
        """The lookahead from every state of a finite model."""
        return self.look_ahead(self._listing.states)

    def _solve(self, weights: np.ndarray) -> np.ndarray:
        graph, pricing = self._everywhere
        return self.backup.q_values(graph, pricing.rewards(weights[None]))
