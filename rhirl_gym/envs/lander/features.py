"""The lunar lander's features."""

import math
from collections.abc import Callable

import numpy as np

from rhirl_gym.compiled import kernel
from rhirl_gym.envs.lander.dynamics import HEIGHT, WIDTH, LunarLander
from rhirl_gym.rewards.features import FeatureSet


# The kernels fill features [F, N] a row at a time, in loops that compile to SIMD.
@kernel
def _absolute(world: np.ndarray, states: np.ndarray, features: np.ndarray) -> None:
    """The state as it is, then whether the craft touches anything without having landed."""
    flat = states.reshape(-1)  # so that the compiler knows the stride
    for n in range(len(states)):
        for d in range(5):
            features[d, n] = flat[np.uint64(5 * n + d)]
    xs, ys, contact = features[0], features[1], features[5]
    for n in range(len(states)):
        contact[n] = (ys[n] <= 0) | (ys[n] >= HEIGHT) | (xs[n] <= 1) | (xs[n] >= WIDTH - 1)
    for box in range(1, len(world) - 1):
        left, right, bottom, top = world[box, 0], world[box, 1], world[box, 2], world[box, 3]
        for n in range(len(states)):
            contact[n] = (contact[n] > 0) | (left <= xs[n]) & (xs[n] <= right) & (bottom <= ys[n]) & (ys[n] <= top)
    left, right, bottom, top = world[-1, 0], world[-1, 1], world[-1, 2], world[-1, 3]
    for n in range(len(states)):
        touches = (contact[n] > 0) | (left <= xs[n]) & (xs[n] < right) & (bottom <= ys[n]) & (ys[n] <= top)
        contact[n] = touches & ~_landed(left, right, top, xs[n], ys[n])


@kernel
def _landed(left: float, right: float, top: float, x: float, y: float) -> bool:
    return (left < x) & (x < right) & (y == top)


@kernel
def _pad_relative(world: np.ndarray, states: np.ndarray, features: np.ndarray) -> None:
    """The state as seen from the pad, mirrored so that both sides look alike; then contact and nearness."""
    _absolute(world, states, features)
    middle, top = (world[-1, 0] + world[-1, 1]) / 2, world[-1, 3]
    for row in (2, 4):
        for n in range(len(states)):
            features[row, n] *= 1.0 if features[0, n] < middle else -1.0
    for n in range(len(states)):
        across, above = abs(features[0, n] - middle), features[1, n] - top
        features[0, n], features[1, n], features[6, n] = across, above, 20 / (20 + math.sqrt(across**2 + above**2))


def _paper(world: np.ndarray, states: np.ndarray, features: np.ndarray) -> None:
    """Landed, contact, a 3 x 3 grid of radial basis functions and one on the pad."""
    _exponents(world, states, features)
    np.exp(features[2:], out=features[2:])  # NumPy's uses SIMD, and a kernel's does not


@kernel
def _exponents(world: np.ndarray, states: np.ndarray, features: np.ndarray) -> None:
    plain = np.empty((6, len(states)))
    _absolute(world, states, plain)
    left, right, top = world[-1, 0], world[-1, 1], world[-1, 3]
    for n in range(len(states)):
        features[0, n], features[1, n] = _landed(left, right, top, plain[0, n], plain[1, n]), plain[5, n]
    for n in range(len(states)):
        plain[0, n], plain[1, n] = plain[0, n] / WIDTH, plain[1, n] / HEIGHT
    for i in range(10):
        u, w, rate = (i // 3 / 2, i % 3 / 2, 5.0) if i < 9 else ((left + right) / 2 / WIDTH, top / HEIGHT, 1 / 0.6)
        for n in range(len(states)):
            features[2 + i, n] = -rate * math.sqrt((plain[0, n] - u) ** 2 + (plain[1, n] - w) ** 2)


def feature_sets(lander: LunarLander) -> dict[str, FeatureSet]:
    bumps = [f"near x={x:g}, y={y:g}" for x in (0, WIDTH / 2, WIDTH) for y in (0, HEIGHT / 2, HEIGHT)]
    relative = ("distance", "height", "approach", "climb", "tilt", "contact", "near pad")

    def named(fill: Callable[..., None], names: tuple[str, ...], coordinates: int = 0) -> FeatureSet:
        def function(states: np.ndarray) -> np.ndarray:
            features = np.empty((len(names), len(states)))
            fill(lander.world, states, features)
            return features.T

        return FeatureSet(function, names, lander.as_states, coordinates)

    return {
        "default": named(_pad_relative, relative, 5),
        "open_ended": named(_absolute, (*lander.state_names, "contact"), 5),
        "paper": named(_paper, ("landed", "contact", *bumps, "near pad")),
    }
