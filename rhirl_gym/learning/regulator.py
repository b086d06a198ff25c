"""First guesses at a route's reward, from the linear-quadratic regulator (LQR) of the dynamics along it.

A few flights barely say how to get back to a route, since they never leave it. The model does: the regulator's value
is a quadratic in the offset from the target, as the route's reward is.
"""

import numpy as np

from rhirl_gym.arrays import subsample
from rhirl_gym.learning.controller import Fit, Leg
from rhirl_gym.models.dynamics import Dynamics

EFFORTS = 10, 100, 1000, 10_000
"""What an action costs, where being a usual step out of place costs 1. Each gives a guess, from brisk to gentle."""
NUDGE, DISCOUNT = 0.3, 0.99


def regulators(dynamics: Dynamics, fit: Fit, leg: Leg, rng: np.random.Generator) -> np.ndarray:
    """Weights [C, P] in which the route's are each regulator's value, as large as those that were fitted."""
    from scipy.linalg import solve_discrete_are

    route, reward = leg.route, leg.planner.reward
    assert route
    units = np.where(np.isfinite(route.strides), route.strides, 1.0)
    drift, effects = _linearised(dynamics, subsample(route.path, 100), units)
    costs = (units / route.extents) ** 2
    states = route.path[rng.integers(len(route.path), size=20 * reward.size)]
    offsets = 3 * rng.standard_normal(states.shape)
    aimed = np.hstack([states, states - offsets * units])
    columns = reward.columns(aimed, None, aimed, np.zeros(len(aimed), bool))
    tuned = np.isfinite(fit.scales[leg.columns])
    scales, places = fit.scales[leg.columns][tuned], np.arange(len(fit.weights))[leg.columns][tuned]
    guesses = np.tile(fit.weights, (len(EFFORTS), 1))
    for guess, effort in zip(guesses, EFFORTS, strict=True):
        value = solve_discrete_are(
            DISCOUNT * drift, effects, np.diag(costs / costs.max()), effort * np.eye(dynamics.n_actions)
        )
        weights = np.linalg.lstsq(columns[:, tuned], -((offsets @ value) * offsets).sum(axis=1))[0]
        guess[places] = weights * np.linalg.norm(fit.centre[places] * scales) / np.linalg.norm(weights * scales)
    return guesses


def _linearised(dynamics: Dynamics, states: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How the next state depends on the state [D, D] and on each action [D, A], on average over `states` [N, D]."""

    def after(nudge: np.ndarray) -> np.ndarray:
        next_states = dynamics.step(*dynamics.every_action(states + nudge * units), np.random.default_rng(0))[0]
        return next_states.reshape(len(states), dynamics.n_actions, -1).mean(axis=0) / units

    usual = after(np.zeros(len(units)))
    drift = np.array([(after(nudge) - usual).mean(axis=0) / NUDGE for nudge in NUDGE * np.eye(len(units))])
    return drift.T, (usual - usual.mean(axis=0)).T
