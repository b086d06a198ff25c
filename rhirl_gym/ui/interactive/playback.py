"""Playing an agent's flights, or recorded ones, one after another."""

from collections.abc import Iterator

from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.ui.interactive.flight import LiveFlight, Replay
from rhirl_gym.ui.interactive.player import Caption, Player
from rhirl_gym.ui.interactive.stage import Stage


class Playback(Player):
    """`pilot` flies each of the live `flights`; replays need none. `total` is their number, if they have one."""

    flight: LiveFlight | Replay

    def __init__(
        self,
        stage: Stage,
        flights: Iterator[LiveFlight | Replay],
        pilot: Actor | None,
        *,
        fps: float,
        title: str,
        total: int | None,
        interactive: bool,
    ) -> None:
        super().__init__(stage, fps)
        self.pilot, self.finished = pilot, 0
        self._flights, self._title, self._total = flights, title, total
        self._hints = ([("Space", "pause"), ("Enter", "next episode"), ("Esc", "quit")],) if interactive else ()
        self.flight = next(flights)

    def press(self, key: str) -> None:
        if key in ("return", "enter"):
            self.begin()
        else:
            super().press(key)

    def advance(self) -> bool:
        if isinstance(self.flight, Replay):
            self.flight.step()
        elif self.pilot is not None:
            self.flight.fly(self.pilot)
        return True

    def next_flight(self) -> None:
        self.finished += 1
        if (flight := next(self._flights, None)) is None:
            self.done = True
        else:
            self.flight = flight

    def caption(self) -> Caption:
        episode = f"episode {self.finished + 1}{f' of {self._total}' if self._total else ''}"
        return Caption(
            "Paused" if self.paused else self._title, f"step {len(self.flight.actions)}    {episode}", self._hints
        )
