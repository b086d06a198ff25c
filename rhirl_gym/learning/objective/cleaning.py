"""Setting aside what a demonstrator did not mean: idling before the start, and tries that went wrong."""

from dataclasses import dataclass, field, replace

import numpy as np

from rhirl_gym.demos.episodes import Demos, Episode

LONG_STAY = 20  # steps
_AT_A_PLACE = 0.15  # of a variable's demonstrated range


@dataclass(frozen=True)
class Tries:
    """The episodes that still teach, by their numbers, and why the others do not."""

    kept: dict[int, Episode]
    reasons: dict[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, demos: Demos) -> "Tries":
        """Each episode from its first step that changes anything."""
        kept, reasons = {}, {}
        for number, episode in enumerate(demos):
            moves = (episode.observations != episode.observations[0]).any(axis=1)
            idle = int(moves.argmax()) - 1 if moves.any() and not episode.fragment else 0
            kept[number] = replace(episode, observations=episode.observations[idle:], actions=episode.actions[idle:])
            if idle:
                reasons[number] = f"{idle} idle step{'s' * (idle > 1)} at the start of episode {number}"
        return cls(kept, reasons)

    @property
    def whole(self) -> dict[int, Episode]:
        return {number: episode for number, episode in self.kept.items() if not episode.fragment}

    @property
    def ended(self) -> dict[int, Episode]:
        return {number: episode for number, episode in self.whole.items() if episode.terminated}

    @property
    def demos(self) -> Demos:
        return Demos(self.kept.values())

    def without(self, numbers: set[int], why: str) -> "Tries":
        kept = {number: episode for number, episode in self.kept.items() if number not in numbers}
        return Tries(kept, self.reasons | {number: f"episode {number}, {why}" for number in numbers})

    def left_out(self, most: int = 8) -> list[str]:
        reasons = [reason for _, reason in sorted(self.reasons.items())]
        return reasons if len(reasons) <= most else [*reasons[:most], f"{len(reasons) - most} more such parts"]


def unmarked(tries: Tries) -> Tries:
    """Without those that the user marked as failed."""
    tries = tries.without(
        {number for number, episode in tries.kept.items() if episode.failed}, "which is marked failed"
    )
    if not tries.kept:
        raise ValueError(
            'every episode is marked as failed; add one that worked, or pass task="survive" to learn to last'
        )
    return tries


def by_majority(tries: Tries, timed_out: set[int], ends: bool | None = None) -> Tries:
    """Keep the tries that reached an ending, or else those that carried on. `ends` says which, if it is known.

    The lesson is to reach an ending unless more tries carried on than ended. An unfinished one has carried on if it
    settled where the others did or lasted until the time limit, and has no say if it was still on its way.
    """
    ended = set(tries.ended)
    unfinished = {number: episode for number, episode in tries.whole.items() if number not in ended}
    settled, timed_out = settled_together(unfinished), timed_out & unfinished.keys()
    if ends is None:
        ends = len(settled | {number for number in timed_out if not _under_way(unfinished[number])}) <= len(ended)
    if ended and (ends or not unfinished):
        return tries.without(set(unfinished), "which was abandoned before an ending")
    tries = tries.without(ended, "which ended, unlike the others")
    if 2 * len(settled) <= len(unfinished):
        return tries
    return tries.without(unfinished.keys() - settled - timed_out, "which stopped short of where the others stayed")


def clean(demos: Demos, step_limit: int | None) -> Tries:
    """All that can be set aside without a model."""
    return by_majority(unmarked(Tries.of(demos)), {n for n, episode in enumerate(demos) if len(episode) == step_limit})


def last_quarter(episode: Episode) -> np.ndarray:
    return episode.observations[len(episode.observations) * 3 // 4 :]


def settled_together(episodes: dict[int, Episode]) -> set[int]:
    """Those that finished near the typical resting place, and spent long there.

    The place is judged by the smoothest variable, such as a position: a shaky hand keeps the others moving.
    """
    paths = [episode.observations for episode in episodes.values()]
    if not paths or not (extent := np.ptp(np.concatenate(paths), axis=0)).any():
        return set()
    jumps = np.concatenate([np.abs(np.diff(path, axis=0)) for path in paths]).sum(axis=0)
    smoothest = min(np.flatnonzero(extent), key=lambda variable: jumps[variable] / extent[variable])
    place = np.median(np.concatenate([last_quarter(episode)[:, smoothest] for episode in episodes.values()]))

    def settled(episode: Episode) -> bool:
        near = np.abs(episode.observations[:, smoothest] - place) <= _AT_A_PLACE * extent[smoothest]
        return near[len(near) * 3 // 4 :].mean() > 0.5 and near.sum() >= max(LONG_STAY, len(near) / 3)

    return {number for number, episode in episodes.items() if settled(episode)}


def _under_way(episode: Episode) -> bool:
    """Whether most variables still drift between the last two quarters. A steady drift covers 0.25 of their range."""
    if len(path := episode.observations) < 4:
        return True
    *_, earlier, later = np.array_split(path, 4)
    return bool(np.median(np.abs(later.mean(axis=0) - earlier.mean(axis=0)) / (np.ptp(path, axis=0) + 1e-12)) > 0.1)
