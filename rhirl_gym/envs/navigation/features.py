"""Navigation's features. None of them knows which colours the environment punishes."""

from functools import partial

import numpy as np
from scipy import ndimage

from rhirl_gym.envs.navigation.dynamics import Grid, look_up
from rhirl_gym.envs.navigation.maps import COLOURS
from rhirl_gym.rewards.features import FeatureSet


def feature_sets(grid: Grid) -> dict[str, FeatureSet]:
    colours = {colour: grid.cells == code for code, colour in enumerate(COLOURS) if code}
    distances = {f"distance to {colour}": _distance_to(cells) for colour, cells in colours.items()}
    x, y = np.indices((grid.width, grid.height))
    return {
        "default": _tabulated(grid, colours | {"distance to blue": distances["distance to blue"]}),
        "open_ended": _tabulated(grid, {"x": x, "y": y} | colours, 2),
        "paper": _tabulated(grid, colours | distances),
        "colours": _tabulated(grid, colours),
    }


def _distance_to(cells: np.ndarray) -> np.ndarray:
    """Manhattan distances [width, height] to the nearest marked cell; zero if the map has none."""
    return ndimage.distance_transform_cdt(~cells, metric="taxicab") if cells.any() else np.zeros(cells.shape)


def _tabulated(grid: Grid, columns: dict[str, np.ndarray], coordinates: int = 0) -> FeatureSet:
    table = np.stack(list(columns.values()), axis=-1).astype(float)
    return FeatureSet(partial(look_up, table), tuple(columns), grid.as_states, coordinates)
