"""RHIRL's hypotheses, simplest first: a goal, then a route. Each is fitted by likelihood, and then rehearsed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rhirl_gym.arrays import is_indicator, subsample
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.learning import posterior
from rhirl_gym.learning.cem import Search
from rhirl_gym.learning.controller import Controller, Fit
from rhirl_gym.learning.objective.cost import Objective
from rhirl_gym.learning.objective.reading import Reading, aversions
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.learning.rehearsal import Rehearsal
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import RewardSettings, Settings
from rhirl_gym.learning.world import World
from rhirl_gym.models.finite import TableModel
from rhirl_gym.planning.likelihood import Likelihood
from rhirl_gym.planning.planner import Planner
from rhirl_gym.progress import Progress, silent
from rhirl_gym.rewards.basis import commonest_combinations
from rhirl_gym.rollouts.practice import Practice
from rhirl_gym.rollouts.record import Policies

STIFFNESS = 0.4
"""The scale of a change to a network's parameter, under the prior that all weights share."""
MOST_NODES, FAR_SIGHTED_STARTS = 150, 16
"""Rehearsal's rounds cut a larger lookahead down to this. Trials at the whole horizon then have these few starts."""
STARTS, ROUTE_STARTS, FINAL_STARTS = 8, 4, 96


def fit_goal(
    world: World, settings: Settings, reading: Reading, demos: Demos, report: Report, progress: Progress
) -> Fit:
    """One reward for the whole of `demos`, under which the lookahead best explains their actions."""
    states, actions, fit = demos.states, demos.actions, Fit(reading.basis, reading.objective)
    planner = Controller(world, replace(settings, hidden=None), fit).legs[0].planner
    likelihood = Likelihood(planner, states, actions)
    if settings.learning_rate and settings.steps is not None:
        weights, report.converged = posterior.ascend(
            likelihood, planner.reward.size, settings.learning_rate, settings.steps, progress
        )
        report.notes.append(f"The paper's recipe stops after {settings.steps} steps, converged or not.")
        return replace(fit, weights=weights, round_horizon=planner.horizon_within(MOST_NODES, states[:1]))
    progress("fitting", 0, 1)
    scales = prior = posterior.feature_scales(likelihood, planner.reward.size)
    if settings.hidden is not None:
        fit = _with_network(world, settings, fit, demos, scales)
        planner = Controller(world, settings, fit).legs[0].planner
        likelihood, changes = Likelihood(planner, states, actions), np.ones(planner.reward.size - len(scales))
        scales, prior = np.append(scales, np.inf * changes), np.append(scales, STIFFNESS * changes)
    weights, report.converged = posterior.fit_map(likelihood, prior)
    progress("fitting", 1, 1)
    if isinstance(world.model, TableModel):
        edges = np.arange(len(world.model.states) + 1), np.arange(world.spaces.n_actions + 1)
        fit = replace(fit, habits=np.histogram2d(states[:, 0], actions, edges)[0])
    round_horizon = planner.horizon_within(MOST_NODES, subsample(states, 8))
    return replace(fit, weights=weights, scales=scales, round_horizon=round_horizon)


def fit_route(world: World, settings: Settings, goal: Fit, route: Route, demos: Demos) -> Fit:
    """Add a reward that follows `route`, fitted to the steps on it. The goal's stays if the route ends in it."""
    assert goal.objective
    objective = replace(goal.objective, route=route)
    features = goal.basis.features(world.model, world.spaces, settings.features)
    tracked = np.flatnonzero(objective.aversions[: len(features.names)])
    fit = replace(goal, objective=objective, has_goal=objective.ends, tracked=tracked)
    leg = Controller(world, settings, fit).legs[-1]
    states, phases = demos.states, np.concatenate([route.phases(episode.states, loosely=True) for episode in demos])
    on_route = (phases < route.done) | (not fit.has_goal)
    aimed = leg.aimed(states[on_route], phases[on_route])
    round_horizon = min(fit.round_horizon, leg.planner.horizon_within(MOST_NODES, subsample(aimed, 8)))
    likelihood = Likelihood(leg.planner, aimed, demos.actions[on_route])
    scales = posterior.feature_scales(likelihood, leg.planner.reward.size)
    weights = posterior.fit_map(likelihood, scales).weights
    ending = leg.planner.reward.names.index("ending")  # no demonstration need come near one, yet any spoils the route
    weights[ending], scales[ending] = -10 * np.abs(likelihood.q_values(weights)).max(), np.inf
    weights, scales = (
        np.append(old[: leg.columns.start], new) for old, new in ((goal.weights, weights), (goal.scales, scales))
    )
    return replace(fit, weights=weights, scales=scales, round_horizon=round_horizon)


