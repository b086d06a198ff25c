"""Feature expectations, (1 - gamma) E[sum of gamma^t features], of the demonstrator and of any policy."""

import math

import numpy as np

from rhirl_gym.agents.apprenticeship.task import Policy
from rhirl_gym.agents.apprenticeship.trials import MODEL_LANES, Steps, Trials
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.planning.rewards import LinearReward
from rhirl_gym.rewards.features import spread_of

_CHUNK = 8192  # steps


class Expectations:
    """Measures a policy as the demonstrator was measured: from the same starts, and for as long.

    An episode that ended counts for ever, with its last step repeated. One that was cut short counts until the cut.
    In real trials the starts cannot be chosen, so the environment draws them.
    """

    def __init__(self, demos: Demos, trials: Trials, reward: LinearReward, gamma: float) -> None:
        self._trials, self._reward, self._gamma = trials, reward, gamma
        self._starts = np.array([episode.observations[0] for episode in demos])
        self._windows = np.array([math.inf if episode.terminated else len(episode) for episode in demos])
        enough = max(*map(len, demos), min(trials.step_limit, 4 / (1 - gamma)))
        self._max_steps = int(min(self._windows.max(), enough))
        self.shown = Steps.shown(demos, trials.dynamics, np.random.default_rng(trials.seed))
        self.expert = discounted_mean(self.shown, reward, gamma, self._windows)

    def of(self, policy: Policy, random: bool = False) -> np.ndarray:
        """[P]. Where the policy is `random` or the model is, each start is tried many times."""
        repeats = math.ceil(MODEL_LANES / len(self._starts)) if random or self._trials.dynamics.kind != "step" else 1
        starts = None if self._trials.real else np.tile(self._starts, (repeats, 1))
        steps = self._trials.run(policy, self._max_steps, starts)
        return discounted_mean(steps, self._reward, self._gamma, self._windows)

    def scales(self, wandered: Steps, rng: np.random.Generator) -> np.ndarray:
        """Each feature's spread [P] over equally many demonstrated and random steps."""
        drawn = [run.features(self._reward, rng.integers(len(run.lanes), size=500)) for run in (self.shown, wandered)]
        scales = spread_of(np.vstack(drawn))
        scales[-1 - len(self._reward.action_feature_names)] = 0.5  # the ending: one step, but it stands for many
        return scales


def discounted_mean(steps: Steps, reward: LinearReward, gamma: float, windows: np.ndarray) -> np.ndarray:
    """[P]. The lanes take `windows` in turn: each counts for that many steps, its last one repeated if need be."""
    until = np.minimum(np.where(steps.last, math.inf, steps.times + 1), windows[steps.lanes % len(windows)])
    shares = np.maximum(gamma**steps.times - gamma**until, 0) / steps.last.sum()
    chunks = (slice(first, first + _CHUNK) for first in range(0, len(shares), _CHUNK))
    return np.sum([shares[rows] @ steps.features(reward, rows) for rows in chunks], axis=0)
