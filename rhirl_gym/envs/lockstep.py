"""Stepping many episodes of a built-in domain at once, with no environment around them."""

import gymnasium as gym
import numpy as np

from rhirl_gym.envs.adapter import DomainEnv
from rhirl_gym.envs.domain import Domain
from rhirl_gym.envs.wrapping import changes_nothing, patched, wrappers


def plain_domain(env: gym.Env) -> Domain | None:
    """The domain of `env`, if no wrapper or subclass makes the environment differ from it."""
    base = env.unwrapped
    if not isinstance(base, DomainEnv) or (type(base).step, type(base).reset) != (DomainEnv.step, DomainEnv.reset):
        return None
    return base.model if not patched(base) and all(map(changes_nothing, wrappers(env))) else None


def step_all(
    domain: Domain, states: np.ndarray, actions: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """What `env.step` gives for states [N, D] and actions [N]: next states, true rewards, ended, hit an obstacle."""
    next_states, terminated, obstacle = domain.move(states, domain.slipped(actions, rng))
    paid = domain.payoffs
    return (
        next_states,
        np.where(terminated, paid.ending, np.where(obstacle, paid.obstacle, paid.otherwise)),
        terminated,
        obstacle,
    )
