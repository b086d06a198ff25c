"""The mountain car's rules."""

import math

import numpy as np

from rhirl_gym import checks
from rhirl_gym.compiled import kernel
from rhirl_gym.envs.domain import DeterministicDomain, PaperSettings, Payoffs
from rhirl_gym.envs.scene import Scene
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.spaces.ranges import Ranges

BACK_WALL, GOAL, MAX_SPEED = -1.2, 0.5, 0.07
VALLEY_FLOOR = -math.pi / 6
BACKWARD, COAST, FORWARD = range(3)


@kernel
def _advance(
    world: np.ndarray,
    states: np.ndarray,
    actions: np.ndarray,
    next_states: np.ndarray,
    terminated: np.ndarray,
    obstacle: np.ndarray,
) -> None:
    force, gravity = world[0], world[1]
    for i in range(len(states)):
        if actions.ndim == 2:  # settled when it is compiled
            push = actions[i, 0]
        else:
            if not BACKWARD <= actions[i] <= FORWARD:
                raise ValueError("the car's actions are 0 to 2")
            push = actions[i] - 1.0
        x, v = states[i, 0], states[i, 1]
        v = min(max(v + (force * push - gravity * math.cos(3 * x)), -MAX_SPEED), MAX_SPEED)
        x += v
        if x < BACK_WALL or x > GOAL:
            x, v = min(max(x, BACK_WALL), GOAL), 0.0
        next_states[i, 0], next_states[i, 1], terminated[i], obstacle[i] = x, v, x >= GOAL, False


class MountainCar(DeterministicDomain):
    """Rock an underpowered car out of a valley, to the top of its front slope.

    If `continuous`, an action is a push from -1 (backward) to 1.
    """

    state_names = ("x", "v")
    action_names = ("backward", "coast", "forward")
    n_actions = 3
    controls = {"backward": (-1.0,), "coast": (0.0,), "forward": (1.0,)}  # noqa: RUF012
    payoffs = Payoffs(ending=-1.0, obstacle=-1.0, otherwise=-1.0)
    default_horizon = 2
    advance = staticmethod(_advance)

    def __init__(self, force: float = 0.001, gravity: float = 0.0025, continuous: bool = False) -> None:
        self.force = checks.positive("force", force)
        self.gravity = checks.number("gravity", gravity, least=0)
        self.settings = {"force": self.force, "gravity": self.gravity}
        self._make_continuous(continuous, Ranges((-1.0,), (1.0,), (1,)))
        self.world = np.array([self.force, self.gravity])
        self.low, self.high = np.array([BACK_WALL, -MAX_SPEED]), np.array([GOAL, MAX_SPEED])

    def starts(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """At rest near the valley floor."""
        return np.column_stack([rng.uniform(-0.6, -0.4, count), np.zeros(count)])

    def feature_sets(self) -> dict[str, FeatureSet]:
        from rhirl_gym.envs.car.features import feature_sets

        return feature_sets(self)

    def scene(self) -> Scene:
        from rhirl_gym.envs.car.drawing import CarScene

        return CarScene(self.ranges is not None)

    def paper_settings(self, horizon: int) -> PaperSettings:
        return PaperSettings(beta=5, gamma=1, learning_rate=0.1, steps=15)
