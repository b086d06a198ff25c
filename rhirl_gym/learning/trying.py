"""Trying weights where what happens can be believed, and choosing among them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rhirl_gym.learning.controller import Controller, Fit
from rhirl_gym.learning.rehearsal import Rehearsal
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import Settings
from rhirl_gym.learning.world import World
from rhirl_gym.progress import Progress
from rhirl_gym.rollouts.practice import Practice

SHORTLIST = 3
"""The candidates that a simulator sends on to the environment."""
HEAT_STEPS, HEAT_STARTS = 6000, (16, 64)
"""About what each candidate takes there, and its fewest and most starts."""
FINAL_STARTS, FAR_SIGHTED_STARTS = 96, 16
"""On which finalists compete in an exact model, and in one with a large lookahead."""
REAL_STEPS, REAL_STARTS = 3000, (4, 32)
"""About what such a contest may take in the environment, and its fewest and most starts."""
THOROUGH_STARTS = 24
GOOD_MATCH = 0.9
"""A hypothesis that does the lesson this often needs no more complex rival."""


@dataclass(frozen=True)
class Tried:
    fit: Fit
    match: float = 0.0
    cost: float = np.inf

    @property
    def good(self) -> bool:
        return self.match >= GOOD_MATCH

    def unless_beaten(self, other: "Tried") -> "Tried":
        return other if (other.match, -other.cost) > (self.match, -self.cost) else self


@dataclass(frozen=True)
class Stage:
    """Where hypotheses are tried. What happens in `truth` can be believed."""

    world: World
    settings: Settings
    truth: Practice
    report: Report
    progress: Progress

    def controller(self, fit: Fit) -> Controller:
        return Controller(self.world, self.settings, fit)

    def final_starts(self, fit: Fit, controller: Controller) -> int:
        """A finite model is only looked up, so where luck plays a part it can afford many."""
        planner = controller.legs[-1].planner
        if self.world.finite:
            return FINAL_STARTS * (8 if self.world.dynamics.kind != "step" and not controller.route else 1)
        return FINAL_STARTS if fit.round_horizon >= planner.horizon and not fit.leaf else FAR_SIGHTED_STARTS

    def best(
        self, fit: Fit, candidates: np.ndarray | None = None, max_steps: int | None = None, thorough: bool = False
    ) -> Tried:
        """Of weights [C, P], the cheapest of those that do the lesson about as often as any; nearest to the posterior
        if they cost about the same."""
        controller, candidates = self.controller(fit), fit.weights[None] if candidates is None else candidates
        n_starts = self.final_starts(fit, controller) // (2 if controller.route else 1)
        trial = self.rehearsal(fit, controller, self.truth)
        trial.max_steps = max_steps or min(2 * trial.max_steps, trial.step_limit)
        length = fit.objective.lengths[0] if fit.objective and fit.objective.ends else trial.max_steps
        if self.world.simulator and len(candidates) > SHORTLIST:  # the first stays, in case the simulator is wrong
            heat = replace(trial, practice=self.world.in_model(np.random.default_rng(self.settings.seed)))
            heat_starts = int(np.clip(HEAT_STEPS / length, *HEAT_STARTS))
            ranked = heat.compare(controller.policies, candidates[1:], heat_starts)[0].argsort()
            candidates = candidates[[0, *1 + ranked[: SHORTLIST - 1]]]
        if self.truth.steps_left < len(candidates) * trial.max_steps:
            return Tried(fit)
        if not self.world.exact:
            n_starts = max(
                int(np.clip(REAL_STEPS / len(candidates) / length, *REAL_STARTS)), THOROUGH_STARTS * thorough
            )
        costs, matches = trial.compare(controller.policies, candidates, n_starts)
        moved = np.linalg.norm((candidates - fit.centre) * np.nan_to_num(fit.scales, posinf=0), axis=1)
        chosen = np.where(matches >= matches.max() - 0.02, costs + 0.03 * moved / (moved.max() + 1e-9), np.inf).argmin()
        return Tried(replace(fit, weights=candidates[chosen]), matches[chosen], costs[chosen])

    def rehearsal(self, fit: Fit, controller: Controller, practice: Practice) -> Rehearsal:
        assert fit.objective
        judge = partial(fit.objective.judge, controller.features, self.settings.hurry)
        return Rehearsal(practice, judge, *fit.objective.step_limits(self.world.step_limit))
