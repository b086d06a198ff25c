"""Teaching an agent in rounds, with a policy as the teacher."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.envs.domain import Domain
from rhirl_gym.envs.offered import model_of
from rhirl_gym.learning.report import PoorFitWarning
from rhirl_gym.progress import Progress, silent
from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.rollouts.collecting import collect
from rhirl_gym.rollouts.playing import Playthrough
from rhirl_gym.spaces import flattened

MOST_ROUNDS = 1000


def dagger(
    agent: Any,
    expert: Any,
    demos: Demos | Iterable[Episode] | None = None,
    *,
    rounds: int = 4,
    seed: int = 0,
    progress: Progress = silent,
) -> Demos:
    """Fit `agent` to `demos`, or to one episode of `expert`; then in each round ask the expert for more, and refit.

    A reward learner, in a domain that can begin anywhere, asks for an episode from the start that it suggests. Any
    other agent plays an episode, and the expert says what it would have done at each step (DAgger; Ross et al., 2011).
    The expert is any policy that `collect` takes. It returns all the demonstrations, to which `agent` is now fitted.
    """
    if not hasattr(agent, "fit") or not isinstance(env := getattr(agent, "env", None), gym.Env):
        raise ValueError(f"expected one of rhirl_gym's agents, such as RHIRL(env); got {type(agent).__name__}")
    checks.whole("rounds", rounds, 0, MOST_ROUNDS)
    first, *seeds = np.random.SeedSequence(checks.whole("seed", seed)).generate_state(rounds + 1).tolist()
    episodes = list(collect(expert, env, 1, first) if demos is None else Demos(demos))
    for done, drawn in enumerate(seeds):
        progress("teaching", done, rounds)
        with warnings.catch_warnings(action="ignore", category=PoorFitWarning):  # only the last fit need be good
            agent.fit(episodes)
        if hasattr(agent, "suggest_starts") and isinstance(model_of(env), Domain):
            episodes += collect(expert, env, seed=drawn, starts=agent.suggest_starts(1, seed=drawn))
        else:
            episodes += _labels(agent, expert, env, drawn)
    agent.fit(taught := Demos(episodes, EnvConfig.of(env)))
    progress("teaching", rounds, rounds)
    return taught


def _labels(agent: Any, expert: Any, env: gym.Env, seed: int) -> Iterator[Episode]:
    """A fragment of one step for each state in an episode of the agent's."""
    path = Playthrough(agent, env, 1, np.random.SeedSequence(seed), record=True).paths[0]
    teacher = Actor(expert, env, path[0][0])
    for observation, _ in path:
        yield Episode(flattened([observation]), teacher([observation]), fragment=True)
