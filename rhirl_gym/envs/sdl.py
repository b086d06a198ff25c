"""pygame, imported quietly, and a window that shows finished pictures."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would swallow SIGTERM

import pygame

__all__ = ["Window", "pygame"]


class Window:
    """A resizable window that scales its picture to fit. Several can be open; macOS needs them on the main thread."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._window: pygame.Window | None = None

    def show(self, picture: pygame.Surface) -> None:
        if self._window is None:
            pygame.display.init()
            if pygame.display.get_driver() == "x11":  # without a graphics card, OpenGL would halve the frame rate
                os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
            self._window = pygame.Window(self._title, picture.get_size(), resizable=True)
            pygame.register_quit(self.close)  # any other environment's `close` may shut pygame down
        pygame.event.pump()
        surface = self._window.get_surface()
        place = picture.get_rect().fit(surface.get_rect())
        if place.size != picture.get_size():
            picture = pygame.transform.smoothscale(picture, place.size)
        if place.size != surface.get_size():
            surface.fill("black")
        surface.blit(picture, place)
        self._window.flip()

    def close(self) -> None:
        if self._window is not None and pygame.display.get_init():
            self._window.destroy()
            pygame.event.pump()  # macOS removes a window only when its events are handled
        self._window = None
