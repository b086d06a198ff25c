"""Score RHIRL and the cloners on lessons with random geometry, and count how often their warnings are right.

    python -m benchmarks.lessons [--only lander grid-loop] [--seed 0] [--sets 10] [--agents rhirl mlp] [--verbose]

Each set has its own geometry, teacher, starts and learner seed. Tune on one range of seeds, and report another.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

import rhirl_gym as rg
from benchmarks.lessons import LESSONS
from benchmarks.lessons.trials import Lesson

AGENTS = "rhirl", "mlp", "tree", "logistic"


@dataclass
class Record:
    """One agent's trial in one set. A fit or transfer that raised has an `error`, and scores 0."""

    lesson: str
    trial: str
    agent: str
    bar: float
    score: float = 0.0
    share: float = 0.0
    met: bool = False
    warned: bool = False
    match: float | None = None
    seconds: float = 0.0
    error: str = ""


def learner(name: str, lesson: Lesson, seed: int) -> Any:
    return rg.RHIRL(lesson.env, seed=seed) if name == "rhirl" else rg.BehaviorCloning(lesson.env, name, seed=seed)


@cache
def warm_up(agent: str) -> None:
    """Keep imports and the loading of compiled code out of the first timing."""
    lesson = LESSONS["lander-landing"](0)
    with suppress(Exception):
        learner(agent, lesson, 0).fit(lesson.demos)


def examine(name: str, lesson: Lesson, agent_name: str, seed: int) -> tuple[list[Record], Any]:
    """A record for each trial, and the task that the agent took the lesson to be."""
    records = [Record(name, trial_name, agent_name, trial.bar) for trial_name, trial in lesson.trials.items()]
    fitted = None
    try:
        began = time.process_time()
        fitted = learner(agent_name, lesson, seed).fit(lesson.demos)
        fit_seconds = time.process_time() - began
        for record, trial in zip(records, lesson.trials.values(), strict=True):
            agent, record.seconds = fitted, fit_seconds
            if record.trial == "transfer":
                began = time.process_time()
                agent = fitted.transfer(trial.env)
                record.seconds = time.process_time() - began
            record.score, record.share = trial.run(agent)
            record.warned, record.match = bool(agent.report.warnings), getattr(agent.report, "match", None)
            record.met = record.score >= trial.bar or (trial.warning_suffices and record.warned)
    except Exception as error:
        for unfinished in records if fitted is None else records[records.index(record) :]:
            unfinished.error = f"{type(error).__name__}: {error}"
    return records, getattr(fitted, "task", None)


def run_set(name: str, agents: list[str], verbose: bool, seed: int) -> list[Record]:
    lesson, results = LESSONS[name](seed), []
    for agent in agents:
        with warnings.catch_warnings(action="ignore"):
            warm_up(agent)
            records, task = examine(name, lesson, agent, seed)
        results += records
        if error := records[-1].error:
            print(f"{name} {seed} {agent} raised {error}", flush=True)
        if verbose:
            scores = ", ".join(map(_describe, records))
            print(
                f"{name} {seed} {agent}: {scores}; task {task}; {records[0].seconds:.1f} s; {lesson.about}", flush=True
            )
    return results


def _describe(record: Record) -> str:
    text = f"{record.trial} {_figure(record.score, record.bar)}"
    if record.trial == "near":
        return text
    return f"{text} (match {'-' if record.match is None else f'{record.match:.0%}'}{', WARNED' * record.warned})"


def _figure(score: float, bar: float) -> str:
    return f"{score:.0%}" if bar <= 1 else f"{score:.0f}"


def table(records: list[Record], agents: list[str]) -> Iterator[str]:
    """The first agent in full, and the others' means."""
    first, *others = agents
    names = ["Lesson", "Trial", "Bar", first, "Worst set", "Sets at the bar", "CPU s, mean (most)", *others]
    yield f"| {' | '.join(names)} |\n|{'---|' * len(names)}"
    for lesson, trial, bar in dict.fromkeys((r.lesson, r.trial, r.bar) for r in records):
        rows = {name: [r for r in records if (r.lesson, r.trial, r.agent) == (lesson, trial, name)] for name in agents}
        means = [_figure(np.mean([r.score for r in rows[name]]), bar) for name in agents]
        own, seconds = rows[first], [r.seconds for r in rows[first]]
        cells = [lesson, trial, _figure(bar, bar), means[0], _figure(min(r.score for r in own), bar)]
        cells += [
            f"{sum(r.met for r in own)} of {len(own)}",
            f"{np.mean(seconds):.1f} ({max(seconds):.1f})",
            *means[1:],
        ]
        yield f"| {' | '.join(cells)} |"


def honesty(records: list[Record], agent: str) -> Iterator[str]:
    """Fits are judged from anywhere. One that raised neither warned nor kept quiet, and is left out."""
    yield f"| Warnings of {agent} | Done from under half the starts (95% should) | From over 90% (at most 5% should) |"
    yield "|---|---|---|"
    for label, trial in ("Fits", "anywhere"), ("Transfers", "transfer"):
        own = [r for r in records if (r.agent, r.trial) == (agent, trial) and not r.error]
        groups = [r.warned for r in own if r.share < 0.5], [r.warned for r in own if r.share > 0.9]
        cells = [f"{np.mean(group):.0%} ({sum(group)} of {len(group)})" if group else "-" for group in groups]
        yield f"| {label} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[""], metavar="NAME", help=f"or a prefix: {', '.join(LESSONS)}")
    parser.add_argument("--seed", type=int, default=0, help="of the first set")
    parser.add_argument("--sets", type=int, default=10)
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=list(AGENTS))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="print a line for each set and agent")
    options = parser.parse_args()
    if unknown := [prefix for prefix in options.only if not any(name.startswith(prefix) for name in LESSONS)]:
        parser.error(f"no lesson starts with {unknown[0]!r}; the lessons are {', '.join(LESSONS)}")
    if options.seed < 0 or min(options.sets, options.jobs) < 1:
        parser.error("--seed must be at least 0, and --sets and --jobs at least 1")

    records, seeds = [], range(options.seed, options.seed + options.sets)
    with ExitStack() as stack:
        each = stack.enter_context(ProcessPoolExecutor(options.jobs)).map if options.jobs > 1 else map
        for name in (name for name in LESSONS if name.startswith(tuple(options.only))):
            for results in each(partial(run_set, name, options.agents, options.verbose), seeds):
                records += results
    print("", *table(records, options.agents), "", *honesty(records, options.agents[0]), sep="\n")


if __name__ == "__main__":
    main()
