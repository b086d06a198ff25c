"""Moving the lander's pad or the grid's goal."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.envs.domain import Domain
from rhirl_gym.envs.lander.dynamics import WIDTH, LunarLander
from rhirl_gym.envs.navigation.dynamics import Grid


class Goal(NamedTuple):
    name: str
    settings_at: Callable[[Any, np.ndarray], dict[str, Any]]
    """The keywords that put a domain's goal at a place [2] in its plane."""

    def moved(self, config: EnvConfig, domain: Domain, place: np.ndarray) -> EnvConfig:
        return EnvConfig(config.id, config.settings | self.settings_at(domain, place))


def goal_of(domain: Domain) -> Goal | None:
    """None if the domain has nothing to move."""
    if isinstance(domain, LunarLander):
        return Goal("pad", _pad_at)
    return Goal("goal", _cell_at) if isinstance(domain, Grid) else None


def _pad_at(lander: LunarLander, place: np.ndarray) -> dict[str, Any]:
    """The pad slides sideways, and keeps its size."""
    left, right, bottom, top = lander.pad
    width = right - left
    left = float(np.clip(round(place[0] - width / 2), 0, WIDTH - width))
    return {"pad": [left, min(left + width, WIDTH), bottom, top]}


def _cell_at(grid: Grid, place: np.ndarray) -> dict[str, Any]:
    return {"goal": np.clip(place.round(), 0, np.array(grid.cells.shape) - 1).astype(int).tolist()}
