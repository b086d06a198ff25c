"""Goals that the observation gives, and that move from one episode to the next."""

from collections.abc import Sequence

import numpy as np

from rhirl_gym.arrays import subsample

CLOSED = 0.5
"""The most of the first distance to their goals that the demonstrations may leave."""


def goals_in(paths: Sequence[np.ndarray]) -> np.ndarray | None:
    """For each variable [D] of paths [T, D], the one that holds its goal, or -1. None if none has a goal.

    A goal holds still within each path and differs between them, and the paths finish near it. Some part of it must
    tell where they finish better than any fixed place does; in the others, a few paths may happen to agree.
    """
    moves = np.any([np.ptp(path, axis=0) > 0 for path in paths], axis=0)
    firsts, lasts = (subsample(np.array([path[end] for path in paths])) for end in (0, -1))
    goals, telling = np.full(len(moves), -1), False
    for goal in np.flatnonzero(~moves & (np.ptp(firsts, axis=0) > 0)):
        first, last = (np.sqrt(np.square(ends - ends[:, [goal]]).mean(axis=0)) for ends in (firsts, lasts))
        gap, spread = last[moves].min(initial=np.inf), lasts[:, goal].std()
        goals[moves & (last == gap) & (gap < np.maximum(spread, CLOSED * first))] = goal
        telling |= gap < spread
    before, after = (np.linalg.norm((ends - ends[:, goals])[:, goals >= 0]) for ends in (firsts, lasts))
    return goals if telling and after < CLOSED * before else None


def measured_from(goals: np.ndarray, names: tuple[str, ...]) -> tuple[np.ndarray, tuple[str, ...]]:
    """A matrix [D, C] that measures each variable from its goal and drops the goals, and the names of its columns."""
    kept, unit = np.setdiff1d(np.arange(len(goals)), goals), np.eye(len(goals))
    matrix = (unit - unit[:, goals] * (goals >= 0))[:, kept]
    return matrix, tuple(names[i] if goals[i] < 0 else f"({names[i]} - {names[goals[i]]})" for i in kept)
