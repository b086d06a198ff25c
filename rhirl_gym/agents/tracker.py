"""Following demonstrations where actions have many parts, as a walker's do."""

import time
from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.agents.base import Agent
from rhirl_gym.arrays import Arrays, pack, unpack
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.learning.amortised import reward, training
from rhirl_gym.learning.amortised.policy import Network
from rhirl_gym.learning.amortised.track import Track
from rhirl_gym.learning.objective.cleaning import Tries, unmarked
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import chosen_seed
from rhirl_gym.progress import Progress, silent
from rhirl_gym.threads import one_blas_thread

PRACTICE_STEPS = 200_000


@dataclass(frozen=True)
class Settings:
    seed: int
    practice_steps: int


class Tracker(Agent[Network]):
    """The network that RHIRL can train for continuous actions, alone and under a fixed reward. Fitting needs torch.

    Its reward is not inferred: it is nearness to the demonstrations. It learns a model and a leaf value in up to
    `practice_steps` steps in copies of the environment, and never reads the environment's reward.
    """

    kind = "tracker"
    uses_candidates = False

    def __init__(self, env: gym.Env, *, seed: int | None = 0, practice_steps: int = PRACTICE_STEPS) -> None:
        super().__init__(env, Settings(chosen_seed(seed), checks.whole("practice_steps", practice_steps, 1, 2_000_000)))
        if not self.spaces.ranges or self.spaces.n_states:
            raise ValueError(f"Tracker needs continuous actions and states, but there are {self.spaces}; use RHIRL")

    def transfer(self, env: gym.Env, *, rehearse: bool | None = None, progress: Progress = silent) -> Self:
        """A new agent that has practised again in a changed world. `rehearse=False` keeps the policy."""
        learned, started = self._learned, time.process_time()
        moved = self._blank(env, self.spaces, self.options, (), {})
        report = replace(self.report, match=None, notes=["Transferred to another world."], warnings=[], env_steps=0)
        if rehearse is None or rehearse:
            with one_blas_thread():
                learned = moved._practised(learned.track, report, progress)
        report.env_steps += self.report.env_steps
        return moved._adopt(learned, report, started)

    def _learn(self, demos: Demos, report: Report, progress: Progress) -> Network:
        tries = unmarked(Tries.of(demos))
        track = training.track_of(self.env, tries.demos, self.settings.seed, report)
        report.episodes, report.steps, report.left_out = len(tries.kept), len(tries.demos.actions), tries.left_out()
        report.lesson = training.lesson(track)
        return self._practised(track, report, progress)

    def _practised(self, track: Track, report: Report, progress: Progress) -> Network:
        budget, seed = self.settings.practice_steps, self.settings.seed
        return training.train(self.env, track, reward.prior(track), budget, seed, report, progress)

    def _gaussian(self, learned: Network, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return learned.gaussian(self.spaces, states)

    def _log_policy(self, learned: Network, states: np.ndarray, phases: Any) -> np.ndarray:
        raise NotImplementedError("its actions are no candidates")

    def _arrays(self) -> Arrays:
        return pack(self._learned)

    def _restore(self, arrays: Arrays) -> Network:
        return unpack(Network, arrays).checked(self.spaces)
