"""A recording session: the user demonstrates, an agent is fitted and flies, and the user corrects it."""

from dataclasses import replace
from typing import Any

import numpy as np

from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.spaces import Spaces
from rhirl_gym.ui.interactive.bindings import Bindings
from rhirl_gym.ui.interactive.flight import LiveFlight
from rhirl_gym.ui.interactive.keys import Keys
from rhirl_gym.ui.interactive.lectern import Lectern
from rhirl_gym.ui.interactive.logbook import Logbook
from rhirl_gym.ui.interactive.player import ENTER, Caption, Command, Player, said_by
from rhirl_gym.ui.interactive.pupil import CLONER, Fitted, Pupil
from rhirl_gym.ui.interactive.rival import Rival
from rhirl_gym.ui.interactive.stage import DomainStage, Stage, route_of, stage_of


class Session(Player):
    flight: LiveFlight

    def __init__(
        self,
        stage: Stage,
        logbook: Logbook,
        pupil: Pupil,
        bindings: Bindings,
        *,
        fps: float,
        start: Any = None,
        seed: int | None = None,
        episodes: int | None = None,
    ) -> None:
        super().__init__(stage, fps)
        self.logbook, self.pupil, self.bindings = logbook, pupil, bindings
        self._keys, self._spaces = Keys(bindings.actions, bindings.idle), Spaces.of(stage.env)
        # Seeded past the episodes on file, so that no start comes twice.
        self._rng = np.random.default_rng(None if seed is None else [seed, len(logbook)])
        self._home, self._start, self._lectern = stage, start, Lectern(pupil, stage, seed)
        self._wanted = episodes
        self._adopted: Fitted | None = None
        self._agent: Actor | None = None
        self._cloner: Rival | None = None
        self._agents_turn = False  # whether the agent begins the next flight
        self._user_since: int | None = None  # the step at which the user took the keys
        self._correcting = False
        self._now, self._news, self._trouble = 0.0, "", ""
        self.next_flight()

    @property
    def still(self) -> bool:
        """Whether nothing will move until the user acts or a fit ends."""
        waiting = self.pilot is None and not self.flight.over and (not self._flying or self._keys.at_rest)
        return self.paused or (waiting and self.share == 1)

    @property
    def learning(self) -> bool:
        """Whether a fit is under way, or will show at the next tick."""
        return self.pupil.busy or (self.pupil.fitted is not self._adopted and not self._flying)

    @property
    def _flying(self) -> bool:
        """Whether the user has the keys."""
        return self._user_since is not None

    @property
    def _can_suggest(self) -> bool:
        """It takes a reward learner, in the demonstrations' world, and a domain that can begin anywhere."""
        learner = self._adopted is not None and hasattr(self._adopted.agent, "suggest_starts")
        return learner and self.stage is self._home and isinstance(self.stage, DomainStage) and not self._flying

    def commands(self) -> list[list[Command]]:
        last = self.logbook.last
        marked = not self._flying and last is not None and last.failed
        turn = "your turn" if self._agents_turn else "agent's turn"
        teaching = [
            Command(("space", "p"), "pause", self.pause),
            Command(ENTER, "keep", self._finish),
            Command(("backspace",), "discard", self._discard),
            Command(("x",), "not failed" if marked else "failed", self._fail, self._flying or last is not None),
            Command(("f",), "fit", self._fit),
            Command(("tab",), turn, self._change_turns, self._agent is not None and not self._flying),
            Command(("n",), "suggest a start", self._suggest, self._can_suggest),
            Command(("escape",), "quit", self.quit),
        ]
        return [self._without_action_keys(row) for row in (teaching, self._lectern.commands())]

    def press(self, key: str) -> None:
        if key in self.bindings.actions:
            self._take_keys(key)
        else:
            super().press(key)

    def lean(self, key: str, depth: float) -> None:
        self._keys.lean(key, depth)

    def release(self, key: str) -> None:
        self._keys.release(key)

    def click(self, pixel: tuple[float, float]) -> None:
        if not self._flying:
            self._lectern.click(pixel)

    def leave(self) -> None:
        """The keyboard has gone elsewhere, perhaps for good. A correction is whole at any length, so it is kept."""
        self._keys.release_all()
        if self._correcting:
            self._finish()
        self.paused = True

    def come_back(self) -> None:
        """A demonstration under way stays paused until a key."""
        self.paused = self._flying

    def tick(self, seconds: float) -> None:
        self._now += seconds
        if (fitted := self.pupil.fitted) is not None and fitted is not self._adopted and not self._flying:
            self._adopt(fitted)
        super().tick(seconds)

    def advance(self) -> bool:
        if self.pilot is not None:
            self.flight.fly(self.pilot)
            return True
        stepped = self._flying and self._user_step()
        if self.flight.over:
            self._keep()
        return stepped

    def next_flight(self) -> None:
        self._fly(LiveFlight(self.stage.env, int(self._rng.integers(2**31)), self._start))

    def close(self) -> None:
        """An unfinished demonstration is dropped, but a correction is kept."""
        self.leave()
        self.pupil.cancel()

    def caption(self) -> Caption:
        notes, warnings = said_by(self._adopted and self._adopted.flier)
        troubles = [trouble for trouble in (self._trouble, self.pupil.trouble) if trouble]
        controls = [self.bindings.controls(), *([command.control for command in row] for row in self.commands())]
        counts = f"step {len(self.flight.actions)}    kept {len(self.logbook)}"
        return Caption(self._status(), counts, notes, troubles or warnings, controls)

    def _status(self) -> str:
        if self.learning and not self._flying:
            return f"Learning: {self.pupil.status}"
        if self.paused:
            return "Paused"
        if self._flying:
            return "Correcting. Enter keeps it and hands back." if self._correcting else "Recording"
        if self.stage is not self._home:
            return f"{self._news} A changed world: put the {self._lectern.goal_name} back to record.".strip()
        if self.pilot is not None:
            return f"{self._news} The agent flies. Take the keys to correct it.".strip()
        return self._news if self.flight.over else f"{self._news} Press a key below to start.".strip()

    def _without_action_keys(self, row: list[Command]) -> list[Command]:
        free = [tuple(key for key in command.keys if key not in self.bindings.actions) for command in row]
        return [replace(command, keys=keys) for command, keys in zip(row, free, strict=True) if keys]

    def _fly(self, flight: LiveFlight) -> None:
        self._keys.forget()
        self.flight, self._user_since, self._correcting = flight, None, False
        self.pilot, self.rival = (self._agent, self._cloner) if self._agents_turn else (None, None)
        if self.rival is not None:
            self.rival.follow(flight)

    def _take_keys(self, key: str) -> None:
        if self.flight.over or self.stage is not self._home:  # a file holds the episodes of one world
            return
        if not self._flying:
            self._user_since, self._correcting = len(self.flight.actions), self.pilot is not None
            self.pilot, self.rival, self._news = None, None, ""
            if not self.flight.actions:
                self._progress = 1.0
        self.paused = False
        self._keys.press(key, self._now)

    def _user_step(self) -> bool:
        """False if the world waits, for want of a key or of one that the environment allows now."""
        action, allowed = self._keys.take_action(self._now), self._spaces.action_mask(self.flight.info)
        if action is None or (allowed is not None and not allowed[action]):
            return False
        if self._correcting and self._agent is not None:
            self.flight.ask(self._agent)  # so that its memory follows the correction
        self.flight.step(self.bindings.taken(action, self._keys.held, self._spaces))
        return True

    def _keep(self, failed: bool = False) -> bool:
        """Write the user's steps, if there are any, and let go of the keys. False if the file did not take them."""
        while self._flying and self._keys.waiting and not self.flight.over:
            self._user_step()
        if self._user_since is not None and (steps := len(self.flight.actions) - self._user_since):
            try:
                self.logbook.keep(self.flight.episode(self._user_since, fragment=self._correcting, failed=failed))
            except (OSError, ValueError) as error:
                self._trouble, self.paused = f"Not kept: {error}. Enter tries again; Backspace discards.", True
                return False
            self._news = f"Kept {steps} step{'s' * (steps > 1)}{' as failed' * failed}."
            self.done |= self.logbook.added == self._wanted
        self._user_since, self._trouble = None, ""
        self._keys.forget()
        return True

    def _finish(self, failed: bool = False) -> None:
        """Keep the user's steps; then hand back after a correction, or else begin the next episode."""
        if not self._keep(failed):
            return
        if self._correcting and not self.flight.over:
            self.pilot, self.paused, self._correcting = self._agent, False, False
        else:
            self.begin()

    def _discard(self) -> None:
        self._news, self._trouble = "Discarded." if self._flying else "", ""
        self.begin()

    def _fail(self) -> None:
        """Mark the episode under way. One that ends is kept at once, so between episodes mark or unmark the last."""
        if self._flying or (last := self.logbook.last) is None:
            self._finish(failed=True)
            return
        try:
            self.logbook.mark_last(failed=not last.failed)
        except (OSError, ValueError) as error:
            self._trouble = f"Not marked: {error}"
        else:
            self._news, self._trouble = "No longer failed." if last.failed else "Marked as failed.", ""

    def _fit(self) -> None:
        if self._correcting and self._flying:
            self._finish()
        try:
            demos = self.logbook.demos()
        except (OSError, ValueError) as error:
            self._trouble = f"Cannot fit: {error}"
            return
        if demos:
            self.pupil.ask(demos=demos)
        else:
            self._news = "Keep an episode first."

    def _suggest(self) -> None:
        """Give the user the start from which the agent would learn most."""
        assert self._adopted is not None
        seed = int(self._rng.integers(2**31))
        (start,) = self._adopted.agent.suggest_starts(1, seed=seed)
        self._agents_turn, self._progress, self._news = False, 1.0, "It would learn most from here."
        self._fly(LiveFlight(self.stage.env, seed, start))

    def _change_turns(self) -> None:
        self._agents_turn, self._news = not self._agents_turn, ""
        self.begin()

    def _adopt(self, fitted: Fitted) -> None:
        """Fly the current start again with the new agent, so that it can be compared with the last."""
        world = fitted.request.world
        self.stage = self._home if world == self.pupil.home else stage_of(world.make())
        self.stage.show(fitted.reward_map, route_of(fitted.flier))
        flight = self.flight.again(self.stage.env)
        self._adopted, self._agent = fitted, Actor(fitted.flier, self.stage.env, flight.observation)
        self._cloner = Rival(fitted.clone, f"{CLONER} cloner", self.stage, flight) if fitted.request.beside else None
        self.pilot_name, self._agents_turn, self._progress = fitted.name, True, 0.0
        self._news = "A poor fit." if fitted.flier.report.warnings else "Fitted."
        self._fly(flight)
