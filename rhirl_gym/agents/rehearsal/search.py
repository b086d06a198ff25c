"""Rehearsal: try weights around the fit, and move toward those that behave as the demonstrator did."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rhirl_gym.agents.rehearsal.practice import Practice
from rhirl_gym.planning.planner import Planner
from rhirl_gym.planning.rollouts import Rollouts
from rhirl_gym.progress import Progress

ROUNDS, CANDIDATES, ELITES, STARTS = 16, 32, 8, 8
FINAL_ROUNDS, FINAL_STARTS = 3, 96
PLANNED_SHARE, FINAL_SHARE = 0.25, 0.1
"""Of a budget: what the rounds are sized for, and what is kept for choosing among the finalists."""
SOUND = 0.8
"""The share of the elites' rollouts that must match for a round to count."""
LEAST_STEPS = 80
MOST_NODES, FAR_SIGHTED_STARTS = 150, 16
"""The rounds cut a larger lookahead down to this. The finalists see the whole horizon, but from these few starts."""
WIDTH = 1.0
"""Of the first round's search, in scaled weights."""
MEMORY = 0.7
"""The share of the search's variance that carries over to the next round."""


@dataclass
class Rehearsal:
    planner: Planner
    round_planner: Planner
    """The same, unless that would be too slow for so many rollouts."""
    practice: Practice
    judge: Callable[[Rollouts], tuple[np.ndarray, np.ndarray]]
    """Gives each rollout's cost [L], and whether it turned out as the demonstrations did [L]."""
    max_steps: int
    step_limit: int
    """Up to this, `max_steps` follows 1.5 times what the best candidate needs, so that lost rollouts cost little."""
    usual_steps: float
    """How long the demonstrations took."""
    budget: float = math.inf
    """Of steps. Within a budget, a round whose elites often fail does not count, so a hard task gets more rounds."""
    spent: int = 0

    def refine(
        self, weights: np.ndarray, scales: np.ndarray, rng: np.random.Generator, progress: Progress
    ) -> tuple[np.ndarray, float]:
        """The cross-entropy method from `weights` [P]. Return the best weights found, and their share of matches."""
        shares = np.log(ELITES + 0.5) - np.log(np.arange(1, ELITES + 1))
        shares /= shares.sum()
        mean, variance, found = weights, (WIDTH / scales) ** 2, []
        budgeted, done = self.budget < math.inf, 0
        whole = self.budget / (ROUNDS * CANDIDATES * self.usual_steps)  # the starts that all of it would pay for
        n_starts = int(np.clip(PLANNED_SHARE * whole, 2 if whole >= 2 else 1, STARTS))
        n_starts = self._affordable(n_starts, 2 * CANDIDATES)  # rollouts may run far longer than demonstrations
        while done < ROUNDS and self._affords_round(n_starts):
            progress("rehearsing", max(done, int(ROUNDS * self.spent / self.budget)), ROUNDS + 1)
            offsets = variance**0.5 * rng.standard_normal((CANDIDATES // 2, len(weights)))
            offsets = np.vstack([offsets, -offsets])
            costs, matches = self._try(self.round_planner, mean + offsets, n_starts)
            ranks = costs.argsort(kind="stable")[:ELITES]
            elites = offsets[ranks]
            best, mean = mean + elites[0], mean + shares @ elites
            variance = MEMORY * variance + (1 - MEMORY) * shares @ elites**2
            found += [mean] if budgeted else [mean, best]  # on few starts, the best was mostly lucky
            done += not budgeted or bool(matches[ranks].mean() > SOUND)
        finalists = np.array([weights, *found[-2 * FINAL_ROUNDS :]])
        n_starts = self._affordable(FINAL_STARTS * max(n_starts, 2) // STARTS, len(finalists))
        if budgeted:  # a round's few starts understate how long a good rollout may take
            self.max_steps = min(2 * self.max_steps, self.step_limit)
        if self.round_planner is not self.planner:
            n_starts = min(n_starts, FAR_SIGHTED_STARTS)
        costs, matches = self._try(self.planner, finalists, n_starts)
        progress("rehearsing", ROUNDS + 1, ROUNDS + 1)
        return finalists[costs.argmin()], float(matches[costs.argmin()])

    @property
    def least_budget(self) -> int:
        """The steps that pay for one round."""
        return math.ceil(CANDIDATES * self.max_steps / (1 - FINAL_SHARE))

    def _affords_round(self, n_starts: int) -> bool:
        return self.spent + n_starts * CANDIDATES * self.max_steps <= (1 - FINAL_SHARE) * self.budget

    def _affordable(self, n_starts: int, n_candidates: int) -> int:
        """How many of `n_starts` the rest of the budget can give each candidate."""
        return int(np.clip((self.budget - self.spent) / n_candidates / self.max_steps, 1, n_starts))

    def _try(self, planner: Planner, candidates: np.ndarray, n_starts: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean cost [C] and the share of matches [C] of weights [C, P], from the same fresh starts."""
        rollouts = self.practice.run(planner.policies(candidates), len(candidates), n_starts, self.max_steps)
        self.spent += rollouts.steps.sum()
        costs, matches = (values.reshape(-1, n_starts) for values in self.judge(rollouts))
        best = costs.mean(axis=1).argmin()
        needed = np.where(matches[best], rollouts.steps.reshape(-1, n_starts)[best], self.max_steps).max()
        self.max_steps = min(max((2 * self.max_steps + 3 * needed) // 4, LEAST_STEPS), self.step_limit)
        return costs.mean(axis=1), matches.mean(axis=1)
