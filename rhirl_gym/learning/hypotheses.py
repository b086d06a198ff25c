"""Keeping the simplest hypothesis that does the lesson: a goal, a value at the leaves, a route, or a cloned policy."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.learning import fitting
from rhirl_gym.learning.controller import Fit
from rhirl_gym.learning.objective.detours import evident_route, missed_route
from rhirl_gym.learning.objective.reading import Reading
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.learning.refining import persevere, rehearse, rehearse_for_real
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import RewardSettings, Settings
from rhirl_gym.learning.trying import Stage, Tried
from rhirl_gym.learning.world import World
from rhirl_gym.models.regression import MOST_FOR_PRODUCTS
from rhirl_gym.progress import silent
from rhirl_gym.rewards.leaf_value import MOST_VARIABLES
from rhirl_gym.rollouts.record import Policies

CLONES = 4
DEAR = 3.0
"""The cost of doing the lesson at half the demonstrations' pace. A reward that costs more meets a clone too."""
HOPELESS = 0.25
"""Below this match, a simulator is given up for the environment itself, which takes ten times the steps."""
MOST_REHEARSED = 64
"""Variables of a learned model. With more, a search takes minutes, and has not been seen to beat a clone."""
LEAF_GAINS = np.array([1, 4, 16, 256])
"""By which the leaf value's weight is raised, since a likelihood near the demonstrations understates it."""


def simplest(stage: Stage, reading: Reading, demos: Demos) -> Tried:
    """Fit the goal's reward to `demos`, and add only what the lesson turns out to need."""
    world, settings = stage.world, stage.settings
    fit = fitting.fit_goal(world, settings, reading, demos, stage.report, stage.progress)
    if fit.objective is None:
        if settings.rehearse:
            stage.report.notes.append("It did not rehearse, since the demonstrations do not show how to finish.")
        return Tried(fit)
    if route := evident_route(world, reading, settings.task, stage.report):
        fit = fitting.after_route(world, settings, fit, route, demos)
    goal = Tried(fit) if route and not reading.ends else refined(stage, fit, demos)
    if route is None and (settings.check or not settings.as_published):
        seekers = goal_seekers(world, settings, reading, stage.controller(goal.fit).policies(goal.fit.weights[None]))
        route = missed_route(world, reading, settings.task, seekers, stage.truth, stage.report)
    if route:
        return _on_route(stage, goal, route, demos)
    certain = world.dynamics.kind == "step"  # where moves slip, even the best policy may often fail
    fails = (certain and not goal.good) if world.finite else goal.match < 0.5
    if fails and settings.rehearse and reading.way and world.exact and not settings.task:
        following = _on_route(stage, goal, reading.way, demos)  # the way may be needed, though it was not meant
        return following if following.good else goal
    return goal


def refined(stage: Stage, fit: Fit, demos: Demos | None = None) -> Tried:
    """Rehearse, in the cheapest way that does the lesson. Only with `demos` can it turn to another hypothesis."""
    world, settings, objective = stage.world, stage.settings, fit.objective
    if not settings.rehearse or objective is None:
        return Tried(fit)
    if objective.by_chance and not objective.route:
        stage.report.notes.append("Random actions turn out as well, so it went by the demonstrated actions alone.")
        return Tried(fitting.likelier_or_cloned(world, settings, fit, demos) if demos else fit, 1.0)
    # Among many variables, the learned model is only linear and the weights are hundreds, so a clone goes first.
    wide = bool(world.simulator) and world.spaces.size > MOST_FOR_PRODUCTS and settings.features is None
    cloned = stage.best(fit) if fit.clone else _best_clone(stage, fit, demos, 0) if wide and demos else Tried(fit)
    untried = fit.clone and cloned.cost == np.inf
    if cloned.good or untried or (wide and cloned.fit.clone and world.spaces.size > MOST_REHEARSED):
        return cloned
    fit = replace(fit, clone={}, critic={})
    tried = stage.best(fit, _gains(fit)) if fit.leaf and not objective.route else rehearse(stage, fit, demos)
    if demos and not tried.good and _may_learn_a_leaf_value(world, settings, fit):
        valued = fitting.fit_leaf(world, settings, fit, demos)
        tried = tried.unless_beaten(rival) if (rival := stage.best(valued, _gains(valued))).good else tried
    doubtful = not tried.good or tried.cost > DEAR or (tried.match < 1 and not objective.ends)
    if demos and doubtful and not (world.exact or wide) and tried.cost < np.inf:
        cloned = _best_clone(stage, fit, demos, tried.match)
    if world.simulator and not (cloned.good or tried.fit.leaf) and tried.match >= cloned.match - 0.5:
        tried = persevere(stage, tried)
    enough = max(tried.match, cloned.match) >= HOPELESS if world.simulates else cloned.good
    if not (world.exact or wide or enough):
        tried = rehearse_for_real(stage, tried)
    return tried.unless_beaten(cloned)


