"""How the navigation grid looks. A coloured cell also bears its letter, so that colour is never needed."""

from typing import TYPE_CHECKING

import numpy as np

from rhirl_gym.envs import scene
from rhirl_gym.envs.navigation.dynamics import EAST, MOVES, NORTH, SOUTH, WEST, Grid
from rhirl_gym.envs.navigation.maps import BLUE, LETTERS
from rhirl_gym.envs.scene import NIGHT, WHITE, Landmark, Scene

if TYPE_CHECKING:
    from rhirl_gym.envs.canvas import Canvas

_COLOURS = (WHITE, scene.BLUE, scene.RED, scene.GREEN, scene.YELLOW, scene.PURPLE)
_ROOM, _MARGIN = (1000, 570), 11
_LEGIBLE = 8
"""Pixels that a cell needs for its letter."""


class GridScene(Scene):
    labels = ("x (east)", "y (north)")
    tiled = True
    keys = {scene.UP: NORTH, scene.DOWN: SOUTH, scene.LEFT: WEST, scene.RIGHT: EAST}  # noqa: RUF012
    idle = None
    pace = 8

    def __init__(self, grid: Grid) -> None:
        self._cells = grid.cells
        cell = min(_ROOM[0] / grid.width, _ROOM[1] / grid.height, 72)
        self._cell = int(cell) if cell >= 1 else cell
        width, height = (max(round(self._cell * cells), 1) for cells in grid.cells.shape)
        self.size = (width + 2 * _MARGIN + width % 2, height + 2 * _MARGIN + height % 2)  # video codecs need even sides
        self.area = (_MARGIN, _MARGIN + width, _MARGIN + height, _MARGIN)
        self.extent = (-0.5, grid.width - 0.5, -0.5, grid.height - 0.5)

    def landmarks(self) -> list[Landmark]:
        """The coloured cells; on a map too large to letter, the goals alone."""
        marked = self._cells > 0 if self._cell >= _LEGIBLE else self._cells == BLUE
        return [
            Landmark((x - 0.5, x + 0.5, y - 0.5, y + 0.5), _COLOURS[code], LETTERS[code], goal=code == BLUE)
            for (x, y), code in zip(np.argwhere(marked).tolist(), self._cells[marked], strict=True)
        ]

    def probes(self) -> np.ndarray:
        return self.lattice(*self._cells.shape)

    def paint_world(self, canvas: "Canvas", heat: np.ndarray | None) -> None:
        palette = np.array([list(bytes.fromhex(colour[1:])) for colour in _COLOURS])
        colours = palette[self._cells] if heat is None else heat
        canvas.image(colours, self.extent, smooth=False)
        if self._cell < _LEGIBLE:
            canvas.discs(np.argwhere(self._cells == BLUE)[:100], 5, scene.BLUE, rim=WHITE)
            return
        if heat is None:
            for x, y in np.ndindex(self._cells.shape):
                canvas.box((x - 0.5, x + 0.5, y - 0.5, y + 0.5), "#dde1ea", width=1)
        for mark in self.landmarks():
            x, y = round(mark.box[0] + 0.5), round(mark.box[2] + 0.5)
            if heat is not None:
                canvas.box(mark.box, mark.colour, width=1)
            ink = NIGHT if colours[x, y] @ (0.3, 0.59, 0.11) > 100 else WHITE
            if mark.goal:
                canvas.discs((x, y), 0.56 * self._cell, mark.colour, rim=NIGHT if heat is None else WHITE)
                ink = WHITE
            canvas.text((x, y - 0.04), mark.label, ink, int(self._cell))

    def paint_actor(self, canvas: "Canvas", state: np.ndarray, action: int | None) -> None:
        radius = max(0.4 * self._cell, 4)
        canvas.discs(state, radius, scene.ORANGE, rim=NIGHT)
        facing = (0, 0) if action is None else MOVES[action]
        canvas.discs(state + 0.18 * np.array(facing), radius / 3, NIGHT)
