"""The window's loop. It passes key names and time to a player, and shows the player's frames."""

import os
import sys
from contextlib import closing

from rhirl_gym.envs.sdl import Window, pygame
from rhirl_gym.ui.interactive.player import Player
from rhirl_gym.ui.interactive.view import click, frame
from rhirl_gym.ui.window.gamepad import Gamepads

FRAME_RATE = 60
LONGEST_TICK = 0.1
"""Seconds. After a stall the flight goes on from where it was, rather than catching up unseen."""
SCREEN_SHARE = 0.9
"""Of the screen's height, which leaves room for the system's bars."""


class NoDisplayError(OSError):
    """No window can be opened here."""


def require_display(advice: str) -> None:
    """SDL falls back to an invisible screen, on which a window would wait for ever."""
    hopeless = sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"} & set(os.environ)
    try:
        if not hopeless:
            pygame.display.init()
            if pygame.display.get_driver() not in ("dummy", "offscreen", "evdev"):
                return
    except pygame.error:
        pass
    raise NoDisplayError(f"there is no display to open a window on; {advice}")


def run(player: Player, title: str, spare_lines: int = 0) -> None:
    """Until the player is done, the window is closed or Ctrl-C is pressed. `spare_lines` are left for notes."""
    clock, shown = pygame.time.Clock(), None
    with closing(Window(title)) as window:
        try:
            window.show(_within_screen(frame(player, spare_lines=spare_lines)))  # the first picture sets the size
            gamepads = Gamepads(player)
            while not player.done:
                if (moment := player.moment()) != shown:  # a still picture leaves the processor to a fit
                    window.show(picture := frame(player, spare_lines=spare_lines))
                shown, seconds = moment, clock.tick(FRAME_RATE) / 1000
                for event in pygame.event.get():
                    _handle(event, player, picture)
                    gamepads.handle(event)
                    shown = None
                if not player.done:
                    player.tick(min(seconds, LONGEST_TICK))
        except KeyboardInterrupt:
            player.done = True


def _within_screen(picture: pygame.Surface) -> pygame.Surface:
    width, height = pygame.display.get_desktop_sizes()[0]
    scale = min(width / picture.get_width(), SCREEN_SHARE * height / picture.get_height())
    return picture if scale >= 1 else pygame.transform.smoothscale_by(picture, scale)


def _handle(event: pygame.Event, player: Player, picture: pygame.Surface) -> None:
    if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
        player.done = True
    elif event.type == pygame.KEYDOWN and not player.done:
        player.press(pygame.key.name(event.key))
    elif event.type == pygame.KEYUP:
        player.release(pygame.key.name(event.key))
    elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT and event.window:
        place = picture.get_rect().fit((0, 0), event.window.size)  # as the window shows it
        scale = picture.get_width() / max(place.width, 1)
        click(player, (event.pos[0] - place.left) * scale, (event.pos[1] - place.top) * scale)
