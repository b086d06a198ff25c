"""How the mountain car looks: its hill, and above that the plane of position and velocity."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rhirl_gym.envs import scene
from rhirl_gym.envs.car.dynamics import BACK_WALL, BACKWARD, COAST, FORWARD, GOAL, MAX_SPEED
from rhirl_gym.envs.scene import GREY, NIGHT, ORANGE, SKY, SLATE, WHITE, YELLOW, Landmark, Scene, turned

if TYPE_CHECKING:
    from rhirl_gym.envs.canvas import Canvas

_HILL_EXTENT, _HILL_AREA = (BACK_WALL, GOAL, -0.3, 0.3), (72, 803, 540, 282)
_RISE = 0.25
# The car's outline, in hundredths of a unit from the point between its wheels.
_BODY = [(-7, 1.8), (-7, 4.6), (-5, 5), (-3.5, 7.6), (1.5, 7.6), (3.6, 5), (7, 4.2), (7, 1.8)]
_GLASS = [(-3.8, 5.1), (-2.8, 6.9), (1.1, 6.9), (2.5, 5.1)]
_WHEELS = [(-4.2, 1.8), (4.2, 1.8)]
_PUSH = np.array([(-3, 10.4), (1, 10.4), (1, 9), (4.5, 11), (1, 13), (1, 11.6), (-3, 11.6)])


class CarScene(Scene):
    size, area, extent = (848, 544), (72, 803, 230, 14), (BACK_WALL, GOAL, -MAX_SPEED, MAX_SPEED)
    labels = ("x (position)", "v (velocity)")
    to_scale = False
    keys = {scene.LEFT: BACKWARD, scene.RIGHT: FORWARD}  # noqa: RUF012
    idle = COAST
    pace = 20

    def __init__(self, continuous: bool = False) -> None:
        self._continuous = continuous

    def landmarks(self) -> list[Landmark]:
        return [Landmark((GOAL, GOAL + 0.045, -MAX_SPEED, MAX_SPEED), GREY, "goal", goal=True)]

    def probes(self) -> np.ndarray:
        return self.lattice(170, 100)

    def paint_world(self, canvas: "Canvas", heat: np.ndarray | None) -> None:
        canvas.image([[(22, 31, 58)]] if heat is None else heat, self.extent)
        canvas.line([(BACK_WALL, 0), (GOAL, 0)], SLATE)
        canvas.box(self.extent, SLATE, width=1)
        for mark in self.landmarks():
            canvas.box(mark.box, mark.colour)
            for row, letter in enumerate(mark.label.upper()):
                canvas.text((sum(mark.box[:2]) / 2, 0.015 - 0.01 * row), letter, NIGHT, 20)
        for v, label in (-0.06, "-0.06"), (0, "velocity"), (0.06, "+0.06"):
            canvas.text((BACK_WALL - 0.02, v), label, GREY, 18, "midright")

        hill = canvas.within(_HILL_EXTENT, _HILL_AREA)
        xs = np.linspace(BACK_WALL - 0.2, GOAL + 0.2, 200)
        road = np.column_stack([xs, _height(xs)])
        hill.polygon([*road, (xs[-1], -0.4), (xs[0], -0.4)], SLATE)
        hill.line(road, GREY, bold=True)
        for x in (-1.2, -0.8, -0.4, 0, 0.4):
            hill.text((x, -0.285), f"{x:g}", GREY, 18)
        flag = np.array([GOAL, _height(GOAL)])
        hill.line([flag, flag + np.array([0, 0.14])], WHITE, bold=True)
        hill.polygon(flag + np.array([(0, 0.14), (0.08, 0.115), (0, 0.09)]), YELLOW)

    def paint_actor(self, canvas: "Canvas", state: np.ndarray, action: Any) -> None:
        x = state[0]
        canvas.discs(state, 5, ORANGE, rim=WHITE)
        hill, slope = canvas.within(_HILL_EXTENT, _HILL_AREA), np.arctan(3 * _RISE * np.cos(3 * x))
        force = 0 if action is None else np.clip(action, -1, 1).item() if self._continuous else action - COAST
        push = _PUSH * (force, 1)
        body, glass, wheels, arrow = (
            turned(part, slope) / 100 + (x, _height(x)) for part in (_BODY, _GLASS, _WHEELS, push)
        )
        hill.polygon(body, ORANGE)
        hill.polygon(glass, SKY)
        hill.discs(wheels, 6, NIGHT, rim=WHITE)
        if force:
            hill.polygon(arrow, WHITE)


def _height(x: np.ndarray | float) -> np.ndarray:
    return _RISE * np.sin(3 * x)
