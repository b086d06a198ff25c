"""The likelihood of demonstrated actions under the receding-horizon Boltzmann policy (Equations 6 to 9)."""

from typing import NamedTuple

import numpy as np

from rhirl_gym.planning.graph import Graph
from rhirl_gym.planning.planner import Planner
from rhirl_gym.planning.pricing import Pricing
from rhirl_gym.planning.sweeps import log_softmax
from rhirl_gym.threads import in_threads

_PART_NODES = 100_000
_LEAST_STEPS = 16  # neighbouring steps share much of their lookahead


class _Part(NamedTuple):
    steps: slice
    graph: Graph
    pricing: Pricing


class Likelihood:
    """Builds the lookahead from the demonstrated states [N, D] once, in fixed parts that are summed in order."""

    def __init__(self, planner: Planner, states: np.ndarray, actions: np.ndarray) -> None:
        self.backup, self.n_steps = planner.backup, len(states)
        self._taken = np.eye(planner.dynamics.n_actions)[actions]

        def part(steps: slice) -> _Part:
            return _Part(steps, *planner.look_ahead(states[steps], copies=len(states) / len(states[steps])))

        # The first part alone decides whether the whole fits in memory.
        first, *others = planner.chunks(len(states), _PART_NODES, _LEAST_STEPS)
        self._parts = [part(first)]
        self._nodes_each = len(self._parts[0].graph.states)
        self._parts += in_threads(part, others, self._nodes_each)

    def q_values(self, weights: np.ndarray) -> np.ndarray:
        """Q [N, A] in each demonstrated state under weights [P]."""

        def of_part(part: _Part) -> np.ndarray:
            return self.backup.q_values(part.graph, part.pricing.rewards(weights[None]))

        return np.concatenate(in_threads(of_part, self._parts, self._nodes_each))

    def log_probabilities(self, weights: np.ndarray) -> np.ndarray:
        """The log-probability [N] of each demonstrated action."""
        return (log_softmax(self.q_values(weights), self.backup.beta) * self._taken).sum(axis=1)

    def __call__(self, weights: np.ndarray, counts: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        """The summed log-likelihood and its gradient [P]. `counts` [N] says how much each step counts."""

        def of_part(part: _Part) -> tuple[float, np.ndarray]:
            q, pull_back = self.backup.differentiate(part.graph, part.pricing.rewards(weights[None]))
            logs, taken = log_softmax(q, self.backup.beta), self._taken[part.steps]
            surprise = taken - np.exp(logs)
            if counts is not None:
                taken, surprise = taken * counts[part.steps, None], surprise * counts[part.steps, None]
            return (logs * taken).sum(), part.pricing.gradient(weights, pull_back(surprise))

        values, gradients = zip(*in_threads(of_part, self._parts, self._nodes_each), strict=True)
        return float(sum(values)), self.backup.beta * sum(gradients[1:], gradients[0])
