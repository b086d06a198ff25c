"""A table's columns as episodes."""

import json
import warnings
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import numpy as np

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats.limits import within_limits
from rhirl_gym.demos.formats.origin import Origin, config_from
from rhirl_gym.demos.formats.steps import cells, splitting
from rhirl_gym.demos.formats.steps.cells import Parser
from rhirl_gym.demos.formats.steps.columns import ENV_COLUMN, FLAG_ROLES, LABEL_ROLES, Header, plain
from rhirl_gym.demos.formats.steps.splitting import Marks
from rhirl_gym.spaces import bounds

_LEEWAY = 0.05
"""The share of its range by which a variable may leave the observation space unremarked."""


class Table(Protocol):
    header: list[str]
    faults: dict[int, tuple[int, str]]
    """For each column, the row and the text of its first cell that could not be read."""

    def sample(self, column: int) -> list[str]:
        """The filled cells near the top of a column."""

    def read(self, parsers: Mapping[int, Parser | None]) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """Row numbers [N], and the values [N] of each column, by its parser or else as numbers. A blank is NaN."""


def assemble(path: Path, table: Table, given: Origin) -> Demos:
    within_limits(columns=len(table.header))
    header = _header(table)
    origin = _origin(table, header, given)
    states, doubt = header.states(origin)
    nexts, actions = header.next_states(states), header.actions(taken := set(states))
    roles = {role: header.with_role(role, taken) for role in (*LABEL_ROLES, "step", *FLAG_ROLES, ENV_COLUMN)}
    if origin.size is None and (unused := header.left_out(taken.union(nexts, actions, *roles.values()))):
        doubt = f"left out the columns {header.shown(unused)}; give the environment, or start a state's name with obs_"
    values, marks = _read(table, origin, states + nexts, actions, roles)
    if doubt:
        _warn(path, doubt)

    marks["acted"] = np.logical_or.reduce([~np.isnan(values[column]) for column in actions])
    _keep(splitting.in_order(marks), values, marks)
    if splitting.opens_without_action(marks):
        _warn(path, "each episode's first row has no action, so the others were read as the state after their action")
        values |= {column: np.roll(values[column], -1) for column in actions}
        marks["acted"] = np.roll(marks["acted"], -1)
    if (extra := splitting.past_the_end(marks)).any():
        _warn(path, f"cut {extra.sum():,} steps that follow the last of their episode")
        marks["acted"] &= ~extra  # the first of them holds the last observation
        _keep(~(extra & np.roll(extra, 1)), values, marks)
    starts = splitting.starts(marks)
    within_limits(episodes=len(starts))
    _check_cells(table, origin, values, marks, starts, states, actions, nexts)
    if origin.observation_space is not None and not roles[ENV_COLUMN]:
        _notice_strays(path, origin, {table.header[column]: values[column] for column in states}, marks["acted"])

    observations, taken_actions = (np.column_stack([values[column] for column in part]) for part in (states, actions))
    parts = []
    for start, stop in pairwise([*starts.tolist(), len(observations)]):
        rows, acted = observations[start:stop], marks["acted"][stop - 1]
        if acted and nexts and not np.isnan(after := [values[column][stop - 1] for column in nexts]).all():
            rows = np.vstack([rows, after])
        parts.append((rows, taken_actions[start : stop - (not acted)]))
    return _episodes(path, origin, marks, starts, parts)


def _header(table: Table) -> Header:
    samples = [table.sample(column) for column in range(len(table.header))]
    if not any(samples):
        raise ValueError("expected at least one episode, got no row below the header")
    # Money-style negatives, (1.5) and 1.5-, mark a column of numbers too, so that they are refused by name.
    return Header(table.header, [not any(cells.is_number(cell.strip("()-")) for cell in sample) for sample in samples])


def _origin(table: Table, header: Header, given: Origin) -> Origin:
    if not (named := [cell for column in header.with_role(ENV_COLUMN) for cell in table.sample(column)]):
        return given
    try:
        config = json.loads(named[0])
    except (ValueError, RecursionError):
        raise ValueError(f"expected JSON in the column {ENV_COLUMN}, got {named[0]!r:.80}") from None
    return given.unless_named(config_from(config))


