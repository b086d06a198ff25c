"""A scripted pilot."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rhirl_gym import checks
from rhirl_gym.demos.scripted.script import Script, Take
from rhirl_gym.envs.lander.dynamics import (
    COAST,
    HEIGHT,
    STRONG_THRUST,
    THRUSTS,
    TURN_LEFT,
    TURN_RIGHT,
    WEAK_THRUST,
    WIDTH,
    LunarLander,
)

_SINK_RATES = {"smooth": 1.2, "braking": 0.6, "keyboard": 1.0}


class LanderScript(Script):
    """Climbs to a cruising height, crosses, and comes down. It takes off from the ground unless told otherwise.

    "smooth" descends steadily, "braking" slowly, and "free_fall" cuts the engine once it will drop on the pad.
    "hover" flies to a point and stays there. "keyboard" imitates a beginner: it idles before take-off, reacts
    late, holds keys too long, overshoots the pad once, and adds one aborted flight to those asked for.
    """

    styles = ("smooth", "braking", "free_fall", "keyboard", "hover")
    episodes = 2
    keywords = ("cruise", "point")
    domain: LunarLander

    def __init__(
        self,
        domain: LunarLander,
        style: str,
        rng: np.random.Generator,
        cruise: float | None = None,
        point: Sequence[float] | None = None,
    ) -> None:
        super().__init__(domain, style, rng)
        left, right, _, top = domain.pad
        self.floor = max(box[3] for box in (domain.pad, *domain.obstacles)) + 2
        self.cruise = min(self.floor + rng.uniform(4, 14), HEIGHT - 1)
        self.speed, self.aim = rng.uniform(1.4, 2.2), (left + right) / 2
        if style == "hover":
            point = (rng.uniform(15, 70), rng.uniform(top + 8, HEIGHT - 8)) if point is None else point
            if np.shape(point) != (2,):
                raise ValueError(f"point must be (x, y), got {point!r}")
            self.aim, cruise = checks.number("the point's x", point[0], 0, WIDTH), point[1]
        if cruise is not None:
            self.cruise = checks.number("the cruising height", cruise, 1, HEIGHT)

    def starts(self, count: int) -> np.ndarray:
        drawn = super().starts(4 * count + 50)
        return drawn[drawn[:, 1] == 0][:count]

    def takes(self, starts: list[np.ndarray]) -> list[Take]:
        if self.style == "hover":
            return [Take(start, self.act, int(self.rng.integers(110, 170))) for start in starts]
        if self.style != "keyboard":
            return super().takes(starts)
        takes = [Take(start, self._beginner(start, overshoot=number == 0)) for number, start in enumerate(starts)]
        (start,) = self.starts(1)
        astray = self._fumbling(start, lambda state: self._steer(state, -1.0, self.rng.uniform(-1, 1.5)))
        takes.insert(self.rng.integers(len(takes) + 1), Take(start, astray, int(self.rng.integers(30, 60))))
        return takes

    def act(self, state: np.ndarray, overshoot: float = 0.0) -> Any:
        x, y, vx, vy, _ = state
        left, right, _, top = self.domain.pad
        offset, fall = self.aim + overshoot - x, max(-self.domain.gravity, 0.01)
        lift = max(THRUSTS[STRONG_THRUST] * math.cos(self.domain.max_angle) - fall, 0.02)
        speed = min(self.speed, math.sqrt(0.12 * abs(offset)), 0.15 * abs(offset))
        rise = self.cruise - y
        climb = min(math.sqrt(1.2 * (fall if rise > 0 else lift) * abs(rise)), 0.3 * abs(rise)) * np.sign(rise)

        climbing = vy > 0.5 and rise > 6
        if self.style != "hover" and y > top and not overshoot and not climbing:
            fall_time = (vy + math.sqrt(vy**2 + 2 * fall * (y - top))) / fall
            margin = (right - left) / 5
            if self.style == "free_fall" and fall > 0.01 and left + margin < x + vx * fall_time < right - margin:
                return COAST
            if left + margin < x + 3 * vx < right - margin or (y > self.floor and vy < -0.3 and left < x < right):
                sink = _SINK_RATES.get(self.style, 2.0)
                return self._steer(state, math.copysign(speed, offset), -min(sink + 0.06 * (y - top), 2.0))
        if self.style != "hover" and (shortfall := max(self.floor, self.cruise - 6) - y) > 0:  # arrive high enough
            rising = max(vy, 0.0)
            climb_time = (math.sqrt(rising**2 + 2 * lift * shortfall) - rising) / lift
            speed = min(speed, max(abs(offset) - (right - left) / 2 - 1, 0.0) / climb_time)
        return self._steer(state, math.copysign(speed, offset), climb)

    def _steer(self, state: np.ndarray, want_vx: float, want_vy: float) -> Any:
        """The action that brings the velocity toward the one wanted."""
        _, y, vx, vy, angle = state
        push, pull, step = want_vx - vx, want_vy - vy, self.domain.angle_step
        if self.domain.ranges and self.style != "keyboard":
            return self._feather(angle, 0.3 * push, 0.6 * pull - self.domain.gravity)
        pushing = abs(push) > (0.08 if push * angle > 0 else 0.3)
        turn = (math.copysign(min(self.domain.max_angle, math.pi / 6), push) if pushing else 0.0) - angle
        if abs(turn) > step / 2 and y + 3 * (vy + 2 * self.domain.gravity) > 0.5:
            return TURN_RIGHT if turn > 0 else TURN_LEFT
        if pull > 0.06 or y == 0:
            return STRONG_THRUST
        braking = push * angle > 0 and push * vx < 0 and abs(push) > 0.3 and vy < 0
        return WEAK_THRUST if braking or pull > (-0.35 if pushing else -0.1) else COAST

    def _feather(self, angle: float, sideways: float, upward: float) -> list[float]:
        """The throttle and the turn that come nearest to giving this acceleration."""
        most, step = min(self.domain.max_angle, math.pi / 6), self.domain.angle_step
        turn = np.clip((np.clip(math.atan2(sideways, max(upward, 0.1)), -most, most) - angle) / step, -1, 1)
        return [upward / math.cos(angle + turn * step) / THRUSTS[STRONG_THRUST], turn]

    def _beginner(self, start: np.ndarray, overshoot: bool) -> Callable[[np.ndarray], int]:
        left, right, _, _ = self.domain.pad
        beyond = math.copysign((right - left) / 2 + 3, self.aim - start[0]) if overshoot else 0.0

        def intend(state: np.ndarray) -> int:
            nonlocal beyond
            if abs(self.aim + beyond - state[0]) < 4 or state[0] in (0, WIDTH):
                beyond = 0.0
            return self.act(state, beyond)

        return self._fumbling(start, intend)

    def _fumbling(self, start: np.ndarray, intend: Callable[[np.ndarray], int]) -> Callable[[np.ndarray], int]:
        """Carry out `intend` as hands on a keyboard would."""
        pressed = deque([COAST] * (self.rng.integers(4, 20) if start[1] == 0 else 0))
        seen: deque[np.ndarray] = deque(maxlen=int(self.rng.integers(2, 4)))

        def press(state: np.ndarray) -> int:
            seen.append(state)
            if not pressed:
                action = intend(np.append(seen[0][:4], state[4]))  # late, but aware of their own turns
                pressed.extend([action] * (1 if action in (TURN_LEFT, TURN_RIGHT) else self.rng.integers(1, 5)))
            return pressed.popleft()

        return press
