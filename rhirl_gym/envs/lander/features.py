"""The lunar lander's features."""

import math
from functools import partial

import numpy as np

from rhirl_gym.compiled import kernel
from rhirl_gym.envs.lander.dynamics import HEIGHT, WIDTH, LunarLander
from rhirl_gym.rewards.features import FeatureSet


@kernel
def _mark_contact(world: np.ndarray, states: np.ndarray, contact: np.ndarray) -> None:
    """Write to `contact` [N] whether the craft touches anything without having landed."""
    left, right, bottom, top = world[-1, 0], world[-1, 1], world[-1, 2], world[-1, 3]
    for n in range(len(states)):
        x, y = states[n, 0], states[n, 1]
        touches = y <= 0 or y >= HEIGHT or not 1 < x < WIDTH - 1 or (left <= x < right and bottom <= y <= top)
        for box in range(1, len(world) - 1):
            touches |= world[box, 0] <= x <= world[box, 1] and world[box, 2] <= y <= world[box, 3]
        contact[n] = touches and not (left < x < right and y == top)


def _paper(world: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Landed, contact, a 3 x 3 grid of radial basis functions and one on the pad [N, 12]."""
    features = _exponents(world, states)
    np.exp(features, out=features)  # NumPy's uses SIMD, and a kernel's does not
    _mark_landed_and_contact(world, states, features)
    return features


@kernel
def _exponents(world: np.ndarray, states: np.ndarray) -> np.ndarray:
    exponents = np.empty((len(states), 12))
    pad_u, pad_w = (world[-1, 0] + world[-1, 1]) / 2 / WIDTH, world[-1, 3] / HEIGHT
    for n in range(len(states)):
        u, w = states[n, 0] / WIDTH, states[n, 1] / HEIGHT
        exponents[n, 0] = exponents[n, 1] = 0.0
        for i in range(9):
            exponents[n, 2 + i] = -5 * math.sqrt((u - i // 3 / 2) ** 2 + (w - i % 3 / 2) ** 2)
        exponents[n, 11] = -math.sqrt((u - pad_u) ** 2 + (w - pad_w) ** 2) / 0.6
    return exponents


@kernel
def _mark_landed_and_contact(world: np.ndarray, states: np.ndarray, features: np.ndarray) -> None:
    for n in range(len(states)):
        features[n, 0] = world[-1, 0] < states[n, 0] < world[-1, 1] and states[n, 1] == world[-1, 3]
    _mark_contact(world, states, features[:, 1])


@kernel
def _pad_relative(world: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The state as seen from the pad, mirrored so that both sides look alike; then contact and nearness [N, 7]."""
    features = np.empty((len(states), 7))
    middle, top = (world[-1, 0] + world[-1, 1]) / 2, world[-1, 3]
    for n in range(len(states)):
        x, y = states[n, 0], states[n, 1]
        inward = 1.0 if x < middle else -1.0
        features[n, 0], features[n, 1] = abs(x - middle), y - top
        features[n, 2], features[n, 3], features[n, 4] = inward * states[n, 2], states[n, 3], inward * states[n, 4]
        features[n, 6] = 20 / (20 + math.sqrt((x - middle) ** 2 + (y - top) ** 2))
    _mark_contact(world, states, features[:, 5])
    return features


@kernel
def _absolute(world: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The state as it is, then contact [N, 6]."""
    features = np.empty((len(states), 6))
    for n in range(len(states)):
        for d in range(5):
            features[n, d] = states[n, d]
    _mark_contact(world, states, features[:, 5])
    return features


def feature_sets(lander: LunarLander) -> dict[str, FeatureSet]:
    bumps = [f"near x={x:g}, y={y:g}" for x in (0, WIDTH / 2, WIDTH) for y in (0, HEIGHT / 2, HEIGHT)]
    relative = ("distance", "height", "approach", "climb", "tilt", "contact", "near pad")
    return {
        "default": FeatureSet(partial(_pad_relative, lander.world), relative, lander.as_states, coordinates=5),
        "open_ended": FeatureSet(
            partial(_absolute, lander.world), (*lander.state_names, "contact"), lander.as_states, 5
        ),
        "paper": FeatureSet(partial(_paper, lander.world), ("landed", "contact", *bumps, "near pad"), lander.as_states),
    }
