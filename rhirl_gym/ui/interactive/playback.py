"""Playing an agent's flights, or recorded ones, one after another."""

from collections.abc import Iterator

from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.ui.interactive.flight import LiveFlight, Replay
from rhirl_gym.ui.interactive.player import ENTER, Caption, Command, Player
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
        words: tuple[list[str], list[str]],
    ) -> None:
        """`words` are the agent's notes and warnings."""
        super().__init__(stage, fps)
        self.pilot, self.pilot_name, self.finished, self.total = pilot, title, 0, total
        self._flights, self._words = flights, words
        self.flight = next(flights)

    def commands(self) -> list[list[Command]]:
        pause, skip = Command(("space", "p"), "pause", self.pause), Command(ENTER, "next episode", self.begin)
        return [[pause, skip, Command(("escape",), "quit", self.quit)]]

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
            return
        self.flight = flight
        if self.rival is not None and isinstance(flight, LiveFlight):
            self.rival.follow(flight)

    def caption(self) -> Caption:
        episode = f"episode {self.finished + 1}{f' of {self.total}' if self.total else ''}"
        status, counts = "Paused" if self.paused else self.pilot_name, f"step {len(self.flight.actions)}    {episode}"
        return Caption(status, counts, *self._words, [[command.control for command in row] for row in self.commands()])
