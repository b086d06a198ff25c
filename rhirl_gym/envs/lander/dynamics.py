"""The lunar lander's rules."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rhirl_gym import checks
from rhirl_gym.compiled import kernel
from rhirl_gym.envs.domain import DeterministicDomain, PaperSettings, Payoffs
from rhirl_gym.envs.scene import Scene
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.spaces.ranges import Ranges

WIDTH, HEIGHT = 100.0, 50.0
TURN_LEFT, TURN_RIGHT, COAST, STRONG_THRUST, WEAK_THRUST = range(5)
THRUSTS = (0.0, 0.0, 0.0, 0.32, 0.2)
TURNS = (-1.0, 1.0, 0.0, 0.0, 0.0)
PAD_CLEARANCE = 5.0
"""Default starts are at least this far to the side of the pad."""


@kernel
def _advance(
    world: np.ndarray,
    states: np.ndarray,
    actions: np.ndarray,
    next_states: np.ndarray,
    terminated: np.ndarray,
    obstacle: np.ndarray,
) -> None:
    """`world` [B + 1, 4] holds a row of physics, then the obstacles, then the pad. Actions are [N] or [N, 2]."""
    gravity, max_speed, angle_step, max_angle = world[0, 0], world[0, 1], world[0, 2], world[0, 3]
    pad, leftmost, rightmost, highest = len(world) - 1, WIDTH, 0.0, 0.0
    for box in range(1, pad + 1):
        leftmost, rightmost = min(leftmost, world[box, 0]), max(rightmost, world[box, 1])
        highest = max(highest, world[box, 3])
    headings = np.full((3, 3), np.nan)  # the last angle of each sign, with its cosine and sine, which are slow
    for i in range(len(states)):
        x0, y0, vx, vy, angle = states[i, 0], states[i, 1], states[i, 2], states[i, 3], states[i, 4]
        if actions.ndim == 2:  # settled when it is compiled
            thrust, turn = actions[i, 0] * THRUSTS[STRONG_THRUST], actions[i, 1]
        else:
            if not TURN_LEFT <= actions[i] <= WEAK_THRUST:
                raise ValueError("the lander's actions are 0 to 4")
            thrust, turn = THRUSTS[actions[i]], TURNS[actions[i]]
        ax, ay = 0.0, gravity
        if turn:
            angle = min(max(angle + turn * angle_step, -max_angle), max_angle)
        if thrust:
            side = np.uint64((angle >= 0) + (angle > 0))
            if angle != headings[side, 0]:
                headings[side, 0] = angle
                headings[side, 1], headings[side, 2] = math.cos(math.pi / 2 - angle), math.sin(math.pi / 2 - angle)
            ax, ay = headings[side, 1] * thrust, headings[side, 2] * thrust + gravity

        x, y, vx, vy = x0 + vx + ax / 2, y0 + vy + ay / 2, vx + ax, vy + ay
        if y > HEIGHT:
            y, vy = HEIGHT, 0.0
        elif y <= 0:
            y = vx = vy = angle = 0.0
        if x < 0 or x > WIDTH:
            x, vx = min(max(x, 0.0), WIDTH), 0.0
        vx, vy = min(max(vx, -max_speed), max_speed), min(max(vy, -max_speed), max_speed)

        landed, touching = False, y == 0
        if (y <= highest) & (leftmost <= x) & (x <= rightmost):
            bounced = False
            for box in range(1, pad + 1):  # the first obstacle that the craft is inside, then the pad
                left, right, bottom, top = world[box, 0], world[box, 1], world[box, 2], world[box, 3]
                if (box == pad or not bounced) and left < x < right and bottom <= y < top:
                    bounced = True
                    if x0 <= left:
                        x, vx = left, 0.0
                    elif x0 >= right:
                        x, vx = right, 0.0
                    if y0 <= bottom:
                        y, vy = bottom, 0.0
                    elif y0 >= top:
                        y, vx, vy, angle = top, 0.0, 0.0, 0.0
            landed, touching = world[pad, 0] < x < world[pad, 1] and y == world[pad, 3], y == 0
            for box in range(1, pad + 1):
                touching |= world[box, 0] <= x <= world[box, 1] and world[box, 2] <= y <= world[box, 3]
        terminated[i], obstacle[i] = landed, touching and not landed
        next_states[i, 0], next_states[i, 1], next_states[i, 2], next_states[i, 3] = x, y, vx, vy
        next_states[i, 4] = angle


class LunarLander(DeterministicDomain):
    """Take off, cross a 100 x 50 world and land on top of the pad. A box is (left, right, bottom, top).

    If `continuous`, an action is a throttle from 0 to 1 and a turn from -1 (left) to 1, both at once.
    """

    state_names = ("x", "y", "vx", "vy", "angle")
    action_names = ("turn left", "turn right", "coast", "strong thrust", "weak thrust")
    n_actions = 5
    controls = {  # noqa: RUF012
        name: (thrust / THRUSTS[STRONG_THRUST], turn)
        for name, thrust, turn in zip(action_names, THRUSTS, TURNS, strict=True)
    }
    payoffs = Payoffs(ending=1000.0, obstacle=-100.0, otherwise=-1.0)
    default_horizon = 2
    landmarks = ("pad",)
    advance = staticmethod(_advance)

    def __init__(
        self,
        gravity: float = -0.2,
        max_speed: float = 2.5,
        angle_step: float = math.pi / 6,
        max_angle: float = math.pi / 6,
        pad: Sequence[float] = (80, 95, 0, 10),
        obstacles: Sequence[Sequence[float]] = (),
        continuous: bool = False,
    ) -> None:
        self.gravity = checks.number("gravity (negative is down)", gravity, most=0)
        self.max_speed = checks.positive("max_speed", max_speed)
        self.angle_step = checks.positive("angle_step", angle_step)
        self.max_angle = checks.positive("max_angle", max_angle)
        self.pad = _box("pad", pad)
        if not np.iterable(obstacles):
            raise ValueError(f"obstacles must be a list of boxes, got {obstacles!r}")
        self.obstacles = [_box("each obstacle", box) for box in obstacles]
        physics = {name: getattr(self, name) for name in ("gravity", "max_speed", "angle_step", "max_angle")}
        self.settings = physics | {"pad": self.pad, "obstacles": self.obstacles}
        self._make_continuous(continuous, Ranges((0.0, -1.0), (1.0, 1.0), (2,)))
        self.world = np.array([list(physics.values()), *self.obstacles, self.pad])
        self.low = np.array([0, 0, -max_speed, -max_speed, -max_angle], float)
        self.high = np.array([WIDTH, HEIGHT, max_speed, max_speed, max_angle], float)

    def starts(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Upright, clear of the pad and obstacles: half at rest on the ground, half drifting in the air."""
        drift = min(1.0, self.max_speed)
        low, span = np.array([[2, 5, -drift, -drift, 0], [96, 40, 2 * drift, 2 * drift, 0]])
        starts = np.empty((0, 5))
        for _ in range(1000):
            drawn = low + span * rng.random((2 * count + 2, 5))
            drawn[rng.random(len(drawn)) < 0.5, 1:] = 0
            x, y = drawn[:, 0], drawn[:, 1]
            clear = (x <= self.pad[0] - PAD_CLEARANCE) | (x >= self.pad[1] + PAD_CLEARANCE)
            for left, right, bottom, top in self.obstacles:
                clear &= (x < left) | (x > right) | (y < bottom) | (y > top)
            starts = np.concatenate([starts, drawn[clear]])
            if len(starts) >= count:
                return starts[:count]
        raise ValueError('the pad and obstacles leave no room for a default start; pass options={"state": ...}')

    def feature_sets(self) -> dict[str, FeatureSet]:
        from rhirl_gym.envs.lander.features import feature_sets

        return feature_sets(self)

    def scene(self) -> Scene:
        from rhirl_gym.envs.lander.drawing import LanderScene

        return LanderScene(self)

    def paper_settings(self, horizon: int) -> PaperSettings:
        return PaperSettings(beta=5, gamma=1, learning_rate=0.1, steps=10)


def _box(name: str, box: Any) -> list[float]:
    try:
        left, right, bottom, top = map(float, box)
        if 0 <= left < right <= WIDTH and 0 <= bottom < top <= HEIGHT:
            return [left, right, bottom, top]
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be (left, right, bottom, top) inside the {WIDTH:g} x {HEIGHT:g} world, got {box!r}")
