"""`rhirl plot`"""

from pathlib import Path
from typing import Annotated

import typer

from rhirl_gym.ui.commands.opening import AgentFile, Sb3File, VecNormalizeFile, open_agent
from rhirl_gym.ui.commands.shared import EnvId, Seed, Settings, Starts, parse_starts


def plot(
    file: AgentFile = None,
    demos: Annotated[Path | None, typer.Option(help="Demonstrations to draw as well.")] = None,
    out: Annotated[Path | None, typer.Option(help="A .png, .pdf or .svg; by default AGENT.png.")] = None,
    episodes: Annotated[int, typer.Option(min=0, max=1000, help="The number of the agent's paths.")] = 4,
    starts: Starts = None,
    env_id: EnvId = None,
    settings: Settings = None,
    sb3: Sb3File = None,
    vecnormalize: VecNormalizeFile = None,
    seed: Seed = 0,
) -> None:
    """Draw an agent's learned reward, with its paths and the demonstrations on top, and its named weights."""
    from rhirl_gym.demos.formats import load_demos
    from rhirl_gym.ui.plots.reward import agent_figure
    from rhirl_gym.ui.plots.style import figure_format, save_figure

    out = out or Path(f"{file or sb3}.png")
    figure_format(out)
    agent, env = open_agent(file, env_id, settings, sb3, vecnormalize)
    shown = None if demos is None else load_demos(demos, env)
    save_figure(agent_figure(agent, shown, env, starts=parse_starts(starts), episodes=episodes, seed=seed), out)
    print(f"Wrote {out}")
