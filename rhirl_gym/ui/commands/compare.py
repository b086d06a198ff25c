"""`rhirl compare`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import gymnasium as gym
import typer

from rhirl_gym import checks
from rhirl_gym.agents.catalog import AGENTS
from rhirl_gym.envs import ENV_IDS
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.ui.commands.opening import Episodes, MaxSteps, open_demos, tell
from rhirl_gym.ui.commands.shared import AsJson, EnvId, Seed, Settings, chosen_env, print_json, progress_bars
from rhirl_gym.ui.commands.train import AgentOptions, Hurry, NoRehearsal, TaskOption, agent_options

if TYPE_CHECKING:
    from rhirl_gym.demos.episodes import Demos

INTERRUPTED = 130


def compare(
    source: Annotated[
        str, typer.Argument(metavar="ENV|FILE", help="Demonstrations, or a domain's id to learn from scripted ones.")
    ],
    agents: Annotated[
        str, typer.Option(help=f"Any of {', '.join(AGENTS)}; also ppo, dqn and sac, which train on the true reward.")
    ] = "rhirl,tree,logistic,mlp",
    sb3: Annotated[
        list[Path] | None,
        typer.Option("--sb3", metavar="ZIP", help="Add your own SB3 policy, which is a pickle. Repeatable."),
    ] = None,
    vecnormalize: Annotated[
        list[Path] | None, typer.Option(metavar="PKL", help="The statistics of each --sb3 policy, in order.")
    ] = None,
    episodes: Episodes = 100,
    max_steps: MaxSteps = None,
    task: TaskOption = None,
    hurry: Hurry = False,
    no_rehearse: NoRehearsal = False,
    options: AgentOptions = None,
    noise: Annotated[float, typer.Option(help="The share of random actions in scripted demonstrations.")] = 0.0,
    style: Annotated[str | None, typer.Option(help="The style of scripted demonstrations.")] = None,
    env_id: EnvId = None,
    settings: Settings = None,
    seed: Seed = 0,
    horizons: Annotated[str | None, typer.Option("--horizons", "--horizon", help="Such as 1,2,4,auto.")] = None,
    demos: Annotated[str | None, typer.Option(help="Numbers of demonstrations, such as 1,2,4.")] = None,
    steps: Annotated[str | None, typer.Option(help="Budgets of real steps, such as 1000,10000.")] = None,
    seeds: Annotated[int, typer.Option(min=1, max=10_000, help="How many seeds, counting from --seed.")] = 1,
    jobs: Annotated[int, typer.Option(help="Processes to run in; -1 for every core.")] = 1,
    scheduler: Annotated[str | None, typer.Option(help="The address of a Dask scheduler to run on.")] = None,
    out: Annotated[Path | None, typer.Option(help="A .json or .csv file, written after each row.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the table to a picture, such as table.png.")] = None,
    against: Annotated[str | None, typer.Option(help="Make --plot curves against demos, horizon or steps.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train several agents and score them on the same fresh starts."""
    from rhirl_gym.evaluation.comparison import Comparison

    given, config = _open_source(source, env_id, settings)
    if plot is not None:
        from rhirl_gym.ui.plots import comparison as drawing
        from rhirl_gym.ui.plots.style import figure_format, save_figure

        figure_format(plot)
        checks.one_of("--against", against or "demos", drawing.AXES)
    elif against is not None:
        raise ValueError("--against says how to draw --plot, but none was given")
    comparison = Comparison(
        config.make() if ":" in (env_id or "") else config,  # other processes have not imported that module
        given,
        agents.replace(",", " ").lower().split(),
        horizons=_numbers("--horizons", horizons, "auto"),
        demo_counts=_numbers("--demos", demos),
        step_budgets=_numbers("--steps", steps),
        seeds=range(seed, seed + seeds),
        episodes=episodes,
        max_steps=max_steps,
        options=agent_options(options, hurry, no_rehearse, task),
        policies=_own_policies(sb3 or [], vecnormalize or [], config),
        noise=noise,
        style=style,
    )
    title = f"{config.id}: {'scripted demonstrations' if given is None else source}, {episodes} fresh starts"
    try:
        with progress_bars() as progress:
            comparison.run(jobs, scheduler, out, progress)
    except KeyboardInterrupt:
        tell(f"Interrupted after {len(comparison.rows)} of {len(comparison)} rows.")
    finally:  # whatever stopped the run, show what had finished
        if as_json and comparison.rows:
            print_json(comparison.rows)
        elif comparison.rows:
            print(f"{title}\n\n{comparison}")
    failed = sum(row["error"] is not None for row in comparison.rows)
    if plot is not None and failed < len(comparison.rows):
        save_figure(drawing.plot_comparison(comparison.rows, title, against), plot)
    if len(comparison.rows) < len(comparison):
        raise typer.Exit(INTERRUPTED)
    if failed:
        raise ValueError(f"{failed} of {len(comparison)} rows failed")


def _open_source(source: str, env_id: str | None, settings: list[str] | None) -> "tuple[Demos | None, EnvConfig]":
    if source.rpartition(":")[2] in gym.registry:
        if env_id not in (None, source):
            raise ValueError(f"expected one environment, got {source} and --env {env_id}")
        return None, chosen_env(source, settings)
    try:
        return open_demos(source, env_id, settings)
    except FileNotFoundError:
        raise ValueError(
            f"expected a file of demonstrations or one of {', '.join(ENV_IDS)}; found no {source}"
        ) from None


def _own_policies(zips: list[Path], statistics: list[Path], config: EnvConfig) -> dict[str, Any]:
    from rhirl_gym.sb3.policy import load_sb3

    if len(statistics) > len(zips):
        raise ValueError(f"expected at most one --vecnormalize for each --sb3, got {len(statistics)} for {len(zips)}")
    distinct = len({path.name for path in zips}) == len(zips)
    return {
        path.name if distinct else str(path): load_sb3(path, config.make(), *statistics[number : number + 1])
        for number, path in enumerate(zips)
    }


def _numbers(option: str, text: str | None, *words: str) -> list[Any]:
    """Whole numbers, and any of `words`."""
    parts = [] if text is None else [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() or part in words for part in parts):
        kinds = " or ".join(["whole numbers", *words])
        raise ValueError(f"{option} takes {kinds} between commas, such as 1,2,4; got {text!r}")
    return [part if part in words else int(part) for part in parts]
