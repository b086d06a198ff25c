"""A gamepad as keys: its left stick and its pad are the arrows, which the stick can also press part of the way."""

from rhirl_gym.envs.sdl import pygame
from rhirl_gym.ui.interactive.player import Player

DEAD_ZONE = 0.2
"""A stick at rest reads up to about this."""
_ARROWS = (("left", "right"), ("up", "down"))
"""The negative and the positive end of each axis."""
_BUTTONS = ("return", "backspace")


class Gamepads:
    """Listens to every gamepad that is plugged in, now or later."""

    def __init__(self, player: Player) -> None:
        pygame.joystick.init()
        self._player, self._down = player, set[str]()
        self._open = [pygame.joystick.Joystick(number) for number in range(pygame.joystick.get_count())]

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.JOYDEVICEADDED and event.device_index < pygame.joystick.get_count():
            self._open.append(pygame.joystick.Joystick(event.device_index))  # only an open one sends events
        elif event.type == pygame.JOYAXISMOTION and event.axis < len(_ARROWS):
            self._lean(event.axis, event.value)
        elif event.type in (pygame.JOYHATMOTION, pygame.JOYDEVICEREMOVED):
            right, up = getattr(event, "value", (0, 0))
            self._lean(0, right)
            self._lean(1, -up)
        elif event.type == pygame.JOYBUTTONDOWN and event.button < len(_BUTTONS):
            self._player.press(_BUTTONS[event.button])

    def _lean(self, axis: int, value: float) -> None:
        for key, towards in zip(_ARROWS[axis], (-value, value), strict=True):
            if towards > DEAD_ZONE:
                self._player.lean(key, min((towards - DEAD_ZONE) / (1 - DEAD_ZONE), 1.0))
                if key not in self._down:
                    self._down.add(key)
                    self._player.press(key)
            elif key in self._down:
                self._down.remove(key)
                self._player.release(key)
