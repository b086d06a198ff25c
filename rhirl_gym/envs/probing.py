"""A short seeded walk through an environment, to tell by its behaviour what it does."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple, SupportsFloat

import gymnasium as gym
import numpy as np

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
