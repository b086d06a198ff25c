"""Options and output that several commands share."""

import ast
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.progress import Progress

EnvId = Annotated[
    str | None,
    typer.Option("--env", help="The environment's id, where the file does not name it; MODULE:ID for your own."),
]
EnvArgument = Annotated[str, typer.Argument(metavar="ENV", help="An environment's id, such as RHIRLLunarLander-v0.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="An environment keyword, such as pad=40,55,0,10. Repeatable."),
]
Starts = Annotated[
    list[str] | None,
    typer.Option("--start", metavar="STATE", help="One episode from here instead, such as 5,0,0,0,0. Repeatable."),
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def parse_value(text: str) -> Any:
    """A value typed on the command line: a Python literal, true or false, or else the text itself."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError, TypeError):
        return text


def parse_starts(starts: list[str] | None) -> list[Any] | None:
    return [parse_value(start) for start in starts] if starts else None


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    for setting in settings or ():
        if "=" not in setting:
            raise ValueError(f"expected KEY=VALUE, got {setting!r}")
    return {key: parse_value(value) for key, value in (setting.split("=", 1) for setting in settings or ())}


def chosen_env(env_id: str | None, settings: list[str] | None, named: EnvConfig | None = None) -> EnvConfig:
    """The environment that a file `named`, as changed by --env and --set."""
    if env_id is not None:
        typed = EnvConfig.typed(env_id)
        named = named if named and named.id == typed.id else typed
    if named is None:
        raise ValueError("the file does not name its environment; give it with --env, such as --env MountainCar-v0")
    return EnvConfig(named.id, named.settings | parse_settings(settings))


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Show a bar for each stage of the work, on standard error if that is a terminal."""
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, disable=not console.is_terminal) as bars:
        tasks: dict[str, rich.progress.TaskID] = {}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total, visible=done < total)

        yield show
