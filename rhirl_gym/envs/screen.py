"""Gymnasium's two render modes."""

from typing import Any

import numpy as np

from rhirl_gym.envs.canvas import Canvas, as_array
from rhirl_gym.envs.domain import Domain
from rhirl_gym.envs.sdl import Window, pygame


class Screen:
    def __init__(self, domain: Domain, render_mode: str, fps: float) -> None:
        self._scene, self._fps = domain.scene(), fps
        self._world = Canvas.of(self._scene)
        self._window = Window("rhirl_gym") if render_mode == "human" else None
        self._clock = pygame.time.Clock()

    def show(self, state: np.ndarray, last_action: Any) -> np.ndarray | None:
        """Return the picture [height, width, 3], or put it in the window at no more than `fps` a second."""
        canvas = self._world.copy()
        self._scene.paint_actor(canvas, state, last_action)
        if self._window is None:
            return as_array(canvas.surface)
        self._window.show(canvas.surface)
        self._clock.tick(self._fps)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
