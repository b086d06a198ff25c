"""Rehearsal: policy search over the reward's weights by CEM, toward behaviour that does the lesson."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rhirl_gym.learning.cem import Search
from rhirl_gym.learning.objective.cost import Verdict
from rhirl_gym.progress import Progress
from rhirl_gym.rollouts.practice import Practice
from rhirl_gym.rollouts.record import Policies, Rollouts

CANDIDATES, ELITES = 32, 8
PLANNED_SHARE, FINAL_SHARE = 0.25, 0.1
"""Of a budget: what the rounds are sized for, and what is kept for choosing among the finalists."""
SOUND = 0.8
"""The share of the elites' rollouts that must match for a round to count."""
LEAST_STEPS = 80

Candidates = Callable[[np.ndarray], Policies]
"""Weights [C, P] give their policies."""


@dataclass
class Rehearsal:
    practice: Practice
    judge: Callable[[Rollouts], Verdict]
    max_steps: int
    step_limit: int
    """Up to this, `max_steps` follows 1.5 times what the best candidate needs, so that lost rollouts cost little."""

    @property
    def least_budget(self) -> int:
        """The steps that pay for one round."""
        return math.ceil(CANDIDATES * self.max_steps / (1 - FINAL_SHARE))

    def search(
        self,
        policies: Candidates,
        search: Search,
        rounds: int,
        n_starts: int,
        usual_steps: float,
        rng: np.random.Generator,
        progress: Progress,
    ) -> np.ndarray:
        """The weights [K, P] that the rounds found, in order.

        Within a budget, a round whose elites often fail does not count, so that a hard task gets more rounds.
        """
        budget = self.practice.steps_left
        budgeted, done, found = budget < math.inf, 0, list[np.ndarray]()
        affordable = budget / (rounds * CANDIDATES * usual_steps)
        n_starts = int(np.clip(PLANNED_SHARE * affordable, 2 if affordable >= 2 else 1, n_starts))
        n_starts = self._affordable(n_starts, 2 * CANDIDATES)  # rollouts may run far longer than demonstrations
        kept = FINAL_SHARE * budget if budgeted else 0
        while done < rounds and n_starts * CANDIDATES * self.max_steps <= self.practice.steps_left - kept:
            spent = 1 - self.practice.steps_left / budget if budgeted else 0
            progress("rehearsing", max(done, int(rounds * spent)), rounds)
            candidates = search.ask(CANDIDATES, rng)
            costs, matches = self.compare(policies, candidates, n_starts)
            elites = costs.argsort(kind="stable")[:ELITES]
            search = search.tell(candidates[elites])
            found += [search.mean] if budgeted else [search.mean, candidates[elites[0]]]  # on few starts, best is luck
            done += not budgeted or bool(matches[elites].mean() > SOUND)
        progress("rehearsing", rounds, rounds)
        return np.array(found).reshape(-1, len(search.mean))

    def compare(self, policies: Candidates, candidates: np.ndarray, n_starts: int) -> tuple[np.ndarray, ...]:
        """The mean cost and the share of matches, each [C], of weights [C, P], from the same fresh starts."""
        n_starts = self._affordable(n_starts, len(candidates))
        rollouts = self.practice.run(policies(candidates), len(candidates), n_starts, self.max_steps)
        verdict = self.judge(rollouts)
        costs, matches = verdict.costs.reshape(-1, n_starts), verdict.matches.reshape(-1, n_starts)
        best = costs.mean(axis=1).argmin()
        needed = np.where(matches[best], rollouts.steps.reshape(-1, n_starts)[best], self.max_steps).max()
        self.max_steps = min(max((2 * self.max_steps + 3 * needed) // 4, LEAST_STEPS), self.step_limit)
        return costs.mean(axis=1), matches.mean(axis=1)

    def _affordable(self, n_starts: int, n_candidates: int) -> int:
        """How many of `n_starts` the rest of the budget can give each candidate."""
        return int(np.clip(self.practice.steps_left / n_candidates / self.max_steps, 1, n_starts))
