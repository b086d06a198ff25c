"""Trying a policy out, and the record of its steps."""

from contextlib import closing
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rhirl_gym.agents.apprenticeship.task import Policy
from rhirl_gym.agents.rehearsal.practice import ModelPractice, RealPractice
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.config import step_limit
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.rewards import LinearReward
from rhirl_gym.planning.rollouts import roll_out
from rhirl_gym.rollouts.playing import OWN_STEP_LIMIT

MODEL_LANES, REAL_LANES = 200, 12


class Steps(NamedTuple):
    """M steps of several episodes, or lanes."""

    lanes: np.ndarray
    times: np.ndarray
    last: np.ndarray
    """[M] Whether its lane goes no further."""
    states: np.ndarray
    actions: np.ndarray
    next_states: np.ndarray
    terminated: np.ndarray

    @classmethod
    def shown(cls, demos: Demos, dynamics: Dynamics, rng: np.random.Generator) -> "Steps":
        """The model supplies a last observation that is missing."""
        parts = []
        for lane, episode in enumerate(demos):
            times, next_states = np.arange(len(episode)), episode.observations[1:]
            if len(next_states) < len(episode):
                next_states = np.vstack([next_states, dynamics.step(episode.states[-1:], episode.actions[-1:], rng)[0]])
            last, lanes = times == times[-1], np.full(len(times), lane)
            parts.append((lanes, times, last, episode.states, episode.actions, next_states, last & episode.terminated))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def features(self, reward: LinearReward, rows: np.ndarray | slice) -> np.ndarray:
        return reward.columns(self.states[rows], self.actions[rows], self.next_states[rows], self.terminated[rows])


class Trials:
    """Runs policies in the model, or in the environment itself if `real`: a learned model drifts over long runs."""

    def __init__(self, env: gym.Env, dynamics: Dynamics, real: bool, seed: int) -> None:
        self.env, self.dynamics, self.real, self.seed = env, dynamics, real, seed
        self.step_limit, self.env_steps = step_limit(env) or OWN_STEP_LIMIT, 0

    def run(self, policy: Policy, max_steps: int | None = None, starts: np.ndarray | None = None) -> Steps:
        """From fresh starts or, in a model, from `starts` [L, D]. Every run meets the same random numbers."""
        rng, max_steps, log = np.random.default_rng([self.seed, 2]), max_steps or self.step_limit, []

        def logged(states: np.ndarray, groups: np.ndarray) -> np.ndarray:
            log.append(states)
            return policy(states)

        def advance(lanes: np.ndarray, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return self.dynamics.step(states, actions, rng)

        if starts is not None:
            rollouts = roll_out(advance, logged, starts, np.zeros(len(starts), int), max_steps)
        elif self.real:
            with closing(RealPractice(self.env, REAL_LANES * max_steps, rng)) as practice:
                rollouts = practice.run(logged, 1, REAL_LANES, max_steps)
            self.env_steps += practice.steps_taken
        else:
            rollouts = ModelPractice(self.env, self.dynamics, rng).run(logged, 1, MODEL_LANES, max_steps)
        lanes, times = rollouts.lanes, np.arange(len(log)).repeat(list(map(len, log)))
        last = times == rollouts.steps[lanes] - 1
        terminated = last & rollouts.terminated[lanes]
        return Steps(lanes, times, last, np.concatenate(log), rollouts.actions, rollouts.next_states, terminated)
