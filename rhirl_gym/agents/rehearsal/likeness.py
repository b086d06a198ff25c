"""How far states are from demonstrated ones."""

import numpy as np

from rhirl_gym.compiled import summing_kernel

FAR = 3.0
"""Standard deviations beyond which a state is simply unlike the demonstrations."""
ALIKE = 0.5
"""The unlikeness below which a state passes for a demonstrated one."""
MOST_STATES = 128


def thinned(rows: np.ndarray, most: int = MOST_STATES) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]


def unlikeness(
    columns: np.ndarray, lanes: np.ndarray, n_lanes: int, known: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Distances from 0 to 1, in units of `spread` [C].

    They run from each row of `columns` to the nearest of `known` [V, C], giving [N], and from each of those to
    the nearest row of each lane, giving [L, V].
    """
    points = (columns[:, : len(spread)] / spread / FAR).astype(np.float32)
    to_known, from_known = np.ones(len(points), np.float32), np.ones((n_lanes, len(known)), np.float32)
    targets = (known / spread / FAR).T.astype(np.float32, order="C")
    _lower(points, lanes, targets, to_known.view(np.int32), from_known.view(np.int32))
    return np.sqrt(to_known), np.sqrt(from_known)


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
