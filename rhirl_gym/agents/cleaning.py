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
    carried on if it lasted until the time limit or settled where another did; otherwise it was abandoned.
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
    carried_on = _settled_together(unfinished, demos) | {n for n in unfinished if len(demos[n]) == step_limit}
    if len(carried_on) > len(ended):
        unmeant = dict.fromkeys(ended, "which ended, unlike the others")
        unmeant |= dict.fromkeys(unfinished.keys() - carried_on, "which stopped short of where the others stayed")
    else:
        unmeant = dict.fromkeys(unfinished if ended else (), "which was abandoned before an ending")
    reasons = [text for number, text in left_out if number not in unmeant]
    reasons += [f"episode {number}, {why}" for number, why in sorted(unmeant.items())]
    return Cleaned(Demos([episodes[n] for n in episodes if n not in unmeant], demos.env), _briefly(reasons))


def last_quarter(episode: Episode) -> np.ndarray:
    return episode.observations[len(episode.observations) * 3 // 4 :]


def _settled_together(episodes: dict[int, Episode], demos: Demos) -> set[int]:
    """Those that settled near the typical resting place, judged by the variables in which it is best defined."""
    spread = demos.states.std(axis=0)
    if not episodes or not spread.any():
        return set()
    tails = {n: last_quarter(episode)[:, spread > 0] / spread[spread > 0] for n, episode in episodes.items()}
    places = {
        n: tail.mean(axis=0) for n, tail in tails.items() if len(tail) >= 5 and np.median(tail.std(axis=0)) < SETTLED
    }
    if not places:
        return set()
    typical = np.median(list(places.values()), axis=0)
    return {number for number, place in places.items() if np.abs(place - typical).max() < 2 * SETTLED}


def _briefly(reasons: list[str], most: int = 8) -> list[str]:
    return reasons if len(reasons) <= most else [*reasons[-most:], f"{len(reasons) - most} more such parts"]
