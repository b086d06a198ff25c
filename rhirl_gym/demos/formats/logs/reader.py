"""A log's columns as episodes."""

import json
import warnings
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats.logs import columns, splitting
from rhirl_gym.demos.formats.logs.table import Table, is_number, number
from rhirl_gym.demos.formats.origin import Origin, config_from

Parser = Callable[[str], float]
_FLAG_ROLES = ("start", "done", "terminated", "truncated", "fragment")
_FLAG_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), 1.0),
    **dict.fromkeys(("false", "no", "n", "falsch", "faux", "falso", "onwaar"), 0.0),
}
"""A spreadsheet saves True and False in its own language."""


def read(path: Path, given: Origin) -> Demos:
    # Only titles and notes are not ASCII, so a byte of another encoding harms nothing.
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        table = Table(file)
        origin = _origin(table, given)
        states = _state_columns(path, table, origin)
        nexts = columns.next_columns(table.header, states)
        envs: dict[str, float] = {}
        parsers: dict[str, Parser] = {
            "action": _action_parser(origin),
            "episode": _label_parser({}),
            "worker": _label_parser({}),
            "step": number,
            columns.ENV_COLUMN: _label_parser(envs),
            **dict.fromkeys(_FLAG_ROLES, _flag),
        }
        roles = {role: at for role in parsers if (at := columns.find(table.header, role, states)) is not None}
        rows, values = table.read(dict.fromkeys(states + nexts) | {at: parsers[role] for role, at in roles.items()})
    if len(envs) > 1 or (envs and not table.sample(roles[columns.ENV_COLUMN])):
        raise ValueError(f"expected one environment in the column {columns.ENV_COLUMN}, in its first row")
    marks = {"row": rows} | {role: values[at] for role, at in roles.items()}
    for role in _FLAG_ROLES:
        if fault := table.faults.get(roles.get(role, -1)):
            raise ValueError(f"row {fault[0]}: {table.header[roles[role]]} must be true or false, got {fault[1]!r:.80}")
    marks = {role: column for role, column in marks.items() if role == "action" or not np.isnan(column).all()}
    if "step" in marks and not np.isfinite(marks["step"]).all():
        del marks["step"]  # A clock in some other notation.
    order = splitting.in_order(marks)
    marks = {role: column[order] for role, column in marks.items()}
    starts = splitting.starts(marks)
    cells = {at: values[at][order] for at in [*states, roles["action"]]}
    _check_cells(table, origin, marks["row"], starts, cells, roles["action"], nexts)
    after = np.column_stack([values[at][order] for at in nexts]) if nexts else None
    return _episodes(path, origin, marks, starts, np.column_stack([cells[at] for at in states]), after)


def _origin(table: Table, given: Origin) -> Origin:
    column = columns.find(table.header, columns.ENV_COLUMN)
    if column is None or not (cells := table.sample(column)):
        return given
    try:
        named = json.loads(cells[0])
    except (ValueError, RecursionError):
        raise ValueError(f"expected JSON in the column {columns.ENV_COLUMN}, got {cells[0]!r:.80}") from None
    return given.unless_named(config_from(named))


def _state_columns(path: Path, table: Table, origin: Origin) -> list[int]:
    samples = [table.sample(column) for column in range(len(table.header))]
    # Money-style negatives, (1.5) and 1.5-, mark a column of numbers too, so that they are refused by name.
    is_text = [not any(is_number(cell.strip("()-")) for cell in sample) for sample in samples]
    if not any(samples):
        raise ValueError("expected at least one episode, got no row below the header")
    states = columns.state_columns(table.header, origin, is_text)
    if origin.size not in (None, len(states)):
        found = ", ".join(table.header[column] for column in states)
        raise ValueError(f"expected {origin.size} state columns for {origin.name}, got {len(states)}: {found:.200}")
    if origin.size is None:
        for column in set(columns.state_columns(table.header, origin, [False] * len(samples))) - set(states):
            warnings.warn(f"{path}: left out the column {table.header[column]!r}, which has no numbers", stacklevel=2)
    return states


def _flag(text: str) -> float:
    value = _FLAG_WORDS[text.casefold()] if text.casefold() in _FLAG_WORDS else number(text)
    if value not in (0, 1):
        raise ValueError(text)
    return value


def _label_parser(codes: dict[str, float]) -> Parser:
    return lambda text: codes.setdefault(repr(number(text)) if is_number(text) and len(text) < 16 else text, len(codes))


def _action_parser(origin: Origin) -> Parser:
    names = {columns.plain(name): action for action, name in enumerate(getattr(origin.model, "action_names", ()))}
    return lambda text: names[name] if (name := columns.plain(text)) in names else number(text)


def _check_cells(
    table: Table,
    origin: Origin,
    rows: np.ndarray,
    starts: np.ndarray,
    cells: dict[int, np.ndarray],
    action: int,
    nexts: list[int],
) -> None:
    """Raise at the first state or action that is blank or unreadable. An episode's last row may lack its action."""
    first = np.isin(np.arange(len(rows)), starts)
    for column in [*cells, *nexts]:
        row, text = table.faults.get(column, (0, ""))
        wrong = rows == row
        if column in cells:
            wrong |= np.isnan(cells[column]) & (first | ~np.roll(first, -1) | (column != action))
        if wrong.any():
            index = wrong.argmax()
            episode = starts.searchsorted(index, "right") - 1
            place = f"episode {episode}, step {index - starts[episode]} (row {rows[index]})"
            expected = "a number"
            if column == action and (names := getattr(origin.model, "action_names", ())):
                expected += f" or one of {', '.join(names)}"
            elif column == action and origin.config is None and text:
                expected += " (names need the environment: give it with --env, or env= in Python)"
            got = repr(text)[:80] if rows[index] == row else "a blank or NaN"
            raise ValueError(f"{place}: {table.header[column]} must be {expected}, got {got}")


def _episodes(
    path: Path, origin: Origin, marks: splitting.Marks, starts: np.ndarray, states: np.ndarray, after: np.ndarray | None
) -> Demos:
    flags = {role: np.logical_or.reduceat(splitting.flag(marks, role), starts) for role in _FLAG_ROLES}
    parts = []
    for start, stop in pairwise([*starts, len(states)]):
        observations, actions = states[start:stop], marks["action"][start:stop]
        if np.isnan(actions[-1]):
            actions = actions[:-1]
        elif after is not None and not np.isnan(after[stop - 1]).all():
            observations = np.concatenate([observations, after[stop - 1 : stop]])
        parts.append((observations, actions))
    if "terminated" in marks or {"done", "truncated"} <= set(marks):
        ends = flags["terminated"] if "terminated" in marks else flags["done"] & ~flags["truncated"]
        if "truncated" in marks and not (ends[-1] or flags["truncated"][-1]):
            cause = "it is neither terminated nor truncated, so the file may have been cut short"
            warnings.warn(f"{path}, episode {len(parts) - 1}: {cause}", stacklevel=2)
    else:
        done = flags["done"] if "done" in marks else [None] * len(parts)
        found = origin.from_done([(*part, end) for part, end in zip(parts, done, strict=True)])
        if "fragment" not in marks:
            return Demos(found, origin.config)
        ends = np.array([episode.terminated for episode in found])
    episodes = [origin.episode(n, *part, ends[n], flags["fragment"][n]) for n, part in enumerate(parts)]
    return Demos(episodes, origin.config)
