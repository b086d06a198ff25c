"""A value for the lookahead's last states, V_0, which lets a few steps see what pays only later."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rhirl_gym.arrays import spread_of
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.graph import Graph
from rhirl_gym.planning.pricing import Pricing, RewardModel
from rhirl_gym.planning.sweeps import Rewards
from rhirl_gym.planning.values import iterate
from rhirl_gym.rewards.basis import checked_function

NEIGHBOURS, GAMMA = 6, 0.98
MOST_VARIABLES = 16
"""For a table of values. Among more, no sampled state is near another."""


@dataclass(frozen=True)
class ValueTable:
    """Values at sampled states. Any other state gets a weighted mean of its nearest neighbours'."""

    samples: np.ndarray
    """[M, D]"""
    values: np.ndarray
    """[M]"""
    names = ("leaf value",)

    @classmethod
    def solved(
        cls, samples: np.ndarray, dynamics: Dynamics, cost: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> "ValueTable":
        """By value iteration. `cost` [N] is of next states [N, D] and terminated [N]; an ending's is paid for ever."""
        shape = len(samples), dynamics.n_actions, -1
        next_states, terminated = dynamics.step(*dynamics.every_action(samples), np.random.default_rng(dynamics.seed))
        rewards = -cost(next_states, terminated) / np.where(terminated, 1 - GAMMA, 1)
        successors, shares = cls(samples, np.empty(0))._locate(next_states)
        odds = GAMMA * shares * ~terminated[:, None]
        return cls(samples, iterate(rewards.reshape(shape[:2]), successors.reshape(shape), odds.reshape(shape), 1e-4))

    def __call__(self, states: np.ndarray) -> np.ndarray:
        """[N, 1]"""
        neighbours, shares = self._locate(states)
        return (self.values[neighbours] * shares).sum(axis=1, keepdims=True)

    def gaps(self, states: np.ndarray) -> np.ndarray:
        """[N] From each of states [N, D] to the nearest sample."""
        tree, units = self._index
        return tree.query(states / units)[0]

    @cached_property
    def _index(self) -> tuple[Any, np.ndarray]:
        from scipy.spatial import KDTree

        units = spread_of(self.samples)
        return KDTree(self.samples / units), units

    def _locate(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tree, units = self._index
        distances, neighbours = tree.query(states / units, list(range(1, min(NEIGHBOURS, len(self.samples)) + 1)))
        shares = 1 / (distances + 1e-6)
        return neighbours.astype(np.int32), shares / shares.sum(axis=1, keepdims=True)


class LeafValued:
    """A reward model, and a function of the states [N, D] at the horizon. One that gives [N] is the value itself.
    One that gives features [N, G] has G more weights, which are learned with the others. An ending has no value."""

    def __init__(self, reward: RewardModel, function: Callable[[np.ndarray], np.ndarray], example: np.ndarray) -> None:
        if not callable(function):
            raise ValueError(f"leaf_value must be a function, got {function!r}")
        self.reward, self.columns, self.values = reward, reward.columns, reward.values
        self._fixed = np.ndim(function(example)) == 1
        as_columns = (lambda states: np.reshape(function(states), (-1, 1))) if self._fixed else function
        self._features, names = checked_function("leaf_value", as_columns, example)
        self.names = reward.names + names * (not self._fixed)
        self.size = reward.size + len(names) * (not self._fixed)

    def on(self, graph: Graph) -> Pricing:
        features = self._features(graph.states) * ~graph.terminated[:, None]
        return _Pricing(self.reward.on(graph), self.reward.size, features, graph.tags >> 1, self._fixed)


@dataclass(frozen=True)
class _Pricing:
    inner: Pricing
    size: int
    features: np.ndarray
    """[S, G]"""
    groups: np.ndarray
    fixed: bool

    def rewards(self, weights: np.ndarray) -> Rewards:
        own = 1.0 if self.fixed else weights[self.groups, self.size :]
        inner = self.inner.rewards(np.ascontiguousarray(weights[:, : self.size]))
        return inner._replace(leaves=(self.features * own).sum(axis=1))

    def gradient(self, weights: np.ndarray, d_rewards: Rewards) -> np.ndarray:
        gradient = self.inner.gradient(weights[: self.size], d_rewards)
        return gradient if self.fixed else np.append(gradient, d_rewards.leaves @ self.features)
