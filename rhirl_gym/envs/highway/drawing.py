"""How the highway looks: the road around the car, and above that the plane of the gap and the place across the road."""

from typing import TYPE_CHECKING

import numpy as np

from rhirl_gym.envs import scene
from rhirl_gym.envs.highway import dynamics
from rhirl_gym.envs.highway.dynamics import CAR_METRES, FAR, GAIN, GAP, LANE_WIDTH, PASSED, RING, VY, Highway, X, Y
from rhirl_gym.envs.scene import GREY, NIGHT, ORANGE, RED, SKY, SLATE, WHITE, YELLOW, Landmark, Scene, turned

if TYPE_CHECKING:
    from rhirl_gym.envs.canvas import Canvas

_KERB, _EDGE = 1.5 * LANE_WIDTH, 2.5 * LANE_WIDTH
_LANE_LABELS = ("off road", "left", "middle", "right", "off road")
# The road is drawn in metres from our car.
_BEHIND, _AHEAD = -16, 44
_ROAD_EXTENT, _ROAD_AREA = (_BEHIND, _AHEAD, -_EDGE, _EDGE), (0, 848, 480, 268)
_GRASS, _DASH_PERIOD = "#17382f", 10
_BODY = [(-2.5, -0.8), (-2.3, -1), (2, -1), (2.5, -0.6), (2.5, 0.6), (2, 1), (-2.3, 1), (-2.5, 0.8)]
_WINDOWS = [(0.4, -0.7), (1.2, -0.8), (1.2, 0.8), (0.4, 0.7)], [(-1.9, -0.7), (-1.4, -0.6), (-1.4, 0.6), (-1.9, 0.7)]
_BURST = np.array([turned([(0, 2.2 if spike % 2 else 1.3)], spike * np.pi / 9)[0] for spike in range(18)]) * (1.9, 1)


class HighwayScene(Scene):
    size, area, extent = (848, 480), (72, 824, 224, 14), (FAR, PASSED, -_EDGE, _EDGE)
    labels = ("gap to the nearest car in the lane (car lengths)", "y (metres left of the middle)")
    to_scale = False
    keys = {  # noqa: RUF012
        scene.UP: dynamics.LEFT,
        scene.DOWN: dynamics.RIGHT,
        scene.LEFT: dynamics.OFF_LEFT,
        scene.RIGHT: dynamics.OFF_RIGHT,
    }
    idle = dynamics.MIDDLE
    pace = 10

    def __init__(self, highway: Highway) -> None:
        self._highway = highway

    def landmarks(self) -> list[Landmark]:
        return [Landmark((-0.5, 0.5, y - 1, y + 1), GREY, "car") for y in (-LANE_WIDTH, 0, LANE_WIDTH)]

    def probes(self) -> np.ndarray:
        """States of the model, so that an agent can also act in them: in each lane, those with the nearest gaps."""
        gaps, ys = self.lattice(176, 60).transpose(2, 0, 1)
        lanes = np.rint(ys[0] / LANE_WIDTH).astype(int)
        wanted = np.trunc(gaps[:, :1] / GAIN) * GAIN
        places = np.abs(self._highway.world[:, None] - wanted).argmin(axis=0)
        return self._highway.state_at(places[:, dynamics.MIDDLE - lanes] * GAIN, lanes * LANE_WIDTH)

    def path(self, states: np.ndarray) -> np.ndarray:
        """The gap jumps whenever another car becomes the nearest, and a line across would seem to hit it."""
        jumps = np.abs(np.diff(states[:, GAP])) > 2 * GAIN
        return np.insert(states[:, :2], np.flatnonzero(jumps) + 1, np.nan, axis=0)

    def paint_world(self, canvas: "Canvas", heat: np.ndarray | None) -> None:
        canvas.image([[(22, 31, 58)]] if heat is None else heat, self.extent, smooth=False)
        canvas.box(self.extent, SLATE, width=1)
        for lane, label in enumerate(_LANE_LABELS):
            y = (dynamics.MIDDLE - lane) * LANE_WIDTH
            canvas.text((FAR - 0.12, y), label, GREY, 18, "midright")
            canvas.line([(FAR, y - LANE_WIDTH / 2), (PASSED, y - LANE_WIDTH / 2)], SLATE)
        for mark in self.landmarks():
            canvas.box(mark.box, mark.colour, width=2)
        for gap in range(int(FAR) + 1, int(PASSED)):
            canvas.text((gap, -_EDGE - 0.8), f"{gap:+}" if gap else "0", GREY, 18)
        canvas.text(((FAR + PASSED) / 2, -_EDGE - 2), self.labels[0], GREY, 18)

        road = canvas.within(_ROAD_EXTENT, _ROAD_AREA)
        road.box(_ROAD_EXTENT, _GRASS)
        road.box((_BEHIND, _AHEAD, -_KERB, _KERB), SLATE)
        for kerb in (-_KERB, _KERB):
            road.line([(_BEHIND, kerb), (_AHEAD, kerb)], WHITE, bold=True)

    def paint_actor(self, canvas: "Canvas", state: np.ndarray, action: int | None) -> None:
        canvas.discs(state[:2], 5, ORANGE, rim=WHITE)
        road = canvas.within(_ROAD_EXTENT, _ROAD_AREA)
        driven = 2 * state[X] * CAR_METRES  # the road goes by twice as fast as the traffic
        for x in np.arange(_BEHIND - driven % _DASH_PERIOD, _AHEAD, _DASH_PERIOD):
            for y in (-LANE_WIDTH / 2, LANE_WIDTH / 2):
                road.line([(x, y), (x + 3, y)], GREY, bold=True)
        if self._touching(state):
            for scale, colour in (1.0, RED), (0.8, YELLOW):
                road.polygon(_BURST * scale + (0, state[Y]), colour)
        for y, ahead in zip((LANE_WIDTH, 0, -LANE_WIDTH), self._ahead(state) * CAR_METRES, strict=True):
            for x in ahead[(ahead > _BEHIND - CAR_METRES) & (ahead < _AHEAD + CAR_METRES)]:
                _paint_car(road, (x, y), 0, SKY)
        _paint_car(road, (0, state[Y]), 0.2 * state[VY], ORANGE)

    def _ahead(self, state: np.ndarray) -> np.ndarray:
        """How many car lengths [3, C] each car is ahead of ours."""
        return (self._highway.cars - state[X] + RING / 2) % RING - RING / 2

    def _touching(self, state: np.ndarray) -> bool:
        """From x and y, since the window also draws states between steps, whose gap may be halfway through a jump."""
        return abs(self._highway.state_at(state[X], state[Y])[GAP]) < 1


def _paint_car(road: "Canvas", place: tuple[float, float], heading: float, colour: str) -> None:
    road.polygon(turned(_BODY, heading) + place, colour)
    for window in _WINDOWS:
        road.polygon(turned(window, heading) + place, NIGHT)
