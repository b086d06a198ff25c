"""`rhirl record`"""

from pathlib import Path
from typing import Annotated

import typer

from rhirl_gym.agents.catalog import AGENTS
from rhirl_gym.ui.commands.shared import EnvArgument, Settings, chosen_env, command_line, parse_settings, parse_value
from rhirl_gym.ui.commands.train import Horizon, TaskOption, parse_horizon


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
        str | None, typer.Option(metavar="ACTION", help="The action while no key is down; else the world waits.")
    ] = None,
    agent: Annotated[str, typer.Option(help=f"The learner that F fits: one of {', '.join(AGENTS)}.")] = "rhirl",
    horizon: Horizon = None,
    task: TaskOption = None,
    out: Annotated[Path | None, typer.Option(help="Save each agent that is fitted to this file.")] = None,
) -> None:
    """Demonstrate by keyboard. Then fit an agent, watch it and correct it, in the same window."""
    import rhirl_gym as rg

    before = _written(out)
    demos = rg.record(
        chosen_env(env_id, settings),
        file,
        fps=fps,
        start=None if start is None else parse_value(start),
        seed=seed,
        episodes=episodes,
        keys=parse_settings(keys),
        idle=None if idle is None else parse_value(idle),
        agent=agent,
        horizon=parse_horizon(horizon),
        task=task,
        out=out,
    )
    if not demos:
        print("No episode was kept.")
        return
    corrections = sum(episode.fragment for episode in demos)
    print(f"{file} now holds demonstrations: {len(demos) - corrections}, corrections: {corrections}")
    if _written(out) != before:
        print(f"Saved {out}. Next:", command_line("rhirl", "evaluate", out))
        return
    if out is not None:
        print(f"No agent was saved to {out}.")
    print("Next:", command_line("rhirl", "train", file, "--out", out or file.with_suffix(".agent")))


def _written(file: Path | None) -> int | None:
    return file.stat().st_mtime_ns if file is not None and file.exists() else None
