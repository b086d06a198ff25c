"""Gathering transitions to learn a model from."""

import numpy as np

from rhirl_gym.arrays import subsample
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.models.arrays import Transitions
from rhirl_gym.progress import Progress
from rhirl_gym.rollouts.practice import RealPractice
from rhirl_gym.rollouts.record import Policies, memoryless

NOISES = np.array([0.3, 1.0, 0.1, 0.6])
"""The share of random actions, episode by episode."""
LONGEST = 500
"""Steps in an episode of exploration."""
MOST_STEPS = 1_000_000


def noisy(guide: Policies, rng: np.random.Generator, odds: np.ndarray | float = 1.0) -> Policies:
    """A policy for each of `NOISES`. The guide leads where chance would not, and noise tries every action,
    in proportion to its `odds` [A]."""

    def policies(states: np.ndarray, groups: np.ndarray, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, memory = guide(states, np.zeros_like(groups), memory)
        fumbles = rng.random(len(states)) < NOISES[groups]
        return np.where(fumbles[:, None], rng.random(scores.shape) ** (1 / odds), scores), memory

    return policies


def explore(
    practice: RealPractice,
    guide: Policies,
    rng: np.random.Generator,
    progress: Progress,
    odds: np.ndarray | float = 1.0,
) -> list[Transitions]:
    """Spend the whole budget."""
    found: list[Transitions] = []
    while (left := int(practice.steps_left)) > 0:
        progress("exploring", practice.steps_taken, int(practice.budget))
        n_policies = min(len(NOISES), left)
        n_starts = int(np.clip(left // (n_policies * LONGEST), 1, 4 if found else 1))
        found.append(
            practice.run(noisy(guide, rng, odds), n_policies, n_starts, min(LONGEST, left // n_policies)).transitions
        )
    progress("exploring", practice.steps_taken, practice.steps_taken)
    return found


def mimic(demos: Demos, n_actions: int) -> Policies:
    """Does what was done in the nearest demonstrated state."""
    spread = demos.states.std(axis=0) + 1e-9
    known, actions = subsample(demos.states, 2000) / spread, subsample(demos.actions, 2000)
    sizes, choices = (known**2).sum(axis=1) / 2, np.arange(n_actions)
    return memoryless(lambda states: actions[((states / spread) @ known.T - sizes).argmax(axis=1), None] == choices)
