"""The three experiments of "Between Imitation and Intention Learning" (2015), and the figures that it reports.

The authors' own demonstrations were not published, so all of ours are scripted.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.demos.scripted import scripted_demos
from rhirl_gym.envs.car.dynamics import VALLEY_FLOOR

Score = int | None
"""Steps taken or obstacles hit on the way to the goal; None, the paper's F, if it was not reached."""
F = None


class Learner(NamedTuple):
    agent: str
    """Its name in the catalog of agents."""
    horizon: int | None = None

    def __str__(self) -> str:
        return self.agent if self.horizon is None else f"h={self.horizon}"


TREE, LOGISTIC, NETWORK, DEFAULT = map(Learner, ("tree", "logistic", "mlp", "rhirl"))


def recipe(horizon: int) -> Learner:
    return Learner("paper", horizon)


class Lesson(NamedTuple):
    """What the learners are shown."""

    name: str
    fresh: Callable[[gym.Env, int], Demos]
    """Another set for each seed. It varies only what the paper leaves open."""

    def fixed(self, env: gym.Env) -> Demos:
        """The set on which our figures were checked against BURLAP's."""
        model, episodes = env.unwrapped.model, []  # type: ignore[attr-defined]
        for take in json.loads(files(__package__).joinpath("demonstrations.json").read_text())[self.name]:
            states, actions = [take["start"]], list(map(int, take["actions"]))
            for action in actions:
                states.append(model.step(states[-1:], [action])[0][0])
            episodes.append(Episode(np.array(states), np.array(actions), terminated=True))
        return Demos(episodes)


class Column(NamedTuple):
    """One test: after a lesson, one episode from a start, in a world that `changes` may alter."""

    name: str
    lesson: Lesson
    start: tuple[float, ...]
    changes: Mapping[str, Any] = {}


class Published(NamedTuple):
    scores: tuple[Score, ...]
    """One for each column."""
    cpu_seconds: tuple[float, ...]
    """One for each lesson."""


@dataclass(frozen=True)
class Experiment:
    title: str
    env_id: str
    measure: str
    """The array of an `Evaluation` that a score is read from."""
    columns: tuple[Column, ...]
    published: Mapping[Learner, Published]
    horizons: tuple[int, ...]
    """The paper's, and others between them."""

    @property
    def lessons(self) -> list[Lesson]:
        return list(dict.fromkeys(column.lesson for column in self.columns))

    @property
    def rows(self) -> list[Learner]:
        return list(dict.fromkeys([TREE, LOGISTIC, *self.published, NETWORK, DEFAULT]))

    @property
    def learners(self) -> list[Learner]:
        return list(dict.fromkeys([*map(recipe, self.horizons), *self.rows]))


def _two_flights(env: gym.Env, seed: int) -> Demos:
    """One from near the pad and one from a medium distance, with the easy start between them."""
    near, medium = np.random.default_rng(seed).uniform((65, 30), (75, 45))
    style = ("smooth", "braking", "free_fall")[seed % 3]
    return scripted_demos(env, seed=seed, style=style, starts=[(near, 0, 0, 0, 0), (medium, 0, 0, 0, 0)])


_WALK_STARTS = (0, 0), (3, 14), (11, 27), (28, 6)
WALKS = Lesson("navigation", lambda env, seed: scripted_demos(env, seed=seed, starts=_WALK_STARTS))
GOOD_DRIVE = Lesson("car, good demonstration", lambda env, seed: scripted_demos(env, seed=seed, style="good"))
BAD_DRIVE = Lesson("car, bad demonstration", lambda env, seed: scripted_demos(env, seed=seed, style="bad"))
FLIGHTS = Lesson("lander", _two_flights)

NAVIGATION = Experiment(
    "Table 1. Navigation: obstacles hit",
    "RHIRLNavigation-v0",
    "obstacles",
    (
        Column("start 1", WALKS, (18, 0)),
        Column("start 2", WALKS, (0, 9)),
        Column("moved goal", WALKS, (0, 0), {"goal": (12, 14)}),
    ),
    {
        TREE: Published((1, 4, F), (0.27,)),
        recipe(0): Published((F, F, F), (0.40,)),
        recipe(1): Published((2, 3, 2), (0.83,)),
        recipe(6): Published((2, 1, 1), (1.68,)),
        recipe(45): Published((0, 0, 0), (8.0,)),
    },
    (0, 1, 3, 6, 12, 24, 45),
)
AT_REST = (VALLEY_FLOOR, 0)
CAR = Experiment(
    "Table 2. Mountain car: steps",
    "RHIRLMountainCar-v0",
    "steps",
    (Column("good demo", GOOD_DRIVE, AT_REST), Column("bad demo", BAD_DRIVE, AT_REST)),
    {
        TREE: Published((115, F), (0.32, 0.23)),
        recipe(0): Published((107, F), (0.47, 0.32)),
        recipe(1): Published((134, 147), (0.86, 0.74)),
        recipe(4): Published((139, 141), (6.80, 4.01)),
    },
    (0, 1, 2, 3, 4, 5),
)
HARD_START = (5, 0, 0, 0, 0)
LANDER = Experiment(
    "Table 3. Lunar lander: steps",
    "RHIRLLunarLander-v0",
    "steps",
    (Column("easy", FLIGHTS, (50, 0, 0, 0, 0)), Column("hard", FLIGHTS, HARD_START)),
    {
        LOGISTIC: Published((34, F), (0.38,)),
        recipe(0): Published((F, F), (1.41,)),
        recipe(1): Published((184, 242), (1.67,)),
        recipe(3): Published((188, 115), (4.15,)),
        recipe(5): Published((57, 72), (29.50,)),
    },
    (0, 1, 2, 3, 4, 5),
)
EXPERIMENTS = NAVIGATION, CAR, LANDER