def _read(
    table: Table, origin: Origin, numbers: list[int], actions: list[int], roles: dict[str, list[int]]
) -> tuple[dict[int, np.ndarray], Marks]:
    """The values of the `numbers` and `actions` columns, and the marks that those with `roles` make."""
    envs: dict[str, float] = {}
    names = {plain(name): action for action, name in enumerate(origin.action_names)}
    parsers: dict[int, Parser | None] = dict.fromkeys(numbers)
    parsers |= dict.fromkeys(
        actions, lambda text: names[name] if (name := plain(text)) in names else cells.number(text)
    )
    by_role = {"step": cells.number, ENV_COLUMN: cells.labeller(envs)} | dict.fromkeys(FLAG_ROLES, cells.flag)
    parsers |= {column: by_role.get(role) or cells.labeller({}) for role in roles for column in roles[role]}
    rows, values = table.read(parsers)
    if len(envs) > 1 or (envs and not table.sample(roles[ENV_COLUMN][0])):
        raise ValueError(f"expected one environment in the column {ENV_COLUMN}, in its first row")
    if unread := [column for role in FLAG_ROLES for column in roles[role] if column in table.faults]:
        row, text = table.faults[unread[0]]
        raise ValueError(f"row {row}: {table.header[unread[0]]} must be true or false, got {text!r:.80}")
    filled = {role: [values[c] for c in roles[role] if not np.isnan(values[c]).all()] for role in roles}
    marks = {"row": rows} | {role: columns[0] for role, columns in filled.items() if columns}
    if labelled := [column for role in LABEL_ROLES for column in filled[role]]:
        marks["label"] = splitting.labels(labelled)
    if "step" in marks and not np.isfinite(marks["step"]).all():
        del marks["step"]  # A clock in some other notation.
    return {column: values[column] for column in numbers + actions}, marks


def _keep(rows: np.ndarray | slice, *tables: dict) -> None:
    for columns in tables:
        columns.update({name: column[rows] for name, column in columns.items()})


def _check_cells(
    table: Table,
    origin: Origin,
    values: dict[int, np.ndarray],
    marks: Marks,
    starts: np.ndarray,
    states: list[int],
    actions: list[int],
    nexts: list[int],
) -> None:
    """Raise at the first state or action that is blank or unreadable. An episode's last row may lack its action."""
    rows, first = marks["row"], np.zeros(len(marks["row"]), bool)
    first[starts] = True
    needed = dict.fromkeys(states, True) | dict.fromkeys(actions, marks["acted"] | first | ~np.roll(first, -1))
    for column in [*states, *actions, *nexts]:
        row, text = table.faults.get(column, (0, ""))
        wrong = np.isnan(values[column]) & needed.get(column, False)
        if (wrong := wrong | (rows == row) if text else wrong).any():
            index = wrong.argmax()
            episode = starts.searchsorted(index, "right") - 1
            place = f"episode {episode}, step {index - starts[episode]} (row {rows[index]})"
            expected = "a number"
            if column in actions and origin.action_names:
                expected += f" or one of {', '.join(origin.action_names)}"
            elif column in actions and origin.config is None and text:
                expected += " (names need the environment: give it with --env, or env= in Python)"
            got = repr(text)[:80] if rows[index] == row else "a blank or NaN"
            raise ValueError(f"{place}: {table.header[column]} must be {expected}, got {got}")


def _notice_strays(path: Path, origin: Origin, columns: dict[str, np.ndarray], acted: np.ndarray) -> None:
    """Columns in another order, or in other units, often show as values that the environment cannot give."""
    assert origin.observation_space is not None
    for (name, column), low, high in zip(columns.items(), *bounds(origin.observation_space), strict=True):
        leeway = _LEEWAY * (high - low) if np.isfinite(high - low) else 1e-6
        if (outside := ((column < low - leeway) | (column > high + leeway)) & acted).any():
            found = f"{name!r} holds {column[outside.argmax()]:g}, but {origin.name} keeps it from {low:g} to {high:g}"
            _warn(path, f"{found}; are the columns in its order and units?")
            return


def _episodes(
    path: Path, origin: Origin, marks: Marks, starts: np.ndarray, parts: list[tuple[np.ndarray, np.ndarray]]
) -> Demos:
    flags = {role: np.logical_or.reduceat(splitting.flag(marks, role), starts) for role in FLAG_ROLES}
    kinds = [{role: flags[role][number] for role in ("fragment", "failed")} for number in range(len(parts))]
    if "terminated" in marks or {"done", "truncated"} <= set(marks):
        ends = flags["terminated"] if "terminated" in marks else flags["done"] & ~flags["truncated"]
        if "truncated" in marks and not (ends[-1] or flags["truncated"][-1]):
            cause = "it is neither terminated nor truncated, so the file may have been cut short"
            warnings.warn(f"{path}, episode {len(parts) - 1}: {cause}", stacklevel=2)
        return Demos([origin.episode(n, *part, ends[n], **kinds[n]) for n, part in enumerate(parts)], origin.config)
    done = list(flags["done"]) if "done" in marks else [False if cut else None for cut in flags["truncated"]]
    episodes = [origin.episode(n, *part, bool(done[n]), **kinds[n]) for n, part in enumerate(parts)]
    return Demos(origin.with_endings(episodes, done), origin.config)


def _warn(path: Path, doubt: str) -> None:
    warnings.warn(f"{path}: {doubt}", stacklevel=3)
