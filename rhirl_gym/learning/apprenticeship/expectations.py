"""Feature expectations, (1 - gamma) E[sum of gamma^t features], of the demonstrator and of any policy."""

import math

import numpy as np

from rhirl_gym.arrays import spread_of
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.learning.apprenticeship.task import Policy
from rhirl_gym.learning.apprenticeship.trials import MODEL_LANES, Trials
from rhirl_gym.planning.pricing import RewardModel
from rhirl_gym.rollouts.record import Rollouts

_CHUNK = 8192  # steps


class Expectations:
    """Measures a policy as the demonstrator was measured: from the same starts, and for as long.

    An episode that ended counts for ever, with its last step repeated. One that was cut short counts until the cut.
    In real trials the starts cannot be chosen, so the environment draws them.
    """

    def __init__(self, demos: Demos, trials: Trials, reward: RewardModel, gamma: float) -> None:
        self._trials, self._reward, self._gamma = trials, reward, gamma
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
