"""The built-in inner solvers, which plan through the model, and the record of what any solver found."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rhirl_gym import checks
from rhirl_gym.arrays import Arrays, nested, within
from rhirl_gym.learning.apprenticeship.task import Policy, Solver, Task
from rhirl_gym.planning.fitted import FittedValues
from rhirl_gym.planning.meshes import Listing
from rhirl_gym.planning.values import ValueIteration
from rhirl_gym.threads import one_blas_thread

RIDGES = (1e-4, 1e-3, 1e-2, 1e-1)
CONTEST_STARTS, CONTEST_STEPS, PROOF = 32, 150, 2


class Solutions:
    """Each reward is solved once, when its policy is first needed."""

    def __init__(self, solver: Solver, task: Callable[[], Task]) -> None:
        self._solver, self._pose, self.env_steps = solver, task, 0
        self.found: list[tuple[np.ndarray, Policy]] = []

    @cached_property
    def task(self) -> Task:
        return self._pose()

    def best_for(self, weights: np.ndarray) -> Policy:
        for solved, policy in reversed(self.found):
            if (solved == weights).all():
                return policy
        before = getattr(self._solver, "env_steps", 0)
        with one_blas_thread():
            self.found.append((weights.copy(), self._solver(self.task, weights.copy())))
        self.env_steps += getattr(self._solver, "env_steps", 0) - before
        return self.found[-1][1]

    def arrays(self) -> Arrays:
        """The policies that offer `arrays()`. The others are solved again after loading."""
        arrays: Arrays = {}
        for number, (weights, policy) in enumerate(self.found):
            if hasattr(policy, "arrays"):
                arrays |= {f"solved.{number}": weights} | nested(f"policy.{number}", policy.arrays())
        return arrays

    def restore(self, arrays: Arrays) -> None:
        if hasattr(self._solver, "restore"):
            for number, weights in within("solved", arrays).items():
                self.found.append((weights, self._solver.restore(self.task, within(f"policy.{number}", arrays))))


def value_iteration(task: Task, weights: np.ndarray) -> Policy:
    if task.tabulated is None:
        raise ValueError(
            f"a lattice of {task.lattice_size:,} points is too coarse for {task.seen.shape[1]} state variables; "
            "use another solver=, or a larger lattice_size="
        )
    return _greedy(task.tabulated, weights, task.tabulated.solve(weights))


@dataclass(frozen=True, eq=False)
class Entrant:
    """The policy that one method finds, when it is first needed. Method 0 is value iteration; the rest are `RIDGES`."""

    task: Task
    weights: np.ndarray
    method: int

    def __call__(self, states: np.ndarray) -> np.ndarray:
        return self._policy(states)

    def arrays(self) -> Arrays:
        return {"weights": self.weights, "method": np.array(self.method)}

    @cached_property
    def _policy(self) -> Policy:
        task, weights = self.task, self.weights
        with one_blas_thread():
            if self.method == 0:
                return value_iteration(task, weights)
            return _greedy(task.fitted, weights, task.fitted.solve(weights, RIDGES[self.method - 1]))


class BestOfBoth:
    """On a finite model, value iteration. Otherwise whichever earns more in the model: that, or a fitted policy.

    Once value iteration wins `PROOF` contests running on a task, it is not challenged again.
    """

    def __call__(self, task: Task, weights: np.ndarray) -> Entrant:
        entrants = [Entrant(task, weights, method) for method in range(not task.tabulated, len(RIDGES) + 1)]
        if task.tabulated and (isinstance(task.tabulated.mesh, Listing) or task.winners[-PROOF:] == [0] * PROOF):
            return entrants[0]
        winner = max(entrants, key=lambda entrant: _earnings(task, weights, entrant))
        task.winners.append(winner.method)
        return winner

    def restore(self, task: Task, arrays: Arrays) -> Entrant:
        method = checks.whole("a policy's method", arrays["method"].item(), 0, len(RIDGES))
        return Entrant(task, arrays["weights"], method)


best_of_both = BestOfBoth()
PLANNERS: dict[str, Solver] = {"auto": best_of_both, "value_iteration": value_iteration}


def _greedy(solved: ValueIteration | FittedValues, weights: np.ndarray, values: np.ndarray) -> Policy:
    return lambda states: solved.q_values(states, weights, values).argmax(axis=1)


def _earnings(task: Task, weights: np.ndarray, policy: Policy) -> float:
    rng = np.random.default_rng(task.seed)
    states, total = rng.choice(task.samples, CONTEST_STARTS), 0.0
    for time in range(CONTEST_STEPS):
        actions = policy(states)
        next_states, terminated = task.dynamics.step(states, actions, rng)
        total += task.gamma**time * task.pay(weights, states, actions, next_states, terminated).sum()
        if not len(states := next_states[~terminated]):
            break
    return total
