"""An environment as a file names it: a registered id and its settings."""

import inspect
import json
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.envs import ENV_IDS
from rhirl_gym.envs.edits import behaves_as, edited_attributes
from rhirl_gym.envs.wrapping import wrappers

_IMPORT_PATH = re.compile(r'"[A-Za-z_][\w.]*:[A-Za-z_][\w./-]*"')
_BRIDGES = ("GymV21Environment-v0", "GymV26Environment-v0")
"""Registered ids that build whatever their settings name."""


@dataclass(frozen=True)
class EnvConfig:
    """Equal configs from `EnvConfig.of` mean the same environment with the same settings."""

    id: str
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.id, str) or not isinstance(self.settings, dict):
            raise ValueError(f"expected an environment's id and its settings, got {self.id!r} and {self.settings!r}")

    @classmethod
    def of(cls, env: gym.Env) -> "EnvConfig | None":
        """The config that rebuilds `env` as it now is, but for wrappers that only watch or change the reward.

        An attribute set by hand, or drawn at random, becomes a setting if the constructor takes it. None if it does
        not, if a wrapper changes what happens, or if the environment is unregistered or has non-JSON settings.
        """
        base = env.unwrapped
        if (spec := base.spec) is None or spec.id not in gym.registry:
            return None
        settings = dict(base.model.settings if spec.id in ENV_IDS else spec.kwargs)  # type: ignore[attr-defined]
        settings.pop("render_mode", None)
        if (limit := step_limit(env)) not in (None, gym.spec(spec.id).max_episode_steps):
            settings["max_episode_steps"] = limit
        with (
            suppress(ValueError, TypeError),
            warnings.catch_warnings(action="ignore"),
        ):  # the user has seen gym.make's warnings
            for _ in range(2):
                config = cls(spec.id, json.loads(json.dumps(settings, default=_as_json)))
                with config.make() as rebuilt:
                    if not (edited := edited_attributes(env, rebuilt)):
                        return config if behaves_as(env, rebuilt) else None
                keywords = edited & inspect.signature(type(base)).parameters.keys()  # the rest may follow from these
                settings |= {name: getattr(base, name) for name in sorted(keywords)}
        return None

    @classmethod
    def typed(cls, env_id: str) -> "EnvConfig":
        """An id from the user, never from a file: as in `gym.make`, "module:Id" imports the module first."""
        module, _, name = env_id.rpartition(":")
        if module.startswith(".") or module.endswith(".py"):
            raise ValueError(f"expected a module's name before the colon, as for import; got {env_id}")
        if module:
            import_module(module)
        return cls(name)

    @classmethod
    def given(cls, env: "AnyEnv") -> "EnvConfig | None":
        """The config of an environment that the user gives in any form."""
        if isinstance(env, str):
            return cls.typed(env)
        if isinstance(env, gym.Env):
            return cls.of(env)
        if not isinstance(env, EnvConfig | None):
            raise ValueError(f"env must be an id, an EnvConfig or a Gymnasium environment, got {env!r}")
        return env

    def refuse_code(self) -> None:
        if self.id in _BRIDGES or _IMPORT_PATH.search(json.dumps(self.settings, default=str)):
            raise ValueError(f"the settings of {self.id} name code to load, which a file may not: {self.settings}")

    def make(self, render_mode: str | None = None) -> gym.Env:
        """Build the environment. Only a registered id is accepted, so a file can never name a module to import."""
        if self.id not in gym.registry:
            close = get_close_matches(self.id, gym.registry, 1, 0.8)
            hint = f"did you mean {close[0]}?" if close else f"ours are {', '.join(ENV_IDS)}."
            raise ValueError(
                f"{self.id!r} is not a registered environment; {hint} "
                "For one of your own, import the module that registers it, or give --env MODULE:ID"
            )
        self.refuse_code()
        rendering = {} if render_mode is None else {"render_mode": render_mode}
        settings: dict[str, Any] = {k: v for k, v in self.settings.items() if k != "render_mode"} | rendering
        try:
            return gym.make(self.id, **settings)
        except (TypeError, KeyError, AssertionError, gym.error.Error) as error:
            raise ValueError(f"cannot make {self.id} with {self.settings}: {error}") from error


AnyEnv = str | EnvConfig | gym.Env | None


def _as_json(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise ValueError(f"{value!r} is no JSON value")
    if value.dtype == "S1" and value.ndim == 2:  # a map of letters
        return ["".join(row) for row in value.astype(str).tolist()]
    return value.tolist()


def step_limit(env: gym.Env) -> int | None:
    limits = [wrapper._max_episode_steps for wrapper in wrappers(env) if isinstance(wrapper, gym.wrappers.TimeLimit)]
    return min(limits, default=None)
