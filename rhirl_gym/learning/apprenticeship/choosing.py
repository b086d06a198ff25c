"""Which one policy to act by. Being near the demonstrator from their few starts says little about other starts."""

from dataclasses import dataclass, field, replace

import numpy as np

from rhirl_gym.learning.apprenticeship.expectations import discounted_mean
from rhirl_gym.learning.apprenticeship.history import History
from rhirl_gym.learning.apprenticeship.solvers import Solutions
from rhirl_gym.learning.apprenticeship.task import Policy
from rhirl_gym.learning.apprenticeship.trials import Trials
from rhirl_gym.learning.objective.cost import Objective
from rhirl_gym.planning.pricing import RewardModel
from rhirl_gym.progress import Progress
from rhirl_gym.rewards.features import FeatureSet

GOOD_MATCH = 0.99
STRICTNESS = 10.0
"""How much more a gap counts in a feature that the demonstrator never triggered."""


@dataclass(frozen=True)
class Auditions:
    """How each solved policy fares from fresh starts. Each is tried once."""

    solutions: Solutions
    trials: Trials
    objective: Objective | None
    features: FeatureSet
    reward: RewardModel
    gamma: float
    _results: dict[int, tuple[float, np.ndarray]] = field(default_factory=dict)

    def of(self, policy: Policy) -> tuple[float, np.ndarray]:
        """The share of episodes that finish as the demonstrations did, and their feature expectations [P]."""
        if self.objective and id(policy) not in self._results:
            rollouts = self.trials.run(policy)
            finished = replace(self.objective, route=None).judge(self.features, True, rollouts).finished
            expectations = discounted_mean(rollouts, self.reward, self.gamma, np.array([np.inf]))
            self._results[id(policy)] = float(finished.mean()), expectations
        return self._results.get(id(policy), (1.0, np.zeros(self.reward.size)))  # fragments ask for no finish

    def any_good(self) -> bool:
        return any(self.of(policy)[0] >= GOOD_MATCH for _, policy in self.solutions.found)


def choose(history: History, auditions: Auditions, progress: Progress) -> int:
    """The nearest of the policies that match well, or else the one that matches best.

    A feature that the demonstrator never triggered has the same target from any start, so it is measured from fresh
    ones as well. That can only add to a distance, so the search goes outward and stops early.
    """
    distances, shunned = history.distances, history.expert == 0
    best = -np.inf, -np.inf, 0
    for done, number in enumerate(order := 1 + distances[1:].argsort(kind="stable")):
        progress("choosing", done, len(order))
        if best[:2] >= (GOOD_MATCH, -distances[number]):
            break
        match, expectations = auditions.of(auditions.solutions.best_for(history.weights[number]))
        distance = np.hypot(distances[number], STRICTNESS * np.linalg.norm((expectations / history.scales)[shunned]))
        best = max(best, (min(match, GOOD_MATCH), -distance, int(number)))
    progress("choosing", len(order), len(order))
    return best[2]
