"""RHIRL with a neural reward."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.agents import posterior
from rhirl_gym.agents.rhirl import RHIRL
from rhirl_gym.agents.storage import Arrays, nested, within
from rhirl_gym.planning.likelihood import Likelihood
from rhirl_gym.planning.planner import Planner
from rhirl_gym.rewards.features import FeatureSet

if TYPE_CHECKING:
    import torch

MOST_UNITS, MOST_LAYERS = 1024, 8
MOST_COMBINATIONS = 32
STIFFNESS = 0.4
"""The scale of a change to a network's parameter, under the prior that all weights share."""


class NeuralRHIRL(RHIRL):
    """The reward is w . phi + network(phi), where phi is all that RHIRL's linear reward sees, action features too.

    The likelihood trains both terms together, and rehearsal then adjusts w. `weights` holds w, then the change to
    each of the network's parameters. It takes RHIRL's keywords, and:

    Args:
        network: A torch module from standardised features [N, F] to rewards [N] or [N, 1]. A copy of it is trained.
        hidden: The sizes of the default tanh network's layers.
    """

    kind = "neural"

    def __init__(
        self,
        env: gym.Env,
        horizon: int | None = None,
        *,
        network: "torch.nn.Module | None" = None,
        hidden: int | Sequence[int] = 32,
        **options: Any,
    ) -> None:
        from rhirl_gym.agents.network import checked_module  # only now is torch needed

        super().__init__(env, horizon, **options)
        layers = list(hidden) if np.iterable(hidden) else [hidden]
        checks.whole("the number of hidden layers", len(layers), 1, MOST_LAYERS)
        self.options["hidden"] = [checks.whole("a hidden layer's size", units, 1, MOST_UNITS) for units in layers]
        self._combinations = np.empty((0, 0))
        if network is not None:
            self.own_parts["network"] = checked_module(network)

    @property
    def network(self) -> "torch.nn.Module":
        """A copy of the trained network, from features [N, F] as they are to its term of the reward [N]."""
        return self._network.changed(self._changes)

    @property
    def _changes(self) -> np.ndarray:
        return self.weights[len(self.family.names) :]

    @property
    def _n_weights(self) -> int:
        return len(self.family.names) + self._network.n_changes

    def _price(self, columns: np.ndarray) -> np.ndarray:
        return super()._price(columns) + self._network.values(self._changes, columns)

    def _freeze_features(self, states: np.ndarray, standardisation: np.ndarray | None = None) -> None:
        from rhirl_gym.agents.network import Network, NeuralReward

        super()._freeze_features(states, standardisation)
        self._linear = linear = self.planner
        self._network = Network(
            self.own_parts.get("network"), len(self.family.names), self.options["hidden"], self.seed
        )
        reward = NeuralReward(self.family, self._network)
        self.planner = Planner(linear.dynamics, reward, linear.horizon, linear.backup, linear.max_memory)

    def _most_probable(self, states: np.ndarray, actions: np.ndarray) -> posterior.Mode:
        n_changes = self._network.n_changes
        scales = posterior.feature_scales(Likelihood(self._linear, states, actions), len(self.family.names))
        self._scales = np.append(scales, np.full(n_changes, np.inf))  # rehearsal leaves the network as it is

        choices = self.dynamics.every_action(states)
        next_states, terminated = self.dynamics.step(*choices, np.random.default_rng(self.seed))
        columns = self.family.columns(*choices, next_states, terminated)
        spread = columns.std(axis=0)
        spread[_is_indicator(columns) | (spread < 1e-9)] = 0.5  # a rare indicator is not blown up
        # A unit of the network's output then sways a choice as much as a unit of a typical scaled weight.
        self._network.calibrate(columns.mean(axis=0), spread, gain=float(np.median(spread / scales)))
        self._heed(_combinations(self.base_features(next_states)))

        likelihood = Likelihood(self.planner, states, actions)
        return posterior.find_mode(likelihood, np.append(scales, np.full(n_changes, STIFFNESS)))

    def _heed(self, combinations: np.ndarray) -> None:
        """Rehearsal judges a rollout by which indicators it triggers. Give it one for each of `combinations` [M, F].

        Otherwise it would trade away a taste that only the network can express.
        """
        self._combinations, plain, free = combinations, self.base_features, np.isnan(combinations)

        def with_combinations(states: np.ndarray) -> np.ndarray:
            columns = plain(states)
            return np.hstack([columns, ((columns[:, None] == combinations) | free).all(axis=2)])

        if len(combinations):
            names = *plain.names, *(f"combination {number}" for number in range(len(combinations)))
            self.base_features = FeatureSet(with_combinations, names, coordinates=plain.coordinates)

    def _arrays(self) -> Arrays:
        return super()._arrays() | {"combinations": self._combinations} | nested("network", self._network.arrays())

    def _restore(self, arrays: Arrays) -> None:
        super()._restore(arrays)
        self._network.restore(within("network", arrays))
        self._heed(arrays["combinations"])


def _is_indicator(columns: np.ndarray) -> np.ndarray:
    return np.asarray(np.isin(columns, (0, 1)).all(axis=0))


def _combinations(columns: np.ndarray) -> np.ndarray:
    """The commonest patterns [M, F] of the indicators in rows [N, F], NaN elsewhere. None if they never coincide."""
    indicators = _is_indicator(columns)
    if columns[:, indicators].sum(axis=1).max() < 2:
        return np.empty((0, columns.shape[1]))
    patterns, counts = np.unique(columns * indicators, axis=0, return_counts=True)
    return np.where(indicators, patterns[np.argsort(-counts, kind="stable")[:MOST_COMBINATIONS]], np.nan)
