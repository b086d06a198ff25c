"""Finding the way that the demonstrations have in common. What all of them do is the lesson; the rest is noise."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from rhirl_gym.arrays import subsample
from rhirl_gym.learning.objective.distances import NEAR
from rhirl_gym.learning.objective.route import Route

SPACING = 0.02
"""Between the points of a path, as a share of the world's extent."""
MARGIN = 4
"""The points of the common way that are followed before the first waypoint and after the last."""
MOST_POINTS, MOST_PATHS = 1000, 12
MOST = 0.85
"""The share of the demonstrations that counts as all, so that among many, one may stray."""


def common_route(walks: list[np.ndarray], extents: np.ndarray, exact: bool, ends: bool, may_loop: bool) -> Route | None:
    """The route that the walks, each [T, D], share; None if they share no turn."""
    walks = [walks[number] for number in subsample(np.arange(len(walks)), MOST_PATHS)]
    strides = np.abs(np.concatenate([np.diff(walk, axis=0) for walk in walks])).mean(axis=0)
    strides = np.where(strides > 0, strides, np.inf)
    # The other variables count too, by the steps that a difference takes. That tells the way out from the way back.
    pace = np.linalg.norm(np.nan_to_num(strides, posinf=0) / extents) + 1e-12
    units = np.where(np.isfinite(extents), extents, 1.5 * strides / pace)
    times = [_evenly(walk / extents, 0.0 if exact else SPACING) for walk in walks]
    paths = [walk[kept] for walk, kept in zip(walks, times, strict=True)]
    laps = [_laps(path / extents, path / units) if may_loop else [] for path in paths]
    lap_steps = 0.0
    if loops := 2 * sum(map(bool, laps)) >= len(laps):
        found = [
            (path[lap], np.ptp(kept[lap])) for path, kept, own in zip(paths, times, laps, strict=True) for lap in own
        ]
        usual = np.quantile([len(lap) for lap, _ in found], 0.4, method="lower")
        single = [pair for pair in found if 0.7 * usual < len(pair[0]) < 1.4 * usual]
        candidates = [np.roll(lap, -_outermost(lap / extents), axis=0) for lap, _ in single[:MOST_PATHS]]
        lap_steps = float(np.mean([steps for _, steps in single]))
    else:
        candidates = [sorted(paths, key=len)[(len(paths) - 1) // 2]]
    if exact:
        reference = _best_trodden(candidates, paths) if loops else candidates[0]
        visited = np.mean([(reference[:, None] == path).all(axis=2).any(axis=1) for path in paths], axis=0)
        path = reference[visited > MOST]
        waypoints, shared = np.flatnonzero(~(ends & (path == reference[-1]).all(axis=1))), np.ones(len(path), bool)
    else:
        matched = [np.array([path[_align(each / units, path / units)] for path in paths]) for each in candidates]
        gaps = [
            np.linalg.norm((aligned - each) / extents, axis=2)
            for aligned, each in zip(matched, candidates, strict=True)
        ]
        best = np.argmin([gap.mean() for gap in gaps])
        path, shared = matched[best].mean(axis=0), np.quantile(gaps[best], MOST, axis=0, method="higher") <= NEAR
        given = [0] if loops else [len(path) - 1] * (not ends)
        waypoints = np.union1d(corners(path / extents, shared), np.array(given, int)[shared[given]])
    if len(waypoints) <= loops:
        return None
    before = shared[: waypoints[0]][::-1][:MARGIN]
    entry = waypoints[0] - int(np.append(before, False).argmin())
    route = Route(path, waypoints, extents, strides, entry, len(path), lap_steps, exact)
    return up_to(route, len(waypoints)) if not loops else route


def up_to(route: Route, count: int) -> Route:
    """The route through its first `count` waypoints."""
    last = int(route.waypoints[count - 1])
    done = min(last + 1 + MARGIN * (not route.exact), len(route.path))
    return replace(route, waypoints=route.waypoints[:count], done=done)


def corners(places: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Where a path [K, C] turns, among its `allowed` [K] points (the Ramer-Douglas-Peucker algorithm)."""
    found, spans = [], [(0, len(places) - 1)]
    for first, last in spans:
        away = off_chord(places[first:last], places[first], places[last]) * allowed[first:last]
        if away.max(initial=0) > NEAR:
            found.append(turn := first + int(away.argmax()))
            spans += [(first, turn), (turn, last)]
    return np.array(sorted(found), int)


def off_chord(places: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The distance [K] of places [K, C] from the straight line between two others."""
    offsets, chord = places - first, last - first
    along = np.clip(offsets @ chord / max(chord @ chord, 1e-12), 0, 1)
    return np.linalg.norm(offsets - along[:, None] * chord, axis=1)


def _evenly(places: np.ndarray, spacing: float) -> np.ndarray:
    """The times at which a walk [T, C] has gone another `spacing`, so that pauses and pace drop out."""
    gone = np.append(0, np.linalg.norm(np.diff(places, axis=0), axis=1).cumsum())
    marks = np.floor(gone / max(spacing, gone[-1] / MOST_POINTS * (len(gone) > MOST_POINTS), 1e-9))
    times = np.unique(marks, return_index=True)[1]
    return np.append(times[:-1], len(places) - 1)


def _align(reference: np.ndarray, path: np.ndarray) -> np.ndarray:
    """For each point of `reference` [K, C], its match [K] on a path [T, C], in order. This is dynamic time warping in
    which the path's extra points are free, and a point that has no near match costs no more for being far."""
    from scipy.spatial.distance import cdist

    costs = np.minimum(cdist(reference, path), 2 * NEAR)
    for k in range(1, len(costs)):
        costs[k] += np.minimum.accumulate(costs[k - 1])
    matches, last = np.empty(len(costs), int), len(path) - 1
    for k in reversed(range(len(costs))):
        last = matches[k] = last - costs[k, last::-1].argmin()
    return matches


def _best_trodden(laps: list[np.ndarray], paths: list[np.ndarray]) -> np.ndarray:
    """Of laps through a finite world, the one whose rarest step the paths take most often."""
    steps = Counter(pair for path in paths for pair in pairwise(map(tuple, path.tolist())))
    return max(
        laps, key=lambda lap: min(steps[pair] for pair in pairwise(map(tuple, [*lap.tolist(), lap[0].tolist()])))
    )


def _outermost(places: np.ndarray) -> int:
    return int(np.linalg.norm(places - places.mean(axis=0), axis=1).argmax())


def _laps(places: np.ndarray, states: np.ndarray) -> list[slice]:
    """The laps that end at a few points late in a path, since any one of them may have gone wrong."""
    ends = {int(share * len(places)) for share in (0.7, 0.8, 0.9, 1)} - {0}
    return [slice(end - length, end) for end in sorted(ends) if (length := _lap(places[:end], states[:end]))]


def _lap(places: np.ndarray, states: np.ndarray) -> int:
    """How many last points of a path make a lap that the stretch before them repeats; 0 if none do."""
    back = np.linalg.norm(states[::-1] - states[-1], axis=1)
    left = np.maximum.accumulate(np.linalg.norm(places[::-1] - places[-1], axis=1)) > 2 * NEAR
    returns = left[1:-1] & (back[1:-1] <= np.minimum(np.minimum(back[:-2], back[2:]), 1.5 * NEAR))
    for length in 1 + np.flatnonzero(returns):
        lap, before = states[-length:], states[-length - length // 2 : -length]
        if len(before) == length // 2:
            errors = np.linalg.norm(before - lap[_align(before, lap)], axis=1)
            if errors.mean() < NEAR:
                return int(length)
    return 0
