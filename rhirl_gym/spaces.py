"""The one module that knows about Gymnasium's spaces, and the one place that refuses one.

Learners see an observation as a state, a vector of floats, and an action as an index from 0. The parts of an
observation lie side by side: a dict's in the order of its sorted keys, a tuple's in turn, and a matrix row by row.
For continuous actions, the index is that of a candidate: see `Ranges`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import reduce, wraps
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from numpy.typing import ArrayLike

from rhirl_gym.ranges import Ranges

MOST_MATRIX_VALUES = 4096
"""A larger matrix is taken for an image."""
MOST_COMBINATIONS = 4096
"""Of the parts of a MultiDiscrete or MultiBinary action. Each is one action to a learner."""

Path = tuple[str | int, ...]
"""The keys that lead to one part of a dict or tuple."""


def checked_env(env: Any) -> gym.Env:
    if not isinstance(env, gym.Env):
        raise ValueError(f"expected one Gymnasium environment, such as gym.make returns; got {env!r}")
    return env


@dataclass(frozen=True)
class Choices:
    """A finite action space. Part k of an action is one of `counts[k]` whole numbers from `firsts[k]`."""

    counts: tuple[int, ...]
    firsts: tuple[int, ...]
    shape: tuple[int, ...] = ()

    @classmethod
    def of(cls, space: gym.Space) -> "Choices | None":
        """None unless `space` is Discrete, MultiDiscrete or MultiBinary."""
        if not isinstance(space, Discrete | MultiDiscrete | MultiBinary):
            return None
        low, high = (tuple(map(int, bound)) for bound in _bounds(space))
        return cls(tuple(last + 1 - first for first, last in zip(low, high, strict=True)), low, space.shape or ())

    def __str__(self) -> str:
        low, high = list(self.firsts), (np.add(self.firsts, self.counts) - 1).tolist()
        return f"from {low} to {high}" if self.shape else f"from {low[0]} to {high[0]}"

    @property
    def n(self) -> int:
        return math.prod(self.counts)

    @property
    def space(self) -> gym.Space:
        if not self.shape:
            return Discrete(self.counts[0], start=self.firsts[0])
        return MultiDiscrete(np.reshape(self.counts, self.shape), start=np.reshape(self.firsts, self.shape))

    @property
    def size(self) -> int:
        """The number of parts."""
        return len(self.counts)

    def holds(self, actions: np.ndarray) -> np.ndarray:
        """Whether each [N] of actions [N, ...] is one of these."""
        offsets = actions.reshape(len(actions), -1)
        if offsets.shape[1] != len(self.counts):
            return np.zeros(len(actions), bool)
        offsets = offsets - self.firsts
        return ((offsets >= 0) & (offsets < self.counts) & (offsets % 1 == 0)).all(axis=1)

    def encode(self, actions: ArrayLike) -> np.ndarray:
        actions = np.asarray(actions)
        if not (held := self.holds(actions)).all():
            raise ValueError(f"expected an action {self}, got {actions[held.argmin()].tolist()}")
        offsets = actions.reshape(len(actions), -1).astype(np.int64) - self.firsts
        return np.asarray(np.ravel_multi_index(tuple(offsets.T), self.counts))

    def decode(self, indices: ArrayLike) -> np.ndarray:
        indices = np.asarray(indices)
        if not self.shape:
            return np.asarray(indices + self.firsts[0]) if self.firsts[0] else indices
        return (np.stack(np.unravel_index(indices, self.counts), -1) + self.firsts).reshape(*indices.shape, *self.shape)

    def mask(self, given: Any) -> np.ndarray | None:
        """Which actions [A] are allowed; None if there is no mask, or it allows nothing, as at an ending.

        `given` has a flag for each action. Where an action has parts it may instead have a flag for each value of
        each part, as a tuple of masks (Gymnasium's way) or end to end (sb3-contrib's).
        """
        if given is None:
            return None
        flags = np.concatenate([np.ravel(part) for _, part in _leaves(given)]).astype(bool)
        if len(flags) == sum(self.counts):
            flags = reduce(np.logical_and.outer, np.split(flags, np.cumsum(self.counts)[:-1])).ravel()
        if len(flags) != self.n:
            raise ValueError(f"expected an action mask with a flag for each of {self.n} actions, got {given!r}")
        return flags if flags.any() else None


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
        _refuse_unreadable(seen)
        if isinstance(seen, Discrete):
            return cls(1, choices.n, int(seen.n), int(seen.start), choices=choices)
        parts = tuple((path, tuple(map(int, part.shape))) for path, part in _leaves(seen))
        size = sum(math.prod(shape) for _, shape in parts)
        return cls(size, choices.n, parts=() if parts == (((), (size,)),) else parts, choices=choices)

    @property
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


def flattened(observations: Any) -> np.ndarray:
    """N observations of any form, or a dict of N values for each part, as a new array of floats [N, D]."""
    if isinstance(observations, Mapping):
        return np.hstack([flattened(observations[key]) for key in sorted(observations, key=str)])
    if len(observations) and isinstance(first := observations[0], Mapping | tuple):
        if any(len(observation) != len(first) for observation in observations):
            raise ValueError("their parts differ")
        keys = sorted(first, key=str) if isinstance(first, Mapping) else range(len(first))
        return np.hstack([flattened([observation[key] for observation in observations]) for key in keys])
    values = np.array(observations, np.float64, order="C")
    return values.reshape(len(values), math.prod(values.shape[1:]))


def stacked(observations: Sequence[Any] | np.ndarray, *, inner: bool = False) -> Any:
    """N observations as a new batch: an array [N, ...], or a dict or tuple of such, as vector environments have it.

    Observations that are a plain tuple of numbers, as Blackjack's are, become rows [N, D].
    """
    if isinstance(first := observations[0], Mapping):
        return {key: stacked([observation[key] for observation in observations], inner=True) for key in first}
    if isinstance(first, tuple) and (inner or not all(map(np.isscalar, first))):
        return tuple(stacked(part, inner=True) for part in zip(*observations, strict=True))
    return np.array(observations)


def bounds(space: gym.Space) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest values [D] of a space's flattened observations."""
    low, high = zip(*(_bounds(part) for _, part in _leaves(space)), strict=True)
    return np.concatenate(low).astype(float), np.concatenate(high).astype(float)


