"""The lookahead of one decision, when it is so small that merging states would cost more than it saves."""

import numpy as np

from rhirl_gym.compiled import kernel
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.graph import CERTAIN, Graph

MOST_LEAVES = 128


class Tree:
    """An unmerged graph of a deterministic model. Its edges are the same from every state, so they are made once."""

    def __init__(self, dynamics: Dynamics, horizon: int, past_endings: bool) -> None:
        self.dynamics, self.past_endings = dynamics, past_endings
        n_actions = dynamics.n_actions
        reach = np.cumsum(n_actions ** np.arange(horizon + 1))
        children = np.arange(1, reach[-1], dtype=np.int32).reshape(-1, n_actions, 1)
        self._edges = children, CERTAIN, reach, np.zeros(1, np.int32)
        self._size, self._actions = int(reach[-1]), [np.arange(width) % n_actions for width in np.diff(reach)]

    def grow(self, state: np.ndarray) -> Graph | None:
        """The graph from a state [1, D]. None if a branch cannot be followed to the horizon: `expand` handles those."""
        states, tags = np.empty((self._size, state.shape[1])), np.zeros(self._size, np.int32)
        states[:1], level, first = state, state, 1
        for actions in self._actions:
            level, terminated, _ = self.dynamics.outcomes(level.repeat(self.dynamics.n_actions, 0), actions.copy())
            if not _store(states, tags, first, level, terminated, self.past_endings):
                return None
            first += len(actions)
        return Graph(states, tags, *self._edges)


@kernel
def _store(
    states: np.ndarray, tags: np.ndarray, first: int, level: np.ndarray, terminated: np.ndarray, past_endings: bool
) -> bool:
    """Write a level from node `first` on. False if a state is not finite, or ends the episode before the horizon."""
    whole, may_end = True, past_endings or first + len(level) == len(states)
    for i in range(len(level)):
        tags[first + i] = terminated[i]
        whole &= may_end or not terminated[i]
        for d in range(level.shape[1]):
            states[first + i, d] = level[i, d]
            whole &= np.isfinite(level[i, d])
    return whole
