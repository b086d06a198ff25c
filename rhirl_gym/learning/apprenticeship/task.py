"""The problem that an inner solver is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import gymnasium as gym
import numpy as np

from rhirl_gym.planning.fitted import FittedValues
from rhirl_gym.planning.meshes import Lattice, Listing
from rhirl_gym.planning.values import Problem, ValueIteration
from rhirl_gym.spaces import Spaces, bounds

Policy = Callable[[np.ndarray], np.ndarray]
"""States [N, D] give actions [N]."""


@dataclass(frozen=True, eq=False)
class Task(Problem):
    """Everything but the weights, which change at each iteration."""

    env: gym.Env
    """The user's own instance: copy it before stepping it."""
    seen: np.ndarray
    """[N, D] In each column, values that the variable has taken, from its least to its greatest."""
    samples: np.ndarray
    """[N, D] States that matter: demonstrated ones, their neighbours, and those that random actions reach."""
    seed: int
    lattice_size: int
    max_memory: float
    winners: list[int] = field(default_factory=list)
    """The method that won each of the "auto" solver's contests."""

    @cached_property
    def tabulated(self) -> ValueIteration | None:
        """The task on all the states of a finite model, or else on a lattice; None if that would be too coarse."""
        states, n_states = self.dynamics.states, Spaces.of(self.env).n_states
        if states is None and n_states:
            states = np.arange(n_states, dtype=float)[:, None]
        limits = bounds(self.env.observation_space)
        mesh = Lattice.around(self.seen, *limits, self.lattice_size) if states is None else Listing(states)
        return ValueIteration(self, mesh, self.max_memory) if mesh else None

    @cached_property
    def fitted(self) -> FittedValues:
        return FittedValues(self, self.samples)


Solver = Callable[[Task, np.ndarray], Policy]
"""A task and weights [P] give a policy that earns much of that reward.

An agent's file holds only the weights, which are solved again after loading. A solver that is slow or does not
repeat should give its policies `arrays()`, and have `restore(task, arrays)` to make a policy from those.
"""
