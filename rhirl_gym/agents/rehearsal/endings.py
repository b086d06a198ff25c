"""Telling a good ending from a bad one, such as a hole or a crash, by the demonstrations alone.

Where chance finds no ending that the demonstrator passed up, ending at all is the achievement, and any will do.
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from rhirl_gym.agents.rehearsal.likeness import ALIKE, MOST_STATES, thinned, unlikeness
from rhirl_gym.agents.rehearsal.practice import Practice
from rhirl_gym.demos.episodes import Episode
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.graph import expand
from rhirl_gym.planning.rollouts import Rollouts
from rhirl_gym.rewards.features import FeatureSet, spread_of

CLOSING = 0.1
"""The share of an episode that shows how it ends. A crash and a landing may well stop in the same state."""
PERILOUS = 0.5
"""The share of random episodes that must end otherwise, and sooner, for the manner of ending to matter."""
_CHANCE_EPISODES, _LONGEST = 32, 1000
_EXACTLY = 1e-4


@dataclass(frozen=True)
class GoodEndings:
    closings: np.ndarray
    """[W, F] The features of the last steps of the episodes that ended well."""
    closing_units: np.ndarray
    """[F] The units of distance from them."""
    closing_steps: np.ndarray
    """[] How many last steps count."""
    share: np.ndarray
    """[] Of the demonstrations, those that ended well."""

    def amiss(self, rollouts: Rollouts, features: FeatureSet) -> np.ndarray:
        """From 0 to 1: how unlike a good ending each rollout's last steps are [L]."""
        back = np.minimum(np.arange(int(self.closing_steps)), rollouts.steps[:, None] - 1)
        rows = rollouts.lanes.argsort(kind="stable")[rollouts.steps.cumsum()[:, None] - 1 - back]
        distances = _distances(features(rollouts.next_states[rows.ravel()]), self.closings, self.closing_units)
        return distances.reshape(rows.shape).mean(axis=1)

    @classmethod
    def among_approaches(cls, episodes: list[Episode], features: FeatureSet, chance: Rollouts) -> "GoodEndings | None":
        """In a continuous world, good endings close as most demonstrations did."""
        if chance.terminated.mean() < PERILOUS:
            return None
        steps = np.array(max(1, int(CLOSING * _usual_length(episodes))))
        some = [episodes[number] for number in thinned(np.arange(len(episodes)), 32)]
        closings = [features(episode.observations[-steps:]) for episode in some]
        seen = features(np.concatenate([chance.next_states, *(episode.states for episode in some[:4])]))
        units = spread_of(seen)
        apart = np.array([[_distances(b, a, units).mean() for b in closings] for a in closings])
        usual = apart[apart.sum(axis=1).argmin()] < ALIKE
        good = cls(thinned(np.concatenate(list(compress(closings, usual)))), units, steps, np.array(usual.mean()))
        return good if np.mean(chance.terminated & (good.amiss(chance, features) >= ALIKE)) >= PERILOUS else None

    @classmethod
    def among_states(cls, episodes: list[Episode], features: FeatureSet, dynamics: Dynamics) -> "GoodEndings | None":
        """In a finite world, a demonstrated ending is good unless a commoner one was within reach from its start.

        That leaves out a demonstrator's slip into a hole, and keeps a destination that was seldom asked for.
        """
        if not (episodes := [episode for episode in episodes if len(episode.observations) > len(episode)]):
            return None
        finals = features(np.array([episode.observations[-1] for episode in episodes]))
        kinds, firsts, counts = np.unique(finals, axis=0, return_index=True, return_counts=True)
        horizon, good, choice = min(2 * max(map(len, episodes)), _LONGEST), np.ones(len(kinds), bool), False
        for kind in counts.argsort()[-MOST_STATES:]:
            first, last = episodes[firsts[kind]].observations[[0, -1]]
            graph = expand(dynamics, first[None], horizon)
            in_reach = np.unique(features(np.vstack([graph.states[graph.terminated], last])), axis=0)
            choice |= len(in_reach) > 1
            rivals = (kinds[:, None] == in_reach).all(axis=2).any(axis=1)
            good[kind] = counts[kind] >= counts[rivals].max()
        share = np.array(counts[good].sum() / len(episodes))
        return cls(kinds[good], np.full(kinds.shape[1], _EXACTLY), np.array(1), share) if choice else None


def by_chance(episodes: list[Episode], practice: Practice, n_actions: int, rng: np.random.Generator) -> Rollouts:
    """What random actions come to, in the time that the demonstrations took."""
    length = _usual_length(episodes)
    return practice.run(lambda states, _: rng.integers(n_actions, size=len(states)), 1, _CHANCE_EPISODES, length)


def were_falls(episodes: list[Episode], chance: Rollouts) -> bool:
    """Whether the demonstrator was trying to last, and failed in the end.

    It takes three signs. Chance ends far sooner; the demonstrations crossed a limit at which chance ends too; and
    they did not slow down for it, as a landing does.
    """
    length = _usual_length(episodes)
    if np.mean(chance.terminated & (chance.steps <= length / 3)) < PERILOUS:
        return False
    lasts = chance.lanes.argsort(kind="stable")[chance.steps.cumsum() - 1][chance.terminated]
    going_on = np.vstack([np.delete(chance.next_states, lasts, axis=0), *(episode.states for episode in episodes)])

    def crossed(states: np.ndarray) -> np.ndarray:
        """[N, 2 D] Whether each variable is below, or above, every value at which an episode went on."""
        return np.hstack([states < going_on.min(axis=0), states > going_on.max(axis=0)])

    fatal = crossed(chance.next_states[lasts]).mean(axis=0) >= 0.2
    at_a_limit = crossed(np.array([episode.observations[-1] for episode in episodes]))[:, fatal].any(axis=1)
    units = going_on.std(axis=0) + 1e-9
    speeds = [np.linalg.norm(np.diff(episode.observations, axis=0) / units, axis=1) for episode in episodes]
    headlong = [len(speed) > 0 and speed[-3:].mean() > 0.9 * np.median(speed) for speed in speeds]
    return bool(np.mean(at_a_limit & np.array(headlong)) >= 0.5)


def before_the_fall(episode: Episode) -> Episode:
    kept = max(1, int((1 - CLOSING) * len(episode)))
    cut = Episode(episode.observations[: kept + 1], episode.actions[:kept], fragment=episode.fragment)
    return cut if episode.terminated else episode


def _usual_length(episodes: list[Episode]) -> int:
    return min(int(np.median([len(episode) for episode in episodes])), _LONGEST)


def _distances(columns: np.ndarray, known: np.ndarray, units: np.ndarray) -> np.ndarray:
    return unlikeness(columns, np.zeros(len(columns), np.int64), 1, known, units)[0]
