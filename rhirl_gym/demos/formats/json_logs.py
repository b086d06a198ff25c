"""Other people's JSON and JSON Lines: a list of episodes or of steps, or named lists."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats.origin import Origin
from rhirl_gym.demos.formats.steps import columns
from rhirl_gym.demos.formats.steps.fields import Fields, depth, from_episodes, from_fields
from rhirl_gym.demos.formats.steps.layouts import from_rows

_HOLDERS = ("episodes", "trajectories", "demos", "demonstrations", "rollouts", "steps", "transitions", "data")
"""Names under which an object holds the list that matters."""


def read(path: Path, given: Origin) -> Demos:
    try:
        return _demos(path, _unwrapped(_document(path.read_bytes())), given)
    except RecursionError:
        raise ValueError("its lists are nested too deeply") from None


def _document(data: bytes) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise ValueError(f"it is not valid JSON: {error}") from None
    lines = []
    for number, line in enumerate(data.splitlines(), 1):
        try:
            lines += [json.loads(line)] if line.strip() else []
        except ValueError as error:
            raise ValueError(f"row {number}: it is not valid JSON: {error}") from None
    return lines


def _demos(path: Path, content: Any, given: Origin) -> Demos:
    if isinstance(content, dict):
        return from_fields(path, content, given)
    if not isinstance(content, list) or not content:
        raise ValueError(f"expected a list of episodes or of steps, got {content!r:.80}")
    entries = list(map(_unwrapped, content))
    if all(isinstance(entry, dict) for entry in entries) and not _is_episode(entries[0], given):
        return from_fields(path, _by_name(entries), given)
    if _is_row(entries[0]):
        entries = [entries]
    if isinstance(entries[0], list) and entries[0] and _is_row(entries[0][0]):
        return from_rows(path, [_rows(number, steps) for number, steps in enumerate(entries)], given)
    return from_episodes(path, [entry if isinstance(entry, dict) else _by_name(entry) for entry in entries], given)


def _unwrapped(value: Any) -> Any:
    """The list that an object without actions holds. An episode's steps keep the flags that lay beside them."""
    if not isinstance(value, dict) or "action" in map(columns.role, value):
        return value
    held = next((value[name] for name in _HOLDERS if isinstance(value.get(name), list | dict)), value)
    flags = {name: flag for name, flag in value.items() if columns.role(name) in columns.FLAG_ROLES}
    if flags and isinstance(held, list) and held and isinstance(held[-1], dict):
        return [*held[:-1], flags | held[-1]]
    return held


def _is_episode(record: dict, origin: Origin) -> bool:
    """An episode has a list of actions. So has a step whose action has parts, but its other values are single."""
    name = next((name for name in record if columns.role(name) == "action" and isinstance(record[name], list)), None)
    if name is None:
        return False
    if origin.spaces is not None and len(record[name]) != origin.spaces.choices.size:
        return True
    flags = (values for title, values in record.items() if columns.role(title) in columns.FLAG_ROLES)
    if name.lower().endswith("s") or depth(record[name]) > 1 or any(map(depth, flags)):
        return True
    steps = len(record[name])
    nested = (values for values in record.values() if isinstance(values, list) and depth(values) > 1)
    return origin.spaces is None and any(len(values) - steps in (0, 1) for values in nested)


def _is_row(entry: Any) -> bool:
    """Whether it is a step with no names, such as [x, v, action] or [state, action, reward]."""
    return isinstance(entry, list) and any(not isinstance(value, list | dict) for value in entry)


def _by_name(steps: Any) -> Fields:
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
        raise ValueError(f"expected an episode, or a list of steps with named values; got {steps!r:.80}")
    return {name: [step.get(name) for step in steps] for name in dict.fromkeys(name for step in steps for name in step)}


def _rows(number: int, steps: Any) -> np.ndarray:
    try:
        return np.array([list(_numbers(step)) for step in steps], np.float64)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"episode {number}: expected steps that are numbers, in rows of one length") from None


def _numbers(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for part in value:
            yield from _numbers(part)
    else:
        yield value
