"""Grid lessons, each from four walks."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, cycle, product

import gymnasium as gym
import numpy as np

import rhirl_gym as rg
from benchmarks.lessons.judges import after_visiting, keeps_lapping
from benchmarks.lessons.trials import STARTS, Judge, Lesson, ModelTrial, draw, passing, perform, scripted

MOVES = (0, 1), (0, -1), (1, 0), (-1, 0)
Cell = tuple[int, int]


def world(size: Sequence[int], colours: dict[Cell, str]) -> gym.Env:
    rows = ["".join(colours.get((x, y), ".") for x in range(size[0])) for y in reversed(range(size[1]))]
    return gym.make("RHIRLNavigation-v0", layout=rows, avoid="R")


def spread(size: Sequence[int], count: int, rng: np.random.Generator) -> list[Cell]:
    """Cells at least five steps from each other."""
    while True:
        cells = rng.integers(size, size=(count, 2))
        if (np.abs(cells[:, None] - cells).sum(axis=2) < 5).sum() == count:
            return [(x, y) for x, y in cells.tolist()]


class Walker:
    """Walks to each target by a shortest way around the `shunned` cells.

    "smooth" takes any such way, "keyboard" turns only when it must, and "noisy" strays on one step in ten.
    """

    def __init__(
        self, size: Sequence[int], targets: Iterable[Cell], shunned: set[Cell], style: str, rng: np.random.Generator
    ) -> None:
        self.free = set(product(*map(range, size))) - shunned
        self.targets: Iterator[Cell] = iter(targets)
        self.style, self.rng, self.last = style, rng, -1
        self.distances: dict[Cell, int] = {}

    def __call__(self, state: np.ndarray) -> int | None:
        x, y = map(int, state)
        while not self.distances.get((x, y)):
            if (target := next(self.targets, None)) is None:
                return None
            self.distances = self._distances(target)
        ahead = {
            a: self.distances[x + dx, y + dy] for a, (dx, dy) in enumerate(MOVES) if (x + dx, y + dy) in self.distances
        }
        straying = self.style == "noisy" and self.rng.random() < 0.1
        choices = [action for action, distance in ahead.items() if straying or distance < self.distances[x, y]]
        if self.style != "keyboard" or self.last not in choices:
            self.last = int(self.rng.choice(choices))
        return self.last

    def _distances(self, target: Cell) -> dict[Cell, int]:
        distances, queue = {target: 0}, [target]
        for x, y in queue:
            for cell in ((x + dx, y + dy) for dx, dy in MOVES):
                if cell in self.free and cell not in distances:
                    distances[cell] = distances[x, y] + 1
                    queue.append(cell)
        return distances


def _trials(env: gym.Env, demos: rg.Demos, judge: Judge, rng: np.random.Generator) -> dict:
    anywhere = env.unwrapped.model.starts(rng, 50 * STARTS)
    close = np.any([np.abs(anywhere - walk.observations[0]).sum(axis=1) <= 2 for walk in demos], axis=0)
    return {
        "near": ModelTrial(env, 0.98, anywhere[close][:STARTS], judge),
        "anywhere": ModelTrial(env, 0.98, anywhere[-STARTS:], judge),
    }


def errands(seed: int) -> Lesson:
    """One to three coloured cells in order, then blue. Half of the maps have red cells, which the teacher shuns."""
    rng, style = draw("errands", seed)
    size, count = rng.integers((12, 9), (19, 15)), rng.integers(1, 4)
    while True:
        *stops, goal, moved = places = spread(size, count + 2, rng)
        starts = spread(size, 4, rng)
        ways = np.array([[start, *stops, goal] for start in starts])
        legs = np.abs(np.diff(ways, axis=1)).sum(axis=2)
        detours = legs[:, 1:] + legs[:, :-1] - np.abs(ways[:, 2:] - ways[:, :-2]).sum(axis=2)
        if not {*starts} & {*places} and (np.median(detours, axis=0) >= 4).all():  # no errand is on the way
            break
    # Red cells are off the edge and never adjacent, even diagonally, so they wall nothing in.
    lattice = product(range(1, size[0] - 1, 2), range(1, size[1] - 1, 2))
    density = rng.choice([0, 0.2])
    clear = [cell for cell in lattice if np.abs(np.subtract([goal, moved], cell)).max(axis=1).min() > 1]
    reds = {cell for cell in clear if rng.random() < density} - {*stops, *starts}
    colours = dict.fromkeys(reds, "R") | dict(zip(stops, "YGP", strict=False))
    env, changed = world(size, colours | {goal: "B"}), world(size, colours | {moved: "B"})

    def judge(episode: rg.Episode) -> bool:
        return episode.terminated and after_visiting(episode.observations, stops, 0) is not None

    def walk(start: Cell) -> rg.Episode:
        return perform(env, Walker(size, [*stops, goal], reds | {goal}, style, rng), options={"state": start})

    demos = scripted(env, map(walk, starts))
    transfer = ModelTrial(changed, 0.98, changed.unwrapped.model.starts(rng, STARTS), judge)
    return Lesson(env, demos, _trials(env, demos, judge, rng) | {"transfer": transfer}, f"{style}: {stops}, {goal}")


def loop(seed: int) -> Lesson:
    """Laps of a rectangle that nothing on the map marks."""
    rng, style = draw("loop", seed)
    size, sides = rng.integers((12, 9), (19, 15)), rng.integers(3, 7, 2)
    low = rng.integers(1, size - sides - 1)
    (left, bottom), (right, top) = low.tolist(), (low + sides).tolist()
    corners = [(left, bottom), (right, bottom), (right, top), (left, top)][:: rng.choice([-1, 1])]
    while True:
        goal, *starts = spread(size, 5, rng)
        if not (left <= goal[0] <= right and bottom <= goal[1] <= top):
            break
    env = world(size, {goal: "B"})

    def judge(episode: rg.Episode) -> bool:
        return not episode.terminated and keeps_lapping(episode.observations, np.array(corners), 0)

    def walk(start: Cell) -> rg.Episode:
        targets = chain(corners[np.abs(np.subtract(corners, start)).sum(axis=1).argmin() :], cycle(corners))
        return perform(env, Walker(size, targets, {goal}, style, rng), rng.integers(70, 130), options={"state": start})

    demos = scripted(env, [passing(lambda start=start: walk(start), judge) for start in starts])
    return Lesson(env, demos, _trials(env, demos, judge, rng), f"{style}: {corners}")


LESSONS = {"grid-errands": errands, "grid-loop": loop}
