"""`rhirl train`"""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rhirl_gym.agents.catalog import AGENTS, make_agent
from rhirl_gym.ui.commands.opening import fit_warnings_unprinted, open_demos
from rhirl_gym.ui.commands.shared import AsJson, EnvId, Seed, Settings, parse_settings, print_json, progress_bars

Hurry = Annotated[bool, typer.Option("--hurry", help="Finish as fast as possible, not in the demonstrator's style.")]
NoRehearsal = Annotated[bool, typer.Option("--no-rehearse", help="Keep the most likely reward as it is.")]
AgentOptions = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="KEY=VALUE", help="A keyword of the agent, such as max_memory=4. Repeatable."),
]


def agent_options(options: list[str] | None, hurry: bool, no_rehearse: bool) -> dict[str, object]:
    chosen = parse_settings(options)
    if reserved := chosen.keys() & {"name", "env", "seed"}:
        raise ValueError(f"an agent has no option {min(reserved)}; see --agent, --env and --seed")
    return chosen | ({"hurry": True} if hurry else {}) | ({"rehearse": False} if no_rehearse else {})


def train(
    file: Annotated[Path, typer.Argument(help="Demonstrations, in any supported format.")],
    out: Annotated[Path | None, typer.Option(help="Where to save the agent; by default, FILE's name + .agent.")] = None,
    agent: Annotated[str, typer.Option(help=f"One of {', '.join(AGENTS)}.")] = "rhirl",
    horizon: Annotated[int | None, typer.Option(min=0, help="Steps of lookahead; each domain has a default.")] = None,
    hurry: Hurry = False,
    no_rehearse: NoRehearsal = False,
    options: AgentOptions = None,
    env_id: EnvId = None,
    settings: Settings = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Learn from demonstrations, and save the agent."""
    from rhirl_gym.agents.storage import is_agent_file

    demos, config = open_demos(file, env_id, settings)
    out = out or (file.with_suffix(".agent") if file.is_file() else Path(f"{file}.agent"))
    if out.is_dir() or (out.exists() and out.stat().st_size and not is_agent_file(out)):
        raise ValueError(f"{out} exists and is not a saved agent, so it is left alone; choose another --out")
    chosen = {"horizon": horizon} | agent_options(options, hurry, no_rehearse)
    learner = make_agent(agent, config.make(), seed, **chosen)
    with progress_bars() as progress, fit_warnings_unprinted():
        learner.fit(demos, progress=progress)
    learner.save(out)
    if as_json:
        print_json({"agent": agent, "env": config.id, "file": str(out)} | asdict(learner.report))
    else:
        print(learner.report)
        print(f"Saved {out}. Next: {shlex.join(['rhirl', 'evaluate', str(out)])}")
