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

if TYPE_CHECKING:
    import torch

MOST_UNITS, MOST_LAYERS = 1024, 8
STIFFNESS = 1.0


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
        layers = list(hidden) if np.iterable(hidden) else [hidden]  # type: ignore[arg-type]
        checks.whole("the number of hidden layers", len(layers), 1, MOST_LAYERS)
        self.options["hidden"] = [checks.whole("a hidden layer's size", units, 1, MOST_UNITS) for units in layers]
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
        scales = posterior.feature_scales(Likelihood(self._linear, states, actions), len(self.family.names))
        self._calibrate(states, scales)
        self._scales = np.append(scales, np.full(self._network.n_changes, np.inf))  # rehearsal leaves the network be
        return posterior.find_mode(
            Likelihood(self.planner, states, actions), np.nan_to_num(self._scales, posinf=STIFFNESS)
        )

    def _calibrate(self, states: np.ndarray, scales: np.ndarray) -> None:
        """Standardise the network's inputs, and make a unit of its output count as much as a typical feature's does."""
        n_actions = self.spaces.n_actions
        states, actions = states.repeat(n_actions, axis=0), np.tile(np.arange(n_actions), len(states))
        columns = self.family.columns(
            states, actions, *self.dynamics.step(states, actions, np.random.default_rng(self.seed))
        )
        spread = columns.std(axis=0)
        spread[np.isin(columns, (0, 1)).all(axis=0) | (spread < 1e-9)] = 0.5  # a rare indicator is not blown up
        self._network.calibrate(columns.mean(axis=0), spread, float(np.median(spread / scales)))

    def _arrays(self) -> Arrays:
        return super()._arrays() | nested("network", self._network.arrays())

    def _restore(self, arrays: Arrays) -> None:
        super()._restore(arrays)
        self._network.restore(within("network", arrays))
