"""Finding the way that the demonstrations have in common. What all of them do is the lesson; the rest is noise."""

import numpy as np

from rhirl_gym.arrays import subsample
from rhirl_gym.learning.objective.distances import NEAR
from rhirl_gym.learning.objective.route import Route

SPACING = 0.02
"""Between the points of a path, as a share of the world's extent."""
MOST_POINTS, MOST_PATHS = 1000, 12
MOST = 0.85
"""The share of the demonstrations that counts as all, so that among many, one may stray."""


def common_route(
    walks: list[np.ndarray], extents: np.ndarray, exact: bool, ends: bool, may_loop: bool = True
) -> Route | None:
    """The route that the walks, each [T, D], share; None if they share no turn."""
    walks = [walks[number] for number in subsample(np.arange(len(walks)), MOST_PATHS)]
    strides = np.abs(np.concatenate([np.diff(walk, axis=0) for walk in walks])).mean(axis=0)
    strides, radius = np.where(strides > 0, strides, np.inf), 0.0 if exact else NEAR
    times = [_evenly(walk / extents, 0.0 if exact else SPACING) for walk in walks]
    paths = [walk[kept] for walk, kept in zip(walks, times, strict=True)]
    laps = [_lap(path / extents) if may_loop and not ends else 0 for path in paths]
    loops = np.mean(np.array(laps) > 0) >= 0.5
    shortest = np.argmin([(lap or np.inf) if loops else len(path) for path, lap in zip(paths, laps, strict=True)])
    lap = laps[shortest] if loops else 0
    reference = paths[shortest][-lap:]
    others = [
        path[_align(reference / extents, path / extents)] for number, path in enumerate(paths) if number != shortest
    ]
    aligned = np.array([reference, *others])
    apart = np.linalg.norm((aligned - reference) / extents, axis=2)
    shared = np.quantile(apart, MOST, axis=0, method="higher") <= radius
    if not shared.any():
        return None
    lap_steps = np.mean([kept[-1] - kept[-1 - n] for kept, n in zip(times, laps, strict=True) if n]) if loops else 0.0
    if exact:
        path = reference[shared]
        waypoints = np.arange(len(path) - (ends and shared[-1]))
    else:
        path = aligned.mean(axis=0)
        waypoints = corners(path / extents, shared)
        waypoints = np.append(waypoints, len(path) - 1) if not ends and shared[-1] else waypoints
    return Route(path, waypoints, extents, strides, float(lap_steps), exact) if len(waypoints) > loops else None


def corners(places: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Where a path [K, C] turns, among its `allowed` [K] points (the Ramer-Douglas-Peucker algorithm)."""
    found, spans = [], [(0, len(places) - 1)]
    for first, last in spans:
        offsets, chord = places[first:last] - places[first], places[last] - places[first]
        along = np.clip(offsets @ chord / max(chord @ chord, 1e-12), 0, 1)
        away = np.linalg.norm(offsets - along[:, None] * chord, axis=1) * allowed[first:last]
        if away.max(initial=0) > NEAR:
            found.append(turn := first + int(away.argmax()))
            spans += [(first, turn), (turn, last)]
    return np.array(sorted(found), int)


def _evenly(places: np.ndarray, spacing: float) -> np.ndarray:
    """The times at which a walk [T, C] has gone another `spacing`, so that pauses and pace drop out."""
    gone = np.append(0, np.linalg.norm(np.diff(places, axis=0), axis=1).cumsum())
    marks = np.floor(gone / max(spacing, gone[-1] / MOST_POINTS * (len(gone) > MOST_POINTS), 1e-9))
    times = np.unique(marks, return_index=True)[1]
    return np.append(times[:-1], len(places) - 1)


def _align(reference: np.ndarray, path: np.ndarray) -> np.ndarray:
    """For each point of `reference` [K, C], its match [K] on a path [T, C], in order: dynamic time warping in which
    the path's extra points are free."""
    from scipy.spatial.distance import cdist

    costs = np.minimum(cdist(reference, path), 2 * NEAR)
    for k in range(1, len(costs)):
        costs[k] += np.minimum.accumulate(costs[k - 1])
    matches, last = np.empty(len(costs), int), len(path) - 1
    for k in reversed(range(len(costs))):
        last = matches[k] = last - costs[k, last::-1].argmin()
    return matches


def _lap(places: np.ndarray) -> int:
    """How many last points of a path [K, C] make a lap that the stretch before them repeats; 0 if none do."""
    back = np.linalg.norm(places[::-1] - places[-1], axis=1)
    left = np.maximum.accumulate(back) > 2 * NEAR
    returns = left[1:-1] & (back[1:-1] <= np.minimum(np.minimum(back[:-2], back[2:]), NEAR))
    for length in 1 + np.flatnonzero(returns):
        lap, before = places[-length:], places[-length - length // 2 : -length]
        if len(before) == length // 2 and np.linalg.norm(before - lap[_align(before, lap)], axis=1).mean() < NEAR / 2:
            return int(length)
    return 0
