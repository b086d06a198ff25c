"""A short seeded walk through an environment, to tell by its behaviour what it does."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any, NamedTuple, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from rhirl_gym.envs.wrapping import wrappers
from rhirl_gym.spaces import Choices

STEPS = 300
PERSISTENCE = 0.9
"""The chance of repeating an action, in the second half of a walk. Held actions travel further."""


class Step(NamedTuple):
    observation: Any
    action: Any
    next_observation: Any
    reward: SupportsFloat
    terminated: bool
    truncated: bool


def walk(env: gym.Env, steps: int = STEPS) -> Iterator[Step]:
    """Step `env`, which must be private, at random but always alike, within its action mask."""
    rng, space = np.random.default_rng(0), deepcopy(env.action_space)
    space.seed(0)
    choices, over, action = Choices.of(space), True, space.sample()
    for step in range(steps):
        if over:
            observation, info = env.reset(seed=step)
            observation = deepcopy(observation)
        if step < steps / 2 or rng.random() > PERSISTENCE:
            action = space.sample()
        if choices and (mask := choices.mask(info.get("action_mask"))) is not None:
            action = choices.decode(rng.choice(np.flatnonzero(mask)))[()]
        arrived, reward, terminated, truncated, info = env.step(deepcopy(action))
        arrived, over = deepcopy(arrived), terminated or truncated
        yield Step(observation, action, arrived, reward, terminated, truncated)
        observation = arrived


def alike(first: Iterable[Step], second: Iterable[Step], *, rewards: bool) -> bool:
    """Whether two walks show the same, and if `rewards`, pay the same. It stops at the first difference."""
    return all(
        _equal(one if rewards else one._replace(reward=other.reward), other)
        for one, other in zip(first, second, strict=True)
    )


def forgets(env: gym.Env) -> bool:
    """Whether a private `env` begins an episode the same way whatever came before, as far as two tries show."""
    if any(isinstance(wrapper, NormalizeObservation | NormalizeReward) for wrapper in wrappers(env)):
        return False
    try:
        return alike(list(walk(env, 2)), walk(env, 2), rewards=True)
    except Exception:  # some environments refuse a random action
        return False


def near(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Equal but for float32's rounding."""
    return np.isclose(first, second, rtol=1e-5, atol=1e-5)


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(_equal(first[key], second[key]) for key in first)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(_equal, first, second))
    return np.array_equal(first, second)
