"""`rhirl evaluate`"""

from rhirl_gym.ui.commands.opening import AgentFile, Episodes, MaxSteps, Sb3File, VecNormalizeFile, open_agent
from rhirl_gym.ui.commands.shared import AsJson, EnvId, Seed, Settings, Starts, parse_starts, print_json, progress_bars


def evaluate(
    file: AgentFile = None,
    episodes: Episodes = 100,
    starts: Starts = None,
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
    with progress_bars() as progress:
        result = scoring.evaluate(agent, env, episodes, seed, max_steps, parse_starts(starts), progress=progress)
    if as_json:
        print_json(result.summary())
    else:
        print(result)
