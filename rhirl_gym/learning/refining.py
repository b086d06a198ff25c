"""Rehearsing a hypothesis: in a model where one will do, and in the environment where none will."""

from dataclasses import replace
from functools import partial

import numpy as np

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.learning.cem import Search
from rhirl_gym.learning.controller import Controller, Fit
from rhirl_gym.learning.regulator import first_guesses
from rhirl_gym.learning.trying import Stage, Tried
from rhirl_gym.learning.world import World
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
FINALISTS = 6


def rehearse(stage: Stage, fit: Fit, demos: Demos | None = None) -> Tried:
    """Refine the last leg's weights in a model, from the best first guess. Those whose sign the posterior is sure
    of keep it, unless the lesson cannot be done that way."""
    assert fit.objective
    controller, world = stage.controller(fit), stage.world
    if not world.simulates:
        return stage.best(fit)
    guesses = first_guesses(world, fit, controller, demos)
    nothing_to_gain = fit.objective.task == "survive" or (controller.route and world.finite)  # such as pace
    if nothing_to_gain or len(guesses) > 1:
        fit = (tried := stage.best(fit, guesses)).fit
        if nothing_to_gain and tried.match == 1 and not world.simulator:  # a few real starts may be luck
            return tried
    practice = world.in_model(np.random.default_rng(stage.settings.seed))
    tried = _search(stage, fit, controller, practice, keeps_signs=not stage.settings.hurry)
    for attempt in range(1, 1 + RETRIES * (world.trusted and not world.finite)):
        if not tried.good or (controller.route and tried.match < 1 and attempt == 1):  # a rare stall is worth a search
            tried = tried.unless_beaten(_search(stage, tried.fit, controller, practice, tried.good, attempt))
    return tried


def persevere(stage: Stage, tried: Tried) -> Tried:
    """Rehearse again in a simulator that has learned from the last tries (as Dyna does), while that may help."""
    controller, latest = stage.controller(tried.fit), tried
    practice = stage.world.in_model(np.random.default_rng([stage.settings.seed, 5]))
    for attempt in range(1, 1 + DYNA_RETRIES):
        if tried.match == 1 or latest.cost == np.inf:
            break
        tried = tried.unless_beaten(latest := _search(stage, latest.fit, controller, practice, False, attempt))
    return tried


def rehearse_for_real(stage: Stage, tried: Tried) -> Tried:
    """From the posterior's mode, unless the model led somewhere that works at times."""
    fit = tried.fit if tried.match else replace(tried.fit, weights=tried.fit.centre)
    controller = stage.controller(fit)
    if stage.truth.steps_left < (least := stage.rehearsal(fit, controller, stage.truth).least_budget):
        stage.report.notes.append(f"It did not rehearse in the environment, where a round needs {least:,} steps.")
        return tried
    return tried.unless_beaten(_search(stage, fit, controller, stage.truth, keeps_signs=False))


def _search(
    stage: Stage, fit: Fit, controller: Controller, practice: Practice, keeps_signs: bool, attempt: int = 0
) -> Tried:
    assert fit.objective
    tuned = controller.legs[-1].columns if keeps_signs else slice(None)  # where that failed, any weight may move
    rng = np.random.default_rng([stage.settings.seed, 3 + 10 * attempt])
    variance, plan = np.zeros(controller.size), ROUTE_PLAN if controller.route else GOAL_PLAN
    variance[tuned] = fit.scales[tuned] ** -2.0
    if stage.world.simulator:
        variance *= max(1, STIR**2 * np.mean((fit.weights * np.nan_to_num(fit.scales, posinf=0))[tuned] ** 2))
    if stage.world.simulator and practice is not stage.truth:
        plan = SIMULATED_ROUNDS, int(np.clip(SIMULATED_STEPS / fit.objective.lengths[0], 2, plan[1]))
    search = Search(fit.weights, variance * ~_unseen(stage.world, fit, controller), fit.sure_signs * keeps_signs)
    rehearsal = stage.rehearsal(fit, controller, practice)
    policies = partial(controller.policies, horizon=fit.round_horizon)
    found = rehearsal.search(policies, search, *plan, fit.objective.lengths[0], rng, stage.progress)
    if not stage.world.exact and practice is not stage.truth:  # the model may have misled it at any round
        found = found[3::4]
    found = found[-FINALISTS:]
    halfway = [(fit.weights + found[-1]) / 2] if len(found) and stage.world.exact else []
    finalists = np.array([fit.weights, *found, *halfway])
    max_steps = rehearsal.max_steps if stage.world.exact and not stage.world.finite else None
    winner = stage.best(fit, finalists, max_steps, thorough=practice is stage.truth)
    by_luck = stage.world.simulator and practice is not stage.truth and fit.objective.finale != "survive"
    return stage.best(winner.fit) if by_luck and winner.match else winner  # it won on a few starts


def _unseen(world: World, fit: Fit, controller: Controller) -> np.ndarray:
    """[P] Whether each weight is still zero, and of a feature that never changes in this world."""
    unseen, features = np.zeros(controller.size, bool), controller.linear.features
    states = world.dynamics.states
    if features and fit.has_goal and not fit.weights[: len(features.names)].all():
        rng = np.random.default_rng(0)
        if states is None:
            states = world.in_model(rng).run(at_random(world.spaces.n_actions, rng), 1, 64, 200).visits
        unseen[: len(features.names)] = np.ptp(features(states), axis=0) == 0
    return unseen & (fit.weights == 0)
