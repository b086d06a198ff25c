"""Copies of a user's environment, so that their instance is never stepped, reset or reseeded."""

import copy
from typing import Any

import gymnasium as gym

from rhirl_gym.envs.config import wrappers

_OUTSIDE_WORLD = ("pygame", "rhirl_gym.envs.screen", "stable_baselines3.common.monitor")
"""Modules whose objects hold a window or a log file. A copy goes without them."""


def private_copy(env: gym.Env) -> gym.Env:
    """An environment like `env`, with its wrappers and any attribute changed by hand, that opens no window."""
    shared: dict[int, Any] = {
        id(value): None
        for layer in (*wrappers(env), env.unwrapped)
        for value in vars(layer).values()
        if type(value).__module__.startswith(_OUTSIDE_WORLD) and not isinstance(value, gym.Env)
    }
    if (table := getattr(env.unwrapped, "P", None)) is not None:  # a transition table is large, and only read
        shared[id(table)] = table
    try:
        private = copy.deepcopy(env, shared)
    except Exception as error:
        if env.spec is None or any(wrapper.kwargs is None for wrapper in env.spec.additional_wrappers):
            raise ValueError(f"{env} cannot be copied ({error}), nor rebuilt by gym.make(env.spec)") from error
        private = gym.make(env.spec)
    private.unwrapped.spec = env.unwrapped.spec  # Box2D environments are copied by their constructor, which drops it
    if private.unwrapped.render_mode == "human":
        private.unwrapped.render_mode = None
    return private