def _bounds(space: gym.Space) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(space, Box):
        return space.low.ravel(), space.high.ravel()
    if isinstance(space, Discrete | MultiDiscrete):
        first = np.ravel(space.start).astype(np.int64)
        return first, first + np.ravel(space.n if isinstance(space, Discrete) else space.nvec) - 1
    size = math.prod(space.shape or ())
    return np.zeros(size), np.ones(size)


def _leaves(whole: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The innermost parts of a space or a value, in order."""
    if isinstance(whole, Mapping):
        for key in sorted(whole, key=str):
            yield from _leaves(whole[key], (*path, key))
    elif isinstance(whole, tuple | gym.spaces.Tuple):
        for key, part in enumerate(whole):
            yield from _leaves(part, (*path, key))
    else:
        yield path, whole


def _is_image(space: gym.Space) -> bool:
    if not isinstance(space, Box) or len(space.shape) < 2:
        return False
    return space.low.size > MOST_MATRIX_VALUES or bool(space.dtype == np.uint8 and (space.high == 255).all())


def _refuse_unreadable(seen: gym.Space) -> None:
    """Raise for images, text and whatever else is no fixed set of numbers, with the wrappers that would do."""
    parts = dict(_leaves(seen))
    others = [
        path for path, part in parts.items() if not isinstance(part, Box | Discrete | MultiDiscrete | MultiBinary)
    ]
    images = [path for path, part in parts.items() if _is_image(part)]
    if parts and not others and not images:
        return
    found = [f"images of shape {parts[path].shape}" for path in images] + [type(parts[p]).__name__ for p in others]
    remedy = "describe the state in a few numbers with gym.wrappers.TransformObservation(env, function, space)"
    large = [path for path in images if parts[path].low.size > MOST_MATRIX_VALUES]
    dropped = {path[:1] for path in others + large}
    if kept := [top for top in dict.fromkeys(path[:1] for path in parts) if top not in dropped]:
        wrapped = f"gym.wrappers.FilterObservation(env, {[key for (key,) in kept]})" if dropped else "env"
        if any(path[:1] in kept for path in images):
            wrapped = f"gym.wrappers.FlattenObservation({wrapped})"
        remedy = f"use {wrapped}, or {remedy}"
    raise ValueError(
        f"observations must be numbers, not images or text, but this environment has {' and '.join(found) or seen}; "
        f"{remedy}"
    )
