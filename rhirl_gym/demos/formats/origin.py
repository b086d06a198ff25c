"""The environment that episodes come from: what it tells a reader, and what it rules out."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.demos.episodes import Episode
from rhirl_gym.envs.config import AnyEnv, EnvConfig, step_limit
from rhirl_gym.envs.offered import model_of
from rhirl_gym.spaces import Spaces


@dataclass(frozen=True)
class Origin:
    """Each field is None where it is not known."""

    config: EnvConfig | None = None
    observation_space: gym.Space | None = None
    action_space: gym.Space | None = None
    spaces: Spaces | None = None
    step_limit: int | None = None
    model: Any = None

    @classmethod
    def of(cls, env: AnyEnv) -> "Origin":
        """The origin that a user gives. Its config spells out every setting, so that equal worlds compare equal."""
        if not isinstance(env, gym.Env):
            if (config := EnvConfig.given(env)) is None:
                return cls()
            with config.make() as made:
                origin = cls.of(made)
            return replace(origin, config=origin.config or config)
        spaces = Spaces.of(env)
        return cls(EnvConfig.of(env), env.observation_space, env.action_space, spaces, step_limit(env), model_of(env))

    @classmethod
    def named(cls, config: EnvConfig | None) -> "Origin":
        """The origin that a file names. If it is not installed here, or no agent takes it, only its name is known."""
        if config is None:
            return cls()
        config.refuse_code()
        if config.id not in gym.registry:
            return cls(config)
        try:
            env = config.make()
        except (ValueError, ImportError) as error:
            if isinstance(error.__cause__ or error, gym.error.DependencyNotInstalled | ImportError):
                return cls(config)
            raise
        with env, suppress(ValueError):
            origin = cls.of(env)
            return replace(origin, config=origin.config or config)
        return cls(config)

    def unless_named(self, config: EnvConfig | None) -> "Origin":
        """A file's own word on its environment wins, where that environment can be built."""
        named = Origin.named(config)
        return named if named.spaces is not None or self.spaces is None else self

    @property
    def name(self) -> str:
        return self.config.id if self.config else "the environment"

    @property
    def size(self) -> int | None:
        """The number of values in an observation."""
        return self.spaces.size if self.spaces else None

    @property
    def state_names(self) -> list[str]:
        """The model's names for the variables, or those of the parts of a dict: goal_0, goal_1. There may be none."""
        parts = self.spaces.parts if self.spaces else ()
        if hasattr(self.model, "state_names") or not any(isinstance(key, str) for path, _ in parts for key in path):
            return list(getattr(self.model, "state_names", ()))
        sizes = {"_".join(map(str, path)): math.prod(shape) for path, shape in parts}
        return [name if size == 1 else f"{name}_{index}" for name, size in sizes.items() for index in range(size)]

    @property
    def action_names(self) -> Sequence[str]:
        """The model's names for actions counted from 0. There may be none."""
        plain = self.spaces is not None and getattr(self.spaces.choices, "firsts", ()) == (0,)
        return getattr(self.model, "action_names", ()) if plain else ()

    def episode(self, number: int, observations: Any, actions: Any, terminated: Any, **flags: Any) -> Episode:
        """Build and check an episode; an error says where it is."""
        try:
            episode = Episode(observations, actions, terminated, **flags)
        except ValueError as error:
            raise ValueError(f"episode {number}{',' if str(error).startswith('step ') else ':'} {error}") from None
        self.check(number, episode)
        return episode

    def check(self, number: int, episode: Episode) -> None:
        if self.size not in (None, size := episode.observations.shape[1]):
            raise ValueError(f"episode {number}, step 0: {self.name} observes {self.size} values, got {size}")
        if self.spaces is not None and not (held := self.spaces.choices.holds(episode.actions)).all():
            step, span = held.argmin(), str(self.spaces.choices).removeprefix("from ")
            expected = f"the actions of {self.name} are {span}"
            raise ValueError(f"episode {number}, step {step}: {expected}, got {episode.actions[step].tolist()}")

    def from_done(self, parts: Sequence[tuple[Any, Any, Any]]) -> list[Episode]:
        """Episodes from (observations, actions, done)."""
        episodes = [self.episode(number, *part[:2], part[2] or False) for number, part in enumerate(parts)]
        return self.with_endings(episodes, [done for *_, done in parts])

    def with_endings(self, episodes: list[Episode], done: Sequence[Any]) -> list[Episode]:
        """Tell endings from time limits. Each episode's `done` stands for either, or is None if unknown.

        An episode as long as the time limit was cut by it, unless the model sees an ending in its last step.
        """
        lengths = list(map(len, episodes))
        longest, limit = max(lengths, default=0), self.step_limit
        if longest != limit and longest % 50 == 0 and lengths.count(longest) > 1:
            limit = longest
            if not hasattr(self.model, "step") and any(e.terminated and len(e) == limit for e in episodes):
                warnings.warn(f"took {limit} steps, where several episodes stop, for a time limit", stacklevel=2)
        return [
            replace(episode, terminated=not episode.terminated)
            if (flag is None or (flag and len(episode) == limit)) and self._ends(episode) != episode.terminated
            else episode
            for episode, flag in zip(episodes, done, strict=True)
        ]

    def last_step(self, episode: Episode) -> tuple[np.ndarray, bool] | None:
        """The observation [1, D] after an episode's last action and whether it ends there, if the model can tell."""
        if self.spaces is None or not hasattr(self.model, "step"):
            return None
        state, action = self.spaces.encode(episode.states[-1:]), self.spaces.for_model(episode.actions[-1:])
        after, terminated = self.model.step(state, action)
        return after + self.spaces.first_state, bool(terminated[0])

    def _ends(self, episode: Episode) -> bool:
        return (step := self.last_step(episode)) is not None and step[1]


def config_from(value: Any) -> EnvConfig | None:
    """An environment as JSON holds it: {"id": ..., "settings": {...}}, or null."""
    if value is None:
        return None
    if not isinstance(value, dict) or set(value) - {"settings"} != {"id"}:
        raise ValueError(f'expected the environment as {{"id": ..., "settings": ...}}, got {value!r:.200}')
    return EnvConfig(**value)


def difference(first: EnvConfig | None, second: EnvConfig | None) -> str | None:
    """How two environments differ, in words; None if they are the same world."""
    first, second = Origin.named(first).config, Origin.named(second).config
    if first == second:
        return None
    if first is None or second is None or first.id != second.id:
        return ", not ".join(config.id if config else "an unnamed environment" for config in (first, second))
    key = min(k for k in first.settings | second.settings if first.settings.get(k, ...) != second.settings.get(k, ...))
    values = (f"{config.settings.get(key, 'the default')!s:.60}" for config in (first, second))
    return f"{first.id} with {key}={', not '.join(values)}"
