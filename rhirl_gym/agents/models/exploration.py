"""Gathering experience for a model, in a private copy of the environment."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np

from rhirl_gym.agents.models.base import Experience
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.copies import private_copy
from rhirl_gym.progress import Progress
from rhirl_gym.spaces import Spaces

Guide = Callable[[np.ndarray], np.ndarray]
"""States [N, D] give actions [N] that lead where the task is."""

NOISES = 0.3, 1.0, 0.1, 0.6
"""The share of random actions, episode by episode."""
LONGEST = 500
"""Steps in an episode of exploration."""
MOST_STEPS = 1_000_000
_MOST_STATES = 2000


def explore(env: gym.Env, guide: Guide, steps: int, rng: np.random.Generator, progress: Progress) -> Experience:
    """Take exactly `steps` steps. The guide leads where chance would not, and noise tries every action."""
    spaces = Spaces.of(env)
    states, next_states = np.empty((2, steps, spaces.size))
    actions, terminated, luck = rng.integers(spaces.n_actions, size=steps), np.zeros(steps, bool), rng.random(steps)
    episode = began = 0
    with private_copy(env) as private:
        observation, _ = private.reset(seed=int(rng.integers(2**31)))
        for step in range(steps):
            states[step] = observation
            if luck[step] >= NOISES[episode % len(NOISES)]:
                actions[step] = guide(states[step : step + 1])[0]
            observation, _, terminated[step], truncated, _ = private.step(int(actions[step]))
            next_states[step] = observation
            if terminated[step] or truncated or step - began == LONGEST:
                episode, began, (observation, _) = episode + 1, step, private.reset()
                progress("exploring", step, steps)
    progress("exploring", steps, steps)
    for seen in states, next_states:
        if not (finite := np.isfinite(seen).all(axis=1)).all():
            raise ValueError(f"expected finite observations, but the environment gave {seen[finite.argmin()].tolist()}")
    return Experience(states, actions, next_states, terminated)


def mimic(demos: Demos) -> Guide:
    """Does what was done in the nearest demonstrated state."""
    every = 1 + len(demos.actions) // _MOST_STATES
    spread = demos.states.std(axis=0) + 1e-9
    known, actions = demos.states[::every] / spread, demos.actions[::every]
    sizes = (known**2).sum(axis=1) / 2
    return lambda states: actions[((states / spread) @ known.T - sizes).argmax(axis=1)]
