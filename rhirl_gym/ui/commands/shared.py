"""Options and output that several commands share."""

import ast
import inspect
import json
import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from numbers import Real
from typing import Annotated, Any

import gymnasium as gym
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

_TRUTHS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)


def parse_value(text: str) -> Any:
    """A value typed on the command line: a Python literal, a word for true or false, or else the text itself."""
    if text.strip().lower() in _TRUTHS:
        return _TRUTHS[text.strip().lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text


def parse_starts(starts: list[str] | None) -> list[Any] | None:
    return [parse_value(start) for start in starts] if starts else None


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    for setting in settings or ():
        if "=" not in setting:
            raise ValueError(f"expected KEY=VALUE, got {setting!r}")
    return {key: parse_value(value) for key, value in (setting.split("=", 1) for setting in settings or ())}


def typed_as(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse a value that is not a flag, or not a number, where its default is one. Any text would count as true."""
    checked = dict(values)
    for name in values.keys() & defaults.keys():
        value, default = values[name], defaults[name]
        if isinstance(default, bool):
            if value not in (True, False):
                raise ValueError(f"{name} must be true or false, got {value!r}")
            checked[name] = bool(value)
        elif isinstance(default, Real) and isinstance(value, bool | str):
            raise ValueError(f"{name} must be a finite number, got {value!r}")
    return checked


def _env_defaults(env_id: str) -> dict[str, Any]:
    """Each keyword of a registered environment, with the value that it has unless it is set."""
    if (spec := gym.registry.get(env_id)) is None:
        return {}
    defaults = {"max_episode_steps": 1, "disable_env_checker": False}
    with suppress(ImportError, AttributeError, TypeError, ValueError, gym.error.Error):  # making it will say why
        entry: Any = spec.entry_point
        maker: Any = gym.envs.registration.load_env_creator(entry) if isinstance(entry, str) else entry
        defaults |= {name: parameter.default for name, parameter in inspect.signature(maker).parameters.items()}
    return defaults | spec.kwargs


def chosen_env(env_id: str | None, settings: list[str] | None, named: EnvConfig | None = None) -> EnvConfig:
    """The environment that a file `named`, as changed by --env and --set."""
    if env_id is not None:
        typed = EnvConfig.typed(env_id)
        named = named if named and named.id == typed.id else typed
    if named is None:
        raise ValueError("the file does not name its environment; give it with --env, such as --env MountainCar-v0")
    changes = typed_as(parse_settings(settings), _env_defaults(named.id)) if settings else {}
    return EnvConfig(named.id, named.settings | changes)


def command_line(*words: object) -> str:
    """A command to suggest, quoted for this platform's shell."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(list(map(str, words)))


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
