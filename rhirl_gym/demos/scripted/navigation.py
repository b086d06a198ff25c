"""A scripted walker."""

from functools import cached_property

import numpy as np

from rhirl_gym.demos.scripted.script import Script
from rhirl_gym.envs.navigation.dynamics import Grid
from rhirl_gym.envs.navigation.maps import BLUE


class NavigationScript(Script):
    """Hits as few obstacles as any path can, and then takes as few steps. It chooses among equal moves at random."""

    styles = ("optimal",)
    episodes = 4
    domain: Grid

    @cached_property
    def _costs(self) -> np.ndarray:
        """The cost [width, height, A] of the best path that begins with each move."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        grid = self.domain
        if not len(goals := np.flatnonzero(grid.cells == BLUE)):
            raise ValueError("the map has no blue cell, so the scripted demonstrator has nowhere to go")
        sources, actions = np.indices((grid.cells.size, grid.n_actions)).reshape(2, -1)
        next_states, _, obstacle = grid.move(grid.states[sources], actions)
        targets, costs = np.ravel_multi_index(tuple(next_states.astype(int).T), grid.cells.shape), 1.0 + obstacle * 1e6
        backwards = csr_array((costs, (targets, sources)), shape=(grid.cells.size,) * 2)
        return (costs + dijkstra(backwards, indices=goals, min_only=True)[targets]).reshape(*grid.cells.shape, -1)

    def act(self, state: np.ndarray) -> int:
        costs = self._costs[int(state[0]), int(state[1])]
        best = np.flatnonzero(costs == costs.min())
        return int(best[self.rng.integers(len(best))])
