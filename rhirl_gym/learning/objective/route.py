"""A route: places to pass in order, and how far along them an episode has come, which is its phase."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rhirl_gym.arrays import subsample
from rhirl_gym.compiled import kernel
from rhirl_gym.learning.objective.distances import FAR, NEAR, chamfer, nearest
from rhirl_gym.rollouts.record import START, Rollouts

WINDOW = 8
"""The most points that the phase moves on in a step."""
LEAD = 2
"""How many points ahead of the phase the target runs."""
GATE = 0.04
"""The share of the world's extent within which a waypoint must be passed for the phase to move beyond it."""
FURTHEST = 0.2
"""A target that is further away than this share of the extent is brought this near. Saved weights rely on that."""
TIGHT = 0.5
"""What it counts for to pass the waypoints only loosely. That keeps every lap tight, and not just the best."""
LAP_PACE, ON_LOOP = 0.6, 0.7
"""Laps count if they have this share of the demonstrator's pace, and spend this share of the time near the loop."""


@dataclass(frozen=True)
class Route:
    path: np.ndarray
    """[K, D] The states of the demonstrations' common way, at even spacing."""
    waypoints: np.ndarray
    """[W] The points of the path that must be passed."""
    extents: np.ndarray
    """[D] The world's extent in each variable that makes a place; infinity in the others."""
    strides: np.ndarray
    """[D] How much each variable changes in a usual step, the unit in which whole states are compared."""
    entry: int
    """The point at which a way that is not a loop is joined."""
    done: int
    """The phase at which it has been followed to its end. A loop then begins again."""
    lap_steps: float = 0.0
    """How long a lap takes, if the path is a loop."""
    exact: bool = False
    """In a finite world every point is a waypoint, and must be visited exactly."""

    @cached_property
    def gates(self) -> np.ndarray:
        """[K + 1] Where the phase waits until the state has come by. A smooth loop has none: it is joined anywhere."""
        gates = np.zeros(len(self.path) + 1, bool)
        gates[[self.entry, *self.waypoints, self.done - 1, self.done]] = self.exact or not self.lap_steps
        return gates

    @property
    def followed(self) -> np.ndarray:
        """The part of the path that an agent follows; a loop is closed."""
        return np.vstack([self.path, self.path[:1]]) if self.lap_steps else self.path[self.entry : self.done]

    def phases(self, states: np.ndarray, loosely: bool = False) -> np.ndarray:
        """The phase [T] at each of an episode's states [T, D]. A demonstration passes waypoints only `loosely`."""
        return self._moved(states, np.full(len(states), START), NEAR if loosely else GATE, one_episode=True)

    def advance(self, states: np.ndarray, phases: np.ndarray, gate: float = GATE) -> np.ndarray:
        """The phases [N] in states [N, D], given those of the step before. A loop is joined at its nearest point."""
        return self._moved(states, phases, gate, one_episode=False)

    def _moved(self, states: np.ndarray, phases: np.ndarray, gate: float, one_episode: bool) -> np.ndarray:
        window, last = 0 if self.exact else WINDOW, self.done + (WINDOW + 1) * bool(self.lap_steps)
        way = self.path, self.gates, self.extents, self.strides, self.entry, self.done * bool(self.lap_steps)
        return _advance(*way, window, last, states, phases, self.radius(gate), one_episode)

    def recall(self, states: np.ndarray) -> np.ndarray:
        """A guess at the phases [N] for a caller who keeps no memory: that of the nearest point of the path."""
        phases = _nearest(self.path, self.strides, states)
        return phases if self.lap_steps else phases.clip(self.entry, self.done)

    def targets(self, states: np.ndarray, phases: np.ndarray) -> np.ndarray:
        """The state [N, D] to make for: a point that runs ahead, or a waypoint that is yet to be passed, at rest."""
        if self.exact:
            return self.path[np.minimum(phases, self.done - 1)]
        waiting = self.gates
        ahead = phases + LEAD * ~waiting[phases]
        targets = self.path[ahead % self.done if self.lap_steps else np.minimum(ahead, self.done - 1)]
        offsets = targets - states
        distances = np.sqrt(((offsets / self.extents) ** 2).sum(axis=1, keepdims=True))
        places = states + offsets * (FURTHEST / np.maximum(distances, FURTHEST))
        return np.where(np.isfinite(self.extents), places, targets * ~waiting[phases, None])

    def measure(self, rollouts: Rollouts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each rollout [L], the share passed in order of the waypoints, or of the laps that there was
        time for; how far it strays from a loop once it has had time to join; and how widely it misses the waypoints."""
        places, visits, lanes, steps = self.path[self.waypoints], rollouts.visits, rollouts.lanes, rollouts.steps
        laps = np.maximum(LAP_PACE * steps / self.lap_steps, 1) if self.lap_steps else 1

        def passed(within: float) -> np.ndarray:
            way = places, self.extents, bool(self.lap_steps), self.radius(within)
            return np.minimum(_passed(*way, rollouts.transitions.states, steps) / np.floor(laps * len(places)), 1)

        progress, strayed, units = passed(NEAR), np.zeros(len(steps)), self.extents * NEAR
        if self.lap_steps:
            late = rollouts.times >= steps[lanes] // 3
            visits, lanes = visits[late], lanes[late]
            off, counts = nearest(visits, subsample(self.path, 64), units), np.bincount(lanes)
            strayed = np.bincount(lanes, off) / counts
            progress *= np.minimum(np.bincount(lanes, off * FAR < 1) / counts / ON_LOOP, 1)
        missed = 2 * chamfer(visits, lanes, len(steps), places, units)[1].mean(axis=1)
        return progress, FAR * strayed, missed + TIGHT * (1 - passed(NEAR / 2))

    def radius(self, share: float) -> float:
        return 0.0 if self.exact else share


@kernel
def _distance(a: np.ndarray, b: np.ndarray, units: np.ndarray) -> float:
    total = 0.0
    for d in range(len(units)):
        total += ((a[d] - b[d]) / units[d]) ** 2
    return total**0.5


@kernel
def _nearest(path: np.ndarray, units: np.ndarray, states: np.ndarray) -> np.ndarray:
    nearest = np.zeros(len(states), np.int64)
    for n in range(len(states)):
        least = np.inf
        for k in range(len(path)):
            distance = _distance(states[n], path[k], units)
            if distance < least:
                least, nearest[n] = distance, k
    return nearest


@kernel
def _advance(
    path: np.ndarray,
    gates: np.ndarray,
    extents: np.ndarray,
    strides: np.ndarray,
    entry: int,
    lap: int,
    window: int,
    last: int,
    states: np.ndarray,
    phases: np.ndarray,
    radius: float,
    one_episode: bool,
) -> np.ndarray:
    """Move each phase on to the nearest point in the window, but never through a gate that the state is not at.

    A loop has `lap` phases. In `one_episode`, each row moves on from the row before.
    """
    moved = phases.copy()
    for n in range(len(states)):
        if one_episode and n:
            moved[n] = moved[n - 1]
        elif moved[n] == START:
            moved[n] = _nearest(path, strides, states[n : n + 1])[0] if lap else entry
        least = np.inf
        for ahead in range(moved[n], min(moved[n] + window + 1, last)):
            k = ahead % len(path)
            if gates[k] and _distance(states[n], path[k], extents) <= radius:
                least, moved[n] = np.inf, ahead + 1
                continue
            distance = _distance(states[n], path[k], strides)
            if distance < least:
                least, moved[n] = distance, k
            if gates[k]:
                break
        if lap:
            moved[n] %= lap
    return moved


@kernel
def _passed(
    places: np.ndarray, extents: np.ndarray, loops: bool, radius: float, visits: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """How many of the places each lane passes in order. A loop may be joined at any."""
    passed, first = np.zeros(len(steps)), 0
    for lane in range(len(steps)):
        count, due = 0, -1 if loops else 0
        for row in range(first, first + steps[lane]):
            if due < 0:
                for k in range(len(places)):
                    if _distance(visits[row], places[k], extents) <= radius:
                        due = k
            if 0 <= due < len(places) and _distance(visits[row], places[due], extents) <= radius:
                count, due = count + 1, (due + 1) % (len(places) + (not loops))
        passed[lane], first = count, first + steps[lane]
    return passed
