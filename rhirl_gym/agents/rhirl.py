"""Receding-horizon inverse reinforcement learning (MacGlashan and Littman, 2015)."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym.agents.reward_learner import RewardLearner
from rhirl_gym.arrays import Arrays, unpack
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.offered import model_of
from rhirl_gym.learning import checking
from rhirl_gym.learning.controller import Controller, Fit
from rhirl_gym.learning.hypotheses import final_starts, fit_goal, fit_route, goal_seekers, rehearse
from rhirl_gym.learning.objective.detours import evident_route, missed_route
from rhirl_gym.learning.objective.reading import read
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import PRACTICE_STEPS, Settings
from rhirl_gym.learning.world import World, reconcile
from rhirl_gym.models.dynamics import SAMPLES
from rhirl_gym.planning.budget import MAX_MEMORY
from rhirl_gym.planning.planner import Planner
from rhirl_gym.planning.sweeps import log_softmax
from rhirl_gym.progress import Progress
from rhirl_gym.rewards.basis import Basis, Features
from rhirl_gym.rewards.features import ActionFeatures
from rhirl_gym.rollouts.practice import Practice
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

    def policy(self, remembers: bool = True) -> Policies:
        return self.controller.policies(self.fit.weights[None], remembers=remembers)

    def rewards(self, phases: Any, *transitions: Any) -> np.ndarray:
        return self.controller.rewards(phases, self.fit.weights, *transitions)


class RHIRL(RewardLearner[Learned]):
    """Finds the reward under which looking `horizon` steps ahead explains the demonstrations, then rehearses it.

    Args:
        horizon: Steps of lookahead, from 0 (plain imitation). The model's `default_horizon`, or 2, if None.
        task: What the lesson is: "reach", "stay", "survive" or "route". If None, the demonstrations say.
        features: A function from states [N, D] to [N, F], or the name of built-in ones.
        action_features: A function from states [N, D] and actions [N] to [N, G], for rewards on actions.
        model: What to look ahead in. By default the environment's own model, else its "table", else a "learned" one.
        explore_steps: Steps of exploration for a learned model; if None, 10,000, or 50,000 with discrete observations.
        practice_steps: The most steps, besides those, that it may take in the environment when the model is inexact.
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
    ) -> None:
        super().__init__(env, Settings.among(locals()))
        if horizon != "full":
            self.settings = replace(self.settings, horizon=self.horizon)
        self.settings.horizon_in(self._unfitted_world)

    @staticmethod
    def paper(env: gym.Env, horizon: int, **options: Any) -> "RHIRL":
        """The paper's own features and training. `learning_rate=` and `steps=` replace its values."""
        return PaperRHIRL(env, horizon, **options)

    @property
    def horizon(self) -> int:
        return self.settings.horizon_in(self._unfitted_world)

    @property
    def planner(self) -> Planner:
        """The goal's or, on a route that has no goal, the route's."""
        return self._or_untrained.controller.legs[0].planner

    def q_values(self, observation: ArrayLike, state: Any = None) -> np.ndarray:
        """Q [A] for one observation, or [N, A] for a batch. `state` is as for `predict`."""
        learned, (states, single) = self._learned, self.spaces.batch(observation)
        q = learned.controller.q_values(states, self._phases(states, state)[0], learned.fit.weights)
        return q[0] if single else q

    def _learn(self, demos: Demos, report: Report, progress: Progress) -> Learned:
        settings, rng = self.settings, np.random.default_rng([self.settings.seed, 2])
        world, demos = reconcile(self._world(), demos, settings.explore_steps, report, progress)
        explored = report.env_steps
        reading = read(world, demos, settings, self.horizon, settings.practice_steps / 10, report)
        taught = Demos(episode for episode in demos if not episode.failed) if settings.as_published else reading.demos
        with world.in_truth(settings.practice_steps + explored - report.env_steps, rng, report) as truth:
            refine = partial(rehearse, world, settings, truth=truth, report=report, progress=progress)
            fit = fit_goal(world, settings, reading, taught, report, progress)
            route = evident_route(world, reading, settings.task)
            if settings.rehearse and (route is None or (fit.objective and fit.objective.ends)):
                fit = refine(fit)
            if route is None and (settings.check or not settings.as_published):
                seekers = goal_seekers(world, settings, reading, self._in(world, fit).policy())
                route = missed_route(world, reading, settings.task, seekers, truth, report)
            if route and fit.objective and (settings.as_published or self.horizon == 0):
                fit = replace(fit, objective=replace(fit.objective, route=route))  # it is judged, but cannot follow
            elif route:
                fit = fit_route(world, settings, fit, route, taught)
                fit = refine(fit) if settings.rehearse else fit
            learned = self._checked(world, fit, truth, report)
        if settings.as_published:
            report.episodes, report.steps, report.left_out = len(taught), len(taught.actions), []
        report.log_likelihood = self._log_likelihood(learned, taught)
        report.model_steps = world.dynamics.steps_taken
        return learned

    def _adapt(self, world: World, fit: Fit, rehearses: bool | None, report: Report, progress: Progress) -> Learned:
        settings, rng = self.settings, np.random.default_rng([self.settings.seed, 2])
        fit = replace(fit, objective=fit.objective and fit.objective.within(world.dynamics))
        with world.in_truth(settings.practice_steps, rng, report) as truth:
            if settings.rehearse if rehearses is None else rehearses:
                if fit.has_goal and fit.tracked is not None:  # the goal first, and on its own
                    goal = rehearse(
                        world, settings, fit.goal_alone(self._in(world, fit).controller), truth, report, progress
                    )
                    fit = replace(fit, weights=np.append(goal.weights, fit.weights[len(goal.weights) :]))
                fit = rehearse(world, settings, fit, truth, report, progress)
            return self._checked(world, fit, truth, report)

    def _checked(self, world: World, fit: Fit, truth: Practice, report: Report) -> Learned:
        learned = self._in(world, fit)
        controller, objective = learned.controller, fit.objective
        checking.describe(world, objective, controller.features, report)
        if objective and self.settings.check:
            n_starts = final_starts(world, controller.legs[-1].planner, fit)
            trial = partial(checking.trial, world, objective, controller.features, truth=truth)
            forgetful = partial(trial, learned.policy(False), n_starts=n_starts // 4) if controller.route else None
            advice = "Add demonstrations from other starts, or try another horizon or other features."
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
