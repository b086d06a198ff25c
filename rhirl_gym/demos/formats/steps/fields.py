"""Named arrays or lists, as NumPy and JSON files hold them, as a table of steps."""

import warnings
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats.errors import odd_shapes
from rhirl_gym.demos.formats.limits import within_limits
from rhirl_gym.demos.formats.origin import Origin
from rhirl_gym.demos.formats.steps import cells, columns
from rhirl_gym.demos.formats.steps.assembling import assemble
from rhirl_gym.demos.formats.steps.splitting import END_ROLES

Fields = Mapping[str, Any]
"""Values by name. Each has an entry for each step, or for each episode, or is one value for the whole."""
Columns = dict[str, np.ndarray]

_NEXT_NAMES = [form.format(name) for name in columns.OBSERVATION_NAMES for form in ("next_{}", "{}_next", "new_{}")]
_LENGTH_NAMES = ("episode_lengths", "episode_length", "lengths", "length", "ep_lens", "traj_lens")


@odd_shapes()
def from_fields(path: Path, fields: Fields, given: Origin) -> Demos:
    """From fields with an entry for each step, or with a row of them for each episode."""
    fields = _renamed(fields)
    if _by_episode(fields, given):
        within_limits(episodes=(count := len(fields["action"])))
        return from_episodes(path, [_entry(fields, number, count) for number in range(count)], given)
    table, steps = _columns(fields), len(_actions(fields))
    lengths = np.diff(fields["episode_ends"], prepend=0) if "episode_ends" in fields else fields.get("lengths")
    if is_list(lengths) and len(lengths) < steps:
        if np.sum(lengths) != steps or np.min(lengths) < 1:
            raise ValueError(f"expected the lengths of episodes to add up to the {steps} steps, got {lengths!s:.80}")
        table["episode"] = _padded(np.arange(len(lengths)).repeat(np.array(lengths, int)), _rows(table))
    return assemble(path, ArrayTable(table), given)


@odd_shapes()
def from_episodes(path: Path, episodes: Sequence[Fields], given: Origin) -> Demos:
    """From fields for each episode, which may be padded at the end."""
    within_limits(episodes=len(episodes))
    tables, zeros = [], 0
    for number, fields in enumerate(episodes):
        try:
            table, padded_with_zeros = _unpadded(_renamed(fields))
        except ValueError as error:
            raise ValueError(f"episode {number}: {error}") from None
        zeros += padded_with_zeros
        tables.append(table | {"episode": np.full(_rows(table), float(number))})
    if zeros:
        warnings.warn(f"{path}: took the rows of zeros that end {zeros} of its episodes for padding", stacklevel=2)
    joined = {
        name: np.concatenate([table[name] if name in table else np.full(_rows(table), np.nan) for table in tables])
        for name in dict.fromkeys(name for table in tables for name in table)
    }
    return assemble(path, ArrayTable(joined), given)


@lru_cache(maxsize=16)
def wanted(titles: tuple[str, ...]) -> dict[str, str]:
    """Our name for each title that is worth reading. Beside named observations, that is only those with a role."""
    found = {columns.plain(title): title for title in titles}
    header = columns.Header(titles, [False] * len(titles))
    actions = [titles[column] for column in header.actions()]
    ours = {"obs": columns.OBSERVATION_NAMES, "next_obs": _NEXT_NAMES, "lengths": _LENGTH_NAMES}
    names: dict[str, str] = {}
    for name, spellings in ours.items():
        names |= {found[spelling]: name for spelling in [s for s in spellings if s in found][:1]}
    named = "obs" in names.values()
    others = [t for t in titles if not named or columns.role(t) or columns.plain(t) == "episode_ends"]
    rest = {title: columns.plain(title) for title in others if not columns.plain(title).startswith("info")}
    return rest | names | ({actions[0]: "action"} if len(actions) == 1 else {})


def is_list(value: Any) -> TypeGuard[Any]:
    return isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim > 0)


def depth(value: Any) -> int:
    """How many lists deep the first number lies."""
    if isinstance(value, Mapping):
        return max(map(depth, value.values()), default=0)
    return 1 + (depth(value[0]) if len(value) else 0) if is_list(value) else 0


class ArrayTable:
    """Columns [N] of numbers, or of text, as a `Table`."""

    def __init__(self, table: Columns) -> None:
        self.header, self._columns = list(table), list(table.values())
        self.faults: dict[int, tuple[int, str]] = {}

    def sample(self, column: int) -> list[str]:
        return [str(cell) for cell in self._columns[column][:20].tolist() if cell != ""]

    def read(self, parsers: Mapping[int, cells.Parser | None]) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        values = {}
        for column, parse in parsers.items():
            values[column] = self._columns[column]
            if parse not in (None, cells.number) or values[column].dtype == object:
                values[column], fault = cells.parsed(_sortable(values[column]), parse or cells.number)
                if fault:
                    self.faults[column] = fault[0] + 1, fault[1]
        return np.arange(len(self._columns[0])) + 1, values


def _sortable(column: np.ndarray) -> np.ndarray:
    """Text may have been joined to numbers, or padded with NaN."""
    return (
        np.array(["" if cell != cell else str(cell) for cell in column], object) if column.dtype == object else column
    )


