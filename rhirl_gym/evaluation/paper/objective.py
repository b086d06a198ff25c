"""The reward that navigation's demonstrator follows, and its value: what Figure 2 compares a learned reward with."""

import math

import numpy as np

from rhirl_gym.envs.navigation.dynamics import Grid
from rhirl_gym.envs.navigation.maps import LETTERS
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.planner import Planner
from rhirl_gym.planning.sweeps import Backup
from rhirl_gym.rewards.linear import LinearReward


class Objective:
    def __init__(self, grid: Grid) -> None:
        self._colours = grid.feature_sets()["colours"]
        payoffs = dict.fromkeys(grid.avoid, grid.payoffs.obstacle) | {"B": grid.payoffs.ending}
        self._weights = np.array([payoffs.get(letter, grid.payoffs.otherwise) for letter in LETTERS[1:]])
        backup = Backup(math.inf, grid.paper_settings(0).gamma, "stop")
        self._planner = Planner(Dynamics(grid), LinearReward(self._colours), grid.cells.size, backup)

    def reward(self, states: np.ndarray) -> np.ndarray:
        """For entering each of states [N, 2]."""
        return self._colours(states) @ self._weights

    def value(self, states: np.ndarray) -> np.ndarray:
        """The best discounted return from each of states [N, 2]."""
        return self._planner.q_values(np.ascontiguousarray(states), self._weights).max(axis=1)
