"""Rehearsal: try weights around the fit, and move toward those that behave as the demonstrator did."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rhirl_gym.agents.practice import Practice
from rhirl_gym.planning.planner import Planner
from rhirl_gym.planning.rollouts import Rollouts
from rhirl_gym.progress import Progress

ROUNDS, CANDIDATES, ELITES, STARTS = 16, 32, 8, 8
FINAL_ROUNDS, FINAL_STARTS = 3, 96
LEAST_STEPS = 80
WIDTH = 1.0
"""Of the first round's search, in scaled weights."""
MEMORY = 0.7
"""The share of the search's variance that carries over to the next round."""


@dataclass
class Rehearsal:
    planner: Planner
    practice: Practice
    judge: Callable[[Rollouts], tuple[np.ndarray, np.ndarray]]
    """Gives each rollout's cost [L], and whether it turned out as the demonstrations did [L]."""
    max_steps: int
    step_limit: int
    """Up to this, `max_steps` follows 1.5 times what the best candidate needs, so that lost rollouts cost little."""

    def refine(
        self, weights: np.ndarray, scales: np.ndarray, rng: np.random.Generator, progress: Progress
    ) -> tuple[np.ndarray, float]:
        """The cross-entropy method from `weights` [P]. Return the best weights found, and their share of matches."""
        shares = np.log(ELITES + 0.5) - np.log(np.arange(1, ELITES + 1))
        shares /= shares.sum()
        mean, variance, finalists = weights, (WIDTH / scales) ** 2, [weights]
        for done in range(ROUNDS):
            progress("rehearsing", done, ROUNDS + 1)
            offsets = variance**0.5 * rng.standard_normal((CANDIDATES // 2, len(weights)))
            offsets = np.vstack([offsets, -offsets])
            costs, _ = self._try(mean + offsets, STARTS)
            elites = offsets[costs.argsort(kind="stable")[:ELITES]]
            best, mean = mean + elites[0], mean + shares @ elites
            variance = MEMORY * variance + (1 - MEMORY) * shares @ elites**2
            if done >= ROUNDS - FINAL_ROUNDS:
                finalists += [mean, best]
        costs, matches = self._try(np.array(finalists), FINAL_STARTS)
        progress("rehearsing", ROUNDS + 1, ROUNDS + 1)
        return finalists[costs.argmin()], float(matches[costs.argmin()])

    def _try(self, candidates: np.ndarray, n_starts: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean cost [C] and the share of matches [C] of weights [C, P], from the same fresh starts."""
        rollouts = self.practice.run(self.planner.policies(candidates), len(candidates), n_starts, self.max_steps)
        costs, matches = (values.reshape(-1, n_starts).mean(axis=1) for values in self.judge(rollouts))
        longest_of_best = rollouts.steps.reshape(-1, n_starts)[costs.argmin()].max()
        self.max_steps = min(max((2 * self.max_steps + 3 * longest_of_best) // 4, LEAST_STEPS), self.step_limit)
        return costs, matches
