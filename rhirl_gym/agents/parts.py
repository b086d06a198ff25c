"""Choosing the model and the features that a learner works with."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.agents.models.finite import CountedModel, TableModel, transition_table
from rhirl_gym.agents.models.regression import MOST_FOR_PRODUCTS, RegressionModel
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.config import altering_wrapper
from rhirl_gym.rewards.features import ActionFeatures, FeatureSet, StateFeatures, checked_columns
from rhirl_gym.spaces import AbsentEnv, Spaces

Features = str | StateFeatures | None
"""The name of a model's built-in features, a user's function, or None for the default."""
MOST_LANDMARKS = 128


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


def chosen_model(model: Any, env: gym.Env, spaces: Spaces) -> Any:
    """Resolve `model`. None means the environment's own, else its "table", else one that is yet to be "learned"."""
    if model is None:
        model = own_model(env)
    if model is None:
        model = "learned" if transition_table(env) is None else "table"
    if not isinstance(model, str):
        return model
    if checks.one_of("model, if not an object,", model, ("table", "learned")) == "learned":
        return CountedModel(spaces) if spaces.n_states else RegressionModel(spaces)
    if (table := transition_table(env)) is None and not isinstance(env, AbsentEnv):
        raise ValueError('this environment has no transition table P, or a wrapper alters it; pass model="learned"')
    return TableModel(spaces, table)


def feature_set(
    features: Features, model: Any, spaces: Spaces, example: np.ndarray, landmarks: np.ndarray | None = None
) -> FeatureSet:
    """Resolve `features`. A user's function is tried on `example` [N, D] to count its columns."""
    if callable(features):
        return (
            features
            if isinstance(features, FeatureSet)
            else FeatureSet(*checked_function("features", features, example))
        )
    offered = {"default": _generic(model, spaces, landmarks)}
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


def landmark_states(demos: Demos) -> np.ndarray:
    """The discrete states [F] that get a feature each: where episodes stopped, then the most visited."""
    states, visits = np.unique(np.concatenate([episode.observations for episode in demos]), return_counts=True)
    last = np.isin(states, [episode.observations[-1, 0] for episode in demos])
    return np.sort(states[np.lexsort((-visits, ~last))[:MOST_LANDMARKS]])


def action_indicators(n_actions: int) -> tuple[ActionFeatures, tuple[str, ...]]:
    """A feature for each action, so that effort can have a cost; and their names."""
    indicators = np.eye(n_actions)
    return (lambda _, actions: indicators[actions]), tuple(f"action {action}" for action in range(n_actions))


class _WideFeatures(FeatureSet):
    """Too many coordinates for all their products, so only their squares are added."""

    def quadratic(self, standardisation: np.ndarray) -> FeatureSet:
        def with_squares(states: np.ndarray) -> np.ndarray:
            standard = (states - standardisation[0]) / standardisation[1]
            return np.hstack([standard, standard**2])

        return FeatureSet(with_squares, (*self.names, *(f"{name}^2" for name in self.names)))


def _generic(model: Any, spaces: Spaces, landmarks: np.ndarray | None) -> FeatureSet:
    """For a vector, the state itself, which the learner makes quadratic. For a discrete state, indicators."""
    if spaces.n_states:
        marked = np.arange(spaces.n_states) if landmarks is None else landmarks
        return FeatureSet(lambda states: (states == marked).astype(float), tuple(f"state {i:.0f}" for i in marked))
    names = getattr(model, "state_names", None) or (f"s{i}" for i in range(spaces.size))
    kind = FeatureSet if spaces.size <= MOST_FOR_PRODUCTS else _WideFeatures
    return kind(np.ascontiguousarray, tuple(names), coordinates=spaces.size)
