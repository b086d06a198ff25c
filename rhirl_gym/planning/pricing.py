"""What the planner needs of a reward model: how a vector of P weights prices the nodes and actions of a graph."""

from typing import Protocol

import numpy as np

from rhirl_gym.planning.graph import Graph
from rhirl_gym.planning.sweeps import Rewards


class Pricing(Protocol):
    """A reward model on one graph, whose features are already computed."""

    def rewards(self, weights: np.ndarray) -> Rewards:
        """The rewards under weights [C, P], one row for each group of the graph."""

    def gradient(self, weights: np.ndarray, d_rewards: Rewards) -> np.ndarray:
        """Carry derivatives for the rewards back to the weights [P]."""


class RewardModel(Protocol):
    @property
    def names(self) -> tuple[str, ...]:
        """The name of each of the F features."""

    @property
    def size(self) -> int:
        """P, the number of weights."""

    def columns(
        self, states: np.ndarray, actions: np.ndarray | None, next_states: np.ndarray, terminated: np.ndarray
    ) -> np.ndarray:
        """The features [N, F] of transitions. Without `actions`, they stop short of the action's features."""

    def values(self, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The reward [N] of such features under weights [P]."""

    def on(self, graph: Graph) -> Pricing: ...
