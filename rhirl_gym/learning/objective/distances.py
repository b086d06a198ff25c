"""How far states are from demonstrated ones, and which variables make a place."""

import numpy as np

from rhirl_gym.compiled import summing_kernel

FAR = 3.0
"""Units beyond which a state is simply unlike the demonstrations."""
ALIKE = 0.5
"""The distance, as a share of `FAR`, below which a state passes for a demonstrated one."""
NEAR = 0.1
"""The share of the world's extent within which a state is at a place."""


def chamfer(
    columns: np.ndarray, lanes: np.ndarray, n_lanes: int, known: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Both halves of a Chamfer distance, from 0 to 1, where 1 is `FAR` `units` [C] or more.

    They run from each row of `columns` to the nearest of `known` [V, C], giving [N], and from each of those to
    the nearest row of each lane, giving [L, V].
    """
    points = (columns[:, : len(units)] / (units * FAR)).astype(np.float32)
    to_known, from_known = np.ones(len(points), np.float32), np.ones((n_lanes, len(known)), np.float32)
    targets = (known / (units * FAR)).T.astype(np.float32, order="C")
    _lower(points, lanes, targets, to_known.view(np.int32), from_known.view(np.int32))
    return np.sqrt(to_known), np.sqrt(from_known)


def nearest(columns: np.ndarray, known: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The first half alone [N]."""
    return chamfer(columns, np.zeros(len(columns), np.int64), 1, known, units)[0]


def place_units(before: np.ndarray, after: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """`extents` [C] for the variables that make a place, and infinity for the others.

    `after` [N, A, C] is what each action makes of `before` [N, C]. An action sets a speed or a tilt at once, but
    hardly changes the next position. Where actions set every variable at once, as on a grid, all make the place.
    """
    effects, steps = np.quantile([after.std(axis=1), np.abs(after - before[:, None]).mean(axis=1)], 0.95, axis=1)
    slow = effects < 0.18 * steps
    return np.where((slow if slow.any() else True) & (extents > 0), extents, np.inf)


@summing_kernel
def _lower(
    points: np.ndarray, lanes: np.ndarray, known: np.ndarray, to_known: np.ndarray, from_known: np.ndarray
) -> None:
    """Lower both tables to the least squared distances between `points` [N, C] and the columns of `known` [C, V].

    The tables hold float32 bits: floats that are not negative sort as their bits do, and integers take a SIMD min.
    """
    squares = np.empty(known.shape[1], np.float32)
    bits = squares.view(np.int32)
    for n in range(len(points)):
        squares[:] = 0
        for c in range(len(known)):
            for v in range(len(squares)):
                squares[v] += (known[c, v] - points[n, c]) ** 2
        least, of_lane = to_known[n], from_known[lanes[n]]
        for v in range(len(bits)):
            least, of_lane[v] = min(least, bits[v]), min(of_lane[v], bits[v])
        to_known[n] = least
