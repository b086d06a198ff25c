"""Running the paper's experiments, on one fixed set of demonstrations and on several fresh ones."""

import warnings
from dataclasses import dataclass
from itertools import product
from statistics import median
from typing import Any, NamedTuple

import gymnasium as gym
from joblib import Parallel, cpu_count, delayed

from rhirl_gym import checks
from rhirl_gym.agents.catalog import make_agent
from rhirl_gym.agents.cloning import BehaviorCloning
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.evaluation.paper.experiments import EXPERIMENTS, Column, Experiment, Learner, Lesson, Score
from rhirl_gym.evaluation.scoring import evaluate
from rhirl_gym.learning.report import PoorFitWarning
from rhirl_gym.progress import Progress, silent

MOST_SETS = 200
RANDOM_STARTS = 16
_MOST_WORKERS = 4  # more would spend longer starting than working


class Run(NamedTuple):
    """One learner after one set of demonstrations."""

    scores: dict[str, Score]
    """In each of its lesson's columns."""
    success: float
    """The share of random starts from which it reached the goal."""
    cost: float | None
    """Its mean score from those."""
    cpu_seconds: float


@dataclass(frozen=True)
class Outcome:
    experiment: Experiment
    runs: dict[tuple[str, Learner], list[Run]]
    """By the lesson's name and the learner: the run on the fixed set, then one on each fresh set."""

    def summary(self) -> dict[str, Any]:
        """The table and the curves, as JSON values."""
        experiment = self.experiment
        return {
            "title": experiment.title,
            "env": experiment.env_id,
            "measure": experiment.measure,
            "columns": [column.name for column in experiment.columns],
            "rows": [self._row(learner) for learner in experiment.rows],
            "random_starts": {
                lesson.name: [self._point(lesson, learner) for learner in experiment.learners]
                for lesson in experiment.lessons
            },
        }

    def _row(self, learner: Learner) -> dict[str, Any]:
        experiment, published = self.experiment, self.experiment.published.get(learner)
        scores = [[run.scores[c.name] for run in self.runs[c.lesson.name, learner]] for c in experiment.columns]
        times = [[run.cpu_seconds for run in self.runs[lesson.name, learner]] for lesson in experiment.lessons]
        return {
            "learner": str(learner),
            "scores": [column[0] for column in scores],
            "fresh": [column[1:] for column in scores],
            "cpu_seconds": list(map(median, times)),  # the first fit also pays for imports and compiling
            "paper": published._asdict() if published else None,
        }

    def _point(self, lesson: Lesson, learner: Learner) -> dict[str, Any]:
        fresh = self.runs[lesson.name, learner][1:]
        figures = {name: [getattr(run, name) for run in fresh] for name in ("success", "cost", "cpu_seconds")}
        return {"learner": str(learner), "horizon": learner.horizon} | figures


def fresh_seeds(sets: int, seed: int = 0) -> range:
    """One seed for each fresh set of demonstrations. Different values of `seed` share none."""
    first = checks.whole("seed", seed) * checks.whole("sets", sets, 2, MOST_SETS)
    return range(first, first + sets)


def pool(workers: int | None) -> Parallel:
    """Processes that yield their jobs' results in order."""
    workers = min(cpu_count(), _MOST_WORKERS) if workers is None else checks.whole("workers", workers, 1, 64)
    return Parallel(workers, return_as="generator", batch_size=1)


def reproduce(seeds: range, workers: int | None = None, progress: Progress = silent) -> list[Outcome]:
    """Each of `seeds` draws a fresh set of demonstrations and its random starts. `workers` changes no score."""
    outcomes = [Outcome(experiment, {}) for experiment in EXPERIMENTS]
    jobs = [
        (outcome, lesson, learner)
        for outcome in outcomes
        for lesson, learner in product(outcome.experiment.lessons, outcome.experiment.learners)
    ]
    jobs.reverse()  # the longest come last, and should start first
    results = pool(workers)(
        delayed(_runs)(outcome.experiment, lesson, learner, seeds) for outcome, lesson, learner in jobs
    )
    progress("reproducing", 0, len(jobs))
    for done, ((outcome, lesson, learner), runs) in enumerate(zip(jobs, results, strict=True), 1):
        outcome.runs[lesson.name, learner] = runs
        progress("reproducing", done, len(jobs))
    return outcomes


def _runs(experiment: Experiment, lesson: Lesson, learner: Learner, seeds: range) -> list[Run]:
    env, columns = gym.make(experiment.env_id), [column for column in experiment.columns if column.lesson == lesson]

    def run(demos: Demos, seed: int) -> Run:
        check = False if learner.agent == "paper" else None  # the experiment scores it
        agent = make_agent(learner.agent, env, seed, horizon=learner.horizon, check=check)
        agent = (BehaviorCloning(env, "plain-tree", seed=seed) if learner.agent == "tree" else agent).fit(demos)
        scores = {column.name: _score(experiment, column, agent) for column in columns}
        result = evaluate(agent, env, RANDOM_STARTS, seed)
        costs = getattr(result, experiment.measure)[result.successes]
        return Run(scores, result.success_rate, float(costs.mean()) if len(costs) else None, agent.report.cpu_seconds)

    with warnings.catch_warnings(action="ignore", category=PoorFitWarning):  # the tables show every failure
        return [run(lesson.fixed(env), 0), *(run(lesson.fresh(env, seed), seed) for seed in seeds)]


def _score(experiment: Experiment, column: Column, agent: Any) -> Score:
    world = gym.make(experiment.env_id, **column.changes)
    if column.changes:
        agent = agent.transfer(world)
    result = evaluate(agent, world, starts=[column.start])
    return int(getattr(result, experiment.measure)[0]) if result.successes[0] else None
