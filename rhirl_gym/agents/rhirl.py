"""Receding-horizon inverse reinforcement learning (MacGlashan and Littman, 2015)."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.agents.amortised import Amortising
from rhirl_gym.arrays import Arrays, unpack
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.offered import model_of
from rhirl_gym.learning import checking
from rhirl_gym.learning.controller import Controller, Fit
from rhirl_gym.learning.fitting import likeliest_horizons, likeliest_sharpness, with_leaf
from rhirl_gym.learning.hypotheses import refined, simplest
from rhirl_gym.learning.objective.reading import Reading, read
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.learning.posterior import Posterior
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import PRACTICE_SECONDS, PRACTICE_STEPS, Settings
from rhirl_gym.learning.trying import Stage
from rhirl_gym.learning.world import World, reconcile
from rhirl_gym.models.dynamics import SAMPLES
from rhirl_gym.planning.budget import MAX_MEMORY
from rhirl_gym.planning.planner import Planner
from rhirl_gym.planning.sweeps import log_softmax
from rhirl_gym.progress import Progress
from rhirl_gym.rewards.basis import Basis, Features
from rhirl_gym.rewards.features import ActionFeatures, FeatureSet
from rhirl_gym.rollouts.record import Policies
from rhirl_gym.spaces import checked_env


@dataclass(frozen=True)
class Learned:
    world: World
    fit: Fit
    controller: Controller

    @property
    def names(self) -> list[str]:
        return self.controller.names

    @property
    def size(self) -> int:
        return self.controller.size

    @property
    def features(self) -> FeatureSet:
        return self.controller.features

    def policy(self, remembers: bool = True) -> Policies:
        return self.controller.policies(self.fit.weights[None], remembers=remembers)

    def rewards(self, phases: Any, *transitions: Any) -> np.ndarray:
        return self.controller.rewards(phases, self.fit.weights, *transitions)


class RHIRL(Amortising[Learned]):
    """Finds the reward under which looking `horizon` steps ahead explains the demonstrations, then rehearses it.

    Args:
        horizon: Steps of lookahead, from 0 (plain imitation), or "auto". If None, the model's `default_horizon` or 2.
        task: What the lesson is: "reach", "stay", "survive" or "route". If None, the demonstrations say.
        features: A function from states [N, D] to [N, F], or the name of built-in ones.
        action_features: A function from states [N, D] and actions [N] to [N, G], for rewards on actions.
        leaf_value: A function from the lookahead's last states [N, D] to their values [N], or to features [N, G] of
            a value that it learns. If None, it learns a value where the lesson needs one.
        model: What to look ahead in. By default the environment's own model, else its "table", else a "learned" one.
        explore_steps: Steps of exploration for a learned model; if None, 10,000, or 50,000 with discrete observations.
        practice_steps: The most steps, besides those, that it may take in the environment when the model is inexact.
        practice_seconds: About the most CPU time that all those steps may take.
        rehearse: Refine the reward by trying it from the environment's starts.
        hurry: Rehearse to finish as fast as possible, instead of in the demonstrator's style.
        check: Try the finished agent from fresh starts, for `report.match`.
        endings: Inside the lookahead, an ending "absorb"s, "stop"s the reward, or lets the episode "continue".
        beta, gamma: The Boltzmann policy's sharpness, and the discount.
        samples: Outcomes drawn for each action of a model that can only sample.
        max_memory: The lookahead's budget, in GB.
    """

    kind = "rhirl"
    settings: Settings

    def __init__(
        self,
        env: gym.Env,
        horizon: int | str | None = None,
        *,
        seed: int | None = 0,
        task: str | None = None,
        features: Features = None,
        action_features: ActionFeatures | None = None,
        leaf_value: Callable[[np.ndarray], np.ndarray] | None = None,
        model: Any = None,
        rehearse: bool = True,
        hurry: bool = False,
        check: bool = True,
        endings: str = "absorb",
        beta: float = 1.0,
        gamma: float = 1.0,
        samples: int = SAMPLES,
        max_memory: float = MAX_MEMORY,
        explore_steps: int | None = None,
        practice_steps: int = PRACTICE_STEPS,
        practice_seconds: float = PRACTICE_SECONDS,
    ) -> None:
        super().__init__(env, Settings.among(locals()))
        if not isinstance(horizon, str):
            self.settings = replace(self.settings, horizon=self.horizon)
        self.settings.horizon_in(self._unfitted_world)

    @staticmethod
    def paper(env: gym.Env, horizon: int, **options: Any) -> "RHIRL":
        """The paper's own features and training. `learning_rate=` and `steps=` replace its values."""
        return PaperRHIRL(env, horizon, **options)

    @property
    def horizon(self) -> int:
        """Steps of lookahead."""
        if self._network:
            return self._network.track.horizon
        chosen = self._learned.fit.horizon if self.fitted and self.settings.horizon == "auto" else None
        return chosen or self.settings.horizon_in(self._unfitted_world)

    @property
    def planner(self) -> Planner:
        """The goal's or, on a route that has no goal, the route's."""
        self._require_planner("planner")
        return self._or_untrained.controller.legs[0].planner

    def q_values(self, observation: ArrayLike, state: Any = None) -> np.ndarray:
        """Q [A] for one observation, or [N, A] for a batch. `state` is as for `predict`."""
        self._require_planner("Q-values")
        learned, (states, single) = self._learned, self.spaces.batch(observation)
        q = learned.controller.q_values(states, self._phases(states, state)[0], learned.fit.weights)
        return q[0] if single else q

    def weight_intervals(self) -> np.ndarray:
        """95% bounds [P, 2] on each weight, given the demonstrated actions, widened to hold what rehearsal chose."""
        low, high = self._posterior.intervals.T
        return np.column_stack([np.minimum(low, self.weights), np.maximum(high, self.weights)])

    def posterior_samples(self, count: int) -> np.ndarray:
        """Weights [count, P] that explain the demonstrated actions about as well as the most probable do."""
        return self._posterior.sample(checks.whole("count", count, 1), self._rng)

    @property
    def _posterior(self) -> Posterior:
        self._require_planner("posterior over its weights")
        if (posterior := self._learned.fit.posterior) is None:
            raise ValueError(
                "this agent has no posterior: it needs a fit by RHIRL, not the paper's recipe or an old file"
            )
        return posterior

    def _plan(self, demos: Demos, settings: Settings, report: Report, progress: Progress) -> Learned:
        world, demos = reconcile(self._world(), demos, settings, report, progress)
        explored = report.env_steps
        marked = Demos(episode for episode in demos if not episode.failed)
        if settings.as_published and not settings.check and marked:  # nothing then needs the lesson
            basis = Basis.of(world.model, self.spaces, settings.features, marked.states, marked.states[:0])
            reading = Reading(marked, basis, None, None)
        else:
            reading = read(world, demos, settings, settings.horizon_in(world), settings.practice_steps / 10, report)
        taught = marked if settings.as_published else reading.demos
        horizons = (
            likeliest_horizons(world, settings, reading, taught) if settings.horizon == "auto" else [settings.horizon]
        )
        with self._stage(world, settings.practice_steps + explored - report.env_steps, report, progress) as stage:
            tried = simplest(replace(stage, settings=replace(settings, horizon=horizons[0])), reading, taught)
            for horizon in horizons[1:] * (settings.rehearse and not tried.good):
                tried = tried.unless_beaten(
                    simplest(replace(stage, settings=replace(settings, horizon=horizon)), reading, taught)
                )
            learned = self._checked(stage, tried.fit)
        if settings.as_published:
            report.episodes, report.steps, report.left_out = len(taught), len(taught.actions), []
        else:
            if not np.array_equal(learned.fit.weights, learned.fit.centre):
                sharpness = likeliest_sharpness(*self._log_policy_along(learned, taught))
                learned = replace(learned, fit=replace(learned.fit, sharpness=sharpness))
            report.log_likelihood = self._log_likelihood(learned, taught)
        report.model_steps = world.dynamics.steps_taken
        return learned

    def _adapt(self, world: World, fit: Fit, rehearses: bool | None, report: Report, progress: Progress) -> Learned:
        fit = replace(fit, objective=fit.objective and fit.objective.within(world.dynamics))
        fit = with_leaf(world, self.settings, fit, fit.leaf.samples) if fit.leaf else fit
        with self._stage(world, self.settings.practice_steps, report, progress) as stage:
            if self.settings.rehearse if rehearses is None else rehearses:
                stage = replace(stage, settings=replace(self.settings, rehearse=True))
                if fit.has_goal and fit.tracked is not None:  # the goal first, and on its own
                    goal = refined(stage, fit.goal_alone(stage.controller(fit))).fit.weights
                    fit = replace(fit, weights=np.append(goal, fit.weights[len(goal) :]))
                fit = refined(stage, fit).fit
            return self._checked(stage, fit)

    @contextmanager
    def _stage(self, world: World, budget: int, report: Report, progress: Progress) -> Iterator[Stage]:
        rng, seconds = np.random.default_rng([self.settings.seed, 2]), 0.7 * self.settings.practice_seconds
        with world.in_truth(budget, rng, report, seconds) as truth:
            yield Stage(world, self.settings, truth, report, progress)

    def _checked(self, stage: Stage, fit: Fit) -> Learned:
        world, report, learned = stage.world, stage.report, self._in(stage.world, fit)
        controller, objective = learned.controller, fit.objective
        checking.describe(world, objective, controller.features, report)
        if self.settings.horizon == "auto":
            report.notes.append(f"It chose a horizon of {fit.horizon}.")
        if fit.leaf:
            report.notes.append("It learned a value for where its lookahead stops.")
        if fit.clone:
            report.notes.append("It acts by a cloned policy. Its reward only explains the demonstrations.")
        if fit.critic:
            report.notes.append("It overrules that policy where practice showed a risk of ending badly.")
        if objective and self.settings.check:
            n_starts = stage.final_starts(fit, controller)
            trial = partial(checking.trial, world, objective, controller.features, truth=stage.truth)
            forgetful = partial(trial, learned.policy(False), n_starts=n_starts // 4) if controller.route else None
            advice = "Add demonstrations from other starts, or try another horizon or other features."
            advice = advice if self.settings.rehearse else "RHIRL with its default rehearsal often does better."
            verdict = trial(learned.policy(), n_starts=n_starts)
            checking.conclude(world, objective, controller.features, verdict, advice, report, forgetful)
        return learned

    def _in(self, world: World, fit: Fit) -> Learned:
        return Learned(world, fit, Controller(world, self.settings, fit))

    def _untrained(self, world: World, basis: Basis) -> Learned:
        return self._in(world, Fit(basis))

    def _unpacked(self, world: World, arrays: Arrays) -> Learned:
        return self._in(world, unpack(Fit, arrays))

    def _followed(self, learned: Learned) -> Route | None:
        return learned.controller.route

    def _scores(self, learned: Learned, states: np.ndarray, phases: Any) -> np.ndarray:
        return learned.controller.scores(states, learned.controller.q_values(states, phases, learned.fit.weights))

    def _log_policy(self, learned: Learned, states: np.ndarray, phases: Any) -> np.ndarray:
        return log_softmax(learned.controller.q_values(states, phases, learned.fit.weights), self.settings.backup.beta)

    def _log_policy_along(self, learned: Learned, demos: Demos) -> tuple[np.ndarray, np.ndarray]:
        logs, actions = super()._log_policy_along(learned, demos)
        return log_softmax(logs, learned.fit.sharpness), actions


class PaperRHIRL(RHIRL):
    """A preset: fixed steps of gradient ascent from zero, on every demonstrated step, with no prior or rehearsal."""

    kind = "paper"

    def __init__(
        self,
        env: gym.Env,
        horizon: int | None = None,
        *,
        learning_rate: float | None = None,
        steps: int | None = None,
        **options: Any,
    ) -> None:
        model = options.get("model") or model_of(checked_env(env))
        if not hasattr(model, "paper_settings"):
            raise ValueError("the paper's recipe covers only its three domains; use RHIRL(env) for this environment")
        if options.get("rehearse") or options.get("hurry"):
            raise ValueError("the paper's recipe neither rehearses nor hurries; use RHIRL(env) for those")
        horizon = Settings(seed=0, horizon=model.default_horizon if horizon is None else horizon).horizon  # type: ignore[assignment]
        paper = model.paper_settings(horizon)
        preset: dict[str, Any] = {
            "features": paper.features,
            "beta": paper.beta,
            "gamma": paper.gamma,
            "endings": "continue",
        }
        super().__init__(env, horizon, **{**preset, **options, "rehearse": False})
        rate, steps = (
            paper.learning_rate if learning_rate is None else learning_rate,
            paper.steps if steps is None else steps,
        )
        self.settings = replace(self.settings, learning_rate=rate, steps=steps)
