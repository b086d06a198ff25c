"""Telling a good ending from a bad one, such as a hole or a crash, by the demonstrations alone.

Where chance finds no ending that the demonstrator passed up, ending at all is the achievement, and any will do.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rhirl_gym.agents.likeness import ALIKE, thinned, unlikeness
from rhirl_gym.agents.practice import Practice
from rhirl_gym.demos.episodes import Episode
from rhirl_gym.planning.features import FeatureSet
from rhirl_gym.planning.model import Dynamics
from rhirl_gym.planning.planner import Policies
from rhirl_gym.planning.rollouts import Rollouts, roll_out

CLOSING = 0.1
"""The share of an episode that shows how it ends. A crash and a landing may well stop in the same state."""
PERILOUS = 0.5
"""The share of random episodes that must end otherwise, and sooner, for the manner of ending to matter."""
_CHANCE_EPISODES, _WALKS, _LONGEST = 32, 256, 1000


@dataclass(frozen=True)
class GoodEndings:
    closings: np.ndarray
    """[W, F] The features of the last steps of the episodes that ended well."""
    closing_units: np.ndarray
    """[F] The units of distance from them."""
    closing_steps: np.ndarray
    """[] How many last steps count."""

    def amiss(self, rollouts: Rollouts, features: FeatureSet) -> np.ndarray:
        """From 0 to 1: how unlike a good ending each rollout's last steps are [L]."""
        back = np.minimum(np.arange(self.closing_steps), rollouts.steps[:, None] - 1)
        rows = rollouts.lanes.argsort(kind="stable")[rollouts.steps.cumsum()[:, None] - 1 - back]
        return self._distances(features(rollouts.arrivals[rows.ravel()])).reshape(rows.shape).mean(axis=1)

    def _distances(self, columns: np.ndarray) -> np.ndarray:
        return unlikeness(columns, np.zeros(len(columns), np.int64), 1, self.closings, self.closing_units)[0]

    @classmethod
    def among_approaches(
        cls, episodes: list[Episode], features: FeatureSet, practice: Practice, n_actions: int, rng: np.random.Generator
    ) -> "GoodEndings | None":
        """In a continuous world, good endings close as most demonstrations did."""
        length = int(np.median([len(episode) for episode in episodes]))
        chance = practice.run(_at_random(n_actions, rng), 1, _CHANCE_EPISODES, min(length, _LONGEST))
        if chance.ended.mean() < PERILOUS:
            return None
        steps = np.array(max(1, int(CLOSING * min(length, _LONGEST))))
        some = [episodes[number] for number in thinned(np.arange(len(episodes)), 32)]
        closings = [features(episode.observations[-steps:]) for episode in some]
        seen = features(np.concatenate([chance.arrivals, *(episode.states for episode in some[:4])]))
        units = np.where(seen.std(axis=0) > 1e-9, seen.std(axis=0), 1.0)
        apart = np.array([[cls(a, units, steps)._distances(b).mean() for b in closings] for a in closings])
        usual = np.flatnonzero(apart[apart.sum(axis=1).argmin()] < ALIKE)
        good = cls(thinned(np.concatenate([closings[number] for number in usual])), units, steps)
        return good if np.mean(chance.ended & (good.amiss(chance, features) >= ALIKE)) >= PERILOUS else None

    @classmethod
    def among_states(
        cls,
        episodes: list[Episode],
        features: FeatureSet,
        dynamics: Dynamics,
        reward: Callable[[np.ndarray, bool], np.ndarray],
        rng: np.random.Generator,
    ) -> "GoodEndings | None":
        """In a finite world, good endings are the demonstrated ones that the fitted `reward` prefers to carrying on.

        That leaves out a demonstrator's slip into a hole.
        """
        if not (episodes := [episode for episode in episodes if len(episode.observations) > len(episode)]):
            return None
        lengths, states = [len(episode) for episode in episodes], np.concatenate([e.states for e in episodes])
        finals = np.array([episode.observations[-1] for episode in episodes])
        starts, own_finals = thinned(states, _WALKS), thinned(finals.repeat(lengths, axis=0), _WALKS)
        walks = roll_out(
            lambda _, at, actions: dynamics.step(at, actions, rng),
            _at_random(dynamics.n_actions, rng),
            starts,
            np.zeros(len(starts), int),
            min(max(lengths), _LONGEST),
        )
        if not (features(walks.finals) != features(own_finals))[walks.ended].any():
            return None
        finals = np.unique(finals, axis=0)
        worths = reward(finals, True)
        closings = features(finals[worths >= min(worths.max(), reward(starts, False).mean())])
        return cls(closings, np.full(closings.shape[1], 1e-4), np.array(1))


def _at_random(n_actions: int, rng: np.random.Generator) -> Policies:
    return lambda states, _: rng.integers(n_actions, size=len(states))
