"""The problem that an inner solver is given, and the built-in solver."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import gymnasium as gym
import numpy as np

from rhirl_gym.planning.meshes import Lattice, Listing
from rhirl_gym.planning.model import Dynamics
from rhirl_gym.planning.rewards import LinearReward
from rhirl_gym.planning.values import ValueIteration

Policy = Callable[[np.ndarray], np.ndarray]
"""States [N, D] give actions [N]."""


@dataclass(frozen=True, eq=False)
class Task:
    """Everything but the weights, which change at each iteration."""

    env: gym.Env
    """The user's own instance: copy it before stepping it."""
    dynamics: Dynamics
    reward: LinearReward
    gamma: float
    seen: np.ndarray
    """[N, D] In each column, values that the variable has taken, from its least to its greatest."""
    seed: int
    lattice_size: int
    max_memory: float

    def pay(
        self, weights: np.ndarray, states: np.ndarray, actions: np.ndarray, arrivals: np.ndarray, ended: np.ndarray
    ) -> np.ndarray:
        """The reward [N] of steps. An ending absorbs, so its step is paid for all later ones too."""
        return self.reward.columns(states, actions, arrivals, ended) @ weights / np.where(ended, 1 - self.gamma, 1)

    @cached_property
    def tabulated(self) -> ValueIteration:
        """The task on all the states of a finite model, or else on a lattice."""
        space, states = self.env.observation_space, self.dynamics.states
        if states is None and isinstance(space, gym.spaces.Discrete):
            states = np.arange(space.n, dtype=float)[:, None]
        bounds = getattr(space, "low", -np.inf), getattr(space, "high", np.inf)
        mesh = Lattice(self.seen, *bounds, self.lattice_size) if states is None else Listing(states)
        return ValueIteration(self.dynamics, self.reward, self.gamma, mesh, self.max_memory)


Solver = Callable[[Task, np.ndarray], Policy]
"""A task and weights [P] give a policy that earns much of that reward.

An agent's file holds only the weights, which are solved again after loading. A solver that is slow or does not
repeat should give its policies `arrays()`, and have `restore(task, arrays)` to make a policy from those.
"""


def value_iteration(task: Task, weights: np.ndarray) -> Policy:
    """Act greedily, by one step of the model, on values that look all the way ahead."""
    values = task.tabulated.solve(weights)
    return lambda states: task.tabulated.q_values(states, weights, values).argmax(axis=1)
