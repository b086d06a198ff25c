"""Switch off one rule or constant of the learner at a time, and score the lessons where it should matter.

    python -m benchmarks.ablation [--only LEAD MARGIN] [--seed 0] [--sets 6]

A rule stays only while some figure is worse without it.
"""

import argparse
import warnings
from collections import defaultdict
from functools import cache
from unittest import mock

import rhirl_gym as rg
from benchmarks import dependability
from benchmarks.lessons import LESSONS
from benchmarks.lessons.__main__ import examine

ABLATIONS = {
    "objective.cost.STRAYING": (0, "cruise"),
    "objective.cost.MISSING": (0, "cruise"),
    "objective.cost.AVOIDED": (0, "navigation"),
    "objective.route.TIGHT": (0, "lander-eight"),
    "objective.route.LEAD": (0, "lander-eight"),
    "objective.consensus.WHOLE_STATE": (0, "car-swing"),
    "objective.consensus.MARGIN": (0, "lander-slalom"),
    "objective.consensus.ARRIVING": (0, "lander-slalom"),
    "refining.RETRIES": (0, "lander-out-and-back"),
    "refining.first_guesses": (lambda world, fit, *_: fit.weights[None], "lander-out-and-back"),
}
"""In `rhirl_gym.learning`: what takes its place, and a lesson or a row of the dependability benchmark."""


def figures(task, seeds):
    if task in dependability.ROWS:
        return dependability.measure(dependability.ROWS[task], rg.RHIRL, seeds)
    found = defaultdict(list)
    for seed in seeds:
        for record in examine(task, LESSONS[task](seed), "rhirl", seed)[0]:
            found[f"{task}, {record.trial}"].append(record.score)
            found[f"{task}, CPU s"].append(record.seconds)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[""], metavar="NAME")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sets", type=int, default=6)
    options = parser.parse_args()
    seeds, whole = range(options.seed, options.seed + options.sets), cache(figures)
    warnings.simplefilter("ignore")
    print("| Without | Figure | With it | Without it |\n|---|---|---|---|")
    for name, (stand_in, task) in ABLATIONS.items():
        if name.endswith(tuple(options.only)):
            with mock.patch(f"rhirl_gym.learning.{name}", stand_in):
                ablated = figures(task, seeds)
            for figure, values in whole(task, seeds).items():
                cells = map(dependability.cell, (values, ablated[figure]))
                print(f"| {name.rpartition('.')[2]} | {figure} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
