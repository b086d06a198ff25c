"""Watching an agent or a recording, in a window, in a notebook or as a GIF."""

import math
import os
from base64 import b64encode
from collections.abc import Iterator
from html import escape
from itertools import islice, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.agents.catalog import load_agent
from rhirl_gym.agents.storage.file import is_agent_file
from rhirl_gym.demos.checking import check_spaces
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats import load_demos
from rhirl_gym.envs.canvas import as_array
from rhirl_gym.envs.config import EnvConfig, step_limit
from rhirl_gym.progress import Progress, automatic, in_notebook
from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.rollouts.playing import OWN_STEP_LIMIT
from rhirl_gym.ui.insight import reward_map
from rhirl_gym.ui.interactive.flight import LiveFlight, Replay
from rhirl_gym.ui.interactive.gif import write_gif
from rhirl_gym.ui.interactive.playback import Playback
from rhirl_gym.ui.interactive.player import said_by
from rhirl_gym.ui.interactive.rival import Rival
from rhirl_gym.ui.interactive.stage import Stage, route_of, staged
from rhirl_gym.ui.interactive.view import frame
from rhirl_gym.ui.window import loop

GIF_EPISODES = 3
GIF_FRAME = 0.05
"""Seconds."""
INLINE_SECONDS = 15
"""Of each episode in a notebook, unless `max_steps` says otherwise."""


def watch(
    subject: Any,
    env: gym.Env | EnvConfig | str | None = None,
    *,
    beside: Any = None,
    gif: str | os.PathLike[str] | None = None,
    episodes: int | None = None,
    seed: int = 0,
    starts: Any = None,
    fps: float | None = None,
    max_steps: int | None = None,
    progress: Progress = automatic,
) -> None:
    """Play an agent, or replay `Demos`; `subject` may also be the path of either.

    It plays in a window, or below the cell in a notebook. With `gif` it is written there instead.

    An agent flies once from each of `starts` [E, D], or else from seeded starts: in a window until it is closed, and
    otherwise three. A second agent, `beside`, flies from the same starts. `env` defaults to the subject's own. `fps`
    is steps a second.
    """
    seed = checks.whole("seed", seed)
    for name, value in ("episodes", episodes), ("max_steps", max_steps):
        if value is not None:
            checks.whole(name, value, 1)
    check_output(gif)
    inline = gif is None and in_notebook()
    subject, beside = _opened(subject, env), _opened(beside, env)
    if (env := env or getattr(subject, "env", None)) is None:
        raise ValueError(f"{type(subject).__name__} does not name its environment; give it with --env or env=")

    with staged(env) as stage:
        fps = checks.number("fps", stage.env.metadata.get("render_fps", 30) if fps is None else fps, 0.1, 1000)
        if inline and max_steps is None:
            max_steps = math.ceil(INLINE_SECONDS * fps)
        flights: Iterator[LiveFlight | Replay]
        total: int | None
        if isinstance(subject, Demos):
            if starts is not None or beside is not None:
                raise ValueError("a replay shows what was recorded; starts are for agents, and so is beside")
            check_spaces(subject, stage.env)
            flights, pilot, title = (Replay(episode, max_steps) for episode in subject), None, "Demonstrations"
            total = min(len(subject), GIF_EPISODES) if inline and episodes is None else len(subject)
        else:
            flights, total = _live_flights(stage, seed, starts, max_steps)
            pilot, title = Actor(subject, stage.env, stage.env.reset(seed=seed)[0]), _name(subject)
            stage.show(reward_map(subject, stage.env), route_of(subject))
        total = min(filter(None, (episodes, total)), default=GIF_EPISODES if gif or inline else None)
        player = Playback(
            stage, islice(flights, total), pilot, fps=fps, title=title, total=total, words=said_by(subject)
        )
        if beside is not None and isinstance(player.flight, LiveFlight):
            player.rival = Rival(beside, _name(beside), stage, player.flight)
        if gif is not None:
            _film(player, gif, progress)
        elif inline:
            _play_inline(player, progress)
        else:
            loop.run(player, "rhirl watch")


def check_output(gif: str | os.PathLike[str] | None) -> None:
    if gif is None and not in_notebook():
        loop.require_display("write a GIF instead, with --gif FILE or gif=")
    elif gif is not None and Path(gif).suffix.lower() != ".gif":
        raise ValueError(f"expected a GIF's name to end in .gif, got {gif}")


def holds_agent(path: str | os.PathLike[str]) -> bool:
    """Or was meant to, so that a damaged agent is not reported as damaged demonstrations."""
    return Path(path).suffix in (".agent", ".zip") or (Path(path).is_file() and is_agent_file(path))


def _opened(path: Any, env: gym.Env | EnvConfig | str | None) -> Any:
    """What a path holds. Anything else is open already."""
    if not isinstance(path, str | os.PathLike):
        return path
    env = EnvConfig.typed(env) if isinstance(env, str) else env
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
        LiveFlight(stage.env, seed + number, start, limit) for number, start in enumerate(chosen or repeat(None))
    )
    return flights, len(chosen) if chosen else None


def _film(player: Playback, path: str | os.PathLike[str], progress: Progress) -> None:
    def frames() -> Iterator[np.ndarray]:
        while not player.done:
            yield as_array(frame(player, hints=False))
            player.tick(GIF_FRAME)
            progress("drawing", player.finished, player.total or 0)

    write_gif(frames(), path, round(1000 * GIF_FRAME))


def _play_inline(player: Playback, progress: Progress) -> None:
    """As a GIF, which needs no kernel once it is drawn, and stays in a saved notebook."""
    from IPython.display import HTML, display

    with TemporaryDirectory() as folder:
        _film(player, path := Path(folder, "inline.gif"), progress)
        data = b64encode(path.read_bytes()).decode()
    display(HTML(f'<img src="data:image/gif;base64,{data}" alt="{escape(player.pilot_name)}" style="max-width:100%">'))
