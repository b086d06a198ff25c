"""Fitting each of RHIRL's hypotheses to the demonstrated actions."""

from dataclasses import replace

import numpy as np

from rhirl_gym.arrays import is_indicator, subsample
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.learning import posterior
from rhirl_gym.learning.classifiers import fit_classifier, log_probabilities
from rhirl_gym.learning.constraints import firm_penalties
from rhirl_gym.learning.controller import Controller, Fit
from rhirl_gym.learning.critic import fit_critic
from rhirl_gym.learning.objective.reading import Reading, aversions
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import Settings
from rhirl_gym.learning.world import World
from rhirl_gym.models.arrays import Transitions
from rhirl_gym.models.finite import TableModel
from rhirl_gym.planning.likelihood import Likelihood
from rhirl_gym.planning.planner import Planner
from rhirl_gym.planning.sweeps import log_softmax
from rhirl_gym.progress import Progress
from rhirl_gym.rewards.basis import commonest_combinations
from rhirl_gym.rewards.leaf_value import ValueTable
from rhirl_gym.rollouts.exploration import mimic, noisy
from rhirl_gym.rollouts.practice import Practice
from rhirl_gym.rollouts.record import at_random

STIFFNESS = 0.4
"""The scale of a change to a network's parameter, under the prior that all weights share."""
LEAST_SCALE = 0.02
"""Of an avoided indicator. One that the lookahead barely reaches would otherwise get a weight of millions."""
MOST_NODES = 150
"""Rehearsal's rounds cut a larger lookahead down to this."""
LEAF_SAMPLES = 5000


def fit_goal(
    world: World, settings: Settings, reading: Reading, demos: Demos, report: Report, progress: Progress
) -> Fit:
    """One reward for the whole of `demos`, under which the lookahead best explains their actions."""
    states, actions, fit = (
        demos.states,
        demos.actions,
        Fit(reading.basis, reading.objective, horizon=settings.horizon_in(world)),
    )
    planner = Controller(world, replace(settings, hidden=None), fit).legs[0].planner
    likelihood = Likelihood(planner, states, actions)
    if settings.learning_rate and settings.steps is not None:
        weights, report.converged = posterior.ascend(
            likelihood, planner.reward.size, settings.learning_rate, settings.steps, progress
        )
        report.log_likelihood = float(likelihood.log_probabilities(weights).sum())
        report.notes.append(f"The paper's recipe stops after {settings.steps} steps, converged or not.")
        return replace(fit, weights=weights, round_horizon=planner.horizon_within(MOST_NODES, states[:1]))
    progress("fitting", 0, 1)
    scales = prior = _scales(world, settings, fit, planner, likelihood)
    if settings.hidden is not None:
        fit = _with_network(world, settings, fit, demos, scales)
        planner = Controller(world, settings, fit).legs[0].planner
        likelihood, changes = Likelihood(planner, states, actions), np.ones(planner.reward.size - len(scales))
        scales, prior = np.append(scales, np.inf * changes), np.append(scales, STIFFNESS * changes)
    weights, report.converged = posterior.fit_map(likelihood, prior)
    fit = replace(fit, posterior=posterior.laplace(likelihood, weights, scales))
    if settings.horizon == "full" and fit.objective and world.dynamics.states is not None:  # else it would be trapped
        features = fit.basis.features(world.model, world.spaces, settings.features)
        kinds = features(world.dynamics.states).sum(axis=0) > 1  # a lone state that was not visited is no hazard
        weights = firm_penalties(likelihood, weights, kinds & (fit.objective.aversions[: len(kinds)] > 0))
    progress("fitting", 1, 1)
    if isinstance(world.model, TableModel):
        edges = np.arange(len(world.model.states) + 1), np.arange(world.spaces.n_actions + 1)
        fit = replace(fit, habits=np.histogram2d(states[:, 0], actions, edges)[0])
    round_horizon = planner.horizon_within(MOST_NODES, subsample(states, 8))
    return replace(fit, weights=weights, scales=scales, round_horizon=round_horizon)


def after_route(world: World, settings: Settings, goal: Fit, route: Route, demos: Demos) -> Fit:
    """Leave the goal only the style of the steps after the route."""
    tails = np.concatenate(
        [episode.states[route.phases(episode.states, loosely=True) == route.done] for episode in demos]
    )
    if (objective := goal.objective) is None or not objective.ends or not len(tails):
        return goal
    visited = goal.basis.features(world.model, world.spaces, settings.features)(subsample(tails))
    return replace(goal, objective=replace(objective, visited=visited[:, : len(objective.spread)]))


