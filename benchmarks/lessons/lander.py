"""Lander lessons, each from two flights that take off from different places."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import gymnasium as gym
import numpy as np

import rhirl_gym as rg
from benchmarks.lessons.judges import after_visiting, keeps_lapping, stays, within
from benchmarks.lessons.trials import STARTS, Lesson, ModelTrial, draw, passing, perform, scripted

LANDER = "RHIRLLunarLander-v0"
LEFT, RIGHT, COAST, STRONG, WEAK = range(5)
RADIUS = 8.0
"""How near to a waypoint counts as a visit."""
REST = 10
"""Steps on the ground that count as having come home."""


@dataclass
class Route:
    """Visit `points` in order, and `then` "land" on the pad, "lap" them, "stay" at the last, or go "home"."""

    points: np.ndarray
    then: str
    takeoffs: Sequence[float]
    home: float = 0.0
    obstacles: list[tuple[float, ...]] = field(default_factory=list)

    def judge(self, episode: rg.Episode) -> bool:
        path = episode.observations[:, :2]
        if episode.terminated != (self.then == "land"):
            return False
        if self.then == "lap":
            return keeps_lapping(path, self.points, RADIUS)
        if self.then == "stay":
            return stays(path, self.points[-1], RADIUS)
        if (step := after_visiting(path, self.points, RADIUS)) is None:
            return False
        return self.then == "land" or (within(path[step:], (self.home, 0), RADIUS) & (path[step:, 1] < 1)).sum() >= REST

    def mirrored(self) -> "Route":
        boxes = [(100 - right, 100 - left, bottom, top) for left, right, bottom, top in self.obstacles]
        return Route(
            self.points * (-1, 1) + (100, 0), self.then, [100 - x for x in self.takeoffs], 100 - self.home, boxes
        )


class Pilot:
    """Flies a route once. "noisy" fumbles one action in eight; "keyboard" idles first, sees late and holds keys."""

    def __init__(self, env: gym.Env, route: Route, style: str, speed: float, rng: np.random.Generator) -> None:
        self.world, self.route, self.style, self.rng = env.unwrapped.model, route, style, rng
        self.speed = speed * rng.uniform(0.9, 1.1)
        self.points = route.points + rng.uniform(-1, 1, route.points.shape)
        self.visited, self.rest = 0, int(rng.integers(REST + 5, 3 * REST))
        self.seen: deque[np.ndarray] = deque(maxlen=int(rng.integers(2, 4)) if style == "keyboard" else 1)
        self.held = deque([COAST] * (rng.integers(3, 15) if style == "keyboard" else 0))

    def __call__(self, state: np.ndarray) -> int | None:
        self.seen.append(state)
        done = self.route.then != "lap" and self.visited == len(self.points)
        if not done and np.linalg.norm(self.points[self.visited % len(self.points)] - state[:2]) < 4:
            self.visited += 1
        if done and self.route.then == "home" and state[1] == 0 and abs(state[0] - self.route.home) < 6:
            self.rest -= 1
            return COAST if self.rest >= 0 else None
        if self.style == "noisy" and self.rng.random() < 0.125:
            return int(self.rng.integers(5))
        if not self.held:
            x, y, vx, vy, _ = self.seen[0]
            action = self._steer(self._velocity(x, y, vx, done) - (vx, vy), y, state[4])
            holding = self.style == "keyboard" and action not in (LEFT, RIGHT)
            self.held.extend([action] * (self.rng.integers(1, 4) if holding else 1))
        return self.held.popleft()

    def _velocity(self, x: float, y: float, vx: float, done: bool) -> np.ndarray:
        """The velocity wanted: toward the target, slowing near it, and over whatever is in the way."""
        left, right, _, top = self.world.pad
        if not done:
            target = self.points[self.visited % len(self.points)]
        elif self.route.then == "stay":
            target = self.points[-1]
        else:
            aim, floor = ((left + right) / 2, top) if self.route.then == "land" else (self.route.home, 0)
            above = abs(x + 3 * vx - aim) < 5 and y >= floor
            target = np.array([aim, floor - 4 if above else floor + min(6 + 0.25 * abs(x - aim), 16)])
        offset = target - (x, y)
        for near, far, _, height in (*self.world.obstacles, self.world.pad):
            if min(x, target[0]) < far and max(x, target[0]) > near and not (near < target[0] < far and y > height):
                offset[1] = max(offset[1], height + 7 - y)
                if y < height + 2:
                    offset[0] = np.sign(offset[0]) * min(abs(offset[0]), max(near - x - 3, x - far - 3, 0))
        distance = max(float(np.linalg.norm(offset)), 1e-9)
        velocity = offset / distance * min(self.speed, 0.12 * distance if done else 0.07 * distance + 0.2)
        return np.maximum(velocity, (-np.inf, -1.2))

    def _steer(self, change: np.ndarray, y: float, angle: float) -> int:
        """The action that best makes this change of velocity."""
        push, pull = change
        lean = np.sign(push) if abs(push) > (0.08 if push * angle > 0 else 0.3) else 0
        if (turn := lean - round(angle / self.world.angle_step)) and y > 1.5 and (pull < 0.9 or push * angle < 0):
            return RIGHT if turn > 0 else LEFT
        if pull > (-0.05 if abs(push) > 0.5 else 0.05):
            return STRONG
        return WEAK if pull > (-0.3 if lean else -0.1) else COAST


def grounded(x: Sequence[float]) -> np.ndarray:
    return np.column_stack([x, np.zeros((len(x), 4))])


def _takeoffs(rng: np.random.Generator, low: float, high: float) -> np.ndarray:
    while np.ptp(pair := rng.uniform(low, high, 2)) < 8:
        pass
    return pair


def _landing(rng: np.random.Generator) -> Route:
    return Route(np.empty((0, 2)), "land", _takeoffs(rng, 5, 60))


def _waypoints(rng: np.random.Generator) -> Route:
    """One or two points, each well off the way that either flight would otherwise go."""
    count = rng.integers(1, 3)
    while True:
        takeoffs, points = _takeoffs(rng, 5, 60), rng.uniform((8, 20), (92, 44), (count, 2))
        direct = np.concatenate([np.linspace((x, 0), (x, 22)) for x in takeoffs])
        direct = np.concatenate([direct, np.linspace((takeoffs.min(), 22), (85, 22))])
        apart = all(np.linalg.norm(a - b) > 30 for a, b in pairwise(points))
        if apart and not any(within(direct, point, 2 * RADIUS).any() for point in points):
            return Route(points, "land", takeoffs)


def _slalom(rng: np.random.Generator) -> Route:
    """High then low, or high, low and high."""
    count = rng.integers(2, 4)
    x = (np.array([33, 56]) if count == 2 else np.array([26, 48, 70])) + rng.uniform(-4, 4, count)
    y = np.array([39, 13, 39])[:count] + rng.uniform(-4, 4, count)
    return Route(np.column_stack([x, y]), "land", _takeoffs(rng, 3, 20))


def _out_and_back(rng: np.random.Generator) -> Route:
    """Out to a point and back to the ground, over an obstacle half of the time."""
    left = rng.uniform(34, 42)
    obstacles = [(left, left + 10, 0.0, rng.uniform(12, 20))] if rng.random() < 0.5 else []
    takeoffs = _takeoffs(rng, 5, 22)
    return Route(rng.uniform((60, 27), (85, 42), (1, 2)), "home", takeoffs, takeoffs.mean(), obstacles)


def _laps(order: list[int], rng: np.random.Generator) -> Route:
    """The corners of a rough rectangle, in this order or its reverse, from the one nearest the take-offs."""
    left, width, low, high = rng.uniform((12, 35, 16, 39), (28, 48, 20, 43))
    corners = np.array([(left, low), (left + width, low), (left + width, high), (left, high)])
    corners = (corners + rng.uniform(-2, 2, (4, 2)))[order[:: rng.choice([-1, 1])]]
    takeoffs = _takeoffs(rng, 5, 60)
    first = np.linalg.norm(corners - (takeoffs.mean(), 0), axis=1).argmin()
    return Route(np.roll(corners, -first, axis=0), "lap", takeoffs)


def _stop(rng: np.random.Generator) -> Route:
    return Route(rng.uniform((12, 20), (85, 42), (1, 2)), "stay", _takeoffs(rng, 5, 60))


def _changed(env: gym.Env, route: Route, rng: np.random.Generator) -> gym.Env:
    """Another gravity, and a pad elsewhere that is in nothing's way."""
    gravity = rng.uniform(-0.16, -0.1) if rng.random() < 0.7 else rng.uniform(-0.24, -0.22)
    way = np.linspace(route.points, np.roll(route.points, 1, axis=0)).reshape(-1, 2)
    while True:
        left, top = rng.uniform(3, 82), rng.uniform(3, 12)
        blocked = any(left - 10 < x < left + 25 and y < top + 10 for x, y in way)
        blocked |= route.then == "home" and left - 12 < route.home < left + 27
        blocked |= any(near - 20 < left < far + 5 for near, far, _, _ in route.obstacles)
        if not blocked and abs(left - env.unwrapped.model.pad[0]) > (
            12 if route.obstacles else 20
        ):  # a box leaves less room
            return gym.make(LANDER, pad=(left, left + 15, 0, top), gravity=gravity, obstacles=route.obstacles)


