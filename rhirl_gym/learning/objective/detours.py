"""Was the way meant? It was if every demonstration passes a place that an agent with only the goal leaves out."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from rhirl_gym.arrays import subsample
from rhirl_gym.learning.objective.distances import FAR, NEAR, chamfer
from rhirl_gym.learning.objective.reading import Reading
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.world import World
from rhirl_gym.planning.graph import expand
from rhirl_gym.rollouts.practice import Practice
from rhirl_gym.rollouts.record import Policies, Rollouts

MISSED = 1.3 * NEAR
"""The share of the world's extent by which an agent must miss a waypoint."""
APPROACH = 0.4
"""Within this share of the extent from the ending, a turn that the agent makes too is only a way of arriving."""
MOST_STARTS = 8


def evident_route(world: World, reading: Reading, task: str | None) -> Route | None:
    """A route that needs no agent to vouch for it: the user said so, or the demonstrations go round and round."""
    if task == "route" and reading.way is None:
        raise ValueError('task="route" needs demonstrations that all pass some place on their way, but these do not')
    loops = task is None and reading.way and reading.way.lap_steps and world.trusted
    return reading.way if task == "route" or loops else None


def missed_route(
    world: World,
    reading: Reading,
    task: str | None,
    agents: Iterable[Callable[[], Policies]],
    truth: Practice,
    report: Report,
) -> Route | None:
    """The common way, up to its last waypoint that matters, unless one of the goal-seeking `agents` passes it all."""
    if task is not None or (way := reading.way) is None or (objective := reading.objective) is None:
        return None
    whole = [episode for episode in reading.demos if not episode.fragment]
    starts = subsample(np.array([episode.observations[0] for episode in whole]), MOST_STARTS)
    max_steps, missed = min(3 * int(objective.lengths[1]), world.step_limit or 10**9), np.ones(len(way.waypoints), bool)
    for agent in agents:
        if world.trusted:
            rollouts = world.in_model(np.random.default_rng(0)).run_from(starts, agent(), 1, max_steps)
        elif truth.steps_left >= MOST_STARTS * max_steps:
            rollouts = truth.run(agent(), 1, MOST_STARTS, max_steps)
        else:
            return None
        if objective.ends and not (world.trusted or rollouts.terminated.any()):  # it fails at more than the way
            return None
        units = way.extents * (way.radius(MISSED) or 1e-6) / FAR
        passes = chamfer(rollouts.visits, rollouts.lanes, len(rollouts.steps), way.path[way.waypoints], units)[1] < 1
        missed &= passes.mean(axis=0) <= (0.5 if world.trusted else 0)
        finals = subsample(np.array([episode.observations[-1] for episode in whole]), MOST_STARTS)
        if not missed.any() or (way.exact and not way.lap_steps and not _detours(world, way, starts, finals, rollouts)):
            return None
    if len(whole) == 1 and not way.lap_steps:
        report.notes.append('One demonstration cannot show whether its way matters; if it does, pass task="route".')
        return None
    if not objective.ends:
        return way
    away = np.linalg.norm((way.path[way.waypoints] - way.path[-1]) / way.extents, axis=1) > APPROACH
    return replace(way, waypoints=way.waypoints[: np.flatnonzero(missed | (away & (not way.exact)))[-1] + 1])


def _detours(world: World, way: Route, starts: np.ndarray, finals: np.ndarray, rollouts: Rollouts) -> bool:
    """A finite world has many equally short ways, so there the waypoints must also make most trips longer."""
    longest = int(rollouts.steps.max()) + 1

    def fewest_steps(start: np.ndarray, end: np.ndarray) -> int:
        graph = expand(world.dynamics, start[None], longest)
        return int(graph.reach.searchsorted((graph.states == end).all(axis=1).argmax(), "right"))

    places = subsample(way.path[way.waypoints], 32)
    along = sum(fewest_steps(*pair) for pair in pairwise(places))
    via = [
        fewest_steps(start, places[0]) + along + fewest_steps(places[-1], end)
        for start, end in zip(starts, finals, strict=True)
    ]
    direct = [fewest_steps(*pair) for pair in zip(starts, finals, strict=True)]
    if world.dynamics.kind != "step":  # where moves slip, the shortest way is seldom the one taken
        direct = [rollouts.steps.max()] * len(direct)
    elif world.trusted:
        direct = np.where(rollouts.terminated, rollouts.steps, direct).tolist()
    return bool(np.mean(np.greater(via, direct)) >= 0.5)
