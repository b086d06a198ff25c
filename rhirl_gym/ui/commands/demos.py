"""`rhirl demos`"""

import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import gymnasium as gym
import numpy as np
import typer
from typer.core import TyperGroup

from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.demos.formats import FORMATS, format_for, load_demos
from rhirl_gym.demos.formats.errors import printable
from rhirl_gym.demos.formats.origin import Origin, difference
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.ui.commands.shared import (
    AsJson,
    EnvArgument,
    EnvId,
    Seed,
    Settings,
    chosen_env,
    print_json,
    progress_bars,
)

MOST_SCRIPTED = 100_000

File = Annotated[Path, typer.Argument(help="Demonstrations in any format, or a local Minari id.")]
Out = Annotated[Path, typer.Option("--out", "-o", help="A .jsonl, .csv or .tsv, or a Minari folder such as runs-v0.")]
Format = Annotated[str | None, typer.Option(help=f"One of {', '.join(FORMATS)}; by default, as --out is named.")]
Force = Annotated[bool, typer.Option("--force", help="Replace --out if it exists.")]


class _DescribeByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A plain word that names no file is taken for a command, so that a typo is reported as one."""
        if args and args[0] not in (*self.commands, "--help") and (Path(args[0]).exists() or not args[0].isalpha()):
            args = ["describe", *args]
        return super().parse_args(ctx, args)


demos = typer.Typer(
    cls=_DescribeByDefault,
    help="Describe, write, convert, merge and clean demonstrations. With only a file, describe it.",
    no_args_is_help=True,
)


@demos.command()
def describe(
    file: File,
    env_id: EnvId = None,
    settings: Settings = None,
    list_episodes: Annotated[bool, typer.Option("--list", help="List every episode.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say what a file holds, and which of its episodes are bad."""
    from rhirl_gym.demos.tidying import faults

    found = _open(file, env_id, settings, env_needed=False)
    origin = Origin.named(found.env)
    bad = faults(found) if origin.action_space is not None else {}
    actions, actions_text = _actions(found, origin)
    listing = [{"episode": n, "steps": len(e), "ending": _ending(e), "fault": bad.get(n)} for n, e in enumerate(found)]
    summary = _summary(found, file)
    if as_json:
        print_json(summary | {"state_size": found[0].observations.shape[1], "actions": actions, "list": listing})
        return
    endings, lengths = Counter(map(_ending, found)), list(map(len, found))
    lines = {
        "File": file,
        "Environment": _env_text(origin),
        "Episodes": f"{len(found)}: {', '.join(f'{count} {ending}' for ending, count in endings.items())}",
        "Steps": f"{summary['steps']:,} ({min(lengths)} to {max(lengths)} an episode)",
        "State size": found[0].observations.shape[1],
        "Actions": actions_text,
        "Bad episodes": _numbers_text(list(bad)) or ("none" if origin.model else "not checked against a model"),
    }
    for label, value in lines.items():
        print(printable(f"{label:<14}{value}"))
    if list_episodes:
        print("\nEpisode  Steps  Ending      Fault")
        for row in listing:
            print(f"{row['episode']:>7}  {row['steps']:>5}  {row['ending']:<10}  {row['fault'] or ''}".rstrip())
    elif bad:
        print("--list says why; `rhirl demos drop --bad` removes them.")


