"""The parts of a structured observation or space, in one fixed order; and those that no learner can read."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

MOST_MATRIX_VALUES = 4096
"""A larger matrix is taken for an image."""

Path = tuple[str | int, ...]
"""The keys that lead to one part of a dict or tuple."""


def flattened(observations: Any) -> np.ndarray:
    """N observations of any form, or a dict of N values for each part, as a new array of floats [N, D]."""
    if isinstance(observations, Mapping):
        return np.hstack([flattened(observations[key]) for key in sorted(observations, key=str)])
    if len(observations) and isinstance(first := observations[0], Mapping | tuple):
        if any(len(observation) != len(first) for observation in observations):
            raise ValueError("their parts differ")
        keys = sorted(first, key=str) if isinstance(first, Mapping) else range(len(first))
        return np.hstack([flattened([observation[key] for observation in observations]) for key in keys])
    values = np.array(observations, np.float64, order="C")
    return values.reshape(len(values), math.prod(values.shape[1:]))


def stacked(observations: Sequence[Any] | np.ndarray, *, inner: bool = False) -> Any:
    """N observations as a new batch: an array [N, ...], or a dict or tuple of such, as vector environments have it.

    Observations that are a plain tuple of numbers, as Blackjack's are, become rows [N, D].
    """
    if isinstance(first := observations[0], Mapping):
        return {key: stacked([observation[key] for observation in observations], inner=True) for key in first}
    if isinstance(first, tuple) and (inner or not all(map(np.isscalar, first))):
        return tuple(stacked(part, inner=True) for part in zip(*observations, strict=True))
    return np.array(observations)


def bounds(space: gym.Space) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest values [D] of a space's flattened observations."""
    low, high = zip(*(part_bounds(part) for _, part in leaves(space)), strict=True)
    return np.concatenate(low).astype(float), np.concatenate(high).astype(float)


def part_bounds(space: gym.Space) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(space, Box):
        return space.low.ravel(), space.high.ravel()
    if isinstance(space, Discrete | MultiDiscrete):
        first = np.ravel(space.start).astype(np.int64)
        return first, first + np.ravel(space.n if isinstance(space, Discrete) else space.nvec) - 1
    size = math.prod(space.shape or ())
    return np.zeros(size), np.ones(size)


def leaves(whole: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The innermost parts of a space or a value, in order."""
    if isinstance(whole, Mapping):
        for key in sorted(whole, key=str):
            yield from leaves(whole[key], (*path, key))
    elif isinstance(whole, tuple | gym.spaces.Tuple):
        for key, part in enumerate(whole):
            yield from leaves(part, (*path, key))
    else:
        yield path, whole


def _is_image(space: gym.Space) -> bool:
    if not isinstance(space, Box) or len(space.shape) < 2:
        return False
    return space.low.size > MOST_MATRIX_VALUES or bool(space.dtype == np.uint8 and (space.high == 255).all())


def refuse_unreadable(seen: gym.Space) -> None:
    """Raise for images, text and whatever else is no fixed set of numbers, with the wrappers that would do."""
    parts = dict(leaves(seen))
    others = [
        path for path, part in parts.items() if not isinstance(part, Box | Discrete | MultiDiscrete | MultiBinary)
    ]
    images = [path for path, part in parts.items() if _is_image(part)]
    if parts and not others and not images:
        return
    found = [f"images of shape {parts[path].shape}" for path in images] + [type(parts[p]).__name__ for p in others]
    remedy = "describe the state in a few numbers with gym.wrappers.TransformObservation(env, function, space)"
    large = [path for path in images if parts[path].low.size > MOST_MATRIX_VALUES]
    dropped = {path[:1] for path in others + large}
    if kept := [top for top in dict.fromkeys(path[:1] for path in parts) if top not in dropped]:
        wrapped = f"gym.wrappers.FilterObservation(env, {[key for (key,) in kept]})" if dropped else "env"
        if any(path[:1] in kept for path in images):
            wrapped = f"gym.wrappers.FlattenObservation({wrapped})"
        remedy = f"use {wrapped}, or {remedy}"
    raise ValueError(
        f"observations must be numbers, not images or text, but this environment has {' and '.join(found) or seen}; "
        f"{remedy}"
    )
