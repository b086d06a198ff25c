"""Demonstrations in memory."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Any, overload

import numpy as np

from rhirl_gym.envs.config import AnyEnv, EnvConfig
from rhirl_gym.spaces import flattened


@dataclass(frozen=True, eq=False)
class Episode:
    """T actions and the observations [T + 1, D] around them; the last observation may be missing.

    Observations may be given in any form, and are flattened. Actions stay as the environment takes them: [T], or
    [T, K] if they have parts. They are integers, unless one of them is not a whole number.

    `terminated` says that the episode reached an ending, not a time limit. A `fragment`, such as a mid-flight
    correction, shows what to do in its states but says nothing of how episodes end or how long they take. An
    episode that `failed` is kept, but not taught.
    """

    observations: np.ndarray
    actions: np.ndarray
    terminated: bool = False
    _: KW_ONLY
    fragment: bool = False
    failed: bool = False

    def __post_init__(self) -> None:
        observations, actions = _numbers("observations", self.observations), _numbers("actions", self.actions)
        if not len(actions) or not actions.shape[1]:
            raise ValueError("expected one action a step, and at least one step")
        if not observations.shape[1]:
            raise ValueError("expected at least one number in each observation")
        if len(observations) - len(actions) not in (0, 1):
            expected = f"{len(actions)} or {len(actions) + 1}"
            raise ValueError(f"{len(actions)} actions need {expected} observations, got {len(observations)}")
        if not (finite := np.isfinite(observations)).all():
            step = finite.all(axis=1).argmin()
            raise ValueError(f"step {step}: expected a finite observation, got {observations[step].tolist()}")
        if not (finite := np.isfinite(actions)).all():
            step = finite.all(axis=1).argmin()
            raise ValueError(f"step {step}: expected a finite action, got {actions[step].squeeze().tolist()}")
        object.__setattr__(self, "observations", observations)
        object.__setattr__(self, "actions", self._kept(actions))
        for flag in ("terminated", "fragment", "failed"):
            if np.ndim(value := getattr(self, flag)) or value not in (True, False):
                raise ValueError(f"{flag} must be True or False, got {value!r}")
            object.__setattr__(self, flag, bool(value))

    @staticmethod
    def _kept(actions: np.ndarray) -> np.ndarray:
        whole = ((np.abs(actions) < 2**31) & (actions == np.floor(actions))).all()
        return (actions[:, 0] if actions.shape[1] == 1 else actions).astype(np.int64 if whole else np.float64)

    @property
    def states(self) -> np.ndarray:
        """The observation [T, D] in which each action was taken."""
        return self.observations[: len(self)]

    @property
    def next_states(self) -> np.ndarray:
        """The observation [T, D] that each action led to; NaN if the last is missing."""
        next_states = np.full(self.states.shape, np.nan)
        next_states[: len(self.observations) - 1] = self.observations[1:]
        return next_states

    def __len__(self) -> int:
        return len(self.actions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Episode) and all(np.array_equal(v, vars(other)[k]) for k, v in vars(self).items())

    def __repr__(self) -> str:
        failed = ", failed=True" if self.failed else ""
        return f"Episode({len(self)} steps, terminated={self.terminated}, fragment={self.fragment}{failed})"


class EncodedEpisode(Episode):
    """An episode in the learners' terms, where those are not the environment's. `dataclasses.replace` keeps it so."""


class ContinuousEpisode(EncodedEpisode):
    """Its actions are floats [T, K] within their bounds, so that they are never taken for indices [T]."""

    @staticmethod
    def _kept(actions: np.ndarray) -> np.ndarray:
        return actions


class Demos(Sequence[Episode]):
    """A sequence of episodes, with the environment that they come from and the file they were read from, if known."""

    def __init__(self, episodes: Iterable[Episode], env: AnyEnv = None, source: str | None = None) -> None:
        if not np.iterable(episodes) or isinstance(episodes, str):
            raise ValueError(f"expected a sequence of episodes, got {episodes!r}; load_demos opens a file")
        self._episodes = tuple(episodes)
        self.env = EnvConfig.given(env)
        self.source = source
        for number, episode in enumerate(self._episodes):
            if not isinstance(episode, Episode):
                raise ValueError(f"{self.place(number)}: expected an Episode, got {type(episode).__name__}")
            if (size := episode.observations.shape[1]) != (expected := self._episodes[0].observations.shape[1]):
                raise ValueError(f"{self.place(number)}: observations have {size} values, but episode 0's {expected}")
            if episode.actions.shape[1:] != self._episodes[0].actions.shape[1:]:
                raise ValueError(f"{self.place(number)}: actions have another number of parts than episode 0's")

    @property
    def states(self) -> np.ndarray:
        """The state [N, D] of every step, episode after episode."""
        return np.concatenate([episode.states for episode in self])

    @property
    def actions(self) -> np.ndarray:
        """The action [N] or [N, K] of every step, episode after episode."""
        return np.concatenate([episode.actions for episode in self])

    def place(self, episode: int, step: int | None = None) -> str:
        """Where something is, for an error message. Episodes and steps count from 0."""
        parts = self.source, f"episode {episode}", None if step is None else f"step {step}"
        return ", ".join(filter(None, parts))

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write the episodes, by default in the format that the name shows. A failed save leaves the old file whole."""
        from rhirl_gym.demos.formats import save_demos

        save_demos(self, path, format)

    @overload
    def __getitem__(self, index: int) -> Episode: ...
    @overload
    def __getitem__(self, index: slice) -> "Demos": ...
    def __getitem__(self, index: int | slice) -> "Episode | Demos":
        return Demos(self._episodes[index], self.env) if isinstance(index, slice) else self._episodes[index]

    def __len__(self) -> int:
        return len(self._episodes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Demos) and self._episodes == other._episodes

    def __repr__(self) -> str:
        return f"Demos({len(self)} episodes, {sum(map(len, self))} steps{f', {self.env.id}' if self.env else ''})"


def _numbers(name: str, values: Any) -> np.ndarray:
    try:
        return flattened(values)
    except (TypeError, ValueError, OverflowError, LookupError) as error:
        raise ValueError(f"{_odd_step(values)}{name} must be numbers, in rows of one length: {error}") from None


def _odd_step(values: Any) -> str:
    """The place of the first row that is not numbers, or is shaped unlike row 0."""
    for step, row in enumerate(values if isinstance(values, list | tuple) else ()):
        with suppress(TypeError, ValueError, OverflowError, LookupError):
            flattened([values[0], row])
            continue
        return f"step {step}: "
    return ""
