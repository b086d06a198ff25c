"""A reward for following a route: the usual quadratic, measured from a target that moves, not from a fixed goal."""

import numpy as np

from rhirl_gym.planning.aimed import unaimed
from rhirl_gym.rewards.basis import with_coordinates
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.rewards.linear import LinearReward


def tracking_reward(
    goal: LinearReward,
    features: FeatureSet,
    kept: np.ndarray,
    names: tuple[str, ...],
    units: np.ndarray,
    rates: np.ndarray,
    exact: bool,
) -> LinearReward:
    """The offset from the target in `units` [D], the `kept` [G] of the `features`, and the square of each of the
    `rates` [D], by which it can go slower than the target; then the `goal` reward's features for ending and acting.
    In an `exact` world, the offset is just a distance and a hit."""
    size, rates = len(units), np.flatnonzero(rates)

    def columns(aimed: np.ndarray) -> np.ndarray:
        states = unaimed(aimed)
        offsets = states - aimed[:, size:]
        if exact:
            offsets = np.column_stack([np.abs(offsets / units).sum(axis=1), ~offsets.any(axis=1)])
        others = [features(states)[:, kept]] if len(kept) else []
        return np.hstack([offsets, *others, (states[:, rates] / units[rates]) ** 2])

    others = *(features.names[number] for number in kept), *(f"{names[number]}^2" for number in rates)
    if exact:
        aimed = FeatureSet(columns, ("distance to target", "at target", *others))
    else:
        aimed = with_coordinates(columns, (*(f"{name} offset" for name in names), *others), size)
        aimed = aimed.quadratic(np.array([np.zeros(size), units]))
    priced = goal.action_features
    by_action = None if priced is None else lambda states, actions: priced(unaimed(states), actions)
    return LinearReward(aimed, True, by_action, goal.action_feature_names)
