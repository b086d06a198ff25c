"""The one loop that runs many episodes of several policies in lockstep, and its record."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rhirl_gym.demos.episodes import Episode
from rhirl_gym.models.arrays import Transitions

START = -1
"""A policy's memory when an episode begins."""

Policies = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""States [N, D], the policy that each follows [N] and its memory [N] give a score for each action [N, A], of which
the best allowed one is taken, and the new memory [N]."""
Advance = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]
"""The running lanes [N], their states [N, D] and their scores [N, A] give the actions taken [N], next states [N, D],
terminated [N] and over [N], which also covers truncation."""


@dataclass(frozen=True)
class Rollouts:
    """L episodes, or lanes, whose M steps are listed lane by lane."""

    transitions: Transitions
    steps: np.ndarray
    """[L] The length of each episode, at least 1."""

    @classmethod
    def of(cls, episodes: Iterable[Episode]) -> "Rollouts":
        """Demonstrations. A step whose outcome was not recorded is left out."""
        parts = []
        for episode in episodes:
            times = np.arange(len(episode.observations) - 1)
            terminated = (times == len(episode) - 1) & episode.terminated
            parts.append(
                Transitions(episode.states[times], episode.actions[times], episode.observations[1:], terminated)
            )
        return cls(Transitions.joined(parts), np.array([len(part.actions) for part in parts if len(part.actions)], int))

    @classmethod
    def joined(cls, parts: list["Rollouts"]) -> "Rollouts":
        return cls(Transitions.joined([part.transitions for part in parts]), np.concatenate([p.steps for p in parts]))

    @cached_property
    def lanes(self) -> np.ndarray:
        """[M] The lane of each step."""
        return np.arange(len(self.steps)).repeat(self.steps)

    @cached_property
    def lasts(self) -> np.ndarray:
        """[L] The row of each lane's last step."""
        return self.steps.cumsum() - 1

    @property
    def times(self) -> np.ndarray:
        """[M] Each step's number within its lane."""
        return np.arange(len(self.lanes)) - (self.lasts + 1 - self.steps)[self.lanes]

    @property
    def visits(self) -> np.ndarray:
        """[M, D] The state that each step reached."""
        return self.transitions.next_states

    @property
    def terminated(self) -> np.ndarray:
        """[L] Whether each episode reached an ending."""
        return self.transitions.terminated[self.lasts]

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Sum a value for each step [M] within each lane [L]."""
        return np.bincount(self.lanes, values, len(self.steps))


def roll_out(advance: Advance, policies: Policies, starts: np.ndarray, groups: np.ndarray, max_steps: int) -> Rollouts:
    """Run a lane from each of `starts` [L, D] under the policy that `groups` [L] names."""
    lanes, states, memory, log = np.arange(len(starts)), starts, np.full(len(starts), START), []
    for _ in range(max_steps):
        scores, memory = policies(states, groups, memory)
        actions, next_states, terminated, over = advance(lanes, states, scores)
        log.append((lanes, states, actions, next_states, terminated))
        states = next_states
        if over.any():
            lanes, states, groups, memory = lanes[~over], states[~over], groups[~over], memory[~over]
            if not len(lanes):
                break
    lanes, *columns = map(np.concatenate, zip(*log, strict=True))
    order = lanes.argsort(kind="stable")
    return Rollouts(Transitions(*(column.take(order, axis=0) for column in columns)), np.bincount(lanes))


def memoryless(scores: Callable[[np.ndarray], np.ndarray]) -> Policies:
    """One policy, from states [N, D] to scores [N, A]."""
    return lambda states, groups, memory: (scores(states), memory)


def at_random(n_actions: int, rng: np.random.Generator) -> Policies:
    return memoryless(lambda states: rng.random((len(states), n_actions)))
