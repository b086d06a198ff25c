"""Whether an episode did what was demonstrated, judged by its states alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rhirl_gym.arrays import subsample
from rhirl_gym.learning.amortised.track import FAR, Track, gait

MOST_DRIFT = 0.5
"""Of any variable's mean from the demonstrated one, in spreads. A runner that is a tenth too slow drifts this far."""
LEAST_PACE = 0.85
"""Of a gait's steps, as a share of the demonstrated ones."""


class Verdict(NamedTuple):
    cost: float
    fault: str
    """What went wrong, or nothing if it matched."""
    fatal: bool = False
    """Whether that was a bad ending."""


def judge(track: Track, path: np.ndarray, terminated: bool, length: int, names: Sequence[str]) -> Verdict:
    """Of an episode [T, D] that had `length` steps to run. `names` are those of the variables."""
    distances = track.distances(subsample(path, 1000))
    straying, coverage = float(np.median(distances.min(axis=1))), float(np.median(distances.min(axis=0)))
    if terminated and track.ending_cost(path) > FAR / 4:
        crash = len(track.endings) and track.crashes(path)
        fault = "it ends far more abruptly than they do" if crash else "it ends where they do not"
        return Verdict(straying + coverage + 1 + FAR * (1 - len(path) / length), fault, fatal=True)
    if track.ends and not terminated:
        return Verdict(straying + coverage + 1, "it does not reach their ending")
    lateness = max(len(path) / track.lengths.max() - 1, 0)
    lapse, fault = (track.ending_cost(path) + lateness, "") if terminated else _in_gait(track, path, names)
    if coverage > FAR / 3 or (straying > FAR / 3 and not terminated):  # a far start may take its own way to the end
        fault = "it does not go where they go"
    return Verdict(straying + coverage + min(lapse, 1), fault)


def _in_gait(track: Track, path: np.ndarray, names: Sequence[str]) -> tuple[float, str]:
    """A slower gait passes through much the same states, but with other means or with shorter steps."""
    if track.gaits is None:
        return 0.0, ""
    means, _, steps = gait(path[: track.lengths.max() + 1])
    shown_means, spreads, shown_steps = min(track.gaits, key=lambda shown: np.abs(means - shown[0]).max())
    drifts = means - shown_means
    worst = int(np.abs(drifts).argmax())
    moves = np.linalg.norm(spreads * track.weights) > 0.5  # a demonstrator that holds still sets no pace
    lag = max(1 - (steps @ track.weights) / (shown_steps @ track.weights), 0) if moves else 0.0
    fault = "it moves more slowly than they do" if lag > 1 - LEAST_PACE else ""
    if abs(drifts[worst]) > MOST_DRIFT:
        fault = f"its {names[worst]} is too {'high' if drifts[worst] > 0 else 'low'} on average"
    return float(abs(drifts[worst]) + lag), fault
