"""First guesses at a reward, from the linear-quadratic regulator (LQR) that steers the model to a target.

A few demonstrations barely say how to get back to their way, since they never leave it. The model does: the
regulator's value is a quadratic in the offset from the target, as the reward is.
"""

from collections.abc import Callable

import numpy as np

from rhirl_gym.arrays import is_indicator, spread_of, subsample
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.learning.controller import Controller, Fit, Leg
from rhirl_gym.learning.posterior import fit_map
from rhirl_gym.learning.world import World
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.likelihood import Likelihood

ROUTE_EFFORTS, GOAL_EFFORTS = (10, 100, 1000, 10_000), (1, 30)
"""What an action costs, from brisk to gentle. Being a usual step off the route, or a spread from the goal, costs 1."""
FIRMNESS = 1000, 10_000
"""How large a goal's guess is, in the prior's units, before the demonstrations move it."""
NUDGE, DISCOUNT, PROBES = 0.3, 0.995, 2000


def first_guesses(world: World, fit: Fit, controller: Controller, demos: Demos | None) -> np.ndarray:
    """Weights [C, P], the fit's own first. An exact model needs no guess at a goal: rehearsal there finds the way."""
    leg = controller.legs[-1]
    if leg.route and not world.finite:
        return np.vstack([fit.weights, _for_route(world, fit, leg)])
    if demos and world.simulator and leg.planner.reward is controller.linear and fit.horizon:
        return np.vstack([fit.weights, _for_goal(world, fit, leg, demos)])
    return fit.weights[None]


def _for_route(world: World, fit: Fit, leg: Leg) -> np.ndarray:
    """Weights [C, P] in which the route's are a regulator's value, as large as those that were fitted."""
    route = leg.route
    assert route
    units = np.where(np.isfinite(route.strides), route.strides, 1.0)
    costs = (units / route.extents) ** 2

    def aimed(offsets: np.ndarray) -> np.ndarray:
        states = np.resize(route.path, offsets.shape)
        return np.hstack([states, states - offsets])

    values = _values(world.dynamics, route.path, units, costs / costs.max(), ROUTE_EFFORTS, leg, aimed)
    tuned = np.flatnonzero(np.isfinite(fit.scales[leg.columns]))
    guesses, own = np.tile(fit.weights, (len(values), 1)), tuned + leg.columns.start
    guesses[:, own] = _unit(values[:, tuned], fit.scales[own]) * np.linalg.norm(fit.centre[own] * fit.scales[own])
    return guesses


def _for_goal(world: World, fit: Fit, leg: Leg, demos: Demos) -> np.ndarray:
    """Weights [C, P] that explain the demonstrations, under priors that steer to where they finished."""
    assert world.explored and fit.objective
    units, lasts = spread_of(world.explored.states), [episode.observations[-1] for episode in demos]
    units *= ~is_indicator(world.explored.states)  # nothing steers a switch, such as a contact
    target = np.median(demos.states if fit.objective.finale == "survive" else lasts, axis=0)
    values = _values(world.dynamics, demos.states, units, np.ones(len(units)), GOAL_EFFORTS, leg, target.__add__)
    likelihood = Likelihood(leg.planner, demos.states, demos.actions)
    means = [firmness * value for value in _unit(values, fit.scales) for firmness in FIRMNESS]
    return np.array([fit_map(likelihood, fit.scales, mean=mean).weights for mean in means])


def _values(
    dynamics: Dynamics,
    along: np.ndarray,
    units: np.ndarray,
    costs: np.ndarray,
    efforts: tuple[float, ...],
    leg: Leg,
    placed: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """The leg's weights [C, P] that come nearest to a regulator's value, for each of the `efforts`.

    The model is linearised `along` states [N, D]. An offset of one of the `units` [D] has `costs` [D], and `placed`
    makes the leg's states of offsets [N, D].
    """
    drift, effects = _linearised(dynamics, subsample(along, 100), units)
    forms = [_form(drift, effects, costs, effort) for effort in efforts]
    offsets = np.random.default_rng(0).standard_normal((PROBES, len(units)))
    states, values = placed(offsets * units), np.array([-(offsets @ form * offsets).sum(axis=1) for form in forms]).T
    columns = leg.planner.reward.columns(states, np.zeros(PROBES, int), states, np.zeros(PROBES, bool))
    return np.linalg.lstsq(columns - columns.mean(axis=0), values - values.mean(axis=0))[0].T


def _form(drift: np.ndarray, effects: np.ndarray, costs: np.ndarray, effort: float) -> np.ndarray:
    """[D, D] The cost to go. If something grows that no action can hold, there is none, and a step's cost stands in."""
    from scipy.linalg import solve_discrete_are

    try:
        return solve_discrete_are(DISCOUNT * drift, effects, np.diag(costs), effort * np.eye(effects.shape[1]))
    except np.linalg.LinAlgError:
        return np.diag(costs)


def _unit(weights: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return weights / (np.linalg.norm(weights * scales, axis=1, keepdims=True) + 1e-12)


def _linearised(dynamics: Dynamics, states: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How the next state depends on the state [D, D] and on each action [D, A], as is typical of `states` [N, D]."""

    def after(nudge: np.ndarray) -> np.ndarray:
        next_states = dynamics.step(*dynamics.every_action(states + nudge * units), np.random.default_rng(0))[0]
        return next_states.reshape(len(states), dynamics.n_actions, -1) / np.where(units > 0, units, np.inf)

    usual = after(np.zeros(len(units)))
    drift = np.array(
        [np.median((after(nudge) - usual).mean(axis=1), axis=0) / NUDGE for nudge in NUDGE * np.eye(len(units))]
    )
    return drift.T, np.median(usual - usual.mean(axis=1, keepdims=True), axis=0).T
