"""Setting aside what a demonstrator did not mean: idling before the start, and episodes that went wrong."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rhirl_gym.demos.episodes import Demos, Episode

NEAR = 0.15
"""The share of a variable's demonstrated range within which a state is at a place."""
LONG_STAY = 20  # steps
BRIEF = 0.7  # of the shortest episode that ended


class Cleaned(NamedTuple):
    demos: Demos
    left_out: list[str]


def clean(demos: Demos, step_limit: int | None) -> Cleaned:
    """Keep the episodes that turned out as intended, and all fragments, from their first step that changes anything.

    The intention is to reach an ending, unless more episodes carried on than ended. An unfinished episode has
    carried on if it lasted until the time limit or settled where the others did, and has no say if it was still on
    its way somewhere.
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
    """Whether most variables still drift between the last two quarters. A steady drift covers 0.25 of their range."""
    if len(path := episode.observations) < 4:
        return True
    *_, earlier, later = np.array_split(path, 4)
    return bool(np.median(np.abs(later.mean(axis=0) - earlier.mean(axis=0)) / (np.ptp(path, axis=0) + 1e-12)) > 0.1)


def _settled_together(episodes: dict[int, Episode], demos: Demos) -> set[int]:
    """Those that were not brief, finished near the typical resting place, and spent long there.

    The place is judged by the smoothest variable, such as a position: a shaky hand keeps the others moving.
    """
    extent = np.ptp(demos.states, axis=0)
    if not episodes or not extent.any():
        return set()
    jumps = np.concatenate([np.abs(np.diff(episode.observations, axis=0)) for episode in demos]).sum(axis=0)
    smoothest = min(np.flatnonzero(extent), key=lambda variable: jumps[variable] / extent[variable])
    place = np.median(np.concatenate([last_quarter(episode)[:, smoothest] for episode in episodes.values()]))
    least = BRIEF * min((len(episode) for episode in demos if episode.terminated and not episode.fragment), default=0)

    def settled(episode: Episode) -> bool:
        near = np.abs(episode.observations[:, smoothest] - place) <= NEAR * extent[smoothest]
        return near[len(near) * 3 // 4 :].mean() > 0.5 and near.sum() >= max(LONG_STAY, len(near) / 3)

    return {number for number, episode in episodes.items() if len(episode) >= least and settled(episode)}


def _briefly(reasons: list[str], most: int = 8) -> list[str]:
    return reasons if len(reasons) <= most else [*reasons[-most:], f"{len(reasons) - most} more such parts"]
