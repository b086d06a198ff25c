"""The features of a reward: which ones, and what a fit settles about them so that they hold in a changed world."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rhirl_gym import checks
from rhirl_gym.arrays import is_indicator
from rhirl_gym.models.finite import TableModel
from rhirl_gym.models.regression import MOST_FOR_PRODUCTS, RegressionModel
from rhirl_gym.rewards.features import ActionFeatures, FeatureSet, StateFeatures, checked_columns
from rhirl_gym.rewards.goals import goals_in, measured_from
from rhirl_gym.rewards.linear import LinearReward
from rhirl_gym.spaces import Spaces

Features = str | StateFeatures | None
"""The name of a model's built-in features, a user's function, or None to let the learner choose."""
MOST_LANDMARKS = 128


@dataclass(frozen=True)
class Basis:
    name: str
    """Of the built-in features, which a user's function overrides."""
    example: np.ndarray
    """[1, D] A state on which to try a user's function."""
    standardisation: np.ndarray | None = None
    """[2, C] The mean and the spread of the features' coordinates in the demonstrations."""
    landmarks: np.ndarray | None = None
    """[F] With discrete observations, the states or the tiles that have a feature each; if None, every state."""
    prices_actions: bool = False
    """Whether each action has a feature, so that effort can have a cost."""
    goals: np.ndarray | None = None
    """[D] The variable that holds each one's goal, or -1. A bare vector's features are measured from these."""

    @classmethod
    def of(
        cls,
        model: Any,
        spaces: Spaces,
        given: Features,
        states: np.ndarray,
        finals: np.ndarray,
        ends: bool = True,
        in_sight: bool = True,
        paths: Sequence[np.ndarray] = (),
    ) -> "Basis":
        """For demonstrations that act in states [N, D], finish in `finals` [E, D], and reach an ending if `ends`.

        Default features may be anchored at the ending, which says nothing about a task that never goes there.
        A map's tiles give no lead to an ending, so they serve only where it is `in_sight` of the lookahead.
        Their whole `paths` [T, D] show whether the observation gives a goal.
        """
        name = "tiles" if _tiles(model) is not None and in_sight and ends else "default" if ends else "open_ended"
        name, landmarks = given if isinstance(given, str) else name, None
        if name == "tiles" and (tiles := _tiles(model)) is not None:
            landmarks = np.unique(tiles)
        elif spaces.n_states and len(finals):  # where episodes finished, then the most visited
            seen, visits = np.unique(np.concatenate([states, finals]), return_counts=True)
            landmarks = np.sort(seen[np.lexsort((-visits, ~np.isin(seen, finals)))[:MOST_LANDMARKS]])
        bare = given is None and not (spaces.n_states or _offered(model))
        goals = goals_in(paths) if bare and paths else None
        basis = cls(name, states[:1], None, landmarks, given is None and isinstance(model, RegressionModel), goals)
        return replace(basis, standardisation=basis.features(model, spaces, given).standardisation(states))

    def features(self, model: Any, spaces: Spaces, given: Features) -> FeatureSet:
        """The features of a state in this model's world, before they are standardised."""
        if isinstance(given, FeatureSet):
            return given
        if callable(given):
            return FeatureSet(*checked_function("features", given, self.example))
        if given is None and self.goals is not None:
            matrix, names = measured_from(self.goals, state_names(model, spaces))
            return with_coordinates(lambda states: states @ matrix, names, len(names))
        name = "default" if self.name == "open_ended" and self.name not in _offered(model) else self.name
        return built_in_features(given or name, model, spaces, self.landmarks)

    def reward(
        self, features: FeatureSet, n_actions: int, action_features: ActionFeatures | None, pays_ending: bool = True
    ) -> LinearReward:
        if self.standardisation is None or self.standardisation.shape != (2, features.coordinates):
            raise ValueError("these features are not the ones that the agent learned with")
        by_action: tuple = ()
        if action_features is not None:
            by_action = checked_function("action_features", action_features, self.example, np.zeros(1, int))
        elif self.prices_actions:
            indicators = np.eye(n_actions)
            by_action = (lambda _, actions: indicators[actions]), tuple(f"action {i}" for i in range(n_actions))
        return LinearReward(features.quadratic(self.standardisation), pays_ending, *by_action)


