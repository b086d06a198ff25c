"""Scripted demonstrators for the built-in domains. They stand in for a person, so they may know the goal."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.demos.scripted.car import CarScript
from rhirl_gym.demos.scripted.highway import HighwayScript
from rhirl_gym.demos.scripted.lander import LanderScript
from rhirl_gym.demos.scripted.navigation import NavigationScript
from rhirl_gym.demos.scripted.script import Script, Take
from rhirl_gym.envs import ENV_IDS
from rhirl_gym.envs.car.dynamics import MountainCar
from rhirl_gym.envs.config import EnvConfig, step_limit
from rhirl_gym.envs.domain import Domain
from rhirl_gym.envs.highway.dynamics import Highway
from rhirl_gym.envs.lander.dynamics import LunarLander
from rhirl_gym.envs.navigation.dynamics import Grid
from rhirl_gym.envs.offered import model_of
from rhirl_gym.spaces import checked_env

_SCRIPTS: dict[type, type[Script]] = {
    LunarLander: LanderScript,
    MountainCar: CarScript,
    Grid: NavigationScript,
    Highway: HighwayScript,
}


def scripted_demos(
    env: gym.Env,
    episodes: int | None = None,
    *,
    seed: int = 0,
    noise: float = 0.0,
    style: str | None = None,
    starts: ArrayLike | None = None,
    **manner: Any,
) -> Demos:
    """Demonstrate a built-in domain, as many times as the paper did unless `episodes` or `starts` [E, D] says.

    `noise` is the share of actions replaced by random ones. On the lander, `cruise=` sets the cruising height and
    `point=` where to hover; the seed draws them otherwise. `env` is left untouched.
    """
    script = _script(env)
    style = script.styles[0] if style is None else checks.one_of("style", style, script.styles)
    noise, rng = checks.number("noise", noise, 0, 1), np.random.default_rng(checks.whole("seed", seed))
    for keyword in manner:
        checks.one_of("a keyword of this demonstrator", keyword, script.keywords)
    domain: Domain = env.unwrapped.model  # type: ignore[attr-defined]
    demonstrator = script(domain, style, rng, **manner)
    if starts is None:
        chosen = list(
            demonstrator.starts(checks.whole("episodes", script.episodes if episodes is None else episodes, 1))
        )
    else:
        chosen = [domain.checked_start(start) for start in domain.as_states(starts)]
    limit = step_limit(env) or 500
    return Demos([_play(domain, take, limit, noise, rng) for take in demonstrator.takes(chosen)], EnvConfig.of(env))


def _script(env: gym.Env) -> type[Script]:
    if model_of(checked_env(env)) is None and isinstance(getattr(env.unwrapped, "model", None), Domain):
        raise ValueError(f"the scripted demonstrators cannot play through a wrapper that changes the world: {env}")
    for domain, script in _SCRIPTS.items():
        if isinstance(getattr(env.unwrapped, "model", None), domain):
            return script
    name = env.spec.id if env.spec else env
    raise ValueError(f"{name} has no scripted demonstrator, so give a file; only {', '.join(ENV_IDS)} have one")


def _play(domain: Domain, take: Take, limit: int, noise: float, rng: np.random.Generator) -> Episode:
    states, terminated = [take.start], False
    actions: list[Any] = []
    while not terminated and len(actions) < min(limit, take.max_steps or limit):
        intended = take.policy(states[-1])
        fumbled = noise and rng.random() < noise
        if ranges := domain.ranges:
            intended = intended if np.ndim(intended) else list(domain.controls.values())[intended]
            actions.append(ranges.shaped(ranges.draw(1, rng) if fumbled else ranges.clipped([intended]))[0])
        else:
            actions.append(rng.integers(domain.n_actions) if fumbled else intended)
        next_states, (terminated,), _ = domain.move(states[-1][None], domain.slipped(np.array(actions[-1:]), rng))
        states.append(next_states[0])
    return Episode(np.array(states), np.array(actions), terminated)
