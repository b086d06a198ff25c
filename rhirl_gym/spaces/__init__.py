"""The one package that knows about Gymnasium's spaces, and the one place that refuses one.

Learners see an observation as a state, a vector of floats, and an action as an index from 0. The parts of an
observation lie side by side: a dict's in the order of its sorted keys, a tuple's in turn, and a matrix row by row.
For continuous actions, the index is that of a candidate: see `Ranges`.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, reduce, wraps
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import ArrayLike

from rhirl_gym.spaces.choices import Choices
from rhirl_gym.spaces.parts import Path, bounds, flattened, leaves, part_bounds, refuse_unreadable, stacked
from rhirl_gym.spaces.ranges import Ranges

__all__ = [
    "AbsentEnv",
    "Choices",
    "Spaces",
    "WithCandidates",
    "bounds",
    "checked_env",
    "flattened",
    "part_bounds",
    "stacked",
]

MOST_COMBINATIONS = 4096
"""Of the parts of a MultiDiscrete or MultiBinary action. Each is one action to a learner."""


def checked_env(env: Any) -> gym.Env:
    if not isinstance(env, gym.Env):
        raise ValueError(f"expected one Gymnasium environment, such as gym.make returns; got {env!r}")
    return env


@dataclass(frozen=True)
class Spaces:
    """A state has `size` values. A discrete observation, one of `n_states`, is a state with one, counted from 0.

    Bounds are no part of this, so an agent fits a larger map of the same kind.
    """

    size: int
    n_actions: int
    n_states: int | None = None
    first_state: int = 0
    parts: tuple[tuple[Path, tuple[int, ...]], ...] = ()
    """The path and shape of each part of an observation; nothing for a vector or a discrete one."""
    choices: Choices | Ranges = None  # type: ignore[assignment]
    """By default, `Discrete(n_actions)`."""

    def __post_init__(self) -> None:
        """Take the lists and dicts of JSON too."""
        choices: Any = self.choices or Choices((self.n_actions,), (0,))
        if isinstance(choices, dict) and "low" in choices:
            choices = Ranges(**choices)
        elif isinstance(choices, dict):
            choices = Choices(**{name: tuple(values) for name, values in choices.items()})
        object.__setattr__(self, "choices", choices)
        object.__setattr__(self, "parts", tuple((tuple(path), tuple(shape)) for path, shape in self.parts))

    @classmethod
    def of(cls, env: gym.Env) -> "Spaces":
        if isinstance(checked_env(env), AbsentEnv | WithCandidates):
            return env.spaces  # type: ignore[attr-defined]
        return cls.between(env.observation_space, env.action_space)

    @classmethod
    def between(cls, seen: gym.Space, done: gym.Space) -> "Spaces":
        """From an observation space and an action space."""
        if (choices := Choices.of(done) or Ranges.of(done)) is None:
            raise ValueError(
                f"actions must be Discrete, MultiDiscrete, MultiBinary or a Box of floats, but this environment has "
                f"{done}; offer one of those through gym.wrappers.TransformAction"
            )
        if isinstance(choices, Choices) and choices.shape and choices.n > MOST_COMBINATIONS:
            raise ValueError(
                f"the parts of an action may combine in at most {MOST_COMBINATIONS:,} ways, but {done} has "
                f"{choices.n:,}; offer the useful ones through gym.wrappers.TransformAction"
            )
        refuse_unreadable(seen)
        if isinstance(seen, Discrete):
            return cls(1, choices.n, int(seen.n), int(seen.start), choices=choices)
        parts = tuple((path, tuple(map(int, part.shape))) for path, part in leaves(seen))
        size = sum(math.prod(shape) for _, shape in parts)
        return cls(size, choices.n, parts=() if parts == (((), (size,)),) else parts, choices=choices)

    @cached_property
    def ranges(self) -> Ranges | None:
        """The actions, if they are continuous."""
        return self.choices if isinstance(self.choices, Ranges) else None

    def fitted_to(self, actions: np.ndarray) -> "Spaces":
        """With candidates that suit continuous actions [N, K]. Indices [N] change nothing."""
        return replace(self, choices=self.ranges.fitted_to(actions)) if self.ranges and actions.ndim == 2 else self

    def indices(self, actions: np.ndarray) -> np.ndarray:
        """Checked demonstrations' actions as indices [N], which all but continuous ones [N, K] are already."""
        return self.choices.encode(actions) if actions.ndim == 2 else actions

    def on_indices(self, function: Any) -> Any:
        """A user's function of states and actions, as one that takes indices [N] for continuous actions [N, K] too."""
        if not (ranges := self.ranges) or not callable(function):
            return function
        return wraps(function)(lambda states, indices: function(states, ranges.candidates[indices]))

    def header(self) -> dict[str, Any]:
        """As JSON values, for a file. Vectors and actions counted from 0 need only the first three."""
        plain = asdict(Spaces(self.size, self.n_actions, self.n_states))
        unusual = {name: value for name, value in asdict(self).items() if value != plain[name]}
        return {"size": self.size, "n_actions": self.n_actions, "n_states": self.n_states} | unusual

    @classmethod
    def from_header(cls, header: dict[str, Any]) -> "Spaces":
        try:
            spaces = cls(**header)
            sizes = spaces.size, spaces.n_actions, spaces.n_states or 1
            whole = all(type(size) is int and size > 0 for size in sizes) and spaces.choices.n == spaces.n_actions
        except (TypeError, ValueError, AttributeError):
            whole = False
        if not whole:
            raise ValueError(f"expected a description of observations and actions, got {header!r}")
        return spaces

    def __str__(self) -> str:
        seen = f"{self.n_states} states" if self.n_states else f"{self.size} state variables"
        if self.parts:
            seen += f" ({', '.join(' '.join(map(str, (*path, list(shape)))) for path, shape in self.parts)})"
        counted = f" from {self.first_state}" if self.first_state else ""
        if isinstance(self.choices, Ranges):
            return f"{seen}{counted} and continuous actions {self.choices}"
        chosen = f" {self.choices}" if self.choices.shape or any(self.choices.firsts) else ""
        return f"{seen}{counted} and {self.n_actions} actions{chosen}"

    def batch(self, observation: Any) -> tuple[np.ndarray, bool]:
        """One observation or a batch as states [N, D], and whether it was one. Flat states are taken too."""
        try:
            states = self._joined(observation) if self.parts else np.asarray(observation, float, order="C")
        except (TypeError, ValueError, LookupError):
            pair = isinstance(observation, tuple) and len(observation) == 2 and isinstance(observation[1], dict)
            hint = "; reset() returns (observation, info)" if pair else f"; there are {self}"
            raise ValueError(f"expected an observation of numbers, got {observation!r}{hint}") from None
        single = states.ndim == (0 if self.n_states else 1)
        if self.n_states and states.ndim < 2:
            states = states.reshape(-1, 1)
        elif single:
            states = states[None]
        if states.ndim != 2 or states.shape[1] != self.size or not len(states):
            expected = f"{self}" if self.parts else f"shape [{self.size}] or [N, {self.size}]"
            got = list(states.shape[1:] if single else states.shape)
            raise ValueError(f"expected an observation of {expected}, got {got}")
        if not (all(map(math.isfinite, states.tolist()[0])) if single else np.isfinite(states).all()):
            raise ValueError(f"expected a finite observation, got {observation!r}")
        if self.n_states:
            states = states - self.first_state
            if ((states < 0) | (states >= self.n_states) | (states % 1 != 0)).any():
                first, last = self.first_state, self.first_state + self.n_states - 1
                raise ValueError(f"expected an observation from {first} to {last}, got {observation!r}")
        return states, single

    def encode(self, observations: Sequence[Any] | np.ndarray) -> np.ndarray:
        """N observations, as an environment gives them, as new states [N, D]."""
        states = flattened(observations)
        if states.shape[1] != self.size:
            raise ValueError(f"expected observations of {self.size} values, got {states.shape[1]}")
        return states - self.first_state if self.first_state else states

    def encode_actions(self, actions: ArrayLike) -> np.ndarray:
        """The environment's actions [N, ...] as indices [N]."""
        return self.choices.encode(actions)

    def for_model(self, actions: ArrayLike) -> np.ndarray:
        """The environment's actions [N, ...] as its own model takes them: indices [N], or continuous ones [N, K]."""
        return self.ranges.clipped(actions) if self.ranges else self.choices.encode(actions)

    def decode_actions(self, indices: ArrayLike) -> np.ndarray:
        """Indices [N] as the environment's actions [N, ...]."""
        return self.choices.decode(indices)

    def action_mask(self, info: Mapping[str, Any]) -> np.ndarray | None:
        """The actions [A] that `info["action_mask"]` allows, or None if it forbids none by being absent or empty."""
        return self.choices.mask(info.get("action_mask"))

    def allowed(self, masks: Iterable[Any]) -> np.ndarray:
        """The actions [N, A] that each of N masks allows."""
        return np.array(
            [np.ones(self.n_actions, bool) if row is None else row for row in map(self.choices.mask, masks)]
        )

    def _joined(self, observation: Any) -> np.ndarray:
        """An observation that has parts as a state [D], or a batch of them as states [N, D]."""
        path, shape = self.parts[0]
        if path and isinstance(observation, list) and isinstance(observation[0], Mapping | tuple):
            return flattened(observation)
        if not (path and isinstance(observation, Mapping | tuple)):
            values = np.asarray(observation, float, order="C")
            lead = values.ndim - len(shape)
            whole = not path and lead in (0, 1) and values.shape[lead:] == shape
            return values.reshape(*values.shape[:lead], self.size) if whole else values
        if sum(1 for _ in observation) != len({path[0] for path, _ in self.parts}):
            raise ValueError("other parts than the space has")
        columns = []
        for path, shape in self.parts:
            values = np.asarray(reduce(lambda whole, key: whole[key], path, cast(Any, observation)), float)
            if values.shape[(lead := values.ndim - len(shape)) :] != shape:
                raise ValueError("a part of another shape")
            columns.append(values.reshape(*values.shape[:lead], math.prod(shape)))
        return np.concatenate(columns, axis=-1)


class AbsentEnv(gym.Env):
    """Stands in for the environment of a loaded agent, when its file could not name one."""

    def __init__(self, spaces: Spaces) -> None:
        self.spaces, vectors = spaces, Box(-np.inf, np.inf, (spaces.size,), np.float64)
        self.observation_space = Discrete(spaces.n_states, start=spaces.first_state) if spaces.n_states else vectors
        self.action_space = spaces.choices.space

    def reset(self, **_: Any) -> Any:
        raise ValueError("this agent's file cannot name its environment; pass it as load_agent(path, env)")


class WithCandidates(gym.Wrapper):
    """Changes nothing, but tells `Spaces.of`, in every copy too, which continuous actions a learner has chosen."""

    def __init__(self, env: gym.Env, spaces: Spaces) -> None:
        super().__init__(env.env if isinstance(env, WithCandidates) else env)
        self.spaces = spaces

    @property
    def spec(self) -> Any:  # type: ignore[override]
        return self.env.spec
