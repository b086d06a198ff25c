"""The world that an agent learns in: an environment, a model of it, and where policies can be tried."""

import math
import time
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.arrays import Arrays
from rhirl_gym.demos.checking import as_indices, check_dynamics
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.mending import mend
from rhirl_gym.envs.config import step_limit
from rhirl_gym.envs.offered import model_of, table_of
from rhirl_gym.learning.report import Report
from rhirl_gym.models.arrays import ArrayModel, LearnedModel, Transitions
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.models.finite import CountedModel, FiniteModel, TableModel
from rhirl_gym.models.regression import RegressionModel
from rhirl_gym.models.simulator import Simulator
from rhirl_gym.progress import Progress
from rhirl_gym.rollouts.exploration import explore, mimic
from rhirl_gym.rollouts.practice import ModelPractice, Practice, RealPractice
from rhirl_gym.rollouts.record import Policies, Rollouts
from rhirl_gym.spaces import AbsentEnv, Spaces

SLOW_STEP = 0.002
"""Seconds, beyond which the user is told early how long a fit may take."""


@dataclass(frozen=True)
class World:
    env: gym.Env
    spaces: Spaces
    dynamics: Dynamics
    exact: bool
    """Whether the model is the environment's own, so that it can vouch for demonstrations and for an agent."""
    trusted: bool
    """Whether it holds over whole episodes: it is exact, or a user's that no demonstration contradicts."""
    explored: Transitions | None = None
    """What a learned model was learned from."""
    simulator: Simulator | None = None
    """Where a smooth learned model is rehearsed. It learns from every step that is taken in truth."""

    seen_limit: int | None = None
    """Where exploring found that the environment cuts episodes off by itself."""

    @classmethod
    def of(cls, env: gym.Env, model: Any, samples: int, seed: int, saved: Arrays | None = None) -> "World":
        """`model` is an object, "table", "learned", or None for the first that exists of the environment's own and
        those two. A learned one is blank until it is explored, unless it was `saved`."""
        spaces, own = Spaces.of(env), model_of(env)
        if model is None:
            model = own or ("learned" if table_of(env) is None else "table")
        exact = model is own or (isinstance(model, str) and model == "table")
        if isinstance(model, str):
            model = _named(model, env, spaces)
            if saved and model.blank:  # a table in the environment is the newer one
                model.restore(saved)
        if (dynamics := Dynamics(model, samples, seed, spaces.ranges)).n_actions != spaces.n_actions:
            raise ValueError(f"the model has {dynamics.n_actions} actions, the environment {spaces.n_actions}")
        return cls(env, spaces, dynamics, exact, not isinstance(model, LearnedModel))

    @property
    def model(self) -> Any:
        return self.dynamics.model

    @property
    def finite(self) -> bool:
        return self.dynamics.states is not None

    @property
    def step_limit(self) -> int | None:
        return self.seen_limit or step_limit(self.env)

    @property
    def blank(self) -> bool:
        return isinstance(self.model, ArrayModel) and self.model.blank

    def in_model(self, rng: np.random.Generator) -> ModelPractice:
        return ModelPractice(self.env, self.lifelike, rng)

    @property
    def lifelike(self) -> Dynamics:
        """The model that holds best over many steps."""
        return Dynamics(self.simulator) if self.simulator else self.dynamics

    @property
    def simulates(self) -> bool:
        """Whether the model is worth rehearsing in first: any is, but a user's that the demonstrations contradict."""
        return self.trusted or self.explored is not None

    @contextmanager
    def in_truth(
        self, budget: float, rng: np.random.Generator, report: Report, seconds: float = math.inf
    ) -> Iterator[Practice]:
        """Where what happens can be believed: an exact model, or else the environment, for at most `budget` steps."""
        if self.exact:
            yield self.in_model(rng)
            return
        watcher = self.simulator.remember if self.simulator else None
        with closing(RealPractice(self.env, budget, rng, seconds, watcher)) as practice:
            yield practice
        report.env_steps += practice.steps_taken

    def explore(self, guide: Policies, settings: Any, report: Report, progress: Progress) -> "World":
        """Learn a blank model, within the `settings`' steps and a quarter of their time."""
        steps = self.model.explore_steps if settings.explore_steps is None else settings.explore_steps
        rng, began = np.random.default_rng(self.dynamics.seed), time.process_time()

        def watched(stage: str, done: int, total: int) -> None:
            nonlocal began
            if done and (pace := (time.process_time() - began) / done) > SLOW_STEP and pace * done > 1:
                began, minutes = math.inf, settings.practice_seconds / 60
                warnings.warn(
                    f"this environment takes {1000 * pace:.0f} ms a step, so learning in it may take {minutes:.2g} "
                    "minutes; practice_seconds= sets that",
                    stacklevel=2,
                )
            progress(stage, done, total)

        with closing(RealPractice(self.env, steps, rng, settings.practice_seconds / 4)) as practice:
            found = explore(practice, guide, rng, watched, ranges.odds if (ranges := self.spaces.ranges) else 1.0)
        report.env_steps += practice.steps_taken
        report.notes.append(f"It learned a model, after exploring for {practice.steps_taken:,} steps.")
        explored = replace(self, seen_limit=practice.step_limit)
        return explored.learned(*found) if found else explored

    def learned(self, *more: Transitions) -> "World":
        """With a model that has learned from `more` steps too."""
        found = [*filter(None, [self.explored]), *more]
        if not sum(len(part.actions) for part in found):
            raise ValueError("there is no step to learn a model from; explore_steps must be above 0")
        self.model.learn(explored := Transitions.joined(found))
        smooth = isinstance(self.model, RegressionModel)
        return replace(self, explored=explored, simulator=Simulator(self.model, explored) if smooth else None)


