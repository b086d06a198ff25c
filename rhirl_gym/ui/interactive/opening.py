"""A session from what the user gave. Mistakes are refused here, before anything is shown."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium as gym
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.agents.catalog import make_agent
from rhirl_gym.agents.rhirl import RHIRL
from rhirl_gym.agents.storage.file import is_agent_file
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.files import check_replaceable
from rhirl_gym.ui.interactive.bindings import Bindings
from rhirl_gym.ui.interactive.logbook import Logbook
from rhirl_gym.ui.interactive.pupil import Pupil, Recipe
from rhirl_gym.ui.interactive.session import Session
from rhirl_gym.ui.interactive.stage import staged


@contextmanager
def open_session(
    env: gym.Env | EnvConfig | str,
    path: str | os.PathLike[str],
    *,
    fps: float | None = None,
    start: ArrayLike | None = None,
    seed: int | None = None,
    episodes: int | None = None,
    keys: Mapping[str, Any] | None = None,
    idle: Any = None,
    agent: str = "rhirl",
    horizon: int | str | None = None,
    task: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Iterator[Session]:
    """The keywords are those of `record`."""
    seed = None if seed is None else checks.whole("seed", seed)
    episodes = None if episodes is None else checks.whole("episodes", episodes, 1)
    path = Path(path).absolute()  # a notebook may change its folder while the session lasts
    if out is not None:
        if (out := Path(out).absolute()).resolve() == path.resolve():
            raise ValueError(f"the agent and the demonstrations need a file each, but both were given {out}")
        check_replaceable(out, "a saved agent", is_agent_file)
    with staged(env) as stage:
        config = named(stage.env)
        bindings = Bindings.of(stage.env, keys, idle)
        make_agent(agent, stage.env, horizon=horizon, task=task)  # which checks the three
        session = Session(
            stage,
            Logbook(path, config),
            Pupil(config, Recipe(agent, horizon, task, seed or 0), out, RHIRL(stage.env).horizon),
            bindings,
            fps=bindings.pace if fps is None else fps,
            start=None if start is None else stage.checked_starts([start])[0],
            seed=seed,
            episodes=episodes,
        )
        try:
            yield session
        finally:
            session.close()


def named(env: gym.Env | EnvConfig | str) -> EnvConfig:
    if (config := EnvConfig.given(env)) is None:
        raise ValueError(f"a recording names its environment, so it must be registered and unaltered; got {env}")
    return config
