"""Rehearsal: try weights around the fit, and move toward those that behave as the demonstrator did."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rhirl_gym.agents.practice import Practice
from rhirl_gym.planning.planner import Planner
from rhirl_gym.planning.rollouts import Rollouts
from rhirl_gym.progress import Progress

ROUNDS, CANDIDATES, ELITES = 16, 32, 8
FINAL_ROUNDS = 3
FINAL_SHARE = 0.1
"""Of a budget, kept for choosing among the finalists."""
SOUND = 0.8
"""The share of the elites' rollouts that must match for a round to count."""
LEAST_STEPS = 80
WIDTH = 1.0
"""Of the first round's search, in scaled weights."""
MEMORY = 0.7
"""The share of the search's variance that carries over to the next round."""


class Effort(NamedTuple):
    starts: int
    """For each candidate in a round."""
    final_starts: int
    """For each finalist."""
    budget: float = math.inf
    """Of steps. Within a budget, rounds whose elites mostly fail are free, so a hard task gets more of them."""


IN_MODEL = Effort(8, 96)
IN_REALITY = Effort(2, 24, 600_000)


@dataclass
class Rehearsal:
    planner: Planner
    practice: Practice
    judge: Callable[[Rollouts], tuple[np.ndarray, np.ndarray]]
    """Gives each rollout's cost [L], and whether it turned out as the demonstrations did [L]."""
    max_steps: int
    step_limit: int
    """Up to this, `max_steps` follows 1.5 times what the best candidate needs, so that lost rollouts cost little."""
    effort: Effort = IN_MODEL
    _spent: int = 0

    def refine(
        self, weights: np.ndarray, scales: np.ndarray, rng: np.random.Generator, progress: Progress
    ) -> tuple[np.ndarray, float]:
        """The cross-entropy method from `weights` [P]. Return the best weights found, and their share of matches."""
        shares = np.log(ELITES + 0.5) - np.log(np.arange(1, ELITES + 1))
        shares /= shares.sum()
        mean, variance, found = weights, (WIDTH / scales) ** 2, []
        budgeted, done = self.effort.budget < math.inf, 0
        n_starts = self._affordable(self.effort.starts, ROUNDS * CANDIDATES) or 1
        while done < ROUNDS and self._affordable(n_starts, CANDIDATES, kept=FINAL_SHARE) == n_starts:
            progress("rehearsing", done, ROUNDS + 1)
            offsets = variance**0.5 * rng.standard_normal((CANDIDATES // 2, len(weights)))
            offsets = np.vstack([offsets, -offsets])
            costs, matches = self._try(mean + offsets, n_starts)
            ranks = costs.argsort(kind="stable")[:ELITES]
            elites = offsets[ranks]
            best, mean = mean + elites[0], mean + shares @ elites
            variance = MEMORY * variance + (1 - MEMORY) * shares @ elites**2
            found += [mean, best]
            done += not budgeted or bool(matches[ranks].mean() > SOUND)
        finalists = np.array([weights, *found[-2 * FINAL_ROUNDS :]])
        if budgeted:  # a round's few starts understate how long a good rollout may take
            self.max_steps = min(2 * self.max_steps, self.step_limit)
        costs, matches = self._try(finalists, self._affordable(self.effort.final_starts, len(finalists) // 2 + 1) or 1)
        progress("rehearsing", ROUNDS + 1, ROUNDS + 1)
        return finalists[costs.argmin()], float(matches[costs.argmin()])

    def _affordable(self, n_starts: int, n_candidates: int, kept: float = 0.0) -> int:
        """How many of `n_starts` the budget can give each candidate, keeping a share of it back."""
        left = (1 - kept) * self.effort.budget - self._spent
        return int(np.clip(left / n_candidates / self.max_steps, 0, n_starts))

    def _try(self, candidates: np.ndarray, n_starts: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean cost [C] and the share of matches [C] of weights [C, P], from the same fresh starts."""
        rollouts = self.practice.run(self.planner.policies(candidates), len(candidates), n_starts, self.max_steps)
        self._spent += rollouts.steps.sum()
        costs, matches = (values.reshape(-1, n_starts) for values in self.judge(rollouts))
        best = costs.mean(axis=1).argmin()
        needed = np.where(matches[best], rollouts.steps.reshape(-1, n_starts)[best], self.max_steps).max()
        self.max_steps = min(max((2 * self.max_steps + 3 * needed) // 4, LEAST_STEPS), self.step_limit)
        return costs.mean(axis=1), matches.mean(axis=1)
