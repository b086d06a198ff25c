"""Trying the finished agent from fresh starts, and telling the truth about it."""

from collections.abc import Callable

import numpy as np

from rhirl_gym.learning.objective import wording
from rhirl_gym.learning.objective.cost import Objective, Verdict
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.world import World
from rhirl_gym.planning.graph import expand
from rhirl_gym.planning.sweeps import Backup, Rewards
from rhirl_gym.rewards.basis import state_names
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.rollouts.practice import Practice
from rhirl_gym.rollouts.record import Policies

POOR_MATCH = 0.8
"""A match below this share of the best possible gets a warning, and so does any below `LEAST_MATCH`."""
LEAST_MATCH = 0.55
REAL_STEPS, REAL_STARTS = 2000, (16, 48)
"""About what the check takes in the environment itself, and its fewest and most starts."""
LEAST_STARTS = 4
"""These are worth overrunning the time for, but never the steps."""


def trial(
    world: World, objective: Objective, features: FeatureSet, policy: Policies, truth: Practice, n_starts: int
) -> Verdict | None:
    """Whole episodes from starts that nothing was chosen on. None if the budget cannot pay for one."""
    max_steps = objective.whole_episode(world.step_limit)
    affordable = max(truth.steps_left, min(LEAST_STARTS * max_steps, truth.steps_unspent)) / max_steps
    if not world.exact:
        n_starts = min(n_starts, int(np.clip(REAL_STEPS / objective.lengths[0], *REAL_STARTS)))
    n_starts = int(min(n_starts, affordable))
    return objective.judge(features, False, truth.run(policy, 1, n_starts, max_steps)) if n_starts else None


def describe(world: World, objective: Objective | None, features: FeatureSet, report: Report) -> None:
    if objective is not None:
        report.lesson = wording.lesson(objective, state_names(world.model, world.spaces), features.names)


def conclude(
    world: World,
    objective: Objective,
    features: FeatureSet,
    verdict: Verdict | None,
    advice: str,
    report: Report,
    without_memory: Callable[[], Verdict | None] | None = None,
) -> None:
    """Write the match, and a warning that says what was missed if it is poor."""
    if verdict is None:
        report.notes.append("It was not tried, since practice_steps does not pay for an episode.")
        return
    report.match = match = float(verdict.matches.mean())
    place = "" if world.exact else " in the environment itself"
    report.notes.append(f"It does the lesson from {match:.0%} of {len(verdict.costs)} fresh starts{place}.")
    if without_memory and (forgetful := without_memory()) and (share := forgetful.matches.mean()) < match - 0.05:
        report.notes.append(
            f"It needs memory: pass predict's state back, as SB3 does. Without it, that is {share:.0%}."
        )
    if match >= POOR_MATCH:
        return
    best = _best_chance(world, objective, features)
    if best < POOR_MATCH:
        advice = f"The best possible here is {best:.0%}."
        report.notes.append(advice)
    if match < max(LEAST_MATCH, POOR_MATCH * best):
        missed = wording.shortfall(objective, verdict, state_names(world.model, world.spaces), features.names)
        report.warnings.append(f"the match is poor: only {match:.0%} of fresh starts do the lesson; {missed}. {advice}")


def _best_chance(world: World, objective: Objective, features: FeatureSet) -> float:
    """In a finite world, that of any policy at a good ending, by value iteration. Elsewhere it is taken to be 1."""
    if not (world.finite and objective.ends):
        return 1.0
    graph = expand(
        world.dynamics, world.in_model(np.random.default_rng(0)).starts(32), objective.whole_episode(world.step_limit)
    )
    good = graph.terminated & (objective.endings is None or objective.endings.holds(features(graph.states)))
    return float(Backup(1e9, 1.0, "stop").q_values(graph, Rewards(1.0 * good)).max(axis=1).mean())
