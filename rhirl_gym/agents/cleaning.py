"""Setting aside what a demonstrator did not mean: idling before the start, and episodes that went wrong."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rhirl_gym.demos.episodes import Demos, Episode

SETTLED = 0.3
"""An episode has settled if its last quarter varies less than this share of what the demonstrations do."""


class Cleaned(NamedTuple):
    demos: Demos
    left_out: list[str]


def clean(demos: Demos, step_limit: int | None) -> Cleaned:
    """Keep the episodes that turned out as intended, and all fragments, from their first step that changes anything.

    The intention is to reach an ending, unless more episodes carried on than ended. An unfinished episode has
    carried on if it settled where the others did, or lasted until the time limit without being on its way somewhere.
    """
    episodes, left_out = {}, []
    for number, episode in enumerate(demos):
        moves = (episode.observations != episode.observations[0]).any(axis=1)
        idle = int(moves.argmax()) - 1 if moves.any() and not episode.fragment else 0
        episodes[number] = replace(episode, observations=episode.observations[idle:], actions=episode.actions[idle:])
        if idle:
            left_out.append((number, f"{idle} idle step{'s' * (idle > 1)} at the start of episode {number}"))

    whole = {number: episode for number, episode in episodes.items() if not episode.fragment}
    ended = {number for number, episode in whole.items() if episode.terminated}
    unfinished = {number: episode for number, episode in whole.items() if number not in ended}
    settled, timed_out = _settled_together(unfinished, demos), {n for n in unfinished if len(demos[n]) == step_limit}
    carried_on = settled | timed_out
    if len(settled | {n for n in timed_out if not _under_way(unfinished[n])}) > len(ended):
        unmeant = dict.fromkeys(ended, "which ended, unlike the others")
        unmeant |= dict.fromkeys(unfinished.keys() - carried_on, "which stopped short of where the others stayed")
    else:
        unmeant = dict.fromkeys(unfinished if ended else (), "which was abandoned before an ending")
    reasons = [text for number, text in left_out if number not in unmeant]
    reasons += [f"episode {number}, {why}" for number, why in sorted(unmeant.items())]
    return Cleaned(Demos([episodes[n] for n in episodes if n not in unmeant], demos.env), _briefly(reasons))


def last_quarter(episode: Episode) -> np.ndarray:
    return episode.observations[len(episode.observations) * 3 // 4 :]


def _under_way(episode: Episode) -> bool:
    """Whether most variables were still drifting one way through the second half. A steady drift scores 1.7."""
    half = episode.observations[len(episode.observations) // 2 :]
    if len(half) < 2:
        return True
    earlier, later = np.array_split(half, 2)
    return bool(np.median(np.abs(later.mean(axis=0) - earlier.mean(axis=0)) / (half.std(axis=0) + 1e-12)) > 0.8)


def _settled_together(episodes: dict[int, Episode], demos: Demos) -> set[int]:
    """Those that settled near the typical resting place, judged by the variables in which it is best defined."""
    spread = demos.states.std(axis=0)
    if not episodes or not spread.any():
        return set()
    tails = {n: last_quarter(episode)[:, spread > 0] / spread[spread > 0] for n, episode in episodes.items()}
    places = {number: tail.mean(axis=0) for number, tail in tails.items() if _settled(tail)}
    if not places:
        return set()
    typical = np.median(list(places.values()), axis=0)
    return {number for number, place in places.items() if np.abs(place - typical).max() < 2 * SETTLED}


def _settled(tail: np.ndarray) -> bool:
    """Whether standardised states [T, D] hold still, or hold one variable still while the others only jitter."""
    if len(tail) < 5:
        return False
    wander, (earlier, later) = tail.std(axis=0), np.array_split(tail, 2)
    drift = np.abs(later.mean(axis=0) - earlier.mean(axis=0))
    jitters = len(tail) >= 20 and wander.min() < SETTLED / 2 and np.median(drift) < 2 * SETTLED
    return bool(np.median(wander) < SETTLED or jitters)


def _briefly(reasons: list[str], most: int = 8) -> list[str]:
    return reasons if len(reasons) <= most else [*reasons[-most:], f"{len(reasons) - most} more such parts"]
