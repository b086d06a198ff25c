"""Receding-horizon inverse reinforcement learning (MacGlashan and Littman, 2015)."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.agents import posterior
from rhirl_gym.agents.cleaning import clean
from rhirl_gym.agents.models.base import LearnedModel
from rhirl_gym.agents.models.finite import TableModel
from rhirl_gym.agents.parts import Features
from rhirl_gym.agents.rehearsal.endings import GoodEndings, before_the_fall, by_chance, were_falls
from rhirl_gym.agents.rehearsal.intent import Intent
from rhirl_gym.agents.rehearsal.likeness import thinned
from rhirl_gym.agents.rehearsal.practice import ModelPractice, Practice, RealPractice
from rhirl_gym.agents.rehearsal.search import MOST_NODES, Rehearsal
from rhirl_gym.agents.report import POOR_MATCH, Report
from rhirl_gym.agents.reward_learner import RewardLearner
from rhirl_gym.agents.storage import Arrays
from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.envs.config import step_limit
from rhirl_gym.models.dynamics import SAMPLES, Dynamics, Standstill
from rhirl_gym.planning.budget import MAX_HORIZON, MAX_MEMORY
from rhirl_gym.planning.likelihood import Likelihood
from rhirl_gym.planning.planner import Planner
from rhirl_gym.planning.rollouts import Rollouts
from rhirl_gym.planning.sweeps import ENDINGS, Backup, log_softmax
from rhirl_gym.progress import Progress
from rhirl_gym.rewards.features import ActionFeatures
from rhirl_gym.threads import one_blas_thread

if TYPE_CHECKING:
    from rhirl_gym.agents.paper import PaperRHIRL

PRACTICE_STEPS = 600_000


class RHIRL(RewardLearner):
    """Finds the reward under which looking `horizon` steps ahead explains the demonstrations, then rehearses it.

    Args:
        horizon: Steps of lookahead, from 0 (plain imitation). The model's `default_horizon`, or 2, if None.
        features: A function from states [N, D] to [N, F], or the name of built-in ones.
        action_features: A function from states [N, D] and actions [N] to [N, G], for rewards on actions.
        model: What to look ahead in. By default the environment's own model, else its "table", else a "learned" one.
        explore_steps: Steps of exploration for a learned model; if None, 10,000, or 50,000 with discrete observations.
        practice_steps: The most steps that rehearsal may take in the real environment, as it does with a learned model.
        rehearse: Refine the reward by trying it from the environment's starts.
        hurry: Rehearse to finish as fast as possible, instead of in the demonstrator's style.
        endings: Inside the lookahead, an ending "absorb"s, "stop"s the reward, or lets the episode "continue".
        beta, gamma: The Boltzmann policy's sharpness, and the discount.
        samples: Outcomes drawn for each action of a model that can only sample.
        max_memory: The lookahead's budget, in GB.
    """

    kind = "rhirl"

    def __init__(
        self,
        env: gym.Env,
        horizon: int | None = None,
        *,
        seed: int | None = 0,
        features: Features = None,
        action_features: ActionFeatures | None = None,
        model: Any = None,
        rehearse: bool = True,
        hurry: bool = False,
        endings: str = "absorb",
        beta: float = 1.0,
        gamma: float = 1.0,
        samples: int = SAMPLES,
        max_memory: float = MAX_MEMORY,
        explore_steps: int | None = None,
        practice_steps: int = PRACTICE_STEPS,
    ) -> None:
        super().__init__(env, seed, model, features, action_features, samples, explore_steps)
        if hurry and not rehearse:
            raise ValueError("hurry=True is learned in rehearsal, so it needs rehearse=True")
        horizon = getattr(self.model, "default_horizon", 2) if horizon is None else horizon
        self.horizon = checks.whole("horizon", horizon, 0, MAX_HORIZON)
        self.rehearse, self.hurry = bool(rehearse), bool(hurry)
        self.max_memory = checks.positive("max_memory", max_memory)
        self.practice_steps = self.options["practice_steps"] = checks.whole("practice_steps", practice_steps)
        self.backup = Backup(
            checks.positive("beta", beta),
            checks.number("gamma", gamma, 0, 1),
            checks.one_of("endings", endings, ENDINGS),
        )
        self.options |= {name: getattr(self, name) for name in ("horizon", "rehearse", "hurry", "max_memory")}
        self.options |= self.backup._asdict()
        self._intent: Intent | None = None
        self._endings: GoodEndings | None = None
        self._scales, self._round_horizon = np.empty(0), MAX_HORIZON
        self._chooses_features = features is None
        self._taken: np.ndarray | None = None
        self._stand_ins: np.ndarray | None = None

    @staticmethod
    def paper(env: gym.Env, horizon: int, **options: Any) -> "PaperRHIRL":
        """The paper's own features and training. `learning_rate=` and `steps=` replace its values."""
        from rhirl_gym.agents.paper import PaperRHIRL

        return PaperRHIRL(env, horizon, **options)

    def q_values(self, observation: ArrayLike) -> np.ndarray:
        """Q [A] for one observation, or [N, A] for a batch."""
        states, single = self._states(observation)
        q = self.planner.q_values(states, self.weights)
        return q[0] if single else q

    def _act(self, states: np.ndarray) -> np.ndarray:
        best = self.planner.q_values(states, self.weights).argmax(1)
        return best if self._stand_ins is None else self._stand_ins[states[:, 0].astype(int), best]

    def _probabilities(self, states: np.ndarray) -> np.ndarray:
        return np.exp(log_softmax(self.planner.q_values(states, self.weights), self.backup.beta))

    def _freeze_features(self, states: np.ndarray, standardisation: np.ndarray | None = None) -> None:
        super()._freeze_features(states, standardisation)
        dynamics = self.dynamics
        if self.horizon == 0:
            actions = getattr(self.model, "action_names", None) or [f"action {i}" for i in range(dynamics.n_actions)]
            self._family, dynamics = self.family.as_preferences(actions), Dynamics(Standstill(dynamics.n_actions))
        self.planner = Planner(dynamics, self.family, max(self.horizon, 1), self.backup, self.max_memory)

    def _learn(self, demos: Demos, progress: Progress) -> Report:
        report, limit = Report(), step_limit(self.env)
        kept, report.left_out = clean(demos, limit)
        chance = self._by_chance(_whole(kept), report)
        if fell := chance is not None and were_falls(_whole(kept), chance):
            kept, report.left_out = clean(Demos(map(before_the_fall, demos), demos.env), limit)
            report.notes.append("It took the task to be lasting, and the demonstrations' endings for accidents.")
        states, actions = kept.states, kept.actions
        report.episodes, report.steps = len(kept), len(states)
        self._choose_features(any(not episode.terminated for episode in _whole(kept)))
        self._freeze_features(states)
        if isinstance(self.model, TableModel):
            edges = np.arange(len(self.model.states) + 1), np.arange(self.spaces.n_actions + 1)
            self._keep_habits(np.histogram2d(states[:, 0], actions, edges)[0])
        progress("fitting", 0, 1)
        with one_blas_thread():
            self.weights, report.log_likelihood, report.converged = self._most_probable(states, actions)
        progress("fitting", 1, 1)
        self._round_horizon = self.planner.horizon_within(MOST_NODES, thinned(states, 8))
        self._intent = Intent.of(kept, self.base_features, self.dynamics, np.random.default_rng(self.seed))
        if fell and self._intent:  # lasting as long as the demonstrator is then not enough
            self._intent = replace(self._intent, lengths=4 * self._intent.lengths)
        self._endings = self._good_endings(_whole(kept), chance)
        if self.rehearse:
            self._rehearse(report, self.practice_steps - report.env_steps, progress)
        return report

    def _most_probable(self, states: np.ndarray, actions: np.ndarray) -> posterior.Mode:
        """Fit the weights to the demonstrated steps, and set the `_scales` in which rehearsal varies them."""
        likelihood = Likelihood(self.planner, states, actions)
        self._scales = posterior.feature_scales(likelihood, self._n_weights)
        return posterior.find_mode(likelihood, self._scales)

    def _by_chance(self, whole: list[Episode], report: Report) -> Rollouts | None:
        """Random episodes to set against the demonstrations, if those ended and the world is not finite."""
        if not (whole and whole[0].terminated) or self.dynamics.states is not None:
            return None
        rng = np.random.default_rng([self.seed, 1])
        with self._practice(report, self.practice_steps // 10, rng) as practice:
            return by_chance(whole, practice, self.spaces.n_actions, rng)

    def _good_endings(self, whole: list[Episode], chance: Rollouts | None) -> GoodEndings | None:
        if not (whole and whole[0].terminated):
            return None
        if chance is not None:
            return GoodEndings.among_approaches(whole, self.base_features, chance)
        return GoodEndings.among_states(whole, self.base_features, self.dynamics)

    @contextmanager
    def _practice(self, report: Report, budget: int, rng: np.random.Generator) -> Iterator[Practice]:
        """A learned model would only confirm its own errors, so then the environment itself is used."""
        if not isinstance(self.model, LearnedModel):
            yield ModelPractice(self.env, self.dynamics, rng)
            return
        with closing(RealPractice(self.env, budget, rng)) as practice:
            yield practice
        report.env_steps += practice.steps_taken

    def _adapt(self, rehearse: bool | None, progress: Progress) -> None:
        if self.rehearse if rehearse is None else rehearse:
            self._rehearse(self.report, self.practice_steps, progress)

    def _rehearse(self, report: Report, budget: int, progress: Progress) -> None:
        if (intent := self._intent) is None:
            report.notes.append("It did not rehearse, since no whole episode shows how one should turn out.")
            return
        rng = np.random.default_rng(self.seed)
        judge = partial(intent.judge, self.base_features, self._endings, self.hurry)
        real = isinstance(self.model, LearnedModel)
        limits = *intent.step_limits(step_limit(self.env)), intent.lengths[0], budget if real else math.inf
        with self._practice(report, budget, rng) as practice, one_blas_thread():
            rehearsal = Rehearsal(self.planner, self.planner.shortened(self._round_horizon), practice, judge, *limits)
            if rehearsal.budget < rehearsal.least_budget:
                report.notes.append(f"It did not rehearse, since one round needs {rehearsal.least_budget:,} steps.")
                return
            self.weights, report.match = rehearsal.refine(self.weights, self._scales, rng, progress)
        outcome = "reached an ending" if intent.ends else "carried on and settled"
        place = f" in the environment itself, for {rehearsal.spent:,} steps" if real else ""
        report.notes.append(
            f"In rehearsal{place}, {report.match:.0%} of fresh starts {outcome} as the demonstrations did."
        )
        if report.match < POOR_MATCH * (self._endings.share if self._endings else 1):
            report.warnings.append(
                f"the match is poor: only {report.match:.0%} of rehearsals turned out as demonstrated. "
                "Add demonstrations from other starts, or try another horizon or other features."
            )

    def _choose_features(self, carries_on: bool) -> None:
        """Default features may be anchored at the ending, which says nothing about a task that never goes there."""
        if self._chooses_features:
            offered = self.model.feature_sets() if hasattr(self.model, "feature_sets") else {}
            self._features = "open_ended" if carries_on and "open_ended" in offered else None

    def _keep_habits(self, taken: np.ndarray) -> None:
        """No reward for states can part actions with the same outcomes, so how often each was taken [S, A] does."""
        self._taken, self._stand_ins = taken, self.model.stand_ins(taken)

    def _arrays(self) -> Arrays:
        arrays = super()._arrays() | {"scales": self._scales, "round_horizon": np.array(self._round_horizon)}
        arrays |= {} if self._taken is None else {"taken": self._taken}
        return arrays | (vars(self._intent) if self._intent else {}) | (vars(self._endings) if self._endings else {})

    def _restore(self, arrays: Arrays) -> None:
        self._choose_features(not arrays.get("ends", True))
        super()._restore(arrays)
        self._scales, self._round_horizon = arrays["scales"], max(1, int(arrays["round_horizon"]))
        if "taken" in arrays and isinstance(self.model, TableModel):
            self._keep_habits(arrays["taken"])
        self._intent, self._endings = _if_saved(Intent, arrays), _if_saved(GoodEndings, arrays)


def _whole(demos: Demos) -> list[Episode]:
    return [episode for episode in demos if not episode.fragment]


def _if_saved(kind: Any, arrays: Arrays) -> Any:
    """A dataclass of arrays, if its first field is among them."""
    names = [field.name for field in fields(kind)]
    return kind(*(arrays[name] for name in names)) if names[0] in arrays else None
