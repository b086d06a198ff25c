"""Models of environments with discrete observations: a transition table that is read, or one that is counted."""

from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.agents.models.base import ArrayModel, Experience, LearnedModel
from rhirl_gym.agents.storage import Arrays
from rhirl_gym.demos.episodes import Episode
from rhirl_gym.envs.config import altering_wrapper
from rhirl_gym.spaces import Spaces

MOST_PAIRS = 1_000_000
"""Of a state and an action."""
MOST_OUTCOMES = 16
"""A counted model keeps this many of an action's outcomes, the commonest."""


class FiniteModel(ArrayModel):
    """For each state and action, K outcomes: `next_states`, `terminated` and `probs`, each [S, A, K]."""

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
        return table["arrivals"][rows][..., None], table["ended"][rows], table["chances"][rows]

    def completed(self, episode: Episode) -> Episode:
        """An episode that ended without its last observation gets the likeliest one, which tells how it ended."""
        if not episode.terminated or len(episode.observations) > len(episode):
            return episode
        next_states, terminated, probs = (part[0] for part in self.outcomes(episode.states[-1:], episode.actions[-1:]))
        if not (probs * terminated).any():
            return episode
        return replace(episode, observations=np.vstack([episode.states, next_states[(probs * terminated).argmax()]]))

    def restore(self, arrays: Arrays) -> None:
        table = {name: arrays[name] for name in ("arrivals", "ended", "chances")}
        shape = len(self.states), self.n_actions, table["chances"].shape[-1]
        if any(part.shape != shape for part in table.values()) or not np.isin(table["arrivals"], self.states).all():
            raise ValueError(f"the transition table does not fit an environment with {self.spaces}")
        self._arrays = table

    def _tabulate(self, seen: Experience, weights: np.ndarray, most: int | None = None) -> None:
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
            {"arrivals": next_states, "ended": terminated, "chances": probs / probs.sum(axis=2, keepdims=True)}
        )


class TableModel(FiniteModel):
    """Reads all but the rewards of a table `P[state][action] = [(chance, next state, reward, ended), ...]`."""

    name = "table"

    def __init__(self, spaces: Spaces, table: Any = None) -> None:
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
        self._tabulate(Experience(states[:, None], actions.astype(np.int64), next_states[:, None], endings), probs)

    def stand_ins(self, taken: np.ndarray) -> np.ndarray:
        """For each state and action [S, A], the most `taken` [S, A] of the actions that have the very same outcomes."""
        if taken.shape != (len(self.states), self.n_actions):
            raise ValueError(f"the counts of demonstrated actions do not fit an environment with {self.spaces}")
        outcomes = np.concatenate(list(self.arrays.values()), axis=2).round(12)
        stand_ins = np.indices(taken.shape)[1]
        for state, action in np.argwhere(taken)[taken[taken != 0].argsort(kind="stable")]:
            stand_ins[state, (outcomes[state] == outcomes[state, action]).all(axis=1)] = action
        return stand_ins


class CountedModel(FiniteModel, LearnedModel):
    """Each outcome is as likely as it was frequent."""

    explore_steps = 50_000

    def learn(self, experience: Experience) -> None:
        self._tabulate(experience, np.ones(len(experience.actions)), MOST_OUTCOMES)


def transition_table(env: gym.Env) -> Any:
    """The table `P` of an environment with discrete observations, if it has one that no wrapper contradicts."""
    table = getattr(env.unwrapped, "P", None)
    usable = isinstance(env.observation_space, gym.spaces.Discrete) and not altering_wrapper(env)
    return table if usable and isinstance(table, dict | list) else None
