"""A recording session: the user demonstrates, an agent is fitted and flies, and the user corrects it."""

import sys
from collections.abc import Sequence
from typing import Any

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats.jsonl import Recording
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.ui.interactive.fitting import Fitting
from rhirl_gym.ui.interactive.flight import LiveFlight
from rhirl_gym.ui.interactive.keys import Keys
from rhirl_gym.ui.interactive.player import Caption, Hints, Player
from rhirl_gym.ui.interactive.stage import Stage

COMMAND_KEYS = ("escape", "p", "return", "enter", "backspace", "f", "tab")
"""No action may take these. Space pauses too, unless an action has it."""


class Session(Player):
    flight: LiveFlight

    def __init__(
        self,
        stage: Stage,
        recording: Recording,
        config: EnvConfig,
        keys: Keys,
        *,
        fps: float,
        action_names: Sequence[str] = (),
        start: Any = None,
        seed: int | None = None,
        episodes: int | None = None,
    ) -> None:
        super().__init__(stage, fps)
        self.agent: Actor | None = None
        self.fitting: Fitting | None = None
        self._recording, self._config, self._keys = recording, config, keys
        self._action_hints = _action_hints(keys, action_names)
        self._start, self._seed = start, seed
        self._wanted = None if episodes is None else len(recording) + episodes
        self._agents_turn = False  # whether the agent begins the next flight
        self._user_since: int | None = None  # the step at which the user took the keys
        self._now, self._news = 0.0, ""
        self._correcting = False
        # Seeded once, and past the episodes on file, so that no start comes twice.
        self.flight = LiveFlight(stage.env, None if seed is None else seed + len(recording), start)

    def press(self, key: str) -> None:
        if key in self._keys.actions:
            self._take_keys(key)
        elif key in ("return", "enter"):
            self._keep()
            if not self._correcting or self.flight.over:
                self.begin()
            else:
                self.pilot, self.paused, self._correcting = self.agent, False, False
        elif key == "backspace":
            self._news = "" if self._user_since is None else "Discarded."
            self.begin()
        elif key == "f":
            self._fit()
        elif key == "tab" and self.agent is not None and self._user_since is None:
            self._agents_turn, self._news = not self._agents_turn, ""
            self.begin()
        else:
            super().press(key)

    def release(self, key: str) -> None:
        self._keys.release(key)

    def tick(self, seconds: float) -> None:
        self._now += seconds
        if self.fitting is not None and self.fitting.result.done():
            self._adopt(self.fitting)
        super().tick(seconds)

    def advance(self) -> bool:
        if self.pilot is not None:
            self.flight.fly(self.pilot)
            return True
        if self._user_since is None or (action := self._keys.take_action(self._now)) is None:
            return False
        self.flight.step(action)
        if self.flight.over:
            self._keep()
        return True

    def next_flight(self) -> None:
        self._keys.forget()
        self._user_since, self._correcting = None, False
        self.pilot = self.agent if self._agents_turn else None
        self.flight = LiveFlight(self.stage.env, None, self._start)

    def close(self) -> Demos:
        """An unfinished demonstration is dropped, but a correction is whole at any length."""
        if self._correcting:
            self._keep()
        if self.fitting is not None:
            self.fitting.cancel()
        return self._recording.demos()

    def caption(self) -> Caption:
        commands = [
            ("P" if "space" in self._keys.actions else "Space", "pause"),
            ("Enter", "keep"),
            ("Backspace", "discard"),
            ("F", "fit an agent"),
            *([] if self.agent is None else [("Tab", "your turn" if self._agents_turn else "agent's turn")]),
            ("Esc", "quit"),
        ]
        counts = f"step {len(self.flight.actions)}    kept {len(self._recording)}"
        return Caption(self._status(), counts, (self._action_hints, commands))

    def _status(self) -> str:
        if self.paused:
            return "Paused"
        if self.fitting is not None:
            return f"Learning: {self.fitting.status}"
        if self._user_since is not None:
            return "Correcting. Enter keeps it and hands back." if self._correcting else "Recording"
        if self.pilot is not None:
            return f"{self._news} The agent flies. Take the keys to correct it.".strip()
        return self._news if self.flight.over else f"{self._news} Press a key below to start.".strip()

    def _take_keys(self, key: str) -> None:
        if self.flight.over:
            return
        if self._user_since is None:
            self._user_since, self._correcting = len(self.flight.actions), self.pilot is not None
            self.pilot, self._news = None, ""
            if not self.flight.actions:
                self._progress = 1.0
        self.paused = False
        self._keys.press(key, self._now)

    def _keep(self) -> None:
        """Write the user's steps, if there are any, and let go of the keys."""
        since, self._user_since = self._user_since, None
        self._keys.forget()
        if since is not None and (steps := len(self.flight.actions) - since):
            self._recording.append(self.flight.episode(since, fragment=self._correcting))
            self._news = f"Kept {steps} step{'s' * (steps > 1)}."
            self.done |= len(self._recording) == self._wanted

    def _fit(self) -> None:
        if self._correcting and self._user_since is not None:
            self.press("return")
        if not len(self._recording):
            self._news = "Keep an episode first."
            return
        if self.fitting is not None:
            self.fitting.cancel()
        self.fitting = Fitting(self._config, self._recording.demos(), self._seed or 0)

    def _adopt(self, fitting: Fitting) -> None:
        """Let the new agent fly, as soon as that interrupts nobody."""
        self.fitting = None
        try:
            self.agent, reward_map = fitting.result.result()
        except ValueError as error:
            self._news = "Cannot fit: see the terminal."
            print(f"rhirl: cannot fit: {error}", file=sys.stderr)
            return
        self.stage.show_reward(reward_map)
        self._agents_turn, self._news = True, "A poor fit." if fitting.poor else "Fitted."
        if self._user_since is None and not self.flight.over:
            self.pilot = self.agent


def _action_hints(keys: Keys, names: Sequence[str]) -> Hints:
    def named(action: int) -> str:
        return names[action] if names else f"action {action}"

    hints = [
        (" / ".join(key.title() for key, its in keys.actions.items() if its == action), named(action))
        for action in dict.fromkeys(keys.actions.values())
    ]
    return hints if keys.idle is None else [*hints, ("no key", named(keys.idle))]
