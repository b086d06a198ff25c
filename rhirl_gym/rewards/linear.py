"""A reward that is a weighted sum of features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rhirl_gym.compiled import fusing_kernel, summing_kernel
from rhirl_gym.planning.graph import Graph
from rhirl_gym.planning.sweeps import NO_ROWS, Rewards
from rhirl_gym.rewards.features import ActionFeatures, FeatureSet, Units

_BLOCK = 1024  # columns, whose running sums stay in the fastest cache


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

    def on(self, graph: Graph, lists_products: bool = False) -> "LinearPricing":
        features, units = self.features, None
        if features and features.form and not lists_products:
            features, units = features.form
        arrivals = np.ascontiguousarray(features(graph.states).T) if features else np.empty((0, len(graph.states)))
        choices = np.ascontiguousarray(self.action_features(*graph.choices()).T) if self.action_features else NO_ROWS
        return LinearPricing(graph.tags, graph.children.shape[1], arrivals, units, self.pays_ending, choices)


@dataclass(slots=True)
class LinearPricing:
    tags: np.ndarray
    n_actions: int
    arrivals: np.ndarray
    """[F, S] The features of each node or, with `units`, what those are the quadratic of."""
    units: Units | None
    pays_ending: bool
    choices: np.ndarray
    """[G, E * A]"""

    def rewards(self, weights: np.ndarray) -> Rewards:
        arrivals = np.zeros(len(self.tags))
        _price(self.arrivals, self.units, self.tags, 1, weights, 0, self.pays_ending, arrivals)
        if not len(self.choices):
            return Rewards(arrivals)
        size = len(self.units[0]) if self.units else 0
        first = size * (size + 1) // 2 + len(self.arrivals) + self.pays_ending
        actions = np.zeros(self.choices.shape[1])
        _price(self.choices, None, self.tags, self.n_actions, weights, first, False, actions)
        return Rewards(arrivals, actions.reshape(-1, self.n_actions))

    def gradient(self, weights: np.ndarray, d_rewards: Rewards) -> np.ndarray:
        mean, gain = np.array(self.units or ((), ()))
        gradient = _totals(self.arrivals, mean, gain, self.tags, d_rewards.arrivals, self.pays_ending)
        if not len(self.choices):
            return gradient
        by_action = _totals(self.choices, mean[:0], gain[:0], self.tags, d_rewards.actions.ravel(), False)
        return np.concatenate([gradient, by_action])


# These are not left to BLAS, whose threads would spin and whose sums would depend on their number.
@fusing_kernel
def _price(
    rows: np.ndarray,
    units: Units | None,
    tags: np.ndarray,
    width: int,
    weights: np.ndarray,
    first: int,
    pays_ending: bool,
    prices: np.ndarray,
) -> None:
    """Features [F, S * width] times their node's group's weights from `first` on, plus the next one if it ended.

    `prices` begin as zeros. Neighbouring nodes of one group are priced together, in loops that compile to SIMD.
    """
    begin, n_nodes = 0, rows.shape[1] // width
    while begin < n_nodes:
        group, end = tags[begin] >> 1, min(begin + _BLOCK, n_nodes)
        for node in range(begin, end if len(weights) > 1 else begin):
            if tags[node] >> 1 != group:
                end = node
                break
        block, size = range(np.uint64(begin * width), np.uint64(end * width)), 0
        if units is not None:
            mean, gain = units
            size = len(mean)
            for n in block:
                price = 0.0
                for i in range(size):
                    slope, squared = weights[group, i], size + i * size - i * (i + 1) // 2
                    for j in range(size):
                        if j >= i:  # in this form, both loops are unrolled
                            slope += weights[group, squared + j] * ((rows[j, n] - mean[j]) * gain[j])
                    price += slope * ((rows[i, n] - mean[i]) * gain[i])
                prices[n] = price
        offset = first + size * (size + 1) // 2
        for row in range(size, len(rows)):
            weight = weights[group, offset + row]
            for n in block:
                prices[n] += weight * rows[row, n]
        if pays_ending:
            weight = weights[group, offset + len(rows)]
            for n in block:
                prices[n] += weight * (tags[n] & 1)
        begin = end


@summing_kernel
def _totals(
    rows: np.ndarray, mean: np.ndarray, gain: np.ndarray, tags: np.ndarray, amounts: np.ndarray, pays_ending: bool
) -> np.ndarray:
    """The derivative of the prices . `amounts` [N] for each of one group's weights."""
    size, n_products = len(mean), len(mean) * (len(mean) + 1) // 2
    totals, product = np.zeros(len(rows) + n_products + pays_ending), size
    for i in range(len(rows)):
        total, centre = 0.0, mean[i] if i < size else 0.0
        for n in range(len(amounts)):
            total += amounts[n] * (rows[i, n] - centre)
        totals[i if i < size else n_products + i] = total * (gain[i] if i < size else 1.0)
        for j in range(i, size):
            total, other = 0.0, mean[j]
            for n in range(len(amounts)):
                total += amounts[n] * (rows[i, n] - centre) * (rows[j, n] - other)
            totals[product] = total * gain[i] * gain[j]
            product += 1
    if pays_ending:
        total = 0.0
        for n in range(len(amounts)):
            total += amounts[n] * (tags[n] & 1)
        totals[-1] = total
    return totals
