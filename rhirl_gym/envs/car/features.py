"""The mountain car's features."""

import math

import numpy as np

from rhirl_gym.compiled import kernel
from rhirl_gym.envs.car.dynamics import BACK_WALL, GOAL, MAX_SPEED, MountainCar
from rhirl_gym.rewards.features import FeatureSet


@kernel
def _bumps(states: np.ndarray) -> np.ndarray:
    """The paper's Gaussians [N, 9] on a 3 x 3 grid over (x, v), each a product of one along x and one along v."""
    features = np.empty((len(states), 9))
    along = np.empty((2, 3))
    for n in range(len(states)):
        x, v = (states[n, 0] - BACK_WALL) / (GOAL - BACK_WALL), (states[n, 1] + MAX_SPEED) / (2 * MAX_SPEED)
        for i in range(3):
            along[0, i], along[1, i] = math.exp(-(((x - i / 2) / 0.2) ** 2)), math.exp(-(((v - i / 2) / 0.2) ** 2))
        for i in range(9):
            features[n, i] = along[0, i // 3] * along[1, i % 3]
    return features


def feature_sets(car: MountainCar) -> dict[str, FeatureSet]:
    bumps = [f"near x={x:g}, v={v:g}" for x in np.linspace(BACK_WALL, GOAL, 3) for v in (-MAX_SPEED, 0, MAX_SPEED)]
    return {
        "default": FeatureSet(np.asarray, car.state_names, car.as_states, coordinates=2),
        "paper": FeatureSet(_bumps, tuple(bumps), car.as_states),
    }
