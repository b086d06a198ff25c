"""A lecturer's controls: the learner, its horizon, the place of the goal, and a cloner to fly beside it."""

from functools import partial

import numpy as np

from rhirl_gym.ui.interactive.goals import goal_of
from rhirl_gym.ui.interactive.player import Command
from rhirl_gym.ui.interactive.pupil import Pupil
from rhirl_gym.ui.interactive.stage import DomainStage, Stage


class Lectern:
    """Each control changes what the pupil is asked for. `home` shows the world of the demonstrations."""

    def __init__(self, pupil: Pupil, home: Stage, seed: int | None) -> None:
        self._pupil, self._rng = pupil, np.random.default_rng(seed)
        self._home = home if isinstance(home, DomainStage) else None
        self._goal = goal_of(home.domain) if isinstance(home, DomainStage) else None
        self.goal_name = self._goal.name if self._goal else ""

    def commands(self) -> list[Command]:
        pupil, request = self._pupil, self._pupil.request
        fitted, looks_ahead = pupil.fitted is not None, request.recipe.takes("horizon")
        beside = partial(pupil.ask, beside=not request.beside)
        commands = [
            Command(("k",), "", partial(pupil.change_learner, -1)),
            Command(("l",), f"learner: {request.recipe.name}", partial(pupil.change_learner, 1)),
            Command(("-", "[-]"), "", partial(pupil.change_horizon, -1), looks_ahead),
            Command(("+", "=", "[+]"), f"horizon: {pupil.horizon}", partial(pupil.change_horizon, 1), looks_ahead),
            Command(("c",), "hide the cloner" if request.beside else "beside a cloner", beside, fitted),
        ]
        if self._goal is not None:
            back = partial(pupil.ask, world=pupil.home)
            commands.append(Command(("m",), f"move the {self.goal_name} (or click)", self._move_anywhere, fitted))
            commands.append(Command(("b",), "put it back", back, request.world != pupil.home))
        return commands

    def click(self, pixel: tuple[float, float]) -> None:
        if self._home is not None and (place := self._home.place_at(pixel)) is not None:
            self._move_to(place)

    def _move_anywhere(self) -> None:
        if self._home is not None:
            self._move_to(self._home.domain.starts(self._rng, 1)[0, :2])  # a start is clear of the goal and obstacles

    def _move_to(self, place: np.ndarray) -> None:
        if self._home is not None and self._goal is not None and self._pupil.fitted is not None:
            self._pupil.ask(world=self._goal.moved(self._pupil.home, self._home.domain, place))
