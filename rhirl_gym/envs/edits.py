"""Whether an environment is still what its constructor makes, or was changed by hand or by a wrapper."""

import inspect
import re
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.envs.copies import private_copy
from rhirl_gym.envs.probing import STEPS, alike, walk
from rhirl_gym.envs.wrapping import keeps_dynamics, wrappers

_DEPTH = 3
"""How many levels of objects are compared, the environment included."""
_ENGINE_STEPS = 20
_NO_SETTING = re.compile(r"^__|render|screen|window|isopen|np_random|^spec$|^metadata$|^_ezpickle")

Facts = dict[tuple[str, ...], Any]
"""Values that can be compared, by their path of attributes."""


def edited_attributes(env: gym.Env, rebuilt: gym.Env) -> set[str]:
    """The attributes in which the bare `env` differs from a newly made one, other than the state of an episode."""
    new = dict(_facts(rebuilt.unwrapped))
    if not _differing(dict(_facts(env.unwrapped)), new):
        return set()
    with private_copy(env) as private:
        theirs, ours = _facts_in_play(private), _facts_in_play(rebuilt)
    in_play = _differing(ours, new) | (ours.keys() - new.keys())
    return {path[0] for path in _differing(theirs, ours) - in_play}


def behaves_as(env: gym.Env, rebuilt: gym.Env) -> bool:
    """Whether `env` acts as `rebuilt` does, whatever it pays. A wrapper or an engine's insides can only be tried."""
    known = all(map(keeps_dynamics, wrappers(env)))
    if known and not isinstance(env.unwrapped, gym.utils.EzPickle):
        return True
    if (env.observation_space, env.action_space) != (rebuilt.observation_space, rebuilt.action_space):
        return False
    with closing(private_copy(env)) as private:
        steps = _ENGINE_STEPS if known else STEPS
        return alike(walk(private, steps), walk(rebuilt, steps), rewards=False)


def _facts_in_play(env: gym.Env) -> Facts:
    list(walk(env.unwrapped, 2))
    return dict(_facts(env.unwrapped))


def _differing(first: Facts, second: Facts) -> set[tuple[str, ...]]:
    """An attribute that only one has, such as a cache or a lock, is no setting."""
    return {path for path in first.keys() & second.keys() if first[path] != second[path]}


def _facts(whole: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Class attributes and methods count too, since an instance's own may hide them."""
    inherited = {name: part for kind in reversed(type(whole).__mro__[:-1]) for name, part in vars(kind).items()}
    attributes = {name: part for name, part in inherited.items() if not inspect.isdatadescriptor(part)} | vars(whole)
    for name, part in attributes.items():
        if _NO_SETTING.search(name) or isinstance(inherited.get(name), cached_property):
            continue
        if hasattr(part, "__dict__") and not callable(part) and not isinstance(part, dict | gym.Env):
            if len(path) + 1 < _DEPTH:
                yield (*path, name), type(part).__name__
                yield from _facts(part, (*path, name))
        else:
            yield (*path, name), _plain(part)


def _plain(value: Any) -> Any:
    """Data in a form that `==` compares; a function's name; None for anything else, such as a picture."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size and not np.isnan(value).any():
        return value.tolist()  # already plain, and a large map is slow to go through
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, int | float | str | bytes):
        return value if value == value else "nan"
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        parts = list(map(_plain, value))
        return parts if parts.count(None) < len(parts) else None
    return value if isinstance(value, set | frozenset) else getattr(value, "__qualname__", None)
