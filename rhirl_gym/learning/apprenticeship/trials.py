"""Trying a policy out."""

import math
from contextlib import closing

import numpy as np

from rhirl_gym.learning.apprenticeship.task import Policy
from rhirl_gym.learning.world import World
from rhirl_gym.rollouts.playing import OWN_STEP_LIMIT
from rhirl_gym.rollouts.practice import RealPractice
from rhirl_gym.rollouts.record import Policies, Rollouts, memoryless

MODEL_LANES, REAL_LANES = 200, 12


class Trials:
    """Runs policies in the model if it is trusted, and otherwise in the environment itself."""

    def __init__(self, world: World) -> None:
        self.world, self.step_limit, self.env_steps = world, world.step_limit or OWN_STEP_LIMIT, 0

    def run(self, policy: Policy, max_steps: int | None = None, starts: np.ndarray | None = None) -> Rollouts:
        """From fresh starts or, in a model, from `starts` [L, D]. Every run meets the same random numbers."""
        world, policies = self.world, as_policies(policy, self.world.spaces.n_actions)
        rng, max_steps = np.random.default_rng([world.dynamics.seed, 2]), max_steps or self.step_limit
        if world.trusted:
            in_model = world.in_model(rng)
            return in_model.run_from(in_model.starts(MODEL_LANES) if starts is None else starts, policies, 1, max_steps)
        with closing(RealPractice(world.env, math.inf, rng)) as practice:
            rollouts = practice.run(policies, 1, REAL_LANES, max_steps)
        self.env_steps += practice.steps_taken
        return rollouts


def as_policies(policy: Policy, n_actions: int) -> Policies:
    return memoryless(lambda states: np.reshape(policy(states), (-1, 1)) == np.arange(n_actions))


def random_policy(n_actions: int, rng: np.random.Generator) -> Policy:
    return lambda states: rng.integers(n_actions, size=len(states))
