"""The environment that episodes come from: what it tells a reader, and what it rules out."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.demos.episodes import Episode
from rhirl_gym.envs.config import AnyEnv, EnvConfig, altering_wrapper, step_limit


@dataclass(frozen=True)
class Origin:
    """Each field is None where it is not known."""

    config: EnvConfig | None = None
    observation_space: gym.Space | None = None
    action_space: gym.spaces.Discrete | None = None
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
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise ValueError(f"expected an environment with discrete actions, got {env.action_space}")
        model = None if altering_wrapper(env) else getattr(env.unwrapped, "model", None)
        return cls(EnvConfig.of(env), env.observation_space, env.action_space, step_limit(env), model)

    @classmethod
    def named(cls, config: EnvConfig | None) -> "Origin":
        """The origin that a file names. Of an environment that is not installed here, only the name is known."""
        if config is None:
            return cls()
        config.refuse_code()
        if config.id not in gym.registry:
            return cls(config)
        try:
            return cls.of(config)
        except (ValueError, ImportError) as error:
            if isinstance(error.__cause__ or error, gym.error.DependencyNotInstalled | ImportError):
                return cls(config)
            raise

    def unless_named(self, config: EnvConfig | None) -> "Origin":
        """A file's own word on its environment wins, where that environment can be built."""
        named = Origin.named(config)
        return named if named.action_space is not None or self.action_space is None else self

    @property
    def name(self) -> str:
        return self.config.id if self.config else "the environment"

    @property
    def size(self) -> int | None:
        """The number of values in an observation."""
        return _size(self.observation_space)

    def episode(self, number: int, observations: Any, actions: Any, terminated: Any, fragment: Any = False) -> Episode:
        """Build and check an episode; an error says where it is."""
        try:
            episode = Episode(observations, actions, terminated, fragment=fragment)
        except ValueError as error:
            raise ValueError(f"episode {number}{',' if str(error).startswith('step ') else ':'} {error}") from None
        self.check(number, episode)
        return episode

    def check(self, number: int, episode: Episode) -> None:
        if self.size not in (None, size := episode.observations.shape[1]):
            raise ValueError(f"episode {number}, step 0: {self.name} observes {self.size} values, got {size}")
        if self.action_space is not None:
            first, last = int(self.action_space.start), int(self.action_space.start + self.action_space.n - 1)
            if (wrong := (episode.actions < first) | (episode.actions > last)).any():
                step = wrong.argmax()
                expected = f"the actions of {self.name} are {first} to {last}"
                raise ValueError(f"episode {number}, step {step}: {expected}, got {episode.actions[step]}")

    def from_done(self, parts: Sequence[tuple[Any, Any, Any]]) -> list[Episode]:
        """Episodes from (observations, actions, done), where `done` is an ending or a time limit, or None if unknown.

        An episode as long as the time limit was cut by it, unless the model sees an ending in its last step.
        """
        episodes = [self.episode(number, *part[:2], part[2] or False) for number, part in enumerate(parts)]
        lengths = list(map(len, episodes))
        longest, limit = max(lengths, default=0), self.step_limit
        if longest != limit and longest % 50 == 0 and lengths.count(longest) > 1:
            limit = longest
            if not hasattr(self.model, "step") and any(e.terminated and len(e) == limit for e in episodes):
                warnings.warn(f"took {limit} steps, where several episodes stop, for a time limit", stacklevel=2)
        for number, (episode, (*_, done)) in enumerate(zip(episodes, parts, strict=True)):
            if done is None or (done and len(episode) == limit):
                episodes[number] = Episode(episode.observations, episode.actions, self._ends(episode))
        return episodes

    def _ends(self, episode: Episode) -> bool:
        return hasattr(self.model, "step") and bool(self.model.step(episode.states[-1:], episode.actions[-1:])[1][0])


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


def _size(space: gym.Space | None) -> int | None:
    if isinstance(space, gym.spaces.Tuple):
        sizes = list(map(_size, space))
        return None if None in sizes else sum(filter(None, sizes))
    return None if space is None or space.shape is None else math.prod(space.shape)


def as_rows(values: Any) -> np.ndarray:
    """Observations [T, ...] of any shape, or a tuple of them, as rows [T, D]."""
    if isinstance(values, tuple):
        return np.column_stack(list(map(as_rows, values)))
    values = np.asarray(values)
    return values.reshape(len(values), -1) if values.ndim > 2 else values
