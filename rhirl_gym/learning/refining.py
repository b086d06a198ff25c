"""Trying a hypothesis, and rehearsing it: in a model where one will do, and in the environment where none will."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.learning.cem import Search
from rhirl_gym.learning.controller import Controller, Fit
from rhirl_gym.learning.regulator import first_guesses
from rhirl_gym.learning.rehearsal import Rehearsal
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import Settings
from rhirl_gym.learning.world import World
from rhirl_gym.progress import Progress
from rhirl_gym.rollouts.practice import Practice
from rhirl_gym.rollouts.record import at_random

GOAL_PLAN, ROUTE_PLAN = (16, 8), (8, 4)
"""The rounds of rehearsal, and the starts in each."""
SIMULATED_ROUNDS, SIMULATED_STEPS = 12, 700
"""In a simulator, which is slower: the rounds, and about the steps that a candidate takes in each."""
RETRIES, DYNA_RETRIES = 2, 3
"""Further searches in an exact model and in a simulator, while the lesson is not yet done."""
STIR = 0.03
"""The least that a search in a simulator moves weights, as a share of their size. A regulator's are large."""
FINALISTS, SHORTLIST = 6, 3
"""Of a search, and those of them that a simulator sends on to the environment."""
FINAL_STARTS, FAR_SIGHTED_STARTS = 96, 16
"""On which finalists compete in an exact model, and in one with a large lookahead."""
REAL_STEPS, REAL_STARTS = 4000, (4, 12)
"""About what such a contest may take in the environment, and its fewest and most starts."""
GOOD_MATCH = 0.9
"""A hypothesis that does the lesson this often needs no more complex rival."""


