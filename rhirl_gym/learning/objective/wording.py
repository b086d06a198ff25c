"""Saying in plain words what the lesson is, how well an agent does it, and what it misses."""

from collections.abc import Sequence

import numpy as np

from rhirl_gym.arrays import subsample
from rhirl_gym.learning.objective.consensus import corners
from rhirl_gym.learning.objective.cost import Objective, Verdict
from rhirl_gym.learning.objective.route import Route

_MOST_NAMED = 8


def lesson(objective: Objective, state_names: Sequence[str], feature_names: Sequence[str]) -> str:
    finale = _finale(objective, feature_names)
    if (route := objective.route) is None:
        return f"The lesson is to {finale}{', which the demonstrations tried and failed to do' * objective.fell}."
    named = route.waypoints[: len(route.waypoints) - (not objective.ends and not route.lap_steps)]
    if len(named) > _MOST_NAMED or route.exact:
        turns = named[corners(route.path[named] / route.extents, np.zeros(len(named)))] if len(named) else named
        named = subsample(np.unique([*named[:1], *turns, *named[-1:]]), _MOST_NAMED)
    places = ", then ".join(waypoint(route, point, state_names) for point in named)
    if route.lap_steps:
        return f"The lesson is a route: go round and round by {places}."
    return f"The lesson is a route: pass {places}, then {finale}." if places else f"The lesson is to {finale}."


def shortfall(objective: Objective, verdict: Verdict, state_names: Sequence[str], feature_names: Sequence[str]) -> str:
    """What most of the rollouts that do not match got wrong."""
    route, strays = objective.route, verdict.progress < 1
    if route is None or strays.sum() < (~verdict.matches).sum() / 2:
        return f"{np.mean(~verdict.finished):.0%} fail to {_finale(objective, feature_names)}"
    if route.lap_steps:
        return f"{strays.mean():.0%} do not keep going round"
    first = np.bincount(np.round(verdict.progress[strays] * len(route.waypoints)).astype(int)).argmax()
    return (
        f"{strays.mean():.0%} leave the route, most by missing {waypoint(route, route.waypoints[first], state_names)}"
    )


def _finale(objective: Objective, names: Sequence[str]) -> str:
    if objective.ends:
        return "reach an ending like the demonstrated ones" if objective.endings else "reach an ending"
    if objective.finale == "survive":
        return "last" if objective.fell else "keep going as shown, without reaching an ending"
    place = _place(np.median(objective.finals, axis=0), objective.tolerance, names)
    return f"{'stay at' if objective.finale == 'stay' else 'get to'} {place}"


def waypoint(route: Route, point: int, names: Sequence[str]) -> str:
    return _place(route.path[point], route.extents, names)


def _place(values: np.ndarray, units: np.ndarray, names: Sequence[str]) -> str:
    """The variables that make a place. Of many, such as indicators, only the first that are not zero."""
    shown = np.flatnonzero(np.isfinite(units))
    shown = shown if len(shown) <= 4 else shown[values[shown] != 0][:4]
    return f"({', '.join(f'{names[i]}={round(values[i], 2):.3g}' for i in shown.tolist())})"
