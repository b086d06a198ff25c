"""A scripted driver."""

from typing import Any

import numpy as np

from rhirl_gym.demos.scripted.script import Script
from rhirl_gym.envs.car.dynamics import BACK_WALL, BACKWARD, FORWARD, VALLEY_FLOOR


class CarScript(Script):
    """Always pushes the way the car is rolling. The styles differ in where they start.

    "rocking" starts where the environment does. As in the paper, "good" starts about halfway up the front slope,
    and "bad" near the top of the back one, from where it never needs to rock.
    """

    styles = ("rocking", "good", "bad")
    episodes = 1

    def starts(self, count: int) -> np.ndarray:
        if self.style == "rocking":
            return super().starts(count)
        low, high = (-0.1, 0.1) if self.style == "good" else (BACK_WALL, BACK_WALL + 0.1)
        return np.column_stack([self.rng.uniform(low, high, count), np.zeros(count)])

    def act(self, state: np.ndarray) -> Any:
        x, v = state
        forward = v > 0 or (v == 0 and x < VALLEY_FLOOR + 0.04)
        if self.domain.ranges:  # gently at the turns
            return [(1 if forward else -1) * min(0.5 + 50 * abs(v), 1.0)]
        return FORWARD if forward else BACKWARD
