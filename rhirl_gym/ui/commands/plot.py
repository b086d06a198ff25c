"""`rhirl plot`"""

from pathlib import Path
from typing import Annotated

import typer

from rhirl_gym.ui.commands.opening import AgentFile, Sb3File, VecNormalizeFile, open_agent
from rhirl_gym.ui.commands.shared import EnvId, Seed, Settings, Starts, parse_starts


def plot(
    file: AgentFile = None,
    demos: Annotated[Path | None, typer.Option(help="Demonstrations to draw as well.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="A .png, .pdf or .svg; by default, AGENT's whole name + .png.")
    ] = None,
    episodes: Annotated[int, typer.Option(min=0, max=1000, help="The number of the agent's paths.")] = 4,
    variables: Annotated[str | None, typer.Option(help="The two to draw, by name or number: x,vx.")] = None,
    starts: Starts = None,
    env_id: EnvId = None,
    settings: Settings = None,
    sb3: Sb3File = None,
    vecnormalize: VecNormalizeFile = None,
    seed: Seed = 0,
) -> None:
    """Draw an agent's learned reward. Its paths and the demonstrations go on top, and what matters to it below."""
    from rhirl_gym.demos.formats import load_demos
    from rhirl_gym.ui.plots.reward import agent_figure
    from rhirl_gym.ui.plots.style import figure_format, save_figure

    out = out or Path(f"{file or sb3}.png")
    figure_format(out)
    agent, env = open_agent(file, env_id, settings, sb3, vecnormalize)
    shown = None if demos is None else load_demos(demos, env)
    pair = variables and [int(word) if word.isdecimal() else word for word in map(str.strip, variables.split(","))]
    figure = agent_figure(agent, shown, env, variables=pair, starts=parse_starts(starts), episodes=episodes, seed=seed)
    save_figure(figure, out)
    print(f"Wrote {out}")
