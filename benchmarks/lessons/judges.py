"""Geometric tests of a path [T, 2]."""

from collections.abc import Sequence

import numpy as np


def within(path: np.ndarray, point: Sequence[float], radius: float) -> np.ndarray:
    return np.linalg.norm(path - point, axis=1) <= radius


def after_visiting(path: np.ndarray, points: Sequence, radius: float) -> int | None:
    """The step at which the last point has been visited, all in order, or None."""
    step = 0
    for point in points:
        if not (near := within(path[step:], point, radius)).any():
            return None
        step += int(near.argmax())
    return step


def keeps_lapping(path: np.ndarray, corners: np.ndarray, radius: float) -> bool:
    """Whether the path makes two unbroken laps, joined anywhere, and is still lapping at its end.

    Corners taken in order must carry on into the last third, so one missed corner late in a long run is forgiven.
    """
    steps, visited = np.nonzero(np.column_stack([within(path, corner, radius) for corner in corners]))
    fresh = np.diff(visited, prepend=-1) != 0
    steps, onward = steps[fresh], np.diff(visited[fresh]) % len(corners) == 1
    run = longest = 1
    for in_order in onward:
        run = run + 1 if in_order else 1
        longest = max(longest, run)
    return longest >= 2 * len(corners) and onward[steps[1:] > len(path) * 2 / 3].sum() >= 2


def stays(path: np.ndarray, point: Sequence[float], radius: float) -> bool:
    """Whether nearly all of the path's last third is near the point."""
    return bool(within(path[len(path) * 2 // 3 :], point, radius).mean() >= 0.9)
