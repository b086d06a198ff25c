"""RHIRL's last hypothesis for continuous actions: a network that is trained to do the lookahead's work."""

import time
from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.agents.reward_learner import MOST_SUGGESTED, Learned, RewardLearner
from rhirl_gym.arrays import Arrays, nested, pack, unpack, within
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.config import step_limit
from rhirl_gym.learning.amortised import training
from rhirl_gym.learning.amortised.lanes import seconds_a_step
from rhirl_gym.learning.amortised.policy import Network
from rhirl_gym.learning.amortised.track import Track
from rhirl_gym.learning.amortised.trials import GOOD_MATCH
from rhirl_gym.learning.explaining import ROUTE, Explanation
from rhirl_gym.learning.objective.cleaning import clean
from rhirl_gym.learning.objective.cost import Objective
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import Settings
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.progress import Progress, automatic
from rhirl_gym.spaces import Spaces
from rhirl_gym.threads import one_blas_thread

FEW_PARTS = 3
"""Of an action. With more, the network is used wherever the keywords allow it."""
SURE_MATCH = 0.95
"""Candidates that do the lesson this often need no network as a rival."""
STEPS_A_VARIABLE = 11_000
"""The network's practice, for each part of a state or of an action."""
MOST_STEPS = 250_000
"""For its practice and its trials together."""
_DEFAULTS: dict[str, tuple] = {
    "horizon": (None, 2, "auto"),
    "model": (None, "learned"),
    "rehearse": (True,),
    "hurry": (False,),
    **dict.fromkeys(("task", "features", "action_features", "leaf_value"), (None,)),
}
"""The network could honour no other values of these keywords, so they rule it out."""


