"""Feature expectations, (1 - gamma) E[sum of gamma^t features], of the demonstrator and of any policy."""

import math

import numpy as np

from rhirl_gym.arrays import spread_of
from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.learning.apprenticeship.task import Policy
from rhirl_gym.learning.apprenticeship.trials import MODEL_LANES, Trials
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.pricing import RewardModel
from rhirl_gym.rollouts.record import Rollouts

_CHUNK = 8192  # steps


class Expectations:
    """Measures a policy as the demonstrator was measured: from the same starts, and for as long.

    An episode that ended counts for ever, with its last step repeated. One that was cut short counts until the cut.
    The discount would hide all but the beginning of a long one, so it counts as many: see `_pieces`. In real trials
    the starts cannot be chosen, so the environment draws them, and episodes stay whole.
    """

    def __init__(self, demos: Demos, trials: Trials, reward: RewardModel, gamma: float) -> None:
        self._trials, self._reward, self._gamma = trials, reward, gamma
        if trials.world.trusted:
            demos = Demos(piece for episode in demos for piece in _pieces(episode, round(1 / (1 - gamma))))
        self._starts = np.array([episode.observations[0] for episode in demos])
        self._windows = np.array([math.inf if episode.terminated else len(episode) for episode in demos])
        enough = max(*map(len, demos), min(trials.step_limit, 4 / (1 - gamma)))
        self._max_steps = int(min(self._windows.max(), enough))
        self.shown = Rollouts.of(demos)
        self.expert = discounted_mean(self.shown, reward, gamma, self._windows)

    def of(self, policy: Policy, random: bool = False) -> np.ndarray:
        """[P]. Where the policy is `random` or the model is, each start is tried many times."""
        varies = random or self._trials.world.dynamics.kind != "step"
        starts = np.tile(self._starts, (math.ceil(MODEL_LANES / len(self._starts)) if varies else 1, 1))
        return discounted_mean(
            self._trials.run(policy, self._max_steps, starts), self._reward, self._gamma, self._windows
        )

    def scales(self, wandered: Rollouts, rng: np.random.Generator) -> np.ndarray:
        """Each feature's spread [P] over equally many demonstrated and random steps."""
        drawn = [_features(run, self._reward, rng.integers(len(run.lanes), size=500)) for run in (self.shown, wandered)]
        scales = spread_of(np.vstack(drawn))
        scales[self._reward.names.index("ending")] = 0.5  # one step, but it stands for many
        return scales


def _pieces(episode: Episode, length: int) -> list[Episode]:
    """An episode that never ended, as windows of `length` steps that overlap by half."""
    if episode.terminated or len(episode) <= length:
        return [episode]
    firsts = np.linspace(0, len(episode) - length, math.ceil(2 * len(episode) / length) - 1).astype(int)
    return [
        Episode(episode.observations[t : t + length + 1], episode.actions[t : t + length]) for t in np.unique(firsts)
    ]


class ActionGaps:
    """The lecture slide's measure: in the demonstrated states, the features of the demonstrated action less those of
    a policy's, summed over each episode. The sums are divided by the mean length, to be in the units of one step."""

    def __init__(self, demos: Demos, dynamics: Dynamics, reward: RewardModel) -> None:
        self._states, self._dynamics, self._reward = demos.states, dynamics, reward
        self._firsts = np.cumsum([0, *map(len, demos)])[:-1]
        self._shown = self._totals(demos.actions)

    def of(self, policy: Policy) -> np.ndarray:
        """[E, P]"""
        return self._shown - self._totals(np.asarray(policy(self._states)))

    def _totals(self, actions: np.ndarray) -> np.ndarray:
        next_states, terminated, probs = self._dynamics.outcomes(self._states, actions)
        each = len(next_states) // len(actions)
        columns = self._reward.columns(self._states.repeat(each, axis=0), actions.repeat(each), next_states, terminated)
        expected = columns if probs is None else columns * probs.reshape(-1, 1)
        return np.add.reduceat(expected, self._firsts * each) * len(self._firsts) / len(actions)


def discounted_mean(rollouts: Rollouts, reward: RewardModel, gamma: float, windows: np.ndarray) -> np.ndarray:
    """[P]. The lanes take `windows` in turn: each counts for that many steps, its last one repeated if need be."""
    times = rollouts.times
    until = times + 1.0
    until[rollouts.lasts] = math.inf
    until = np.minimum(until, windows[rollouts.lanes % len(windows)])
    shares = np.maximum(gamma**times - gamma**until, 0) / len(rollouts.steps)
    chunks = (slice(first, first + _CHUNK) for first in range(0, len(shares), _CHUNK))
    return np.sum([shares[rows] @ _features(rollouts, reward, rows) for rows in chunks], axis=0)


def _features(rollouts: Rollouts, reward: RewardModel, rows: np.ndarray | slice) -> np.ndarray:
    return reward.columns(*(column[rows] for column in rollouts.transitions))
