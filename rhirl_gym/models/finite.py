"""Models of environments with discrete observations: a transition table that is read, or one that is counted."""

from typing import Any

import numpy as np

from rhirl_gym.arrays import Arrays
from rhirl_gym.models.arrays import ArrayModel, LearnedModel, Transitions
from rhirl_gym.spaces import Spaces

MOST_PAIRS = 1_000_000
"""Of a state and an action."""
MOST_OUTCOMES = 16
"""A counted model keeps this many of an action's outcomes, the commonest."""


class FiniteModel(ArrayModel):
    """For each state and action, K outcomes: `next_states`, `terminated` and `probs`, each [S, A, K].

    A world that is drawn as a map also has `tiles` [S], the code of each state's letter.
    """

    default_horizon = 100

    def __init__(self, spaces: Spaces) -> None:
        super().__init__(spaces)
        assert spaces.n_states
        if spaces.n_states * spaces.n_actions > MOST_PAIRS:
            raise ValueError(
                f"a table has at most {MOST_PAIRS:,} pairs of a state and an action, but this environment has "
                f"{spaces}; observe the state as a vector, or pass model="
            )
        self.states = np.arange(spaces.n_states, dtype=np.float64)[:, None]

    def outcomes(self, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, table = (states[:, 0].astype(np.int64), actions), self.arrays
        return table["next_states"][rows][..., None], table["terminated"][rows], table["probs"][rows]

    def restore(self, arrays: Arrays) -> None:
        table = {name: arrays[name] for name in ("next_states", "terminated", "probs")}
        shape = len(self.states), self.n_actions, table["probs"].shape[-1]
        if any(part.shape != shape for part in table.values()) or not np.isin(table["next_states"], self.states).all():
            raise ValueError(f"the transition table does not fit an environment with {self.spaces}")
        self._arrays = table | {name: arrays[name].reshape(len(self.states)) for name in ["tiles"] if name in arrays}

    def _tabulate(self, seen: Transitions, weights: np.ndarray, most: int | None = None) -> None:
        """Make the table from transitions with weights [N]. An action that is not among them changes nothing."""
        pairs = seen.states[:, 0].astype(np.int64) * self.n_actions + seen.actions
        rows, row_of = np.unique(
            np.column_stack([pairs, seen.next_states, seen.terminated]), axis=0, return_inverse=True
        )
        totals = np.bincount(row_of.ravel(), weights, len(rows))
        order = np.lexsort((-totals, rows[:, 0]))
        (pairs, targets, endings), totals = rows[order].T.astype(np.int64), totals[order]
        ranks = np.arange(len(pairs)) - pairs.searchsorted(pairs)
        width = min(int(ranks.max(initial=0)) + 1, most or len(pairs) + 1)
        kept, shape = ranks < width, (len(self.states), self.n_actions, width)
        next_states = np.broadcast_to(np.arange(shape[0])[:, None, None], shape).copy()
        terminated, probs = np.zeros(shape, bool), np.zeros(shape)
        probs[..., 0] = 1
        places = *np.divmod(pairs[kept], self.n_actions), ranks[kept]
        next_states[places], terminated[places], probs[places] = targets[kept], endings[kept], totals[kept]
        self.restore(
            {"next_states": next_states, "terminated": terminated, "probs": probs / probs.sum(axis=2, keepdims=True)}
        )


class TableModel(FiniteModel):
    """Reads all but the rewards of `P[state][action] = [(probability, next state, reward, terminated), ...]`."""

    name = "table"

    def __init__(self, spaces: Spaces, table: Any = None, desc: Any = None) -> None:
        super().__init__(spaces)
        if table is None:
            return
        try:
            listed = [
                (state, action, arrival, terminated, chance)
                for state in range(len(self.states))
                for action in range(self.n_actions)
                for chance, arrival, _, terminated in table[state][action]
                if chance > 0
            ]
            states, actions, next_states, endings, probs = np.array(listed, np.float64).T
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(
                "expected P[state][action] to list (chance, next state, reward, terminated) for every state and "
                f'action, but got {error!r}; model="learned" does without it'
            ) from error
        self._tabulate(Transitions(states[:, None], actions.astype(np.int64), next_states[:, None], endings), probs)
        if isinstance(desc, np.ndarray) and desc.dtype == "S1" and desc.size == len(self.states):
            self._arrays["tiles"] = desc.ravel().view(np.uint8).astype(np.int64)


class CountedModel(FiniteModel, LearnedModel):
    """Each outcome is as likely as it was frequent."""

    explore_steps = 50_000

    def learn(self, transitions: Transitions) -> None:
        self._tabulate(transitions, np.ones(len(transitions.actions)), MOST_OUTCOMES)
