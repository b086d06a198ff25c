"""Recording demonstrations by keyboard, in a window."""

import os
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
from numpy.typing import ArrayLike

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.progress import in_notebook
from rhirl_gym.ui.interactive.opening import open_session
from rhirl_gym.ui.window import loop


def record(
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
) -> Demos:
    """Open a window, append each episode that the user keeps to `path`, and return all that the file holds.

    `fps` is steps a second, and `episodes` closes the window once that many more are kept. `keys` maps key names to
    actions, such as {"left": 0, "right": 2}; our own domains and Gymnasium's have theirs already. `idle` is the
    action while no key is down; where there is none, the world waits for each press.

    F fits `agent`, a name as in `rhirl train`, with its `horizon` and `task`, and saves it to `out` if that is given.
    """
    loop.require_display(
        "in a notebook, use rg.RecorderWidget(env, path)"
        if in_notebook()
        else "recording needs one (`rhirl demos` writes scripted demonstrations without)"
    )
    learner: dict[str, Any] = {"agent": agent, "horizon": horizon, "task": task, "out": out}
    with open_session(
        env, path, fps=fps, start=start, seed=seed, episodes=episodes, keys=keys, idle=idle, **learner
    ) as session:
        loop.run(session, f"rhirl record: {session.pupil.home.id}", spare_lines=2)
    return session.logbook.demos()