@demos.command()
def scripted(
    env_id: EnvArgument,
    out: Out,
    episodes: Annotated[
        int | None, typer.Option(min=1, max=MOST_SCRIPTED, help="By default, the few that the domain needs.")
    ] = None,
    noise: Annotated[float, typer.Option(min=0, max=1, help="The chance of a random action at each step.")] = 0.0,
    style: Annotated[str | None, typer.Option(help="The demonstrator's manner; a wrong name lists them.")] = None,
    seed: Seed = 0,
    settings: Settings = None,
    format: Format = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write scripted demonstrations."""
    from rhirl_gym.demos.scripted import scripted_demos

    format = _checked_out(out, format, force)
    with chosen_env(env_id, settings).make() as env:
        _save(scripted_demos(env, episodes, seed=seed, noise=noise, style=style), out, format, as_json)


@demos.command()
def convert(
    file: File,
    out: Out,
    env_id: EnvId = None,
    settings: Settings = None,
    format: Format = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a file's episodes in another format."""
    merge([file], out, env_id, settings, format, force, as_json)


@demos.command()
def merge(
    files: Annotated[list[Path], typer.Argument(help="Demonstrations of one environment, in any formats.")],
    out: Out,
    env_id: EnvId = None,
    settings: Settings = None,
    format: Format = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write the episodes of several files as one."""
    from rhirl_gym.demos.tidying import merged

    format, opened = _checked_out(out, format, force), []
    with progress_bars() as progress:
        for number, file in enumerate(files):
            progress("Reading", number, len(files))
            opened.append(_open(file, env_id, settings))
    _save(merged(opened), out, format, as_json)


@demos.command()
def drop(
    file: File,
    out: Out,
    episodes: Annotated[list[str] | None, typer.Option(help="These, counted from 0, such as 0,3,5-7.")] = None,
    bad: Annotated[bool, typer.Option("--bad", help="Those that the environment cannot have produced.")] = False,
    unfinished: Annotated[bool, typer.Option("--unfinished", help="Those cut short; fragments stay.")] = False,
    env_id: EnvId = None,
    settings: Settings = None,
    format: Format = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a file without some of its episodes. With no choice given, the bad ones are left out."""
    from rhirl_gym.demos.tidying import faults

    format, found = _checked_out(out, format, force), _open(file, env_id, settings)
    reasons = dict.fromkeys(_numbers(",".join(episodes), len(found)) if episodes else (), "chosen")
    if unfinished:
        reasons |= {number: "unfinished" for number, episode in enumerate(found) if _ending(episode) == "truncated"}
    if bad or not (episodes or unfinished):
        reasons |= faults(found)
    if len(reasons) == len(found):
        raise ValueError(f"{file}: that would drop all {len(found)} episodes (episode 0: {reasons[0]})")
    kept = Demos((episode for number, episode in enumerate(found) if number not in reasons), found.env)
    _save(kept, out, format, as_json, [{"episode": number, "reason": reasons[number]} for number in sorted(reasons)])


def _open(file: Path, env_id: str | None, settings: list[str] | None, env_needed: bool = True) -> Demos:
    """--env and --set say what a file leaves unsaid; they never relabel one that names its environment."""
    found = load_demos(file, chosen_env(env_id, settings) if env_id else None)
    if found.env is None and (env_needed or settings):
        raise ValueError(f"{file} does not name its environment; give it with --env, such as --env MountainCar-v0")
    if (env_id or settings) and (other := difference(found.env, chosen_env(env_id, settings, found.env))):
        raise ValueError(f"{file} was recorded in {other}")
    return found


def _checked_out(out: Path, format: str | None, force: bool) -> str:
    format = format_for(out, format)
    if out.exists() and not force:
        raise ValueError(f"{out} exists; choose another name{'' if out.is_dir() else ', or replace it with --force'}")
    return format


def _save(found: Demos, out: Path, format: str, as_json: bool, dropped: list[dict] | None = None) -> None:
    found.save(out, format)
    summary = _summary(found, out)
    if as_json:
        print_json(summary | {"format": format} | ({} if dropped is None else {"dropped": dropped}))
        return
    for row in dropped or ():
        print(f"Dropped episode {row['episode']}: {row['reason']}")
    print(f"Wrote {len(found)} episode{'s' * (len(found) != 1)}, {summary['steps']:,} steps, to {out}")


def _summary(found: Demos, file: Path) -> dict[str, Any]:
    env = found.env and asdict(found.env)
    return {"file": str(file), "env": env, "episodes": len(found), "steps": sum(map(len, found))}


def _actions(found: Demos, origin: Origin) -> tuple[dict, str]:
    """How often each action was taken, or the span of continuous ones; and that in words."""
    if found.actions.dtype.kind == "f" or (origin.spaces and origin.spaces.ranges):
        rows = found.actions.reshape(len(found.actions), -1)
        span = {"least": rows.min(axis=0).tolist(), "most": rows.max(axis=0).tolist()}
        return span, "continuous: " + ", ".join(
            f"{low:.3g} to {high:.3g}" for low, high in zip(*span.values(), strict=True)
        )
    names, counts = dict(enumerate(origin.action_names)), np.unique(found.actions, return_counts=True, axis=0)
    taken = {
        names.get(int(a), str(a)) if a.ndim == 0 else str(a.tolist()): int(n) for a, n in zip(*counts, strict=True)
    }
    return taken, ", ".join(f"{name}: {count:,}" for name, count in taken.items())


def _ending(episode: Episode) -> str:
    if episode.failed:
        return "failed"
    return "fragment" if episode.fragment else "terminated" if episode.terminated else "truncated"


def _env_text(origin: Origin) -> str:
    """The id, and the settings that are not the defaults."""
    if origin.config is None:
        return "not named; give it with --env"
    if origin.action_space is None:
        return f"{origin.name!r}, which is not {'installed' if origin.name in gym.registry else 'registered'} here"
    try:
        defaults = getattr(Origin.of(EnvConfig(origin.name)).config, "settings", {})
    except ValueError:
        defaults = {}
    changed = [f"{key}={value!r:.60}" for key, value in origin.config.settings.items() if defaults.get(key) != value]
    return ", ".join([origin.name, *changed])


def _numbers_text(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers[:20])) + (f" and {len(numbers) - 20} more" if len(numbers) > 20 else "")


def _numbers(text: str, count: int) -> list[int]:
    """Episode numbers from text such as 0,3,5-7."""
    numbers: list[int] = []
    for part in text.split(","):
        span = re.fullmatch(r"(\d+)(?:-(\d+))?", part.strip())
        if not span or not int(span[1]) <= (last := int(span[2] or span[1])) < count:
            raise ValueError(f"expected episodes from 0 to {count - 1}, written as 0,3,5-7; got {part!r}")
        numbers += range(int(span[1]), last + 1)
    return numbers
