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
WHOLE_STATE = 0.3
"""What a difference in the whole state counts for in an alignment, beside one in place."""
TURN = 0.06
"""How much further a waypoint lies off the straight way than the demonstrations lie from it."""
REPEATS = 1.25 * NEAR
"""The mean distance within which one lap repeats another."""
ARRIVING = 0.25
"""Turns this near to the finish are only a way of arriving, and follow an ending that moves."""


def common_way(walks: list[np.ndarray], extents: np.ndarray, exact: bool, ends: bool) -> Route | None:
    """The route that the walks, each [T, D], share from start to finish; None if they share no turn."""
    paths, _, strides = _paths(walks, extents, exact)
    reference = sorted(paths, key=len)[(len(paths) - 1) // 2]
    if exact:
        path = _trodden_by_all(reference, paths)
        waypoints = np.flatnonzero(~(ends & (path == reference[-1]).all(axis=1)))
        gaps = np.zeros(len(path))
    else:
        path, gaps = _consensus(reference, paths, extents, strides)
        arriving = np.linalg.norm((path - path[-1]) / extents, axis=1) < ARRIVING
        arriving = np.logical_and.accumulate(arriving[::-1])[::-1]
        waypoints = corners(path / extents, np.where(arriving | (gaps > NEAR), np.inf, gaps))
        waypoints = np.append(waypoints, len(path) - 1) if not ends and gaps[-1] <= NEAR else waypoints
    if (path[waypoints, None] == [walk[0] for walk in walks]).all():  # none, or only where they all began
        return None
    shared = gaps[: waypoints[0]][::-1][:MARGIN] <= NEAR
    entry = waypoints[0] - int(np.append(shared, False).argmin())
    return up_to(Route(path, waypoints, extents, strides, entry, len(path), exact=exact), len(waypoints))


def common_loop(walks: list[np.ndarray], extents: np.ndarray, exact: bool) -> Route | None:
    """The loop that the walks go round; None if most of them do not repeat themselves."""
    paths, times, strides = _paths(walks, extents, exact)
    found = [_laps(path / extents, path / _units(extents, strides)) for path in paths]
    if 2 * sum(map(bool, found)) < len(found):
        return None
    timed = [(path[lap], np.ptp(kept[lap])) for path, kept, own in zip(paths, times, found, strict=True) for lap in own]
    usual = np.quantile([len(lap) for lap, _ in timed], 0.4, method="lower")
    timed = [pair for pair in timed if 0.7 * usual < len(pair[0]) < 1.4 * usual]
    laps = [timed[number][0] for number in subsample(np.arange(len(timed)), MOST_PATHS)]
    laps = [np.roll(lap, -_outermost(lap / extents), axis=0) for lap in laps]
    if exact:
        path = _trodden_by_all(_best_trodden(laps, paths), paths)
        waypoints = np.arange(len(path))
    else:
        twice = [np.vstack([lap, lap]) for lap in laps]  # since they begin at different places
        path, gaps = min((_consensus(lap, twice, extents, strides) for lap in laps), key=lambda pair: pair[1].mean())
        first = (np.linalg.norm((path - path.mean(axis=0)) / extents, axis=1) - gaps).argmax()
        path, gaps = np.roll(path, -first, axis=0), np.roll(gaps, -first)
        waypoints = np.append(0, corners(np.vstack([path, path[:1]]) / extents, np.append(gaps, 0)))
    if len(waypoints) < 2 or np.mean([_kept_to(path / extents, each / extents) for each in paths]) < 0.5:
        return None  # a wobble at the end of an outing is no loop
    return Route(path, waypoints, extents, strides, 0, len(path), float(np.mean([steps for _, steps in timed])), exact)


def up_to(route: Route, count: int) -> Route:
    """The route through its first `count` waypoints."""
    last = int(route.waypoints[count - 1])
    done = min(last + 1 + MARGIN * (not route.exact), len(route.path))
    return replace(route, waypoints=route.waypoints[:count], done=done)


def corners(places: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """Where a path [K, C] turns by more than the `doubts` [K] of its points (the Ramer-Douglas-Peucker algorithm)."""
    found, spans = [], [(0, len(places) - 1)]
    for first, last in spans:
        away = off_chord(places[first:last], places[first], places[last]) - doubts[first:last]
        if away.max(initial=0) > TURN:
            found.append(turn := first + int(away.argmax()))
            spans += [(first, turn), (turn, last)]
    return np.array(sorted(found), int)


def off_chord(places: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The distance [K] of places [K, C] from the straight line between two others."""
    offsets, chord = places - first, last - first
    along = np.clip(offsets @ chord / max(chord @ chord, 1e-12), 0, 1)
    return np.linalg.norm(offsets - along[:, None] * chord, axis=1)


def _paths(
    walks: list[np.ndarray], extents: np.ndarray, exact: bool
) -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray]:
    """Some of the walks at even spacing, the times of their points, and a usual step in each variable [D]."""
    walks = [walks[number] for number in subsample(np.arange(len(walks)), MOST_PATHS)]
    strides = np.abs(np.concatenate([np.diff(walk, axis=0) for walk in walks])).mean(axis=0)
    times = [_evenly(walk / extents, 0.0 if exact else SPACING) for walk in walks]
    return [walk[kept] for walk, kept in zip(walks, times, strict=True)], times, np.where(strides > 0, strides, np.inf)


def _units(extents: np.ndarray, strides: np.ndarray) -> np.ndarray:
    """[D] For whole states. Rates count by the steps that a difference takes, which tells out from back."""
    pace = np.linalg.norm(np.nan_to_num(strides, posinf=0) / extents) + 1e-12
    return np.where(np.isfinite(extents), extents, 1.5 * strides / pace)


def _consensus(
    reference: np.ndarray, paths: list[np.ndarray], extents: np.ndarray, strides: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean [K, D] of the paths' matches to `reference`, and how far apart they lie there [K]."""
    units = _units(extents, strides)
    costs = (
        _apart(reference / extents, path / extents) + WHOLE_STATE * _apart(reference / units, path / units)
        for path in paths
    )
    matched = np.array([path[_align(each)] for path, each in zip(paths, costs, strict=True)])
    mean = matched.mean(axis=0)
    return mean, 2 * np.quantile(np.linalg.norm((matched - mean) / extents, axis=2), MOST, axis=0, method="higher")


def _trodden_by_all(reference: np.ndarray, paths: list[np.ndarray]) -> np.ndarray:
    return reference[np.mean([(reference[:, None] == path).all(axis=2).any(axis=1) for path in paths], axis=0) > MOST]


def _evenly(places: np.ndarray, spacing: float) -> np.ndarray:
    """The times at which a walk [T, C] has gone another `spacing`, so that pauses and pace drop out."""
    gone = np.append(0, np.linalg.norm(np.diff(places, axis=0), axis=1).cumsum())
    marks = np.floor(gone / max(spacing, gone[-1] / MOST_POINTS * (len(gone) > MOST_POINTS), 1e-9))
    times = np.unique(marks, return_index=True)[1]
    return np.append(times[:-1], len(places) - 1)


def _apart(reference: np.ndarray, path: np.ndarray) -> np.ndarray:
    """Distances [K, T]. A point that has no near match costs no more for being far."""
    from scipy.spatial.distance import cdist

    return np.minimum(cdist(reference, path), 2 * NEAR)


def _align(costs: np.ndarray) -> np.ndarray:
    """For each of K points, its match [K] among T others, in order, given their `costs` [K, T]. This is dynamic time
    warping (DTW) in which the others' extra points are free."""
    for k in range(1, len(costs)):
        costs[k] += np.minimum.accumulate(costs[k - 1])
    matches, last = np.empty(len(costs), int), costs.shape[1] - 1
    for k in reversed(range(len(costs))):
        last = matches[k] = last - costs[k, last::-1].argmin()
    return matches


def _best_trodden(laps: list[np.ndarray], paths: list[np.ndarray]) -> np.ndarray:
    """Of laps through a finite world, the one whose rarest step the paths take most often."""
    steps = Counter(pair for path in paths for pair in pairwise(map(tuple, path.tolist())))
    return max(
        laps, key=lambda lap: min(steps[pair] for pair in pairwise(map(tuple, [*lap.tolist(), lap[0].tolist()])))
    )


def _kept_to(loop: np.ndarray, places: np.ndarray) -> float:
    """The share of a path that is near the loop, from where it first comes near."""
    near = _apart(places, loop).min(axis=1) < NEAR
    return float(near[near.argmax() :].mean())


def _outermost(places: np.ndarray) -> int:
    return int(np.linalg.norm(places - places.mean(axis=0), axis=1).argmax())


def _laps(places: np.ndarray, states: np.ndarray) -> list[slice]:
    """The laps that end at several points in a path's later half, since any one of them may have gone wrong."""
    ends = {int(share * len(places)) for share in np.linspace(0.5, 1, 7)} - {0}
    return [slice(end - length, end) for end in sorted(ends) if (length := _lap(places[:end], states[:end]))]


def _lap(places: np.ndarray, states: np.ndarray) -> int:
    """How many last points of a path make a lap that the stretch before them repeats; 0 if none do."""
    back = np.linalg.norm(states[::-1] - states[-1], axis=1)
    left = np.maximum.accumulate(np.linalg.norm(places[::-1] - places[-1], axis=1)) > 2 * NEAR
    returns = left[1:-1] & (back[1:-1] <= np.minimum(np.minimum(back[:-2], back[2:]), 1.5 * NEAR))
    for length in 1 + np.flatnonzero(returns):
        lap, before = states[-length:], states[-length - length // 2 : -length]
        if len(before) == length // 2:
            errors = np.linalg.norm(before - lap[_align(_apart(before, lap))], axis=1)
            if errors.mean() < REPEATS:
                return int(length)
    return 0
