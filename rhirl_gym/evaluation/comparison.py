"""Comparing agents on the same starts, over horizons, numbers of demonstrations and seeds."""

import inspect
import math
import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, product
from typing import Any, Self

import gymnasium as gym

from rhirl_gym import checks
from rhirl_gym.agents.catalog import AGENTS
from rhirl_gym.demos.checking import check_spaces
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.evaluation import workers
from rhirl_gym.evaluation.results import Row, table
from rhirl_gym.evaluation.rows_file import RowsFile
from rhirl_gym.evaluation.trials import Learner, Setup, Trial
from rhirl_gym.progress import Progress, automatic
from rhirl_gym.rollouts.playing import MOST_EPISODES
from rhirl_gym.sb3.policy import require_sb3
from rhirl_gym.sb3.recipes import ALGORITHMS
from rhirl_gym.spaces import checked_env

MOST_ROWS = 10_000
_BUDGET = "practice_steps"


class Comparison:
    """A row for each agent, horizon, number of demonstrations, budget and seed. `run` fills them in.

    Args:
        demos: What to learn from. If None, each seed has its own scripted ones, with this `noise` and `style`.
        agents: Names from the catalogue, and "ppo", "dqn" and "sac", which train on the true reward.
        horizons, options: For the agents that take them. A horizon may be "auto".
        demo_counts: How many of the demonstrations to learn from; each seed draws its own.
        step_budgets: Limits on steps in the real environment, for the agents that rehearse or train there.
        seeds: Each decides the demonstrations, the training and the starts, which all agents share.
        learners: Functions of your own, by label. `learner(env, demos, seed)` returns anything that `evaluate` takes.
            It is also given `horizon=`, a budget as `practice_steps=`, and `options`, if it names those parameters.
        policies: Trained policies of your own, by label.
    """

    def __init__(
        self,
        env: gym.Env | EnvConfig,
        demos: Demos | None = None,
        agents: Sequence[str] = ("rhirl", "tree", "logistic", "mlp"),
        *,
        horizons: Sequence[int | str] = (),
        demo_counts: Sequence[int] = (),
        step_budgets: Sequence[int] = (),
        seeds: Sequence[int] = (0,),
        episodes: int = 100,
        max_steps: int | None = None,
        options: Mapping[str, Any] | None = None,
        learners: Mapping[str, Learner] | None = None,
        policies: Mapping[str, Any] | None = None,
        noise: float = 0.0,
        style: str | None = None,
    ) -> None:
        agents = [checks.one_of("an agent", name, [*AGENTS, *ALGORITHMS]) for name in _distinct("agents", agents)]
        horizons = [h if h == "auto" else checks.whole("a horizon", h) for h in _distinct("horizons", horizons)]
        budgets = [checks.whole("a budget", budget) for budget in _distinct("step_budgets", step_budgets)]
        seeds = [checks.whole("a seed", seed) for seed in _distinct("seeds", seeds)]
        demos = demos if isinstance(demos, Demos | None) else Demos(demos)
        most = MOST_EPISODES if demos is None else len(demos)
        counts = [checks.whole("a count of demos", count, 1, most) for count in _distinct("demo_counts", demo_counts)]
        checks.whole("episodes", episodes, 1, MOST_EPISODES)
        if max_steps is not None:
            checks.whole("max_steps", max_steps, 1)
        if demos is not None and (noise or style):
            raise ValueError("noise and style are for scripted demonstrations, but others were given")
        options, learners, policies = dict(options or {}), dict(learners or {}), dict(policies or {})
        if len({*agents, *learners, *policies}) < len(labels := [*agents, *learners, *policies]):
            raise ValueError(f"expected a label of its own for each agent, learner and policy, got {labels}")
        takes = {name: AGENTS[name].options if name in AGENTS else () for name in agents}
        takes |= {name: _keywords(name, learner) for name, learner in learners.items()}
        reinforced = [name for name in agents if name in ALGORITHMS]
        for option in [*options, *["horizon"] * bool(horizons), *[_BUDGET] * bool(budgets and not reinforced)]:
            if not any(option in keywords for keywords in takes.values()):
                raise ValueError(f"none of these agents has the option {option}: {', '.join(takes)}")
        if reinforced:
            require_sb3()
        self._setup = Setup(
            env if isinstance(env, EnvConfig) else checked_env(env), demos, episodes, max_steps, noise, style
        )
        with self._setup.fresh_env() as probe:
            if len(takes) > len(reinforced):  # a fault that every row would meet is raised once, now
                check_spaces(self._setup.demonstrations(probe, 1 if demos is None else None, 0), probe)

        self._trials: list[Trial] = []
        for name, keywords in takes.items():
            sweeps: list[Sequence[Any]] = [
                horizons if horizons and "horizon" in keywords else [None],
                counts if counts and name not in reinforced else [None],
                budgets if budgets and (_BUDGET in keywords or name in reinforced) else [None],
                seeds,
            ]
            if len(self._trials) + math.prod(map(len, sweeps)) > MOST_ROWS:
                raise ValueError(f"a comparison has at most {MOST_ROWS:,} rows; split this one")
            for horizon, count, budget, seed in product(*sweeps):
                swept = {"horizon": horizon, "steps" if name in reinforced else _BUDGET: budget}
                chosen = {option: value for option, value in options.items() if option in keywords}
                chosen |= {option: value for option, value in swept.items() if value is not None}
                self._trials.append(Trial(name, seed, count, chosen, budget, learners.get(name)))
        self._trials += [Trial(name, seed, policy=own) for name, own in policies.items() for seed in seeds]
        if not self._trials:
            raise ValueError("expected at least one agent and one seed to compare")
        self._finished: dict[int, Row] = {}

    @property
    def rows(self) -> list[Row]:
        """The finished rows, in an order that does not depend on which finished first."""
        return [self._finished[number] for number in sorted(self._finished)]

    def __len__(self) -> int:
        return len(self._trials)

    def __repr__(self) -> str:
        return table(self.rows) or f"Comparison({len(self)} rows to run)"

    def run(
        self,
        jobs: int = 1,
        scheduler: str | None = None,
        out: str | os.PathLike[str] | None = None,
        progress: Progress = automatic,
    ) -> Self:
        """Run the rows that are left, in `jobs` processes (-1 for every core) or on the Dask `scheduler`.

        `out`, a .json or .csv file, is written after each row; earlier rows in it give way only to a complete run
        with no failure. After Ctrl-C, `rows` holds those that had finished.
        """
        if checks.whole("jobs", jobs, -1) == 0:
            raise ValueError("jobs must be at least 1, or -1 for every core; got 0")
        file = None if out is None else RowsFile(out)
        left = {number: trial for number, trial in enumerate(self._trials) if number not in self._finished}
        in_parallel = jobs != 1 or scheduler is not None
        sent = {number: trial for number, trial in left.items() if in_parallel and trial.policy is None}
        sources = [workers.here(self._setup, {number: left[number] for number in left if number not in sent}, progress)]
        if sent and scheduler is not None:
            sources.append(workers.on_cluster(self._setup, sent, scheduler))
        elif sent:
            sources.append(workers.in_processes(self._setup, sent, min(jobs, max(len(sent), 2))))
        progress("comparing", len(self._finished), len(self))
        with ExitStack() as stack:
            for source in sources:
                stack.callback(source.close)
            if file:
                stack.callback(file.close)
            for number, row in chain(*sources):
                self._finished[number] = row
                if file:
                    file.save(rows := self.rows, len(rows) == len(self) and not any(row["error"] for row in rows))
                progress("comparing", len(self._finished), len(self))
        return self


def _keywords(label: str, learner: Learner) -> tuple[str, ...]:
    """The parameters that a user's learner names, after the environment, the demonstrations and the seed."""
    if not callable(learner) or len(parameters := inspect.signature(learner).parameters) < 3:
        raise ValueError(f"expected the learner {label!r} to be a function of (env, demos, seed), got {learner!r}")
    return tuple(parameters)[3:]


def _distinct(name: str, values: Collection[Any]) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Collection):
        raise ValueError(f"{name} must be a list, got {values!r}")
    checks.whole(f"the number of {name}", len(values), 0, MOST_ROWS)
    return list(dict.fromkeys(values))
