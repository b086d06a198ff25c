"""What recording and watching share: steps at a steady pace, a pause, and a rest between episodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rhirl_gym import checks
from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.ui.interactive.flight import Flight
from rhirl_gym.ui.interactive.rival import Rival
from rhirl_gym.ui.interactive.stage import Stage

REST = 0.8
"""Seconds for which an episode's last state stays in view."""


@dataclass(frozen=True)
class Control:
    """Keys and what they do. The window draws it as a hint, and the notebook as a button that presses the first."""

    keys: tuple[str, ...]
    label: str
    meaning: str
    enabled: bool = True


@dataclass(frozen=True)
class Command:
    keys: tuple[str, ...]
    meaning: str
    run: Callable[[], object]
    enabled: bool = True

    @property
    def control(self) -> Control:
        return Control(self.keys, _LABELS.get(self.keys[0], self.keys[0].title()), self.meaning, self.enabled)


_LABELS = {"return": "Enter", "escape": "Esc"}
ENTER = ("return", "enter")


@dataclass(frozen=True)
class Caption:
    status: str
    counts: str
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    controls: Sequence[Sequence[Control]] = ()
    """In rows."""


def said_by(agent: Any) -> tuple[list[str], list[str]]:
    """A caption's notes and warnings: what an agent took the lesson to be, and what it missed, if it says."""
    report = getattr(agent, "report", None)
    lesson = getattr(report, "lesson", None)
    return [lesson] if lesson else [], list(getattr(report, "warnings", ()))


class Player(ABC):
    """Driven by key names and elapsed time alone, so that a window, a notebook, a GIF or a test can run it."""

    flight: Flight
    pilot: Actor | None = None
    """The agent that is flying now, if one is."""
    pilot_name = "agent"
    rival: Rival | None = None

    def __init__(self, stage: Stage, fps: float) -> None:
        self.stage, self.fps = stage, checks.number("fps", fps, 0.1, 1000)
        self.paused = self.done = False
        self._progress = 1.0  # steps' worth of time since the last step

    @property
    def share(self) -> float:
        """How much of the last step has been shown, from 0 to 1."""
        return min(self._progress, 1.0)

    @property
    def over(self) -> bool:
        return self.flight.over and (self.rival is None or self.rival.flight.over)

    def moment(self) -> object:
        """While this stays equal, so does the picture."""
        return self.caption(), self.flight, self.share, self.rival and len(self.rival.flight.actions)

    def tick(self, seconds: float) -> None:
        if self.paused:
            return
        self._progress += seconds * self.fps
        while self._progress >= 1 and not self.over:
            if not self.flight.over and not self.advance():
                self._progress = 1.0
                return
            if self.rival is not None:
                self.rival.step()
            self._progress -= 1
        if self.over and not self.paused and self._progress >= 1 + REST * self.fps:
            self.begin()

    def begin(self) -> None:
        """Go on to the next episode."""
        self.paused, self._progress = False, 0.0
        self.next_flight()

    def pause(self) -> None:
        self.paused = not self.paused

    def quit(self) -> None:
        self.done = True

    def press(self, key: str) -> None:
        for row in self.commands():
            for command in row:
                if key in command.keys and command.enabled:
                    command.run()

    def lean(self, key: str, depth: float) -> None:  # noqa: B027
        """A stick presses `key` this far, from 0 to 1, until it is released."""

    def release(self, key: str) -> None:  # noqa: B027
        """Most players need only presses."""

    def click(self, pixel: tuple[float, float]) -> None:  # noqa: B027
        """A click on the stage's picture, from its top left."""

    @abstractmethod
    def commands(self) -> list[list[Command]]:
        """In rows."""

    @abstractmethod
    def advance(self) -> bool:
        """Take one step, or return False to wait."""

    @abstractmethod
    def next_flight(self) -> None:
        """Replace `flight`, or set `done`."""

    @abstractmethod
    def caption(self) -> Caption: ...
