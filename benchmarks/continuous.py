"""Learning with continuous actions, beside cloning and the adversarial baselines.

    python benchmarks/continuous.py [--experts FOLDER] [--only Pendulum-v1] [--agents rhirl mlp] [--sets 5] [--steps N]
        [--transfers N]

Gymnasium's tasks need trained experts: a folder with a file NAME_*.npz for each, and a policy.py whose
`load_policy(path, high)` gives a function from an observation to an action. Each set has its own demonstrations,
learner seed and starts. Tune on one range of seeds, and report another.

The agent "prior" is RHIRL with its network's reward left at the prior's weights.
"""

import argparse
import runpy
import warnings
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import gymnasium as gym
import numpy as np

import rhirl_gym as rg
from rhirl_gym.agents.catalog import make_agent
from rhirl_gym.learning.amortised import reward

AGENTS = "rhirl", "mlp", "gail", "airl"


class Task(NamedTuple):
    episodes: int
    steps: int
    """For GAIL, AIRL and Tracker: about what RHIRL takes with its defaults, less its trials of finished networks."""
    starts: int
    changed: dict[str, Any] | None = None
    """For one of our own environments, the world to transfer to."""
    ends: bool | None = None
    """If given, demonstrations are redone until all do the task: land, or never fall."""


TASKS = {
    "RHIRLLunarLander-v0": Task(2, 60_000, 100, {"pad": (40, 55, 0, 10), "gravity": -0.12}),
    "RHIRLMountainCar-v0": Task(1, 30_000, 100, {"force": 0.0008}),
    "CartPole-v1": Task(1, 50_000, 20),
    "Pendulum-v1": Task(3, 30_000, 50),
    "MountainCarContinuous-v0": Task(1, 30_000, 10),
    "LunarLanderContinuous-v3": Task(1, 170_000, 50, ends=True),
    "Swimmer-v5": Task(1, 246_000, 5),
    "Hopper-v5": Task(1, 243_000, 10, ends=False),
    "Walker2d-v5": Task(1, 240_000, 10, ends=False),
    "HalfCheetah-v5": Task(1, 240_000, 10),
}


def heavier_hopper() -> gym.Env:
    env = gym.make("Hopper-v5")
    env.unwrapped.model.body_mass[:] *= 1.25
    env.unwrapped.model.body_inertia[:] *= 1.25
    return env


MOVED = {
    "LunarLanderContinuous-v3": lambda: gym.make("LunarLanderContinuous-v3", gravity=-7.0),
    "Hopper-v5": heavier_hopper,
}
"""The worlds of --transfers."""


def expert_for(name: str, env: gym.Env, folder: Path | None) -> Any:
    """None if there is none. CartPole, whose actions are discrete, is here to try GAIL and AIRL on."""
    if name == "CartPole-v1":
        return lambda state: int(state @ [0.02, 0.1, 1, 0.5] > 0)
    if folder is None or (path := next(folder.glob(f"{name.partition('-')[0]}_*.npz"), None)) is None:
        return None
    return runpy.run_path(str(folder / "policy.py"))["load_policy"](path, env.action_space.high)


def demonstrations(task: Task, env: gym.Env, expert: Any, seed: int) -> rg.Demos:
    if expert is None:
        return rg.scripted_demos(env, task.episodes, seed=seed)
    tries = (rg.collect(expert, env, task.episodes, attempt) for attempt in count(seed, 100_000))
    return next(demos for demos in tries if all(_does(task, episode) for episode in demos))


def _does(task: Task, episode: rg.Episode) -> bool:
    """The one task that ends is the lander's, which has landed if both legs are down and it is still."""
    last = episode.observations[-1]
    return task.ends in (None, episode.terminated) and not (task.ends and (last[2:4].any() or not last[6:].all()))


def trial(
    name: str, agent_name: str, expert: Any, seed: int, steps: int | None = None, moves: bool = False
) -> dict[str, float]:
    """One set. The score is the success rate in our own environments, and otherwise the return."""
    task = TASKS[name]
    env = gym.make(name, continuous=True) if task.changed else gym.make(name)
    demos = demonstrations(task, env, expert, seed)
    budget = {} if agent_name in ("rhirl", "prior", "mlp") else {"practice_steps": steps or task.steps}
    with warnings.catch_warnings(action="ignore", category=rg.PoorFitWarning):
        with patch.object(reward, "likeliest", lambda prior, _: prior) if agent_name == "prior" else nullcontext():
            agent = make_agent(agent_name.replace("prior", "rhirl"), env, seed, **budget).fit(demos)
        scored, report = rg.evaluate(agent, env, task.starts, seed), agent.report
        row = {"score": scored.mean_return, "warned": bool(report.warnings), "steps": report.env_steps}
        row |= {"seconds": report.cpu_seconds, "ms": 1e3 * scored.decision_seconds}
        row["match"] = np.nan if report.match is None else report.match
        if task.changed:
            changed = gym.make(name, continuous=True, **task.changed)
            moved = rg.evaluate(agent.transfer(changed), changed, task.starts, seed)
            row |= {"score": 100 * scored.success_rate, "transferred": 100 * moved.success_rate}
        elif moves and name in MOVED:
            moved = agent.transfer(world := MOVED[name]())
            players = expert, agent, moved
            returns = (rg.evaluate(player, world, task.starts, seed).mean_return for player in players)
            figures = "expert {:.0f}, unchanged {:.0f}, transferred {:.0f}".format(*returns)
            print(f"| {name}, changed | {agent_name} | seed {seed}: {figures}, match {moved.report.match} |")
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--experts", type=Path)
    parser.add_argument("--only", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--agents", nargs="+", choices=(*AGENTS, "tracker", "prior"), default=AGENTS)
    parser.add_argument("--sets", type=int, default=5)
    parser.add_argument("--seed", type=int, default=500)
    parser.add_argument("--steps", type=int, help="in place of each task's, for Tracker, GAIL and AIRL")
    parser.add_argument("--transfers", type=int, default=0, help="the sets that also go to a changed lander or Hopper")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.sets)
    moving = seeds[: options.transfers]
    print(
        "| Task | Agent | Score | By set | Transferred | Match | Warned | Steps | CPU s | Decision ms |\n"
        + "|---" * 10
        + "|"
    )
    for name in options.only:
        task, expert = TASKS[name], None
        if not task.changed:
            if (expert := expert_for(name, env := gym.make(name), options.experts)) is None:
                print(f"| {name} | not run: --experts has none for it |")
                continue
            returns = [rg.evaluate(expert, env, task.starts, seed).mean_return for seed in seeds]
            print(f"| {name} | expert | {np.mean(returns):.0f} | {', '.join(f'{r:.0f}' for r in returns)} |")
        for agent in options.agents:
            try:
                rows = [trial(name, agent, expert, seed, options.steps, seed in moving) for seed in seeds]
            except ValueError as refusal:
                print(f"| {name} | {agent} | refused: {refusal} |")
                continue
            mean = {key: np.mean([row[key] for row in rows]) for key in rows[0]}
            cells = [name, agent, f"{mean['score']:.1f}", ", ".join(f"{row['score']:.0f}" for row in rows)]
            cells += [
                f"{mean['transferred']:.1f}" if task.changed else "",
                ", ".join(f"{row['match']:.0%}" for row in rows if row["match"] >= 0),
            ]
            cells += [f"{sum(row['warned'] for row in rows)}"]
            cells += [f"{mean['steps']:,.0f}", f"{mean['seconds']:.1f}", f"{mean['ms']:.2f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
