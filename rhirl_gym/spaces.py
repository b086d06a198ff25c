"""The observations and actions that agents handle."""

import math
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike


def checked_env(env: Any) -> gym.Env:
    if not isinstance(env, gym.Env):
        raise ValueError(f"expected one Gymnasium environment, such as gym.make returns; got {env!r}")
    return env


@dataclass(frozen=True)
class Spaces:
    """A state has `size` values. A discrete observation, one of `n_states`, is a state with one."""

    size: int
    n_actions: int
    n_states: int | None = None

    @classmethod
    def of(cls, env: gym.Env) -> "Spaces":
        seen, done = checked_env(env).observation_space, env.action_space
        if not isinstance(done, gym.spaces.Discrete) or done.start:
            raise ValueError(f"only discrete actions, counted from 0, are supported; this environment has {done}")
        if isinstance(seen, gym.spaces.Discrete) and not seen.start:
            return cls(1, int(done.n), int(seen.n))
        if seen.shape is None or len(seen.shape) != 1:
            got = seen if seen.shape is None or not seen.shape else f"images or arrays of shape {seen.shape}"
            raise ValueError(f"only vector or discrete observations are supported; this environment has {got}")
        return cls(seen.shape[0], int(done.n))

    def __str__(self) -> str:
        observations = f"{self.n_states} states" if self.n_states else f"{self.size} state variables"
        return f"{observations} and {self.n_actions} actions"

    def batch(self, observation: ArrayLike) -> tuple[np.ndarray, bool]:
        """One observation or a batch as states [N, D], and whether it was one."""
        try:
            states = np.asarray(observation, float, order="C")
        except (TypeError, ValueError):
            hint = "; reset() returns (observation, info)" if isinstance(observation, tuple) else ""
            raise ValueError(f"expected an observation of numbers, got {observation!r}{hint}") from None
        single = states.ndim == (0 if self.n_states else 1)
        if self.n_states and states.ndim < 2:
            states = states.reshape(-1, 1)
        elif single:
            states = states[None]
        if states.ndim != 2 or states.shape[1] != self.size or not len(states):
            expected = f"shape [{self.size}] or [N, {self.size}]"
            raise ValueError(f"expected an observation of {expected}, got {list(np.shape(observation))}")
        if not (all(map(math.isfinite, states.tolist()[0])) if single else np.isfinite(states).all()):
            raise ValueError(f"expected a finite observation, got {observation!r}")
        if self.n_states and ((states < 0) | (states >= self.n_states) | (states % 1 != 0)).any():
            raise ValueError(f"expected an observation from 0 to {self.n_states - 1}, got {observation!r}")
        return states, single


class AbsentEnv(gym.Env):
    """Stands in for the environment of a loaded agent, when its file could not name one."""

    def __init__(self, spaces: Spaces) -> None:
        vectors = gym.spaces.Box(-np.inf, np.inf, (spaces.size,), np.float64)
        self.observation_space = gym.spaces.Discrete(spaces.n_states) if spaces.n_states else vectors
        self.action_space = gym.spaces.Discrete(spaces.n_actions)

    def reset(self, **_: Any) -> Any:
        raise ValueError("this agent's environment is not registered; pass it as load_agent(path, env)")