def built_in_features(name: str, model: Any, spaces: Spaces, landmarks: np.ndarray | None = None) -> FeatureSet:
    """The model's own. Otherwise a vector is its own features, and a discrete state has indicators."""
    tiles, offered = _tiles(model), _offered(model)
    names = dict.fromkeys(["default", *offered, *["tiles"] * (tiles is not None)])
    if checks.one_of("features, if not a function,", name, names) in offered:
        return offered[name]
    if name == "tiles" and tiles is not None:
        letters = np.unique(tiles) if landmarks is None else landmarks
        table = (tiles[:, None] == letters).astype(float)
        return FeatureSet(lambda states: table[states[:, 0].astype(int)], tuple(f"tile {chr(i)}" for i in letters))
    if spaces.n_states:
        marked = np.arange(spaces.n_states) if landmarks is None else landmarks
        numbers = marked + spaces.first_state
        return FeatureSet(lambda states: (states == marked).astype(float), tuple(f"state {i:.0f}" for i in numbers))
    return with_coordinates(np.ascontiguousarray, state_names(model, spaces), spaces.size)


def with_coordinates(function: StateFeatures, names: tuple[str, ...], count: int) -> FeatureSet:
    return (FeatureSet if count <= MOST_FOR_PRODUCTS else _WideFeatures)(function, names, coordinates=count)


def commonest_combinations(columns: np.ndarray, most: int = 32) -> np.ndarray | None:
    """Patterns [M, F] of the indicators in rows [N, F], NaN elsewhere. None if no two ever coincide."""
    indicators = is_indicator(columns)
    if columns[:, indicators].sum(axis=1).max() < 2:
        return None
    patterns, counts = np.unique(columns * indicators, axis=0, return_counts=True)
    return np.where(indicators, patterns[np.argsort(-counts, kind="stable")[:most]], np.nan)


def with_combinations(features: FeatureSet, combinations: np.ndarray | None) -> FeatureSet:
    """Add an indicator for each pattern, lest rehearsal trade away a taste that only a network can express."""
    if combinations is None or not len(combinations):
        return features

    def extended(states: np.ndarray) -> np.ndarray:
        columns = features(states)
        return np.hstack([columns, ((columns[:, None] == combinations) | np.isnan(combinations)).all(axis=2)])

    names = *features.names, *(f"combination {number}" for number in range(len(combinations)))
    return FeatureSet(extended, names, coordinates=features.coordinates)


def state_names(model: Any, spaces: Spaces) -> tuple[str, ...]:
    return tuple(getattr(model, "state_names", None) or (f"s{i}" for i in range(spaces.size)))


def checked_function(what: str, function: Callable, *example: np.ndarray) -> tuple[Callable, tuple[str, ...]]:
    """A user's feature function that checks what it returns and is called by one thread at a time; and its names."""
    if not callable(function):
        raise ValueError(f"{what} must be a function, got {function!r}")
    count, turns = checked_columns(what, function(*example), len(example[0])).shape[1], threading.Lock()
    names = tuple(getattr(function, "names", None) or (f"{what.removesuffix('s')} {i}" for i in range(count)))
    if len(names) != count:
        raise ValueError(f"{what} has {len(names)} names for {count} columns")

    def checked(*inputs: np.ndarray) -> np.ndarray:
        with turns:
            return checked_columns(what, function(*inputs), len(inputs[0]), count)

    return checked, names


def _offered(model: Any) -> dict[str, FeatureSet]:
    return model.feature_sets() if hasattr(model, "feature_sets") else {}


def _tiles(model: Any) -> np.ndarray | None:
    return model.arrays.get("tiles") if isinstance(model, TableModel) and not model.blank else None


class _WideFeatures(FeatureSet):
    """Too many coordinates for all their products, so only their squares are added."""

    def quadratic(self, standardisation: np.ndarray) -> FeatureSet:
        size = self.coordinates

        def with_squares(states: np.ndarray) -> np.ndarray:
            columns = self(states)
            standard = (columns[:, :size] - standardisation[0]) / standardisation[1]
            return np.hstack([standard, standard**2, columns[:, size:]])

        named = self.names[:size]
        return FeatureSet(with_squares, (*named, *(f"{name}^2" for name in named), *self.names[size:]))
