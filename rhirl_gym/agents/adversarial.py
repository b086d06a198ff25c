"""GAIL and AIRL, the adversarial baselines. Nothing here imports torch until it trains or restores."""

from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.agents.base import Agent
from rhirl_gym.arrays import Arrays
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.learning.objective.cleaning import Tries, unmarked
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import chosen_seed
from rhirl_gym.progress import Progress, silent
from rhirl_gym.rollouts.record import Rollouts
from rhirl_gym.sb3.policy import require_sb3
from rhirl_gym.threads import one_torch_thread

if TYPE_CHECKING:
    from rhirl_gym.sb3.adversarial import Rivals

PRACTICE_STEPS, LEAST_STEPS = 250_000, 2048


@dataclass(frozen=True)
class Settings:
    seed: int
    practice_steps: int


class GAIL(Agent["Rivals"]):
    """Generative adversarial imitation learning (Ho and Ermon, 2016), with Stable-Baselines3's PPO.

    It takes up to `practice_steps` steps in copies of the environment, never reads its reward, and keeps the last
    policy. It sets aside idle steps, and episodes that are marked as failed.
    """

    kind = "gail"
    uses_candidates = False
    _shaped: ClassVar[bool] = False

    def __init__(self, env: gym.Env, *, seed: int | None = 0, practice_steps: int = PRACTICE_STEPS) -> None:
        require_sb3()
        super().__init__(env, Settings(chosen_seed(seed), checks.whole("practice_steps", practice_steps, LEAST_STEPS)))

    def transfer(self, env: gym.Env, *, rehearse: bool | None = None, progress: Progress = silent) -> Self:
        """The same policy in a changed world. The keywords are taken as other agents take them, and change nothing."""
        return self._blank(env, self.spaces, self.options, (), {})._adopt(self._learned, deepcopy(self.report))

    def _learn(self, demos: Demos, report: Report, progress: Progress) -> "Rivals":
        from rhirl_gym.sb3.adversarial import train

        tries = unmarked(Tries.of(demos))
        if not len((shown := Rollouts.of(tries.demos).transitions).actions):
            raise ValueError("expected at least one step with the observation that followed it")
        shown, settings = shown._replace(actions=self._in_units(shown.actions)), self.settings
        with one_torch_thread():
            rivals, report.env_steps = train(
                self.env, shown, self._shaped, settings.practice_steps, settings.seed % 2**31, progress
            )
        report.episodes, report.steps, report.left_out = len(tries.kept), len(shown.actions), tries.left_out()
        report.log_likelihood = self._log_likelihood(rivals, tries.demos)
        report.notes.append(f"It practised for {report.env_steps:,} steps. It does not check itself; use evaluate.")
        return rivals

    def _in_units(self, actions: np.ndarray) -> np.ndarray:
        ranges = self.spaces.ranges
        return (actions - ranges.frame[0]) / ranges.frame[1] if ranges else actions

    def _log_policy(self, learned: "Rivals", states: np.ndarray, phases: Any) -> np.ndarray:
        return learned.distribution(states).logits.double().numpy()

    def _gaussian(self, learned: "Rivals", states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert self.spaces.ranges
        units, (middle, reach) = learned.distribution(states), self.spaces.ranges.frame
        return middle + reach * units.mean.numpy(), reach * units.stddev.numpy()

    def _arrays(self) -> Arrays:
        return self._learned.arrays()

    def _restore(self, arrays: Arrays) -> "Rivals":
        from rhirl_gym.sb3.adversarial import Rivals

        return Rivals.restored(self.spaces, self._shaped, arrays)


class AIRL(GAIL):
    """Adversarial inverse reinforcement learning (Fu, Luo and Levine, 2018), with a reward of the state alone.

    It takes the same keywords as `GAIL`.
    """

    kind = "airl"
    _shaped = True

    def reward(self, states: ArrayLike) -> np.ndarray:
        """The learned reward [N] for arriving in states [N, D], without its shaping."""
        learned, (states, single) = self._learned, self.spaces.batch(states)
        return learned.reward(states)[0 if single else slice(None)]
