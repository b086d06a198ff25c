"""The built-in inner solvers, which plan through the model."""

import numpy as np

from rhirl_gym.agents.apprenticeship.task import Policy, Solver, Task
from rhirl_gym.planning.fitted import FittedValues
from rhirl_gym.planning.meshes import Listing
from rhirl_gym.planning.values import ValueIteration

RIDGES = (1e-4, 1e-3, 1e-2, 1e-1)
CONTEST_STARTS, CONTEST_STEPS = 32, 150


def value_iteration(task: Task, weights: np.ndarray) -> Policy:
    if task.tabulated is None:
        raise ValueError(
            f"a lattice of {task.lattice_size:,} points is too coarse for {task.seen.shape[1]} state variables; "
            "use another solver=, or a larger lattice_size="
        )
    return _greedy(task.tabulated, weights, task.tabulated.solve(weights))


def best_of_both(task: Task, weights: np.ndarray) -> Policy:
    """On a finite model, value iteration. Otherwise whichever earns more in the model: that, or a fitted policy."""
    policies = [value_iteration(task, weights)] if task.tabulated else []
    if task.tabulated and isinstance(task.tabulated.mesh, Listing):
        return policies[0]
    policies += [_greedy(task.fitted, weights, task.fitted.solve(weights, ridge)) for ridge in RIDGES]
    return max(policies, key=lambda policy: _earnings(task, weights, policy))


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
