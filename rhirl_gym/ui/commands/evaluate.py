"""`rhirl evaluate`"""

from typing import Annotated

import typer

from rhirl_gym.ui.commands.opening import AgentFile, Episodes, MaxSteps, Sb3File, VecNormalizeFile, open_agent
from rhirl_gym.ui.commands.shared import AsJson, EnvId, Seed, Settings, parse_value, print_json, progress_bars


def evaluate(
    file: AgentFile = None,
    episodes: Episodes = 100,
    starts: Annotated[
        list[str] | None,
        typer.Option("--start", metavar="STATE", help="One episode from here instead, such as 5,0,0,0,0. Repeatable."),
    ] = None,
    max_steps: MaxSteps = None,
    env_id: EnvId = None,
    settings: Settings = None,
    sb3: Sb3File = None,
    vecnormalize: VecNormalizeFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Score an agent on fresh starts. With --set, it is first transferred to the changed world."""
    from rhirl_gym.evaluation import scoring

    agent, env = open_agent(file, env_id, settings, sb3, vecnormalize)
    chosen = [parse_value(start) for start in starts] if starts else None
    with progress_bars() as progress:
        result = scoring.evaluate(agent, env, episodes, seed, max_steps, chosen, progress=progress)
    if as_json:
        print_json(result.summary())
    else:
        print(result)
