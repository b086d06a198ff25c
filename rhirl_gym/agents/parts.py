"""Choosing the model and the features that a learner works with."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.agents.spaces import Spaces
from rhirl_gym.envs.config import altering_wrapper
from rhirl_gym.planning.features import FeatureSet, StateFeatures, checked_columns

Features = str | StateFeatures | None
"""The name of a model's built-in features, a user's function, or None for the default."""


def own_model(env: gym.Env) -> Any:
    """The model that an environment offers, or None. It describes the bare environment, so no wrapper may alter it."""
    model = getattr(env.unwrapped, "model", None)
    if not hasattr(model, "n_actions"):
        return None
    if wrapper := altering_wrapper(env):
        raise ValueError(
            f"the wrapper {wrapper} changes observations or actions, so the environment's model no longer describes "
            "it; remove the wrapper, or pass model="
        )
    return model


def feature_set(features: Features, model: Any, spaces: Spaces, example: np.ndarray) -> FeatureSet:
    """Resolve `features`. A user's function is tried on `example` [N, D] to count its columns."""
    if callable(features):
        return (
            features
            if isinstance(features, FeatureSet)
            else FeatureSet(*checked_function("features", features, example))
        )
    offered = {"default": _generic(model, spaces)}
    offered |= model.feature_sets() if hasattr(model, "feature_sets") else {}
    return offered[checks.one_of("features, if not a function,", "default" if features is None else features, offered)]


def checked_function(what: str, function: Callable, *example: np.ndarray) -> tuple[Callable, tuple[str, ...]]:
    """A user's feature function that checks what it returns, and its `names` if it has them."""
    if not callable(function):
        raise ValueError(f"{what} must be a function, got {function!r}")
    count = checked_columns(what, function(*example), len(example[0])).shape[1]
    names = tuple(getattr(function, "names", None) or (f"{what.removesuffix('s')} {i}" for i in range(count)))
    if len(names) != count:
        raise ValueError(f"{what} has {len(names)} names for {count} columns")
    return (lambda *inputs: checked_columns(what, function(*inputs), len(inputs[0]), count)), names


def _generic(model: Any, spaces: Spaces) -> FeatureSet:
    """For a vector, the state itself, which the learner makes quadratic. For a discrete state, one indicator each."""
    if spaces.n_states:
        everywhere = np.arange(spaces.n_states)
        return FeatureSet(lambda states: (states == everywhere).astype(float), tuple(f"state {i}" for i in everywhere))
    names = getattr(model, "state_names", None) or (f"s{i}" for i in range(spaces.size))
    return FeatureSet(np.ascontiguousarray, tuple(names), coordinates=spaces.size)
