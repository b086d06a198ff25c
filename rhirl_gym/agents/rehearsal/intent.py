"""What the demonstrations were for, as a cost that any rollout can be given."""

from dataclasses import dataclass, replace

import numpy as np

from rhirl_gym.agents.cleaning import last_quarter
from rhirl_gym.agents.rehearsal.endings import GoodEndings
from rhirl_gym.agents.rehearsal.likeness import ALIKE, thinned, unlikeness
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.rollouts import Rollouts
from rhirl_gym.rewards.features import FeatureSet

# The most that a rollout pays, where taking as long as the demonstrations costs 1:
FAILURE = 5.0  # for not turning out as they did
STRAYING = 2.0  # for visiting states unlike theirs
MISSING = 3.0  # for not passing where they did
AMISS = 3.0  # for closing unlike them, where endings can be bad
AVOIDED = 2.0  # for triggering what they avoided

CAUTION = 0.5
"""The least aversion to a feature that the demonstrator never triggered."""


@dataclass(frozen=True)
class Intent:
    """A few statistics of the demonstrations, in the features' own terms, so that they hold in a changed world."""

    ends: np.ndarray
    """[] Whether the demonstrations reached an ending, rather than carrying on."""
    lengths: np.ndarray
    """[2] The mean and the greatest number of steps."""
    visited: np.ndarray
    """[V, C] The coordinates of demonstrated states. Features that have no coordinates stand in for them."""
    finals: np.ndarray
    """[W, C] Those of the last quarter of each episode."""
    spread: np.ndarray
    """[C] Their standard deviations."""
    aversions: np.ndarray
    """[F] For each feature that is 0 or 1, how strongly the demonstrator avoided it."""

    @classmethod
    def of(cls, demos: Demos, features: FeatureSet, dynamics: Dynamics, rng: np.random.Generator) -> "Intent | None":
        """None if there are only fragments, which say nothing of how episodes should turn out."""
        if not (whole := [episode for episode in demos if not episode.fragment]):
            return None
        lengths, ends = [len(episode) for episode in whole], whole[0].terminated
        # A finite world is planned through to its ending, and needs no style to show the way.
        size = features.coordinates or (0 if ends and dynamics.states is not None else len(features.names))
        visited = thinned(demos.states)
        finals = thinned(np.concatenate([last_quarter(episode) for episode in whole]))
        return cls(
            np.array(ends),
            np.array([np.mean(lengths), max(lengths)]),
            features(visited)[:, :size],
            features(finals)[:, :size],
            replace(features, coordinates=size).standardisation(demos.states)[1],
            _aversions(demos, features, dynamics, rng),
        )

    def step_limits(self, env_limit: int | None) -> tuple[int, int]:
        """How long a rollout may last at first, and at most."""
        longest = int(self.lengths[1])
        most = env_limit or max(1000, 2 * longest)
        if self.ends:
            return min(max(int(self.lengths[0]), 100), most), most
        return (min(max(longest, 100), most),) * 2

    def judge(
        self, features: FeatureSet, endings: GoodEndings | None, hurry: bool, rollouts: Rollouts
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each rollout's cost [L], and whether it turned out as the demonstrations did [L].

        Without `endings`, any ending is as good as another.
        """
        columns, steps, spread = features(rollouts.next_states), rollouts.steps, self.spread
        costs = np.minimum(AVOIDED, rollouts.totals(columns @ self.aversions))
        if not (hurry and self.ends):
            strayed, missed = unlikeness(columns, rollouts.lanes, len(steps), self.visited, spread)
            costs += STRAYING * rollouts.totals(strayed) / steps + MISSING * missed.mean(axis=1)
        if self.ends:
            finished = rollouts.terminated
            if endings is not None:
                amiss = endings.amiss(rollouts, features)
                costs, finished = costs + AMISS * amiss, finished & (amiss < ALIKE)
            pace = np.where(finished, steps, steps.max()) / self.lengths[0]  # a bad ending saves no time
            costs += FAILURE * ~finished + pace + (0 if hurry else np.maximum(0, pace - 1))
            return costs, finished
        astray, _ = unlikeness(features(rollouts.finals), np.arange(len(steps)), len(steps), self.finals, spread)
        astray[rollouts.terminated] = 1.0
        return costs + FAILURE * astray + (1 - steps / steps.max()), astray < ALIKE


def _aversions(demos: Demos, features: FeatureSet, dynamics: Dynamics, rng: np.random.Generator) -> np.ndarray:
    """The log of how much less often the demonstrator triggered a feature than random actions would have, less ln 2."""
    states, actions, n_actions = thinned(demos.states, 5000), thinned(demos.actions, 5000), dynamics.n_actions
    next_states, _ = dynamics.step(*dynamics.every_action(states), rng)
    columns = features(next_states).reshape(len(states), n_actions, -1)
    binary = np.isin(columns, (0, 1)).all(axis=(0, 1)) & (np.arange(columns.shape[2]) >= features.coordinates)
    by_chance, by_choice = columns.mean(axis=1).sum(axis=0), columns[np.arange(len(states)), actions].sum(axis=0)
    evidence = np.log(np.maximum(1.0, np.where(binary, (by_chance + 0.5) / (2 * by_choice + 1), 1.0)))
    return np.maximum(evidence, CAUTION * (binary & (by_choice == 0)))
