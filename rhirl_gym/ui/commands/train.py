"""`rhirl train`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rhirl_gym.agents.catalog import AGENTS, make_agent
from rhirl_gym.files import check_replaceable
from rhirl_gym.ui.commands.opening import fit_warnings_unprinted, open_demos
from rhirl_gym.ui.commands.shared import (
    AsJson,
    EnvId,
    Seed,
    Settings,
    command_line,
    parse_settings,
    print_json,
    progress_bars,
    typed_as,
)

Horizon = Annotated[
    str | None, typer.Option(metavar="STEPS|auto", help="Steps of lookahead; each domain has a default.")
]
Hurry = Annotated[bool, typer.Option("--hurry", help="Finish as fast as possible, not in the demonstrator's style.")]
NoRehearsal = Annotated[bool, typer.Option("--no-rehearse", help="Keep the most likely reward as it is.")]
TaskOption = Annotated[
    str | None, typer.Option("--task", help="reach, stay, survive or route; by default, what the demonstrations show.")
]
AgentOptions = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="KEY=VALUE", help="A keyword of the agent, such as max_memory=4. Repeatable."),
]


def agent_options(options: list[str] | None, hurry: bool, no_rehearse: bool, task: str | None) -> dict[str, object]:
    chosen = typed_as(parse_settings(options), {"hurry": False, "rehearse": True}) | ({"task": task} if task else {})
    if reserved := chosen.keys() & {"name", "env", "seed"}:
        raise ValueError(f"an agent has no option {min(reserved)}; see --agent, --env and --seed")
    return chosen | ({"hurry": True} if hurry else {}) | ({"rehearse": False} if no_rehearse else {})


def parse_horizon(text: str | None) -> int | str | None:
    if text is None or text == "auto":
        return text
    if not text.isdecimal():
        raise ValueError(f"--horizon takes a whole number from 0, or auto; got {text!r}")
    return int(text)


def train(
    file: Annotated[Path, typer.Argument(help="Demonstrations, in any supported format.")],
    out: Annotated[Path | None, typer.Option(help="Where to save the agent; by default, FILE's stem + .agent.")] = None,
    agent: Annotated[str, typer.Option(help=f"One of {', '.join(AGENTS)}.")] = "rhirl",
    horizon: Horizon = None,
    task: TaskOption = None,
    hurry: Hurry = False,
    no_rehearse: NoRehearsal = False,
    options: AgentOptions = None,
    env_id: EnvId = None,
    settings: Settings = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Learn from demonstrations, and save the agent."""
    from rhirl_gym.agents.storage.file import is_agent_file

    demos, config = open_demos(file, env_id, settings)
    out = out or (file.with_suffix(".agent") if file.is_file() else Path(f"{file}.agent"))
    check_replaceable(out, "a saved agent", is_agent_file)
    chosen = {"horizon": parse_horizon(horizon)} | agent_options(options, hurry, no_rehearse, task)
    learner = make_agent(agent, config.make(), seed, **chosen)
    with progress_bars() as progress, fit_warnings_unprinted():
        learner.fit(demos, progress=progress)
    learner.save(out)
    if as_json:
        print_json({"agent": agent, "env": config.id, "file": str(out)} | asdict(learner.report))
    else:
        print(learner.report)
        print(f"Saved {out}. Next: {command_line('rhirl', 'evaluate', out)}")
