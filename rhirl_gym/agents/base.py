"""What every agent shares: `fit`, SB3's `predict`, and `save`."""

import os
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.agents.report import PoorFitWarning, Report
from rhirl_gym.agents.storage import Arrays, Header, write_agent
from rhirl_gym.demos.checking import check_spaces
from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.models.dynamics import draw
from rhirl_gym.progress import Progress, silent
from rhirl_gym.spaces import Spaces


class Agent(ABC):
    """An agent is rebuilt, when loaded or transferred, as `cls(env, **options, **own_parts)` and then `_restore`."""

    kind: ClassVar[str]
    """Its name in a saved file."""

    def __init__(self, env: gym.Env, seed: int | None, **parts: Any) -> None:
        """Each of `parts` is None, the name of a built-in one, or a user's own object."""
        self.env, self.spaces = env, Spaces.of(env)
        self.seed = int(np.random.default_rng().integers(2**31)) if seed is None else checks.whole("seed", seed)
        self.options: dict[str, Any] = {"seed": self.seed}
        self.options |= {name: part for name, part in parts.items() if isinstance(part, str)}
        self.own_parts = {name: part for name, part in parts.items() if not isinstance(part, str | None)}
        self.report = Report()

    def fit(self, demos: Demos | Iterable[Episode], progress: Progress = silent) -> Self:
        """Learn afresh from demonstrations. `report` then says how it went."""
        started, demos = time.process_time(), check_spaces(demos, self.env)
        self.report = self._fit(demos, progress)
        self.report.cpu_seconds = time.process_time() - started
        self._warn()
        return self

    def predict(
        self, observation: ArrayLike, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, None]:
        """SB3's signature: the action for one observation, or actions [N] for a batch, and no recurrent state."""
        states, single = self._states(observation)
        actions = self._act(states) if deterministic else draw(self._probabilities(states), self._rng)
        return actions[0] if single else actions, None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent for `load_agent`. A failed save leaves the old file whole."""
        self._require_fit()
        config = EnvConfig.of(self.env)
        described = asdict(config) if config else None, asdict(self.spaces), asdict(self.report)
        write_agent(path, Header(self.kind, self.options, list(self.own_parts), *described), self._arrays())

    @classmethod
    def rebuilt(
        cls, env: gym.Env, spaces: Spaces, options: dict[str, Any], needed: Iterable[str], parts: dict[str, Any]
    ) -> Self:
        """A blank agent like one that had these `spaces`, `options` and `needed` own parts, given those again."""
        if (found := Spaces.of(env)) != spaces:
            raise ValueError(f"the agent learned in an environment with {spaces}, but this one has {found}")
        if missing := [name for name in needed if parts.get(name) is None]:
            again = " and ".join(f"{name}=" for name in missing)
            raise ValueError(f"the agent was made with your own {' and '.join(missing)}; pass {again} again")
        return cls(env, **options | {name: part for name, part in parts.items() if part is not None})

    @property
    @abstractmethod
    def fitted(self) -> bool: ...

    @abstractmethod
    def _fit(self, demos: Demos, progress: Progress) -> Report: ...

    @abstractmethod
    def _probabilities(self, states: np.ndarray) -> np.ndarray:
        """The chance [N, A] of each action in states [N, D], when not acting deterministically."""

    def _act(self, states: np.ndarray) -> np.ndarray:
        return self._probabilities(states).argmax(axis=1)

    @abstractmethod
    def _arrays(self) -> Arrays:
        """All that was learned."""

    @abstractmethod
    def _restore(self, arrays: Arrays) -> None:
        """Take back what `_arrays` gave, checking its shapes."""

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def _states(self, observation: ArrayLike) -> tuple[np.ndarray, bool]:
        self._require_fit()
        return self.spaces.batch(observation)

    def _require_fit(self) -> None:
        if not self.fitted:
            raise ValueError(f"this {type(self).__name__} has not learned yet; call fit(demos) first")

    def _warn(self) -> None:
        for warning in self.report.warnings:
            warnings.warn(warning, PoorFitWarning, stacklevel=3)