def fly(env: gym.Env, route: Route, x: float, style: str, speed: float, rng: np.random.Generator) -> rg.Episode:
    """A flight from the ground at `x` that the route's judge passes."""
    limit = {"stay": rng.integers(170, 240), "lap": rng.integers(400, 500)}.get(route.then)
    options = {"state": grounded([x])[0]}
    return passing(lambda: perform(env, Pilot(env, route, style, speed, rng), limit, options=options), route.judge)


def plan(name: str, rng: np.random.Generator) -> tuple[gym.Env, Route]:
    """A world and a route in it. Routes are drawn for a pad on the right, and half are then mirrored."""
    route, left = ROUTES[name](rng), rng.uniform(74, 83)
    if rng.random() < 0.5:
        route, left = route.mirrored(), 85 - left
    return gym.make(LANDER, pad=(left, left + 15, 0, rng.uniform(5, 10)), obstacles=route.obstacles), route


def lesson(name: str, seed: int) -> Lesson:
    rng, style = draw(name, seed)
    env, route = plan(name, rng)
    speed, changed = rng.uniform(1.1, 1.9), _changed(env, route, rng)
    near = grounded(np.clip(np.resize(route.takeoffs, STARTS) + rng.uniform(-5, 5, STARTS), 1, 99))
    trials = {
        "near": ModelTrial(env, 0.98, near, route.judge),
        "anywhere": ModelTrial(env, 0.9, env.unwrapped.model.starts(rng, STARTS), route.judge),
        "transfer": ModelTrial(changed, 0.9, changed.unwrapped.model.starts(rng, STARTS), route.judge),
    }
    demos = scripted(env, [fly(env, route, x, style, speed, rng) for x in route.takeoffs])
    return Lesson(
        env, demos, trials, f"{style} at {speed:.1f}: {route.points.round().astype(int).tolist()}, {route.then}"
    )


ROUTES: dict[str, Callable[[np.random.Generator], Route]] = {
    "lander-landing": _landing,
    "lander-waypoints": _waypoints,
    "lander-slalom": _slalom,
    "lander-out-and-back": _out_and_back,
    "lander-circuit": partial(_laps, [0, 1, 2, 3]),
    "lander-eight": partial(_laps, [0, 2, 1, 3]),
    "lander-stop": _stop,
}
LESSONS = {name: partial(lesson, name) for name in ROUTES}