def fit_route(world: World, settings: Settings, goal: Fit, route: Route, demos: Demos) -> Fit:
    """Add a reward that follows `route`, fitted to the steps on it. The goal's stays if the route ends in it."""
    objective = goal.objective
    assert objective
    features = goal.basis.features(world.model, world.spaces, settings.features)
    tracked = np.flatnonzero(objective.aversions[: len(features.names)])
    fit = replace(goal, objective=replace(objective, route=route), has_goal=objective.ends, tracked=tracked)
    fit = fit if fit.has_goal else replace(fit, leaf=None)
    leg = Controller(world, settings, fit).legs[-1]
    states, phases = demos.states, np.concatenate([route.phases(episode.states, loosely=True) for episode in demos])
    on_route = (phases < route.done) | (not fit.has_goal)
    aimed = leg.aimed(states[on_route], phases[on_route])
    round_horizon = min(fit.round_horizon, leg.planner.horizon_within(MOST_NODES, subsample(aimed, 8)))
    likelihood = Likelihood(leg.planner, aimed, demos.actions[on_route])
    scales = posterior.feature_scales(likelihood, leg.planner.reward.size)
    weights = posterior.fit_map(likelihood, scales).weights
    belief = posterior.laplace(likelihood, weights, scales)
    ending = leg.planner.reward.names.index("ending")  # no demonstration need come near one, yet any spoils the route
    weights[ending], scales[ending] = -10 * np.abs(likelihood.q_values(weights)).max(), np.inf
    weights, scales = (
        np.append(old[: leg.columns.start], new) for old, new in ((goal.weights, weights), (goal.scales, scales))
    )
    belief = belief.after(goal.posterior) if goal.posterior and fit.has_goal else belief
    return replace(fit, weights=weights, scales=scales, posterior=belief, round_horizon=round_horizon)


