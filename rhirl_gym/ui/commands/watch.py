"""`rhirl watch`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from rhirl_gym.ui.commands.opening import Sb3File, VecNormalizeFile, open_agent, open_demos
from rhirl_gym.ui.commands.shared import EnvId, Seed, Settings, Starts, parse_starts, progress_bars


def watch(
    file: Annotated[Path | None, typer.Argument(help="A saved agent, or demonstrations to replay.")] = None,
    beside: Annotated[Path | None, typer.Option(help="A second saved agent, to fly from the same starts.")] = None,
    gif: Annotated[Path | None, typer.Option(help="Write this GIF instead of opening a window.")] = None,
    episodes: Annotated[int | None, typer.Option(min=1, help="Stop after this many; an agent's GIF has 3.")] = None,
    starts: Starts = None,
    fps: Annotated[float | None, typer.Option(help="Steps a second.")] = None,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Cut each episode short after this many.")] = None,
    env_id: EnvId = None,
    settings: Settings = None,
    sb3: Sb3File = None,
    vecnormalize: VecNormalizeFile = None,
    seed: Seed = 0,
) -> None:
    """Play an agent or demonstrations, in a window or to a GIF. An agent flies over its learned reward."""
    from rhirl_gym.ui import watch as playing

    playing.check_output(gif)
    opened: tuple[Any, Any]
    if file is None or sb3 or vecnormalize or playing.holds_agent(file):
        opened = open_agent(file, env_id, settings, sb3, vecnormalize)
    else:
        opened = open_demos(file, env_id, settings)
    rival = None if beside is None else open_agent(beside, env_id, settings)[0]
    with progress_bars() as progress:
        playing.watch(
            *opened,
            beside=rival,
            gif=gif,
            episodes=episodes,
            seed=seed,
            starts=parse_starts(starts),
            fps=fps,
            max_steps=max_steps,
            progress=progress,
        )
    if gif is not None:
        print(f"Wrote {gif}")
