"""Smooth shapes on a pygame surface, placed in a domain's own units."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym.envs.scene import NIGHT, Box, Scene
from rhirl_gym.envs.sdl import pygame


class Canvas:
    """Maps `extent` onto `area` of a surface. Places are in the extent's units; widths and sizes are in pixels."""

    def __init__(self, surface: pygame.Surface, extent: Box, area: Box) -> None:
        self.surface = surface
        self._scale = np.diff(area)[::2] / np.diff(extent)[::2]
        self._origin = np.array(area[::2]) - self._scale * extent[::2]

    @classmethod
    def of(cls, scene: Scene, heat: np.ndarray | None = None) -> "Canvas":
        """A scene's world, without its actor."""
        canvas = cls(pygame.Surface(scene.size, depth=32), scene.extent, scene.area)
        canvas.surface.fill(NIGHT)
        scene.paint_world(canvas, heat)
        return canvas

    def copy(self) -> "Canvas":
        twin = object.__new__(Canvas)
        vars(twin).update(vars(self), surface=self.surface.copy())
        return twin

    def within(self, extent: Box, area: Box) -> "Canvas":
        """The same surface in other units."""
        return Canvas(self.surface, extent, area)

    def box(self, box: Box, colour: str, width: int = 0) -> None:
        pygame.draw.rect(self.surface, colour, self._rect(box), width)

    def polygon(self, points: ArrayLike, colour: str) -> None:
        pixels = self._pixels(points).tolist()
        pygame.draw.polygon(self.surface, colour, pixels)
        pygame.draw.aalines(self.surface, colour, True, pixels)

    def line(self, points: ArrayLike, colour: str, bold: bool = False) -> None:
        """A row of NaN among the points breaks the line."""
        pixels = self._pixels(points)
        for stroke in np.ma.clump_unmasked(np.ma.masked_invalid(pixels[:, 0])) if len(pixels) else ():
            if stroke.stop - stroke.start > 1:
                for shift in [(-0.6, 0), (0.6, 0), (0, -0.6), (0, 0.6)] if bold else [(0, 0)]:
                    pygame.draw.aalines(self.surface, colour, False, (pixels[stroke] + shift).tolist())

    def discs(self, centres: ArrayLike, radius: float, colour: str, rim: str | None = None) -> None:
        for centre in self._pixels(centres).tolist():
            if rim:
                pygame.draw.aacircle(self.surface, rim, centre, radius + 1.5)
            pygame.draw.aacircle(self.surface, colour, centre, radius)

    def text(self, place: ArrayLike, words: str, colour: str, size: int, anchor: str = "center") -> None:
        label = lettering(words, colour, size)
        self.surface.blit(label, label.get_rect(**{anchor: self._pixels(place)[0].round().tolist()}))

    def image(self, colours: ArrayLike, box: Box, smooth: bool = True) -> None:
        """Stretch colours [X, Y, 3], y upwards, over a box."""
        small = pygame.surfarray.make_surface(np.asarray(colours, np.uint8)[:, ::-1])
        stretch, place = pygame.transform.smoothscale if smooth else pygame.transform.scale, self._rect(box)
        self.surface.blit(stretch(small, place.size), place)

    def _pixels(self, points: ArrayLike) -> np.ndarray:
        return np.reshape(points, (-1, 2)) * self._scale + self._origin

    def _rect(self, box: Box) -> pygame.Rect:
        (left, bottom), (right, top) = self._pixels([box[::2], box[1::2]]).round().tolist()
        return pygame.Rect(left, top, max(right - left, 1), max(bottom - top, 1))


@lru_cache(maxsize=256)
def lettering(words: str, colour: str, size: int) -> pygame.Surface:
    """Text as a picture. The font is not kept, since any other environment's `close` may shut pygame down."""
    pygame.font.init()
    return pygame.font.Font(None, size).render(words, True, colour)


def as_array(surface: pygame.Surface) -> np.ndarray:
    """A surface's pixels [height, width, 3]."""
    pixels = np.frombuffer(bytearray(pygame.image.tobytes(surface, "RGB")), np.uint8)
    return pixels.reshape(surface.get_height(), surface.get_width(), 3)