def reconcile(world: World, demos: Demos, settings: Any, report: Report, progress: Progress) -> tuple[World, Demos]:
    """Bring model and demonstrations into agreement: learn a blank model, mend a faulty log, and refuse
    demonstrations that an exact model contradicts. Any other model may be approximate."""
    learns, notes = world.blank, list[str]()
    if learns:  # at first without the demonstrations, whose faults it is to notice
        guide = mimic(as_indices(demos, world.spaces), world.spaces.n_actions)
        world = world.explore(guide, settings, report, progress)
    if not world.blank:
        demos, notes = mend(demos, world.dynamics, world.exact, world.step_limit)
    report.notes += notes
    if learns:
        world = world.learned(Rollouts.of(as_indices(demos, world.spaces)).transitions)
    elif world.trusted:
        try:
            demos = check_dynamics(demos, world.env, world.dynamics)
        except ValueError as error:
            if isinstance(world.model, TableModel) and world.exact:  # as with Taxi's fickle passenger
                raise ValueError(f'{error} If the table P leaves something out, pass model="learned".') from None
            if world.exact:
                raise
            world = replace(world, trusted=False)
    if not world.exact:
        report.model_error = _error(world.dynamics, Rollouts.of(demos).transitions)
    demos = Demos((_completed(episode, world) for episode in demos), demos.env, demos.source)
    return world, as_indices(demos, world.spaces)


def _named(name: str, env: gym.Env, spaces: Spaces) -> ArrayModel:
    if checks.one_of("model, if not an object,", name, ("table", "learned")) == "learned":
        return CountedModel(spaces) if spaces.n_states else RegressionModel(spaces)
    if (table := table_of(env)) is None and not isinstance(env, AbsentEnv):
        raise ValueError('this environment has no transition table P, or a wrapper alters it; pass model="learned"')
    return TableModel(spaces, table, getattr(env.unwrapped, "desc", None))


def _error(dynamics: Dynamics, shown: Transitions) -> float | None:
    """How far the nearest predicted outcome is from the demonstrated one, as a share of a usual step."""
    if not len(shown.actions):
        return None
    predicted = dynamics.outcomes(shown.states, shown.actions)[0].reshape(len(shown.states), -1, shown.states.shape[1])
    errors = np.abs(predicted - shown.next_states[:, None])
    if isinstance(dynamics.model, FiniteModel):
        return float(errors.any(axis=2).all(axis=1).mean())
    usual = np.abs(shown.next_states - shown.states).mean(axis=0)
    return float((errors / np.where(usual > 0, usual, np.inf)).mean(axis=2).min(axis=1).mean())


def _completed(episode: Any, world: World) -> Any:
    """An episode without its last observation gets the likeliest one that agrees with how it finished."""
    if len(episode.observations) > len(episode):
        return episode
    next_states, terminated, probs = world.dynamics.outcomes(episode.states[-1:], episode.actions[-1:])
    odds = (terminated == episode.terminated) + (0 if probs is None else probs[0])
    return replace(episode, observations=np.vstack([episode.states, next_states[np.argmax(odds)]]))