def _renamed(fields: Fields) -> Fields:
    return {name: fields[title] for title, name in wanted(tuple(fields)).items()}


def _actions(fields: Fields) -> Any:
    """The actions, or the first of their parts."""
    actions = fields["action"] if "action" in fields else next(fields[n] for n in fields if columns.role(n) == "action")
    if not is_list(actions) or not len(actions):
        raise ValueError(f"expected a list of actions, one a step; got {actions!r:.80}")
    return actions


def _by_episode(fields: Fields, origin: Origin) -> bool:
    actions = fields.get("action")
    if not is_list(actions) or depth(actions) < 2:
        return False
    if origin.spaces is not None:
        parts = origin.spaces.choices.size
        return any(np.size(action) != parts for action in actions[:100])
    if depth(actions) > 2 or len({np.size(action) for action in actions[:100]}) > 1:
        return True
    seen = fields.get("obs")
    return is_list(seen) and depth(seen) > 2 and len(actions[0]) > 1 and len(seen[0]) - len(actions[0]) in (0, 1)


def _entry(fields: Fields, number: int, count: int) -> Fields:
    """One episode's share of fields that have an entry for each of `count`."""
    return {
        name: _entry(values, number, count) if isinstance(values, Mapping) else values[number]
        for name, values in fields.items()
        if isinstance(values, Mapping) or (is_list(values) and len(values) == count)
    }


def _columns(fields: Fields) -> Columns:
    """T or T + 1 rows, as the observations have. One flag for the whole goes to the last step."""
    steps = len(_actions(fields))
    table: Columns = {}
    for name, values in fields.items():
        if columns.role(name) in columns.FLAG_ROLES and not is_list(values):
            values = [0] * (steps - 1) + [values]
        if name not in ("lengths", "episode_ends") and (is_list(values) or isinstance(values, Mapping)):
            for title, column in _expanded(name, values).items():
                if len(column) - steps in (0, 1):
                    table[title] = column
                elif "obs" in name or columns.role(name) in (*END_ROLES, "start", "episode"):
                    raise ValueError(f"{steps} actions need {steps} or {steps + 1} of {name}, got {len(column)}")
    rows = max(map(len, table.values()))
    return {name: _padded(column, rows) for name, column in table.items()}


def _expanded(name: str, values: Any) -> Columns:
    """A column for each number in values [T, ...]: obs_0 for a list's, and obs_key for a dict's, by sorted key."""
    if is_list(values) and len(values) and isinstance(first := values[0], Mapping):
        values = {key: [entry.get(key) if isinstance(entry, Mapping) else None for entry in values] for key in first}
    if isinstance(values, Mapping):
        parts = [_expanded(f"{name}_{key}", values[key]) for key in sorted(values) if is_list(values[key])]
        return {title: column for part in parts for title, column in part.items()}
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        if not is_list(values[0]):
            return {name: np.array(["" if value is None else str(value) for value in values], object)}
        for step, entry in enumerate(values):
            if not is_list(entry) or len(entry) != len(values[0]):
                raise ValueError(
                    f"expected {name} to have {len(values[0])} parts in each row, but not in row {step + 1}"
                ) from None
        parts = [_expanded(f"{name}_{part}", [entry[part] for entry in values]) for part in range(len(values[0]))]
        return {title: column for part in parts for title, column in part.items()}
    array = array.reshape(len(array), int(np.prod(array.shape[1:])))
    within_limits(columns=array.shape[1])
    return {name if array.shape[1] == 1 else f"{name}_{part}": column for part, column in enumerate(array.T)}


def _unpadded(fields: Fields) -> tuple[Columns, bool]:
    """An episode's columns without their padding, and whether that was zeros, which might have been steps."""
    table = _columns(fields)
    numeric = {name: column for name, column in table.items() if column.dtype != object}
    if not (seen := [column for name, column in numeric.items() if name.startswith("obs")]):
        return table, False
    actions = [name for name in numeric if columns.role(name) == "action"]
    values = np.column_stack(seen + [table[name] for name in actions])
    has_last, zeros = len(values) > len(_actions(fields)), False
    if isinstance(length := fields.get("lengths"), int | np.integer):
        rows = min(int(length) + has_last, len(values))
    else:
        blank, values = np.isnan(values[:, : len(seen)]).all(axis=1), np.nan_to_num(values)
        padding = ~values.any(axis=1) if (values % 1).any() else np.zeros(len(values), bool)  # on a grid, 0 is a place
        rows = int(np.flatnonzero(~(blank | padding)).max(initial=-1)) + 1
        zeros = not np.isnan(seen[0][rows:]).all()
    if rows <= has_last:
        raise ValueError("expected at least one step, got only padding")
    table |= {name: _padded(table[name][: rows - has_last], rows) for name in actions}
    return {name: column[:rows] for name, column in table.items()}, zeros


def _rows(table: Columns) -> int:
    return min(map(len, table.values()))


def _padded(column: np.ndarray, rows: int) -> np.ndarray:
    return column if len(column) == rows else np.append(column, np.full(rows - len(column), np.nan))
