"""Was the way meant? It was if every demonstration goes out of its way to a place that a goal-seeker leaves out."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from rhirl_gym.arrays import subsample
from rhirl_gym.learning.objective import wording
from rhirl_gym.learning.objective.consensus import off_chord, up_to
from rhirl_gym.learning.objective.distances import FAR, NEAR, chamfer
from rhirl_gym.learning.objective.reading import Reading
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.world import World
from rhirl_gym.planning.graph import expand
from rhirl_gym.rewards.basis import state_names
from rhirl_gym.rollouts.practice import Practice
from rhirl_gym.rollouts.record import Policies, Rollouts

PLAIN = 0.55
"""A detour, in the world's extents, that is meant whatever a goal-seeker does."""
MEANT, DOUBTFUL = 0.7, 0.5
"""The evidence for a waypoint, in the world's extents, from which it is meant, and from which the report names it."""
MISSED = 1.5
"""What a goal-seeker's distance from a waypoint counts for, beside the waypoint's from the straight way."""
MOST_STARTS = 8


def evident_route(world: World, reading: Reading, task: str | None, report: Report) -> Route | None:
    """A route that no goal could explain: the user said so, or the demonstrations go round, or far out of their way."""
    if task == "route" and reading.way is None:
        raise ValueError('task="route" needs demonstrations that all pass some place on their way, but these do not')
    if task is not None or (way := reading.way) is None or reading.objective is None or not world.trusted:
        return reading.way if task == "route" else None
    starts, finals = _ends(reading)
    near, far = (_apart(states, way.path[-1], way).max() for states in (starts, way.path[way.waypoints]))
    if way.lap_steps or (len(starts) > 1 and not reading.objective.ends and far > 3 * max(near, NEAR)):
        return way
    plain = _detours(way, starts, finals) >= PLAIN
    if len(starts) == 1 or way.exact or np.isfinite(way.extents).sum() == 1 or not plain.any():
        return None  # along one variable, going the other way first may be the only way
    if _in_line(way)[plain].all():
        report.notes.append(
            f'If that way was only style, such as a high approach, say task="{reading.objective.finale}".'
        )
    return way


def missed_route(
    world: World,
    reading: Reading,
    task: str | None,
    agents: Sequence[Callable[[], Policies]],
    truth: Practice,
    report: Report,
) -> Route | None:
    """The common way, up to its last waypoint that matters, unless one of the goal-seeking `agents` explains it."""
    if task is not None or (way := reading.way) is None or (objective := reading.objective) is None:
        return None
    (starts, finals), evidence = _ends(reading), np.full(len(way.waypoints), np.inf)
    longest = int(objective.lengths[1])
    max_steps = min(3 * longest, world.step_limit or 10**9)
    for agent in agents:
        if world.trusted:
            rollouts = world.in_model(np.random.default_rng(0)).run_from(starts, agent(), 1, max_steps)
        elif (len(starts) > 1 or way.lap_steps) and truth.steps_left >= MOST_STARTS * max_steps:  # else only a note
            rollouts = truth.run(agent(), 1, MOST_STARTS, max_steps)
        else:
            return None
        due = len(starts) if way.exact and agent is agents[-1] else 0 if world.trusted else 1
        if objective.ends and rollouts.terminated.sum() < due:
            return None  # it fails at more than the way
        evidence = np.minimum(evidence, _evidence(world, way, starts, finals, rollouts, longest))
        if evidence.max() < DOUBTFUL:
            return None
    place = wording.waypoint(way, way.waypoints[evidence.argmax()], state_names(world.model, world.spaces))
    if evidence.max() < MEANT or (len(starts) == 1 and not way.lap_steps):
        report.notes.append(f'It took the way by {place} for style. If that is a place to pass, say task="route".')
        return None
    if evidence.max() < 1:
        report.notes.append(f'If the way by {place} was only style, say task="{objective.finale}".')
    return up_to(way, np.flatnonzero(evidence >= MEANT)[-1] + 1) if objective.ends and way.exact else way


def _evidence(
    world: World, way: Route, starts: np.ndarray, finals: np.ndarray, rollouts: Rollouts, longest: int
) -> np.ndarray:
    """[W] That each waypoint was meant, from a goal-seeker's rollouts: how far it is out of that agent's way."""
    places = way.path[way.waypoints]
    misses = chamfer(rollouts.transitions.states, rollouts.lanes, len(rollouts.steps), places, way.extents / FAR)[1]
    if way.exact:
        out_of_the_way = bool(way.lap_steps) or _lengthens(world, way, starts, finals, rollouts, longest)
        return np.where(misses.max(axis=0) > 1e-6, float(out_of_the_way), 0.0)
    if not world.trusted:  # its starts are not the demonstrations', so only what it never passes counts
        return 2 * MISSED * misses.min(axis=0)
    return MISSED * misses.mean(axis=0) + _detours(way, starts, finals) / (1 + _in_line(way))


def _in_line(way: Route) -> np.ndarray:
    """[W] Whether each waypoint differs from the finish in one variable at most, as a turn to arrive does."""
    return (np.abs(way.path[way.waypoints] - way.path[-1]) / way.extents > NEAR).sum(axis=1) <= 1


def _detours(way: Route, starts: np.ndarray, finals: np.ndarray) -> np.ndarray:
    """[W] How far each waypoint lies off the straight way."""
    chords = zip(starts / way.extents, finals / way.extents, strict=True)
    return np.mean([off_chord(way.path[way.waypoints] / way.extents, *chord) for chord in chords], axis=0)


def _ends(reading: Reading) -> np.ndarray:
    """[2, E, D] The first and the last states of some whole episodes."""
    ends = np.array([episode.observations[[0, -1]] for episode in reading.demos if not episode.fragment])
    return subsample(ends, MOST_STARTS).transpose(1, 0, 2).copy()


def _apart(states: np.ndarray, state: np.ndarray, way: Route) -> np.ndarray:
    return np.linalg.norm((states - state) / way.extents, axis=1)


def _lengthens(
    world: World, way: Route, starts: np.ndarray, finals: np.ndarray, rollouts: Rollouts, longest: int
) -> bool:
    """A finite world has many equally short ways, so there the waypoints must make trips longer than the agent's.

    No part of a trip needs more than the `longest` demonstration's steps.
    """

    def fewest_steps(start: np.ndarray, end: np.ndarray) -> int:
        graph = expand(world.dynamics, start[None], longest)
        return int(graph.reach.searchsorted((graph.states == end).all(axis=1).argmax(), "right"))

    places = subsample(way.path[way.waypoints], 32)
    via = np.array(
        [fewest_steps(a, places[0]) + fewest_steps(places[-1], b) for a, b in zip(starts, finals, strict=True)]
    )
    via += sum(fewest_steps(*pair) for pair in pairwise(places))
    direct = np.array([fewest_steps(*pair) for pair in zip(starts, finals, strict=True)])
    if world.dynamics.kind != "step":  # where moves slip, the shortest way is seldom the one taken
        direct[:] = rollouts.steps.max()
    elif world.trusted:
        direct = np.where(rollouts.terminated, rollouts.steps, direct)
    return bool(np.mean(via - direct) > (1 if len(starts) > 2 else 4))  # two walks may well stray alike