@dataclass(frozen=True)
class Tried:
    fit: Fit
    match: float = 0.0
    cost: float = np.inf
    steps: float = 0.0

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
        n_starts = self.final_starts(fit, controller) // (3 if controller.route else 1)
        trial = self._rehearsal(fit, controller, self.truth)
        trial.max_steps = max_steps or min(2 * trial.max_steps, trial.step_limit)
        if self.world.simulator and len(candidates) > SHORTLIST:  # the first stays, in case the simulator is wrong
            heat = replace(trial, practice=self.world.in_model(np.random.default_rng(self.settings.seed)))
            ranked = heat.compare(controller.policies, candidates[1:], FAR_SIGHTED_STARTS)[0].argsort()
            candidates = candidates[[0, *1 + ranked[: SHORTLIST - 1]]]
        if self.truth.steps_left < len(candidates) * trial.max_steps:
            return Tried(fit)
        if not self.world.exact and fit.objective:
            length = fit.objective.lengths[0] if fit.objective.ends else trial.max_steps
            n_starts = 24 if thorough else int(np.clip(REAL_STEPS / len(candidates) / length, *REAL_STARTS))
        costs, matches, steps = trial.compare(controller.policies, candidates, n_starts)
        moved = np.linalg.norm((candidates - fit.centre) * np.nan_to_num(fit.scales, posinf=0), axis=1)
        chosen = np.where(matches >= matches.max() - 0.02, costs + 0.03 * moved / (moved.max() + 1e-9), np.inf).argmin()
        return Tried(replace(fit, weights=candidates[chosen]), matches[chosen], costs[chosen], steps[chosen])

    def rehearse(self, fit: Fit, demos: Demos | None = None) -> Tried:
        """Refine the last leg's weights in a model, from the best first guess. Those whose sign the posterior is sure
        of keep it, unless the lesson cannot be done that way."""
        assert fit.objective
        controller, world = self.controller(fit), self.world
        if not world.simulates:
            return self.best(fit)
        guesses = first_guesses(world, fit, controller, demos)
        nothing_to_gain = fit.objective.task == "survive" or (controller.route and world.finite)  # such as pace
        if nothing_to_gain or len(guesses) > 1:
            fit = (tried := self.best(fit, guesses)).fit
            if nothing_to_gain and tried.match == 1 and not world.simulator:  # a few real starts may be luck
                return tried
        practice = world.in_model(np.random.default_rng(self.settings.seed))
        tried = self._search(fit, controller, practice, keeps_signs=not self.settings.hurry)
        for attempt in range(1, 1 + RETRIES * (world.exact and not (world.finite or self.settings.hurry))):
            if not tried.good:
                tried = tried.unless_beaten(self._search(tried.fit, controller, practice, False, attempt))
        return tried

    def persevere(self, tried: Tried) -> Tried:
        """Rehearse again in a simulator that has learned from the last tries (as Dyna does), while that may help."""
        controller, latest = self.controller(tried.fit), tried
        practice = self.world.in_model(np.random.default_rng([self.settings.seed, 5]))
        for attempt in range(1, 1 + DYNA_RETRIES):
            if tried.match == 1 or latest.cost == np.inf:
                break
            tried = tried.unless_beaten(latest := self._search(latest.fit, controller, practice, False, attempt))
        return tried

    def rehearse_for_real(self, tried: Tried) -> Tried:
        """From the posterior's mode, unless the model led somewhere that works as often as not."""
        fit = tried.fit if tried.match >= 0.5 else replace(tried.fit, weights=tried.fit.centre)
        controller = self.controller(fit)
        if self.truth.steps_left < (least := self._rehearsal(fit, controller, self.truth).least_budget):
            self.report.notes.append(f"It did not rehearse in the environment, where a round needs {least:,} steps.")
            return tried
        return self._search(fit, controller, self.truth, keeps_signs=False)

    def _search(
        self, fit: Fit, controller: Controller, practice: Practice, keeps_signs: bool, attempt: int = 0
    ) -> Tried:
        assert fit.objective
        tuned = controller.legs[-1].columns if keeps_signs else slice(None)  # where that failed, any weight may move
        rng = np.random.default_rng([self.settings.seed, 3 + 10 * attempt])
        variance, plan = np.zeros(controller.size), ROUTE_PLAN if controller.route else GOAL_PLAN
        variance[tuned] = fit.scales[tuned] ** -2.0
        if self.world.simulator:
            variance *= max(1, STIR**2 * np.mean((fit.weights * np.nan_to_num(fit.scales, posinf=0))[tuned] ** 2))
        if self.world.simulator and practice is not self.truth:
            plan = SIMULATED_ROUNDS, int(np.clip(SIMULATED_STEPS / fit.objective.lengths[0], 2, plan[1]))
        search = Search(fit.weights, variance * ~self._unseen(fit, controller), fit.sure_signs * keeps_signs)
        rehearsal = self._rehearsal(fit, controller, practice)
        policies = partial(controller.policies, horizon=fit.round_horizon)
        found = rehearsal.search(policies, search, *plan, fit.objective.lengths[0], rng, self.progress)
        if not self.world.exact and practice is not self.truth:  # the model may have misled it at any round
            found = found[3::4]
        found = found[-FINALISTS:]
        halfway = [(fit.weights + found[-1]) / 2] if len(found) and self.world.exact else []
        finalists = np.array([fit.weights, *found, *halfway])
        max_steps = rehearsal.max_steps if self.world.exact and not self.world.finite else None
        winner = self.best(fit, finalists, max_steps, thorough=practice is self.truth)
        by_luck = self.world.simulator and practice is not self.truth and fit.objective.finale != "survive"
        return self.best(winner.fit) if by_luck and winner.match else winner  # it won on a few starts

    def _rehearsal(self, fit: Fit, controller: Controller, practice: Practice) -> Rehearsal:
        assert fit.objective
        judge = partial(fit.objective.judge, controller.features, self.settings.hurry)
        return Rehearsal(practice, judge, *fit.objective.step_limits(self.world.step_limit))

    def _unseen(self, fit: Fit, controller: Controller) -> np.ndarray:
        """[P] Whether each weight is still zero, and of a feature that never changes in this world."""
        unseen, features = np.zeros(controller.size, bool), controller.linear.features
        states = self.world.dynamics.states
        if features and fit.has_goal and not fit.weights[: len(features.names)].all():
            rng = np.random.default_rng(0)
            if states is None:
                states = self.world.in_model(rng).run(at_random(self.world.spaces.n_actions, rng), 1, 64, 200).visits
            unseen[: len(features.names)] = np.ptp(features(states), axis=0) == 0
        return unseen & (fit.weights == 0)
