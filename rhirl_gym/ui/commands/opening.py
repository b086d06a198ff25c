"""Opening what a command is pointed at: an agent or demonstrations, each with its environment."""

import sys
import warnings
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import gymnasium as gym
import typer

from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.ui.commands.shared import chosen_env, progress_bars

if TYPE_CHECKING:
    from rhirl_gym.demos.episodes import Demos

AgentFile = Annotated[Path | None, typer.Argument(metavar="[AGENT]", help="An agent that `rhirl train` saved.")]
Sb3File = Annotated[
    Path | None,
    typer.Option("--sb3", metavar="ZIP", help="Your own SB3 policy. It is a pickle: name only your own."),
]
VecNormalizeFile = Annotated[
    Path | None, typer.Option("--vecnormalize", metavar="PKL", help="The --sb3 policy's statistics; a pickle too.")
]
Episodes = Annotated[int, typer.Option(min=1, help="The number of fresh starts.")]
MaxSteps = Annotated[int | None, typer.Option(min=1, help="Replaces the environment's step limit.")]


def open_agent(
    file: Path | None,
    env_id: str | None = None,
    settings: list[str] | None = None,
    sb3: Path | None = None,
    vecnormalize: Path | None = None,
) -> tuple[Any, gym.Env]:
    """A saved agent or an SB3 policy, and its environment. If --env or --set change that, the agent is transferred."""
    from rhirl_gym.agents.catalog import load_agent
    from rhirl_gym.sb3.policy import load_sb3

    if vecnormalize is not None and sb3 is None:
        raise ValueError("--vecnormalize holds the statistics of an --sb3 policy, but none was given")
    if file is None and sb3 is not None:
        env = chosen_env(env_id, settings).make()
        return load_sb3(sb3, env, vecnormalize), env
    if file is None or sb3 is not None:
        raise ValueError("expected either a saved agent or --sb3 with a policy's .zip")
    if env_id is not None:
        env_id = EnvConfig.typed(env_id).id  # its module may register the environment that the file names
    try:
        agent = load_agent(file)
    except ValueError as error:
        if file.suffix == ".zip":
            raise ValueError(f"{error}. Give an SB3 policy as --sb3 {file}") from error
        raise
    own = EnvConfig.of(agent.env)
    env = chosen_env(env_id, settings, own).make()
    if own is None:
        return load_agent(file, env), env
    if EnvConfig.of(env) == own:
        return agent, agent.env
    with progress_bars() as progress, fit_warnings_unprinted():
        moved = agent.transfer(env, progress=progress)
    tell(f"The world differs from the one that {file} learned in, so the agent was transferred to it.")
    for warning in moved.report.warnings:
        tell(f"Warning: {warning}")
    return moved, env


def open_demos(file: str | Path, env_id: str | None, settings: list[str] | None) -> "tuple[Demos, EnvConfig]":
    """Demonstrations, and the environment that the file names, as changed by --env and --set."""
    from rhirl_gym.demos.formats import load_demos

    demos = load_demos(file, None if env_id is None else chosen_env(env_id, settings))
    return demos, chosen_env(env_id, settings, demos.env)


def fit_warnings_unprinted() -> AbstractContextManager:
    """A command shows an agent's `report`, which already holds them."""
    from rhirl_gym.learning.report import PoorFitWarning

    return warnings.catch_warnings(action="ignore", category=PoorFitWarning)


def tell(message: str) -> None:
    """A remark, kept off standard output so that JSON there stays whole."""
    print(message, file=sys.stderr)
