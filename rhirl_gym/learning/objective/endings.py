"""Telling a good ending from a bad one, such as a hole or a crash, by setting the demonstrations against chance.

Where chance finds no ending that the demonstrator passed up, ending at all is the achievement, and any will do.
"""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from rhirl_gym.arrays import is_indicator, spread_of, subsample
from rhirl_gym.demos.episodes import Episode
from rhirl_gym.learning.objective.cleaning import LONG_STAY
from rhirl_gym.learning.objective.distances import ALIKE, nearest
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.graph import expand
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.rollouts.record import Rollouts

CLOSING = 0.1
"""The share of an episode that shows how it ends. A crash and a landing may well stop in the same state."""
PERILOUS = 0.5
"""The share of random episodes that must end otherwise, and sooner, for the manner of ending to matter."""
JOLT = 0.5
"""A change in one step, in the spreads of the features, that only an impact makes."""
LONGEST = 1000
_EXACTLY = 1e-4


@dataclass(frozen=True)
class GoodEndings:
    closings: np.ndarray
    """[W, F] The features of the last steps of the episodes that ended well."""
    units: np.ndarray
    """[F] The units of distance from them."""
    steps: int
    """How many last steps count."""
    calm: bool = False
    """Whether no jolt may come just before the ending. A crash stops where a touchdown does, but ends at once."""

    def holds(self, columns: np.ndarray) -> np.ndarray:
        """Whether each row of features [N, F] is like a good ending's."""
        return nearest(columns, self.closings, self.units) < ALIKE

    def mismatch(self, rollouts: Rollouts, features: FeatureSet, width: float = 1.0) -> np.ndarray:
        """From 0 to 1: how unlike a good ending each rollout's last steps are [L]."""
        rows = rollouts.lasts[:, None] - np.minimum(np.arange(self.steps), rollouts.steps[:, None] - 1)
        closings = features(rollouts.visits[rows.ravel()])
        mismatch = nearest(closings, self.closings, width * self.units).reshape(rows.shape).mean(axis=1)
        if not self.calm:
            return mismatch
        changes = np.diff((closings / self.units).reshape(*rows.shape, -1), axis=1)
        return np.maximum(mismatch, ALIKE * (np.abs(changes) > JOLT).any(axis=(1, 2)))

    def found(self, chance: Rollouts, features: FeatureSet) -> bool:
        """Whether chance seldom ends in any other way."""
        return bool(np.mean(chance.terminated & (self.mismatch(chance, features) < ALIKE)) > PERILOUS)


def closing_like(episodes: list[Episode], among: list[Episode], features: FeatureSet, chance: Rollouts) -> GoodEndings:
    """The closings of `episodes`, in units that suit all those that they are `among`."""
    steps = max(1, int(CLOSING * min(np.median([len(episode) for episode in among]), LONGEST)))
    seen = np.concatenate([subsample(chance.visits, 2000), *(episode.states for episode in among[:4])])
    closings = features(subsample(np.concatenate([episode.observations[-steps:] for episode in episodes])))
    columns = features(seen)
    return GoodEndings(closings, np.where(is_indicator(columns), 0.5, spread_of(columns)), steps)


def as_by_chance(episodes: list[Episode], features: FeatureSet, chance: Rollouts) -> bool:
    """Whether random actions end about as soon as the demonstrations, and in the same ways, as in a game of cards."""
    lengths = np.mean([len(episode) + 1 for episode in episodes]), np.mean(chance.steps + 1)
    alike = max(lengths) < 1.3 * min(lengths) and chance.terminated.mean() > 0.9
    return bool(alike) and closing_like(episodes, episodes, features, chance).found(chance, features)


def among_approaches(
    episodes: list[Episode], features: FeatureSet, chance: Rollouts
) -> tuple[GoodEndings | None, np.ndarray]:
    """In a continuous world, good endings close as most demonstrations did, of those that did not close as chance
    does. Also return which episodes [E] ended well."""
    tried = [closing_like([episodes[n]], episodes, features, chance) for n in subsample(np.arange(len(episodes)), 32)]
    rare = [
        good for good in tried if np.mean(chance.terminated & (good.mismatch(chance, features) >= ALIKE)) >= PERILOUS
    ]
    if not rare:
        return None, np.ones(len(episodes), bool)
    shown = Rollouts.of(episodes)
    usual = min((good.mismatch(shown, features) for good in rare), key=np.sum) < ALIKE
    return closing_like(list(compress(episodes, usual)), episodes, features, chance), usual


