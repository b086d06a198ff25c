"""`rhirl record`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from rhirl_gym.ui.commands.shared import EnvArgument, Settings, chosen_env, parse_settings, parse_value


def record(
    env_id: EnvArgument,
    file: Annotated[Path, typer.Argument(help="The JSON Lines file that kept episodes are added to.")],
    settings: Settings = None,
    start: Annotated[str | None, typer.Option(help="Begin every episode in this state, such as 5,0,0,0,0.")] = None,
    fps: Annotated[float | None, typer.Option(help="Steps a second; by default, a pace that a person can fly.")] = None,
    episodes: Annotated[int | None, typer.Option(min=1, help="Close the window once this many are kept.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Fixes the sequence of starts.")] = None,
    keys: Annotated[
        list[str] | None, typer.Option("--key", metavar="KEY=ACTION", help="A key, such as left=0. Repeatable.")
    ] = None,
    idle: Annotated[
        int | None, typer.Option(help="The action while no key is down. Without one, the world waits for a key.")
    ] = None,
) -> None:
    """Demonstrate by keyboard; then fit an agent, watch it and correct it, in the same window."""
    import rhirl_gym as rg

    demos = rg.record(
        chosen_env(env_id, settings),
        file,
        fps=fps,
        start=None if start is None else parse_value(start),
        seed=seed,
        episodes=episodes,
        keys=parse_settings(keys),
        idle=idle,
    )
    if not demos:
        print("No episode was kept.")
        return
    corrections = sum(episode.fragment for episode in demos)
    print(f"{file} now holds demonstrations: {len(demos) - corrections}, corrections: {corrections}")
    print("Next:", shlex.join(["rhirl", "train", str(file), "--out", str(file.with_suffix(".agent"))]))
