"""Watching an agent or a recording, in a window or as a GIF."""

import os
from collections.abc import Iterator
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.agents.catalog import load_agent
from rhirl_gym.agents.storage import is_agent_file
from rhirl_gym.demos.checking import check_spaces
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats import load_demos
from rhirl_gym.envs.canvas import as_array
from rhirl_gym.envs.config import EnvConfig, step_limit
from rhirl_gym.progress import Progress, silent
from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.rollouts.playing import OWN_STEP_LIMIT
from rhirl_gym.ui.insight import reward_map
from rhirl_gym.ui.interactive.flight import LiveFlight, Replay
from rhirl_gym.ui.interactive.gif import write_gif
from rhirl_gym.ui.interactive.playback import Playback
from rhirl_gym.ui.interactive.stage import Stage, staged
from rhirl_gym.ui.interactive.view import frame
from rhirl_gym.ui.window import loop

GIF_EPISODES = 3
GIF_FRAME = 0.05
"""Seconds."""


def watch(
    subject: Any,
    env: gym.Env | EnvConfig | str | None = None,
    *,
    gif: str | os.PathLike[str] | None = None,
    episodes: int | None = None,
    seed: int = 0,
    starts: Any = None,
    fps: float | None = None,
    max_steps: int | None = None,
    progress: Progress = silent,
) -> None:
    """Play an agent, or replay `Demos`; `subject` may also be the path of either. With `gif`, no display is needed.

    An agent flies once from each of `starts` [E, D], or else from seeded starts: three in a GIF, and in a window
    until it is closed. `env` defaults to the subject's own. `fps` is steps a second.
    """
    seed = checks.whole("seed", seed)
    for name, value in ("episodes", episodes), ("max_steps", max_steps):
        if value is not None:
            checks.whole(name, value, 1)
    check_output(gif)
    if isinstance(subject, str | os.PathLike):
        subject = _opened(subject, EnvConfig.typed(env) if isinstance(env, str) else env)
    if (env := env or getattr(subject, "env", None)) is None:
        raise ValueError(f"{type(subject).__name__} does not name its environment; give it with --env or env=")

    with staged(env) as stage:
        flights: Iterator[LiveFlight | Replay]
        total: int | None
        if isinstance(subject, Demos):
            if starts is not None:
                raise ValueError("a replay begins where it was recorded; starts are for agents")
            check_spaces(subject, stage.env)
            flights, total = (Replay(episode, max_steps) for episode in subject), len(subject)
            pilot, title = None, "Demonstrations"
        else:
            flights, total = _live_flights(stage, seed, starts, max_steps)
            pilot, title = Actor(subject, stage.env, stage.env.reset(seed=seed)[0]), _name(subject)
            stage.show_reward(reward_map(subject, stage.env))
        total = min(filter(None, (episodes, total)), default=GIF_EPISODES if gif else None)
        player = Playback(
            stage,
            islice(flights, total),
            pilot,
            fps=stage.env.metadata.get("render_fps", 30) if fps is None else fps,
            title=title,
            total=total,
            interactive=gif is None,
        )
        if gif is None:
            loop.run(player, "rhirl watch")
        else:
            write_gif(_frames(player, total or 0, progress), gif, round(1000 * GIF_FRAME))


def check_output(gif: str | os.PathLike[str] | None) -> None:
    if gif is None:
        loop.require_display("write a GIF instead, with --gif FILE or gif=")
    elif Path(gif).suffix.lower() != ".gif":
        raise ValueError(f"expected a GIF's name to end in .gif, got {gif}")


def holds_agent(path: str | os.PathLike[str]) -> bool:
    """Or was meant to, so that a damaged agent is not reported as damaged demonstrations."""
    return Path(path).suffix in (".agent", ".zip") or (Path(path).is_file() and is_agent_file(path))


def _opened(path: str | os.PathLike[str], env: gym.Env | EnvConfig | None) -> Any:
    if not holds_agent(path):
        return load_demos(path, env)
    return load_agent(path, env.make() if isinstance(env, EnvConfig) else env)


def _name(agent: Any) -> str:
    return getattr(agent, "__name__", type(agent).__name__)


def _live_flights(
    stage: Stage, seed: int, starts: Any, max_steps: int | None
) -> tuple[Iterator[LiveFlight], int | None]:
    """The flights, each begun when it is asked for, and their number if they have one."""
    limit = max_steps or step_limit(stage.env) or OWN_STEP_LIMIT
    chosen = None if starts is None else stage.checked_starts(starts)
    flights = (
        LiveFlight(stage.env, None if number else seed, start, limit)
        for number, start in enumerate(chosen or repeat(None))
    )
    return flights, len(chosen) if chosen else None


def _frames(player: Playback, total: int, progress: Progress) -> Iterator[np.ndarray]:
    while not player.done:
        yield as_array(frame(player))
        player.tick(GIF_FRAME)
        progress("drawing", player.finished, total)
