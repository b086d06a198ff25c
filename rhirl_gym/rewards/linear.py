"""A reward that is a weighted sum of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rhirl_gym.compiled import summing_kernel
from rhirl_gym.planning.graph import Graph
from rhirl_gym.planning.sweeps import NO_ROWS, Rewards
from rhirl_gym.rewards.features import ActionFeatures, FeatureSet


@dataclass(frozen=True)
class LinearReward:
    """r(s, a, s') = weights . (features of s', then whether the step ended the episode, then features of s and a)."""

    features: FeatureSet | None
    pays_ending: bool = False
    action_features: ActionFeatures | None = None
    action_feature_names: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        state_names = self.features.names if self.features else ()
        return *state_names, *["ending"] * self.pays_ending, *self.action_feature_names

    @property
    def size(self) -> int:
        return len(self.names)

    def columns(
        self, states: np.ndarray, actions: np.ndarray | None, next_states: np.ndarray, terminated: np.ndarray
    ) -> np.ndarray:
        if self.features is None and actions is None:
            raise ValueError("at horizon 0 the agent has preferences among actions, but no reward for states")
        blocks = [self.features(next_states)] if self.features else []
        blocks += [terminated[:, None]] * self.pays_ending
        blocks += [self.action_features(states, actions)] if self.action_features and actions is not None else []
        return np.hstack(blocks, dtype=np.float64)

    def values(self, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return columns @ weights[: columns.shape[1]]

    def as_preferences(self, actions: Sequence[str]) -> "LinearReward":
        """The reward of horizon 0: each action has its own weights on the features of the state it is taken in."""
        assert self.features is not None
        features, extra = self.features, self.action_features
        columns = *features.names, *["constant"] * self.pays_ending  # no ending is in sight, so this takes its place
        names = [f"{action}: {name}" for action in actions for name in columns]

        def preferences(states: np.ndarray, taken: np.ndarray) -> np.ndarray:
            values = np.hstack([features(states), np.ones((len(states), int(self.pays_ending)))])
            table = np.zeros((len(states), len(actions), values.shape[1]))
            table[np.arange(len(states)), taken] = values
            rows = table.reshape(len(states), -1)
            return np.hstack([rows, extra(states, taken)]) if extra else rows

        return LinearReward(None, False, preferences, (*names, *self.action_feature_names))

    def on(self, graph: Graph) -> "LinearPricing":
        arrivals = self.features(graph.states) if self.features else np.empty((len(graph.states), 0))
        choices = self.action_features(*graph.choices()) if self.action_features else NO_ROWS
        return LinearPricing(graph.tags, graph.children.shape[1], arrivals, self.pays_ending, choices)


class LinearPricing(NamedTuple):
    tags: np.ndarray
    n_actions: int
    arrivals: np.ndarray
    """[S, F]"""
    pays_ending: bool
    choices: np.ndarray
    """[E * A, G]"""

    def rewards(self, weights: np.ndarray) -> Rewards:
        arrivals = _prices(self.arrivals, self.tags, 1, weights, 0, self.pays_ending)
        if not len(self.choices):
            return Rewards(arrivals)
        first = self.arrivals.shape[1] + self.pays_ending
        actions = _prices(self.choices, self.tags, self.n_actions, weights, first, False)
        return Rewards(arrivals, actions.reshape(-1, self.n_actions))

    def gradient(self, weights: np.ndarray, d_rewards: Rewards) -> np.ndarray:
        gradient = _totals(self.arrivals, self.tags, d_rewards.arrivals, self.pays_ending)
        if not len(self.choices):
            return gradient
        return np.concatenate([gradient, _totals(self.choices, self.tags, d_rewards.actions.ravel(), False)])


# These two are not left to BLAS, whose threads would spin and whose sums would depend on their number.
@summing_kernel
def _prices(
    features: np.ndarray, tags: np.ndarray, rows_a_node: int, weights: np.ndarray, first: int, pays_ending: bool
) -> np.ndarray:
    """Each row of features times its group's weights from `first` on, plus the next weight if its node ended."""
    prices, size = np.empty(len(features)), features.shape[1]
    for row in range(len(features)):
        tag = tags[row if rows_a_node == 1 else row // rows_a_node]
        group = np.uint64(tag >> 1)
        price = weights[group, first + size] if pays_ending and tag & 1 else 0.0
        for column in range(size):
            price += features[row, column] * weights[group, np.uint64(first + column)]
        prices[row] = price
    return prices


@summing_kernel
def _totals(features: np.ndarray, tags: np.ndarray, amounts: np.ndarray, pays_ending: bool) -> np.ndarray:
    """The sum of the rows of features, each times its amount; then the total amount on ended nodes."""
    size = features.shape[1]
    totals = np.zeros(size + pays_ending)
    for row in range(len(features)):
        amount = amounts[row]
        for column in range(size):
            totals[column] += amount * features[row, column]
        if pays_ending and tags[row] & 1:
            totals[size] += amount
    return totals