def rehearse(world: World, settings: Settings, fit: Fit, truth: Practice, report: Report, progress: Progress) -> Fit:
    """Refine the weights of the last leg, in the model if that is to be trusted, and otherwise in `truth`."""
    if fit.objective is None:
        report.notes.append("It did not rehearse, since no whole episode shows how one should turn out.")
        return fit
    rng, controller = np.random.default_rng(settings.seed), Controller(world, settings, fit)
    objective, practice = fit.objective, world.in_model(rng) if world.trusted else truth
    judge = partial(objective.judge, controller.features, settings.hurry)
    rehearsal = Rehearsal(practice, judge, *objective.step_limits(world.step_limit))
    if practice.steps_left < rehearsal.least_budget:
        report.notes.append(f"It did not rehearse, since one round needs {rehearsal.least_budget:,} steps.")
        return fit
    tuned, variance = controller.legs[-1], np.zeros(controller.size)
    variance[tuned.columns] = fit.scales[tuned.columns] ** -2.0
    short, search = partial(controller.policies, horizon=fit.round_horizon), Search(fit.weights, variance)
    n_starts = final_starts(world, tuned.planner, fit) // (3 if tuned.route else 1)
    if tuned.route and rehearsal.compare(controller.policies, fit.weights[None], n_starts)[1][0] == 1 and world.finite:
        return fit
    found = rehearsal.search(
        short, search, ROUTE_STARTS if tuned.route else STARTS, objective.lengths[0], rng, progress
    )
    finalists = np.array([fit.weights, *found, *_for_the_ending(world, controller, objective)])
    costs, matches = rehearsal.compare(controller.policies, finalists, n_starts if world.trusted else 24)
    return replace(fit, weights=finalists[np.where(matches >= matches.max() - 0.02, costs, np.inf).argmin()])


def goal_seekers(
    world: World, settings: RewardSettings, reading: Reading, own: Policies
) -> list[Callable[[], Policies]]:
    """The agents that must miss a route: the learner's `own` and, so that all learners read alike, default RHIRL."""
    plain = Settings(seed=settings.seed, features=settings.features, action_features=settings.action_features)

    def default() -> Policies:
        fit = fit_goal(world, plain, reading, reading.demos, Report(), silent)
        fit = rehearse(world, plain, fit, world.in_model(np.random.default_rng(0)), Report(), silent)
        return Controller(world, plain, fit).policies(fit.weights[None])

    is_default = isinstance(settings, Settings) and settings.rehearse and settings.horizon != 0 and not settings.hurry
    return [lambda: own] + [default] * (world.trusted and not is_default)


def final_starts(world: World, planner: Planner, fit: Fit) -> int:
    """How many starts can be afforded at the whole horizon. A finite model is only looked up, and may be lucky."""
    if planner.dynamics.states is not None:
        return FINAL_STARTS * (1 if world.dynamics.kind == "step" or not world.exact else 8)
    return FINAL_STARTS if fit.round_horizon >= planner.horizon or world.finite else FAR_SIGHTED_STARTS


def _for_the_ending(world: World, controller: Controller, objective: Objective) -> list[np.ndarray]:
    """In a finite world with bad endings, the weights that come nearest to paying for a good one alone."""
    if not (world.dynamics.states is not None and objective.endings and controller.linear.features) or controller.route:
        return []
    states, actions = world.dynamics.every_action(world.dynamics.states)
    next_states, terminated, _ = world.dynamics.outcomes(states, actions)
    states, actions = (part.repeat(len(next_states) // len(actions), axis=0) for part in (states, actions))
    good = terminated & objective.endings.holds(controller.features(next_states))
    weights = np.linalg.lstsq(controller.linear.columns(states, actions, next_states, terminated), 100.0 * good)[0]
    return [weights] if len(weights) == controller.size else []


def _with_network(world: World, settings: Settings, fit: Fit, demos: Demos, scales: np.ndarray) -> Fit:
    """Calibrate a network so that a unit of its output sways a choice as much as a unit of a typical scaled weight."""
    controller, rng = Controller(world, settings, fit), np.random.default_rng(settings.seed)
    choices = world.dynamics.every_action(demos.states)
    next_states, terminated = world.dynamics.step(*choices, rng)
    columns = controller.linear.columns(*choices, next_states, terminated)
    spread = columns.std(axis=0)
    spread[is_indicator(columns) | (spread < 1e-9)] = 0.5  # a rare indicator is not blown up
    network = controller.legs[0].planner.reward.network  # type: ignore[attr-defined]
    network.calibrate(columns.mean(axis=0), spread, gain=float(np.median(spread / scales)))
    fit = replace(fit, network=network.arrays(), combinations=commonest_combinations(controller.features(next_states)))
    if fit.objective is None:
        return fit
    avoided = aversions(demos, Controller(world, settings, fit).features, world, rng)
    return replace(fit, objective=replace(fit.objective, aversions=avoided))