def fit_leaf(world: World, settings: Settings, fit: Fit, demos: Demos) -> Fit:
    """Add the value of getting where the demonstrations got, and fit its weight with the reward's."""
    rng = np.random.default_rng([settings.seed, 4])
    practice, n_actions = world.in_model(rng), world.spaces.n_actions
    guide, length = noisy(mimic(demos, n_actions), rng), min(world.step_limit or 200, 200)
    guided = world.explored or practice.run(guide, 4, 16, length).transitions
    setting_out = practice.run(at_random(n_actions, rng), 1, 128, 16).visits  # where no guide lingers
    samples = np.vstack(
        [subsample(demos.states, LEAF_SAMPLES // 5), subsample(guided.states, LEAF_SAMPLES), setting_out]
    )
    fit = with_leaf(world, settings, fit, samples := np.unique(samples, axis=0))
    fit = with_leaf(world, settings, fit, np.vstack([samples, _lured_to(world, settings, fit, practice)]))
    planner = Controller(world, settings, fit).legs[0].planner
    likelihood = Likelihood(planner, demos.states, demos.actions)
    scales = posterior.feature_scales(likelihood, planner.reward.size)
    weights = posterior.fit_map(likelihood, scales).weights
    return replace(fit, weights=weights, scales=scales, posterior=posterior.laplace(likelihood, weights, scales))


def _lured_to(world: World, settings: Settings, fit: Fit, practice: Practice) -> np.ndarray:
    """The states [N, D] in the table's holes that its own values lead to. There it flatters, as it extrapolates."""
    assert fit.leaf
    controller = Controller(world, settings, fit)
    by_value = controller.policies(np.eye(controller.size)[-1:])
    visits = np.unique(practice.run(by_value, 1, 64, min(world.step_limit or 100, 100)).visits, axis=0)
    return visits[fit.leaf.gaps(visits).argsort()[-LEAF_SAMPLES // 5 :]]


def with_leaf(world: World, settings: Settings, fit: Fit, samples: np.ndarray) -> Fit:
    """Solve for that value at `samples` [M, D], in this world."""
    objective, features = fit.objective, fit.basis.features(world.model, world.spaces, settings.features)
    assert objective
    table = ValueTable.solved(
        samples, world.lifelike, lambda states, ended: objective.step_costs(features(states), ended)
    )
    return replace(fit, leaf=table)


def fit_clone(fit: Fit, demos: Demos, seed: int, kind: str = "mlp") -> Fit:
    """Act by a cloned policy. The reward stays, as an account of the demonstrations."""
    return replace(fit, clone=fit_classifier(kind, demos.states, demos.actions, seed)[0])


def with_critic(world: World, settings: Settings, cloned: Fit, seen: Transitions) -> Fit:
    """Hold a cloned policy back from the bad endings among the steps `seen`."""
    assert cloned.objective
    features = cloned.basis.features(world.model, world.spaces, settings.features)
    falls, ended = seen.terminated.copy(), np.flatnonzero(seen.terminated)
    falls[ended] = cloned.objective.step_costs(features(seen.next_states[ended]), falls[ended]) > 0
    return replace(cloned, critic=fit_critic(cloned.clone, seen, falls, world.spaces.n_actions, settings.seed))


def likelier_or_cloned(world: World, settings: Settings, fit: Fit, demos: Demos) -> Fit:
    """A cloned policy, if it foretells held-out actions more often than the reward does those that it was fitted to."""
    states, actions, folds = demos.states, demos.actions, np.arange(len(demos.actions)) % 3
    foretold = 0
    for held in (folds == fold for fold in range(3 * (len(actions) >= 6))):
        clone = fit_classifier("mlp", states[~held], actions[~held], settings.seed)[0]
        foretold += (
            log_probabilities(clone, states[held], world.spaces.n_actions).argmax(axis=1) == actions[held]
        ).sum()
    q = Controller(world, settings, fit).q_values(states, np.zeros(len(states), int), fit.weights)
    return fit_clone(fit, demos, settings.seed) if foretold > (q.argmax(axis=1) == actions).sum() else fit


def likeliest_sharpness(logs: np.ndarray, actions: np.ndarray) -> float:
    """Temperature scaling: the factor, at most 1, on log-probabilities [N, A] that best explains actions [N]."""
    factors = np.geomspace(1, 1e-6, 61)
    return float(max(factors, key=lambda factor: log_softmax(logs, factor)[np.arange(len(logs)), actions].sum()))


def likeliest_horizons(world: World, settings: Settings, reading: Reading, demos: Demos) -> list[int]:
    """The two under which a reward fitted to half of the steps best explains the other half."""
    usual, fan = replace(settings, horizon=None).horizon_in(world), world.spaces.n_actions
    horizons = [max(1, usual * quarters // 4) for quarters in (1, 2, 4, 8)] if world.finite else range(1, 7)
    halves, scores = np.arange(len(demos.actions)) * 8 // len(demos.actions) % 2, {}
    for horizon in (h for h in horizons if world.finite or h <= 2 or fan**h <= 4 * MOST_NODES + 25):
        planner = Controller(world, replace(settings, hidden=None), Fit(reading.basis, horizon=horizon)).legs[0].planner
        likelihood = Likelihood(planner, demos.states, demos.actions)
        scales = posterior.feature_scales(likelihood, planner.reward.size)
        fits = [posterior.fit_map(likelihood, scales, counts=1.0 * half).weights for half in (halves, 1 - halves)]
        scores[horizon] = likelihood(fits[0], 1.0 - halves)[0] + likelihood(fits[1], 1.0 * halves)[0]
    return sorted(scores, key=scores.__getitem__, reverse=True)[:2]


def _scales(world: World, settings: Settings, fit: Fit, planner: Planner, likelihood: Likelihood) -> np.ndarray:
    """[P] The units of the prior, and of rehearsal's search."""
    scales = posterior.feature_scales(likelihood, planner.reward.size)
    if world.simulator and world.explored:  # the agent will stray further than the demonstrations did
        met = subsample(world.explored.states, 500)
        wider = posterior.feature_scales(Likelihood(planner, met, np.zeros(len(met), int)), len(scales))
        scales = np.maximum(scales, wider)
    if fit.objective and fit.horizon:
        shunned = np.flatnonzero(fit.objective.aversions)
        scales[shunned] = np.maximum(scales[shunned], LEAST_SCALE * settings.beta)
    return scales


def _with_network(world: World, settings: Settings, fit: Fit, demos: Demos, scales: np.ndarray) -> Fit:
    """Calibrate a network so that a unit of its output sways a choice as much as a unit of a typical scaled weight."""
    controller, rng = Controller(world, settings, fit), np.random.default_rng(settings.seed)
    choices = world.dynamics.every_action(demos.states)
    next_states, terminated = world.dynamics.step(*choices, rng)
    columns = controller.linear.columns(*choices, next_states, terminated)
    spread = columns.std(axis=0)
    spread[is_indicator(columns) | (spread < 1e-9)] = 0.5  # a rare indicator is not blown up
    network = controller.goal_reward.network  # type: ignore[attr-defined]
    network.calibrate(columns.mean(axis=0), spread, gain=float(np.median(spread / scales)))
    fit = replace(fit, network=network.arrays(), combinations=commonest_combinations(controller.features(next_states)))
    if fit.objective is None:
        return fit
    avoided = aversions(demos, Controller(world, settings, fit).features, world, rng)
    return replace(fit, objective=replace(fit.objective, aversions=avoided))