def among_states(
    episodes: list[Episode], features: FeatureSet, dynamics: Dynamics, chance: Rollouts
) -> tuple[GoodEndings | None, np.ndarray]:
    """In a finite world, an ending is good unless another within reach of its start is a greater achievement: the
    number of tries that found it, times how surprising it is by chance. Also return which episodes [E] ended well.

    That leaves out a slip into a hole, and keeps a destination that was seldom asked for.
    """
    finals = features(np.array([episode.observations[-1] for episode in episodes]))
    kinds, firsts, kind_of, counts = np.unique(finals, True, True, True, axis=0)
    by_chance = features(chance.visits[chance.lasts])[chance.terminated]
    found = np.array([(by_chance == kind).all(axis=1).sum() for kind in kinds])
    merits = counts * -np.log((found + 0.5) / (len(chance.steps) + 1))
    horizon, good, choice = min(2 * max(map(len, episodes)), LONGEST), np.ones(len(kinds), bool), False
    for kind in counts.argsort()[-128:]:
        first, last = episodes[firsts[kind]].observations[[0, -1]]
        graph = expand(dynamics, first[None], horizon)
        in_reach = np.unique(features(np.vstack([graph.states[graph.terminated], last])), axis=0)
        choice |= len(in_reach) > 1
        good[kind] = merits[kind] >= merits[(kinds[:, None] == in_reach).all(axis=2).any(axis=1)].max()
    return GoodEndings(kinds[good], np.full(kinds.shape[1], _EXACTLY), 1) if choice else None, good[kind_of.ravel()]


def perilous(episodes: list[Episode], chance: Rollouts) -> bool:
    """Whether chance mostly ends in half the time that the longest try lasted."""
    return bool(np.mean(chance.terminated & (chance.steps <= max(map(len, episodes)) / 2)) >= PERILOUS)


def falls(episodes: list[Episode], chance: Rollouts) -> float:
    """The share of these ended episodes that ran into a limit at which chance ends too, without slowing for it, or
    that were getting nowhere and never came to rest."""
    going_on = np.vstack([chance.transitions.states, *(episode.states for episode in episodes)])
    low, high = going_on.min(axis=0), going_on.max(axis=0)

    def crossed(states: np.ndarray) -> np.ndarray:
        """[N, D] Whether each variable is outside the range in which episodes go on."""
        return (states < low) | (states > high)

    fatal = crossed(chance.visits[chance.lasts][chance.terminated]).mean(axis=0) >= 0.2
    crashes = np.abs(chance.visits - chance.transitions.states)[chance.lasts[chance.terminated]]

    def fell(path: np.ndarray) -> bool:
        speeds = np.abs(np.diff(path, axis=0))
        gentle = np.maximum(0.75 * np.median(speeds, axis=0), 0.3 * np.median(crashes, axis=0))
        return bool((fatal & crossed(path[-1]) & (speeds[-1] > gentle)).any())

    return float(
        np.mean(
            [fell(episode.observations) for episode in episodes]
            | (in_the_midst(episodes) & (_last_paces(episodes) > 0.3))
        )
    )


def in_the_midst(episodes: list[Episode]) -> np.ndarray:
    """Whether each episode [E] stopped among the states that they were in long before, so that it arrived nowhere."""
    midway = np.concatenate([episode.observations[len(episode) // 4 : len(episode) // 2 + 1] for episode in episodes])
    offsets = np.abs([episode.observations[-1] for episode in episodes] - midway.mean(axis=0))
    lasted = np.array([len(episode) > LONG_STAY for episode in episodes])
    return lasted & (offsets <= 3 * midway.std(axis=0) + _EXACTLY).all(axis=1)


def headlong(episodes: list[Episode]) -> bool:
    """Whether most of them ended no slower than they usually went, unlike a landing."""
    return bool(np.mean(_last_paces(episodes) > 0.9) >= 0.5)


def _last_paces(episodes: list[Episode]) -> np.ndarray:
    """[E] How fast each went in its last steps, as a share of its usual speed."""
    units = spread_of(np.concatenate([episode.observations for episode in episodes]))
    speeds = [np.linalg.norm(np.diff(episode.observations, axis=0) / units, axis=1) for episode in episodes]
    return np.array([speed[-3:].mean() / (np.median(speed) + 1e-12) for speed in speeds])


def before_the_fall(episode: Episode) -> Episode:
    if not episode.terminated:
        return episode
    kept = max(1, int((1 - CLOSING) * len(episode)))
    return replace(
        episode, observations=episode.observations[: kept + 1], actions=episode.actions[:kept], terminated=False
    )
