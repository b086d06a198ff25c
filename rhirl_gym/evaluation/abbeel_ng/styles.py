"""The highway experiment: each driving style, learned from one two-minute drive."""

import warnings
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.agents.catalog import make_agent
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.scripted import scripted_demos
from rhirl_gym.envs.highway.dynamics import LANES, Highway, lanes_of
from rhirl_gym.learning.report import PoorFitWarning
from rhirl_gym.rollouts.collecting import collect

HIGHWAY, DRIVES = "RHIRLHighway-v0", 5
LEARNERS = {"apprenticeship": "Apprenticeship", "rhirl": "RHIRL"}


def style_rows(style: str, seed: int) -> list[dict[str, Any]]:
    """How the scripted driver and each learner drive from the same starts in new traffic, as JSON values."""
    taught_in, env = gym.make(HIGHWAY, traffic_seed=seed), gym.make(HIGHWAY, traffic_seed=seed + 1)
    highway, demos = Highway(traffic_seed=seed + 1), scripted_demos(taught_in, style=style, seed=seed)
    starts = highway.starts(np.random.default_rng(seed), DRIVES)
    drives = {"Scripted driver": scripted_demos(env, style=style, seed=seed, starts=starts)}
    with warnings.catch_warnings(action="ignore", category=PoorFitWarning):  # the table shows every failure
        for learner, name in LEARNERS.items():
            agent: Any = make_agent(learner, taught_in, seed).fit(demos)
            drives[name] = collect(agent.transfer(env, rehearse=False), env, starts=starts)
    return [{"style": style, "driver": name} | _habits(highway, driven) for name, driven in drives.items()]


def _habits(highway: Highway, drives: Demos) -> dict[str, Any]:
    shares = np.bincount(lanes_of(drives.states), minlength=len(LANES)) / len(drives.states)
    *_, collided = highway.move(drives.states, drives.actions)
    return {"collisions": int(collided.sum()) / len(drives), "shares": dict(zip(LANES, shares.tolist(), strict=True))}