def goal_seekers(
    world: World, settings: RewardSettings, reading: Reading, own: Policies
) -> list[Callable[[], Policies]]:
    """The agents that must miss a route: the learner's `own` and, so that all learners read alike, default RHIRL."""

    def default() -> Policies:
        plain = Settings(seed=settings.seed, features=settings.features, action_features=settings.action_features)
        in_model = replace(world, exact=True)
        stage = Stage(in_model, plain, in_model.in_model(np.random.default_rng(0)), Report(), silent)
        fit = rehearse(stage, fitting.fit_goal(world, plain, reading, reading.demos, Report(), silent)).fit
        return stage.controller(fit).policies(fit.weights[None])

    is_default = isinstance(settings, Settings) and settings.rehearse and settings.horizon != 0 and not settings.hurry
    return [lambda: own] + [default] * (world.trusted and not is_default)


def _may_learn_a_leaf_value(world: World, settings: Settings, fit: Fit) -> bool:
    """It takes a place to get to, a few continuous variables, and a linear reward with no leaf value of the user's."""
    assert fit.objective
    plain = not (settings.hidden or settings.leaf_value) and fit.horizon != 0
    smooth = not world.finite and world.spaces.size <= MOST_VARIABLES
    return plain and smooth and fit.objective.task in ("reach", "stay")


def _on_route(stage: Stage, goal: Tried, route: Route, demos: Demos) -> Tried:
    """A goal's reward that cannot follow the route is still judged by it."""
    world, settings = stage.world, stage.settings
    fit = fitting.after_route(world, settings, goal.fit, route, demos)
    assert fit.objective
    judged = Tried(replace(fit, objective=replace(fit.objective, route=route)))
    if settings.as_published or fit.horizon == 0 or fit.clone:
        return judged
    following = refined(stage, fitting.fit_route(world, settings, fit, route, demos))
    return judged if settings.rehearse and following.match < 0.2 < goal.match else following


def _best_clone(stage: Stage, fit: Fit, demos: Demos, rival_match: float) -> Tried:
    """Clones differ much with their seeds, so while one leads but falls short, another is tried. Where episodes are
    meant to go on, so is one that a critic keeps from falling."""
    world, settings, best = stage.world, stage.settings, Tried(fit)
    for seed in range(settings.seed, settings.seed + CLONES):
        best = best.unless_beaten(stage.best(fitting.fit_clone(fit, demos, seed), thorough=True))
        if not rival_match < best.match < 1:
            break
    assert fit.objective
    if best.match == 1 or fit.objective.ends or not world.simulator:
        return best
    if not (seen := world.simulator.seen).terminated.any():
        return best
    guarded = fitting.with_critic(world, settings, fitting.fit_clone(fit, demos, settings.seed, "forest"), seen)
    return best.unless_beaten(stage.best(guarded, thorough=True))


def _gains(fit: Fit) -> np.ndarray:
    """The weights [C, P] with each of `LEAF_GAINS`."""
    candidates = np.tile(fit.centre, (len(LEAF_GAINS), 1))
    candidates[:, -1] = LEAF_GAINS * max(fit.centre[-1], 1 / fit.scales[-1])
    return candidates
