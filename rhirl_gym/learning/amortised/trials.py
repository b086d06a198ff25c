"""Trying networks from the environment's starts: to choose one, to tell the truth about it, and to find its worst."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np

from rhirl_gym.learning.amortised.judging import Verdict, judge
from rhirl_gym.learning.amortised.lanes import LANES, Lanes
from rhirl_gym.learning.amortised.policy import Network, act
from rhirl_gym.learning.report import Report

GOOD_MATCH = 0.8
MOST_FATAL = 0.1
"""The share of starts that may end badly with no warning. It is the stricter, since a fall loses all that follows."""
HEATS = 4
"""The most that a race holds, for each finalist."""


@dataclass(frozen=True)
class Trials:
    lanes: Lanes
    names: list[str]
    """Of the state's variables."""

    def run(self, network: Network, seeds: list[int]) -> list[Verdict]:
        track, policy = network.track, partial(act, network.layers)
        return [
            judge(track, path, terminated, self.lanes.length, self.names)
            for first in range(0, len(seeds), LANES)
            for path, terminated in self.lanes.trial(policy, seeds[first : first + LANES])
        ]

    def race(self, finalists: list[Network], episodes: int, steps: int, rng: np.random.Generator) -> Network:
        """The least costly finalist, after heats of as many `episodes` within `steps`, which must pay for one each.

        Falls are too rare to show in one heat, so each further one goes to the finalist that may yet be the best (UCB).
        All meet the same starts in the same order.
        """
        seeds = rng.integers(2**31, size=(HEATS * len(finalists), episodes)).tolist()
        last = self.lanes.steps_taken + steps - episodes * self.lanes.length
        costs = [[verdict.cost for verdict in self.run(network, seeds[0])] for network in finalists]
        for _ in range((HEATS - 1) * len(finalists)):
            if self.lanes.steps_taken > last:
                break
            chosen = _bounds(costs)[0].argmin()
            heat = self.run(finalists[chosen], seeds[len(costs[chosen]) // episodes])
            costs[chosen] += [verdict.cost for verdict in heat]
        return finalists[_bounds(costs)[1].argmin()]

    def conclude(self, network: Network, seeds: list[int], report: Report) -> None:
        """Write the match from starts that nothing was chosen on, and a warning if it is poor."""
        verdicts = self.run(network, seeds)
        faults = Counter(verdict.fault for verdict in verdicts if verdict.fault)
        report.match = match = (len(seeds) - faults.total()) / len(seeds)
        commonest = "".join(f"; most often otherwise, {fault}" for fault, _ in faults.most_common(1))
        report.notes.append(f"It follows the demonstrations from {match:.0%} of {len(seeds)} fresh starts{commonest}.")
        if match < GOOD_MATCH or np.mean([verdict.fatal for verdict in verdicts]) > MOST_FATAL:
            report.warnings.append(
                f"the match is poor: it follows the demonstrations from only {match:.0%} of fresh starts{commonest}. "
                "Add demonstrations from other starts, or try another seed."
            )

    def worst_starts(self, network: Network, count: int, rng: np.random.Generator) -> np.ndarray:
        """Starts [count, D]: those from which it has a fault, and then those from which it strays furthest."""
        seeds = rng.integers(2**31, size=max(3 * LANES, 2 * count)).tolist()
        verdicts = dict(zip(seeds, self.run(network, seeds), strict=True))
        seeds.sort(key=lambda seed: (not verdicts[seed].fault, -verdicts[seed].cost))
        return self.lanes.starts(seeds[:count])


def _bounds(costs: list[list[float]]) -> tuple[np.ndarray, np.ndarray]:
    """Each list's mean, less and plus a standard error that is pooled over them all."""
    means = np.array([np.mean(each) for each in costs])
    errors = np.sqrt(np.mean([np.var(each) for each in costs]) / np.array([len(each) for each in costs]))
    return means - errors, means + errors
