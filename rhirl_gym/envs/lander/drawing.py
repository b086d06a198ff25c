"""How the lunar lander looks."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym.envs import scene
from rhirl_gym.envs.lander import dynamics
from rhirl_gym.envs.lander.dynamics import HEIGHT, THRUSTS, WIDTH, LunarLander
from rhirl_gym.envs.scene import GREY, NIGHT, ORANGE, SKY, SLATE, WHITE, YELLOW, Landmark, Scene, turned

if TYPE_CHECKING:
    from rhirl_gym.envs.canvas import Canvas

# The craft's outline, in world units from the point between its feet.
_CABIN = [(-1.7, 2.3), (-1.7, 3.6), (-0.8, 4.7), (0.8, 4.7), (1.7, 3.6), (1.7, 2.3)]
_STAGE = [(-2.0, 1.3), (-2.0, 2.3), (2.0, 2.3), (2.0, 1.3)]
_NOZZLE = [(-0.5, 1.3), (0.5, 1.3), (0.8, 0.7), (-0.8, 0.7)]
_LEG = np.array([(1.6, 1.5), (2.5, 0.1), (3.0, 0.1)])


class LanderScene(Scene):
    size, area, extent = (848, 480), (24, 824, 444, 44), (0, WIDTH, 0, HEIGHT)
    labels = ("x", "y (height)")
    slice_note = "at rest, upright"
    keys = {  # noqa: RUF012
        scene.LEFT: dynamics.TURN_LEFT,
        scene.RIGHT: dynamics.TURN_RIGHT,
        scene.UP: dynamics.STRONG_THRUST,
        scene.DOWN: dynamics.WEAK_THRUST,
    }
    idle = dynamics.COAST
    pace = 6  # slow enough that a tap is one turn

    def __init__(self, lander: LunarLander) -> None:
        self._lander = lander

    def landmarks(self) -> list[Landmark]:
        return [
            *(Landmark(box, SLATE) for box in self._lander.obstacles),
            Landmark(self._lander.pad, GREY, "pad", goal=True),
        ]

    def probes(self) -> np.ndarray:
        return np.pad(self.lattice(200, 100), [(0, 0), (0, 0), (0, 3)])

    def paint_world(self, canvas: "Canvas", heat: np.ndarray | None) -> None:
        if heat is None:
            canvas.image([np.linspace((38, 52, 92), (15, 22, 42), 64)], self.extent)
            stars = np.random.default_rng(0).uniform((1, 8), (WIDTH - 1, HEIGHT - 1), (70, 2))
            canvas.discs(stars[:55], 1, GREY)
            canvas.discs(stars[55:], 1.4, WHITE)
        else:
            canvas.image(heat, self.extent)
        canvas.box(self.extent, SLATE, width=1)
        canvas.box((-3, WIDTH + 3, -5, 0), SLATE)
        for x in range(0, int(WIDTH) + 1, 10):
            canvas.line([(x, 0), (x, -0.7)], GREY)
            canvas.text((x, -2.3), str(x), GREY, 18)
        for mark in self.landmarks():
            canvas.box(mark.box, mark.colour)
            canvas.box(mark.box, GREY, width=1)
        left, right, bottom, top = self._lander.pad
        canvas.box((left, right, max(bottom, top - 0.8), top), YELLOW)
        if right - left > 6 and top - bottom > 4:
            canvas.text(((left + right) / 2, (bottom + top - 0.8) / 2), "PAD", NIGHT, 26)

    def paint_actor(self, canvas: "Canvas", state: np.ndarray, action: Any) -> None:
        def placed(points: ArrayLike) -> np.ndarray:
            return turned(points, -state[4]) + state[:2]

        if action is not None and self._lander.ranges:
            thrust = max(THRUSTS) * self._lander.ranges.clipped([action])[0, 0]
        else:
            thrust = 0.0 if action is None else THRUSTS[action]
        if thrust:
            for half_width, length, colour in (0.8, 45 * thrust**2, scene.RED), (0.4, 27 * thrust**2, YELLOW):
                canvas.polygon(placed([(-half_width, 0.6), (half_width, 0.6), (0, 0.2 - length)]), colour)
        for side in (-1, 1):
            canvas.line(placed(_LEG * (side, 1)), WHITE, bold=True)
        for part, colour in (_NOZZLE, GREY), (_CABIN, WHITE), (_STAGE, ORANGE):
            canvas.polygon(placed(part), colour)
        canvas.discs(placed([(0, 3.5)]), 4, SKY, rim=NIGHT)