class Amortising(RewardLearner[Learned]):
    """Trains the network where an action has too many parts for candidates, or where candidates do not do the lesson.

    What it learned is then a `Network`, which answers for the reward and refuses what only a planner has. In any other
    case, it leaves everything to the subclass's `_plan`.
    """

    settings: Settings

    def __init__(self, env: gym.Env, settings: Settings) -> None:
        spaces = Spaces.of(env)
        plain = self.kind == "rhirl" and all(getattr(settings, name) in kept for name, kept in _DEFAULTS.items())
        self._parts = spaces.ranges.size if spaces.ranges else 0
        self._may_amortise = bool(plain and self._parts and not spaces.n_states)
        self.uses_candidates = not self._may_amortise or self._parts <= FEW_PARTS
        super().__init__(env, settings)

    @property
    def acts_by_network(self) -> bool:
        """Whether the fit kept a network, which does not plan as it acts."""
        return self._network is not None

    @property
    def dynamics(self) -> Dynamics:
        self._require_planner("model")
        return super().dynamics

    @property
    def minds_endings(self) -> bool:
        """False if it took the lesson to be reaching an ending, of whatever kind."""
        return self.acts_by_network or super().minds_endings

    @property
    def feature_names(self) -> list[str]:
        """Those of a route's reward begin with "route: "."""
        if self._network:
            return [f"{ROUTE}{name} offset^2" for name in training.variables(self.env)]
        return super().feature_names

    @property
    def weights(self) -> np.ndarray:
        """One for each of `feature_names`. Set them to try a reward of your own, unless it acts by a network."""
        return np.asarray(self._network.weights) if self._network else super().weights

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        if self._network or not self.uses_candidates:
            raise ValueError("this agent acts by a network, which would not heed weights that are set by hand")
        RewardLearner.weights.fset(self, weights)  # type: ignore[attr-defined]

    def reward(self, states: ArrayLike, ended: ArrayLike | None = None) -> np.ndarray:
        if not self._network:
            return super().reward(states, ended)
        states, single = self.spaces.batch(states)
        rewards = self._network.rewards(states)
        return rewards[0] if single else rewards

    def transition_reward(
        self, states: ArrayLike, actions: ArrayLike, next_states: ArrayLike, ended: ArrayLike
    ) -> np.ndarray:
        if self._network:
            return self.reward(next_states)
        return super().transition_reward(states, actions, next_states, ended)

    def explain(self) -> Explanation:
        if self._network:
            return Explanation(self.report.lesson, self._network.influences(training.variables(self.env)))
        return super().explain()

    def suggest_starts(self, n: int = 1, *, seed: int = 0) -> np.ndarray:
        if not self._network:
            return super().suggest_starts(n, seed=seed)
        count, seed = checks.whole("n", n, 1, MOST_SUGGESTED), checks.whole("seed", seed)
        with one_blas_thread():
            return training.worst_starts(self.env, self._network, count, seed)

    def transfer(
        self, env: gym.Env, *, rehearse: bool | None = None, progress: Progress = automatic, **parts: Any
    ) -> Self:
        if not (network := self._network):
            return super().transfer(env, rehearse=rehearse, progress=progress, **parts)
        if given := [name for name, part in parts.items() if part is not None]:
            raise ValueError(f"this agent acts by a network, which takes no {given[0]}=")
        started, moved = time.process_time(), self._blank(env, self.spaces, self.options, (), {})
        report = replace(self.report, match=None, notes=["Transferred to another world."], warnings=[], env_steps=0)
        if rehearse is None or rehearse:
            with one_blas_thread():
                network = moved._trained(network.track, network.weights, self.settings.practice_steps, report, progress)
        report.env_steps += self.report.env_steps
        return moved._adopt(network, report, started)  # type: ignore[arg-type]

    @abstractmethod
    def _plan(self, demos: Demos, settings: Settings, report: Report, progress: Progress) -> Learned:
        """Learn to look ahead over discrete actions or candidates."""

    @property
    def _network(self) -> Network | None:
        return self._learned if self.fitted and isinstance(self._learned, Network) else None

    @property
    def _objective(self) -> Objective | None:
        return None if self._network else super()._objective

    def _require_planner(self, wanted: str) -> None:
        if self._network:
            raise ValueError(f"this agent acts by a network, which does not plan as it acts, so it has no {wanted}")

    def _learn(self, demos: Demos, report: Report, progress: Progress) -> Any:
        settings, budget = self.settings, self.settings.practice_steps
        possible = self._may_amortise and self.learns_model and training.has_torch()
        if not self.uses_candidates or (possible and self._parts == FEW_PARTS):
            return self._amortise(demos, budget, report, progress)
        steps = self._steps_wanted if possible and settings.check else 0
        if not 0 < steps <= budget - budget // 4:
            return self._plan(demos, settings, report, progress)
        planned = self._plan(demos, replace(settings, practice_steps=budget // 4), report, progress)
        if report.match is None or (report.match >= SURE_MATCH and not planned.fit.clone):
            return planned
        rival = Report(model_steps=report.model_steps)
        try:
            amortised = self._amortise(demos, budget - budget // 4, rival, progress)
        except training.TooFewSteps:
            return planned
        report.env_steps = rival.env_steps = report.env_steps + rival.env_steps
        if (rival.match or 0) < np.clip(report.match, 0.1, GOOD_MATCH):  # its own check is the stricter
            report.notes.append(f"It also trained a network, which did the lesson from only {rival.match:.0%}.")
            return planned
        how = " by a cloned policy" * bool(planned.fit.clone)
        rival.notes.insert(
            0, f"With a few candidate actions, it did the lesson{how} from {report.match:.0%} of starts."
        )
        vars(report).update(vars(rival))
        return amortised

    def _amortise(self, demos: Demos, budget: int, report: Report, progress: Progress) -> Any:
        tries = clean(demos, step_limit(self.env))
        track = training.track_of(self.env, tries.demos, self.settings.seed, report)
        report.episodes, report.steps, report.left_out = len(tries.kept), len(tries.demos.actions), tries.left_out()
        report.lesson = training.lesson(track)
        report.notes.append(f"It trained a network to look {track.horizon} steps ahead, in a learned model.")
        learned: Any = self._trained(track, None, budget, report, progress)
        report.log_likelihood = self._log_likelihood(learned, tries.demos)
        return learned

    def _trained(self, track: Track, weights: Any, budget: int, report: Report, progress: Progress) -> Network:
        assert self.spaces.ranges
        pace, steps = seconds_a_step(self.env, self.spaces.ranges.stretched(track.actions[: training.OPENING, 0]))
        report.env_steps += steps
        budget, seconds = min(budget, MOST_STEPS), self.settings.practice_seconds
        affordable = budget if pace * budget <= seconds else int(seconds / pace)
        try:
            seed, practice = self.settings.seed, self._steps_wanted
            return training.train(self.env, track, weights, affordable, seed, report, progress, practice)
        except training.TooFewSteps as error:
            if affordable < budget:
                raise type(error)(f"{error}, which is all that practice_seconds pays for") from None
            raise

    @property
    def _steps_wanted(self) -> int:
        return min(STEPS_A_VARIABLE * (self.spaces.size + self._parts), MOST_STEPS)

    def _is_gaussian(self, learned: Learned) -> bool:
        return isinstance(learned, Network)

    def _gaussian(self, learned: Any, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return learned.gaussian(self.spaces, states)

    def _arrays(self) -> Arrays:
        return nested("amortised", pack(self._network)) if self._network else super()._arrays()

    def _restore(self, arrays: Arrays) -> Any:
        if not (held := within("amortised", arrays)):
            return super()._restore(arrays)
        if not all(held[name].shape == (self.spaces.size,) for name in ("weights", "effects")):
            raise ValueError(f"expected {self.spaces.size} weights, got {held['weights']}")
        return unpack(Network, held).checked(self.spaces)
