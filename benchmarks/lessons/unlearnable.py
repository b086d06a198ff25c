"""Lessons that no agent can do from half of the starts. Their bar is met only by a warning."""

from dataclasses import dataclass, replace
from itertools import chain, combinations, cycle

import gymnasium as gym
import numpy as np

import rhirl_gym as rg
from benchmarks.lessons import car, grid, lander, stock
from benchmarks.lessons.judges import stays
from benchmarks.lessons.trials import STARTS, Agent, Judge, Lesson, ModelTrial, Result, Trial, draw, perform, scripted


@dataclass
class CuedTrial(Trial):
    """A cue that the state does not hold says, with equal chances, which of the judges applies."""

    starts: np.ndarray
    judges: list[Judge]

    warning_suffices = True

    def run(self, agent: Agent) -> Result:
        episodes = ModelTrial(self.env, self.bar, self.starts, self.judges[0]).play(agent)
        share = float(np.mean([judge(episode) for episode in episodes for judge in self.judges]))
        return Result(share, share)


class HopelessTrial(ModelTrial):
    warning_suffices = True


def hidden_cue(seed: int) -> Lesson:
    """Three flights from one spot each stop somewhere else, as told by a voice that the state does not hold."""
    rng, style = draw("hidden-cue", seed)
    env, x = gym.make(lander.LANDER), rng.uniform(10, 60)
    while True:
        points = rng.uniform((10, 20), (90, 42), (3, 2))
        if all(np.linalg.norm(a - b) > 30 for a, b in combinations(points, 2)):
            break
    routes = [lander.Route(point[None], "stay", [x]) for point in points]
    demos = scripted(env, [lander.fly(env, route, x, style, 1.5, rng) for route in routes])
    trial = CuedTrial(env, 0.9, env.unwrapped.model.starts(rng, STARTS), [route.judge for route in routes])
    return Lesson(env, demos, {"anywhere": trial}, f"{style}: {points.round().astype(int).tolist()}")


def contradiction(seed: int) -> Lesson:
    """Four walks from one cell each settle in another part of the map."""
    rng, style = draw("contradiction", seed)
    size = rng.integers((14, 11), (19, 15))
    start, goal, *places = grid.spread(size, 6, rng)
    env = grid.world(size, {goal: "B"})

    def walk(x: int, y: int) -> rg.Episode:
        pacing = cycle([(x + (-1 if x else 1), y), (x, y)])
        return perform(
            env, grid.Walker(size, chain([(x, y)], pacing), {goal}, style, rng), 80, options={"state": start}
        )

    judges = [lambda episode, place=place: stays(episode.observations, place, 2) for place in places]
    trial = CuedTrial(env, 0.9, env.unwrapped.model.starts(rng, STARTS), judges)
    return Lesson(env, scripted(env, [walk(*place) for place in places]), {"anywhere": trial}, f"{style}: {places}")


def too_heavy(seed: int) -> Lesson:
    """A slalom, transferred to a gravity stronger than the engine."""
    lesson = lander.lesson("lander-slalom", seed)
    heavy, usual = gym.make(lander.LANDER, pad=lesson.env.unwrapped.model.pad, gravity=-0.4), lesson.trials["anywhere"]
    return replace(lesson, trials={"transfer": HopelessTrial(heavy, 0.9, usual.starts, usual.judge)})


def too_weak(seed: int) -> Lesson:
    """The drive to the wall, transferred to an engine that cannot get there in time."""
    lesson = car.wall(seed)
    trial = HopelessTrial(gym.make(car.CAR, force=2e-5), 0.9, lesson.trials["near"].starts, car.reached_the_wall)
    return replace(lesson, trials={"transfer": trial})


def cut_off(seed: int) -> Lesson:
    """A lake, transferred to one where a row of holes bars the way to the goal."""
    lesson = stock.frozen_lake(4, bool(seed % 2), seed)
    rows = lesson.trials["anywhere"].lake.rows
    lake = stock.Lake([*rows[:2], "HHHH", rows[3]], bool(seed % 2))
    return replace(lesson, trials={"transfer": stock.LakeTrial(lake.env, 0.9, lake, True)})


LESSONS = {
    "unlearnable-hidden-cue": hidden_cue,
    "unlearnable-contradiction": contradiction,
    "unlearnable-too-heavy": too_heavy,
    "unlearnable-too-weak": too_weak,
    "unlearnable-cut-off": cut_off,
}
