"""What recording and watching share: steps at a steady pace, a pause, and a rest between episodes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from rhirl_gym import checks
from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.ui.interactive.flight import Flight
from rhirl_gym.ui.interactive.stage import Stage

REST = 0.8
"""Seconds for which an episode's last state stays in view."""

Hints = list[tuple[str, str]]
"""Keys, each with what it does."""


@dataclass(frozen=True)
class Caption:
    status: str
    counts: str
    hints: tuple[Hints, ...] = ()


class Player(ABC):
    """Driven by key names and elapsed time alone, so that a window, a GIF or a test can run it."""

    flight: Flight
    pilot: Actor | None = None
    """The agent that is flying now, if one is."""

    def __init__(self, stage: Stage, fps: float) -> None:
        self.stage, self.fps = stage, checks.number("fps", fps, 0.1, 1000)
        self.paused = self.done = False
        self._progress = 1.0  # steps' worth of time since the last step

    @property
    def share(self) -> float:
        """How much of the last step has been shown, from 0 to 1."""
        return min(self._progress, 1.0)

    def tick(self, seconds: float) -> None:
        if self.paused:
            return
        self._progress += seconds * self.fps
        while self._progress >= 1 and not self.flight.over:
            if not self.advance():
                self._progress = 1.0
                return
            self._progress -= 1
        if self.flight.over and self._progress >= 1 + REST * self.fps:
            self.begin()

    def begin(self) -> None:
        """Go on to the next episode."""
        self.paused, self._progress = False, 0.0
        self.next_flight()

    def press(self, key: str) -> None:
        if key == "escape":
            self.done = True
        elif key in ("space", "p"):
            self.paused = not self.paused

    def release(self, key: str) -> None:  # noqa: B027
        """Most players need only presses."""

    @abstractmethod
    def advance(self) -> bool:
        """Take one step, or return False to wait."""

    @abstractmethod
    def next_flight(self) -> None:
        """Replace `flight`, or set `done`."""

    @abstractmethod
    def caption(self) -> Caption: ...
