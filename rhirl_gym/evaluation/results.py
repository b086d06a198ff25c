"""The rows of a comparison: pooled over seeds, as a text table, and as a file."""

import csv
import json
import os
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from rhirl_gym import checks
from rhirl_gym.files import replacing

Row = dict[str, Any]
"""A JSON value for each of `COLUMNS`; None where it is unknown or does not apply."""

_FIGURES = (
    *("success_rate", "success_low", "success_high", "median_steps", "mean_return", "mean_obstacles"),
    *("decision_seconds", "demo_steps", "env_steps", "model_steps", "cpu_seconds"),
)
COLUMNS = ("agent", "horizon", "demos", "seed", "episodes", *_FIGURES, "true_reward", "warning", "error")
WIDTH = 80
_OPENINGS = {"json": b'[{"agent":', "csv": b"agent,horizon,demos,"}
"""How a file of rows begins, white space aside."""


def results_format(path: str | os.PathLike[str]) -> str:
    """The format that the name asks for. Earlier results may be replaced, but no other file, such as a CSV log."""
    kind = checks.one_of(f"the ending of {path}", Path(path).suffix[1:].lower(), _OPENINGS)
    if Path(path).exists():
        with open(path, "rb") as file:
            opening = b"".join(file.read(100).split())
        if opening and not opening.startswith(_OPENINGS[kind]):
            raise ValueError(f"{path} holds something other than a comparison's rows; choose another name")
    return kind


def save_rows(rows: Sequence[Row], path: str | os.PathLike[str]) -> None:
    kind = results_format(path)
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        if kind == "json":
            json.dump(rows, file, indent=2)
        else:
            csv.writer(file).writerows([COLUMNS, *([_inert(row[name]) for name in COLUMNS] for row in rows)])


def pooled(rows: Sequence[Row]) -> list[Row]:
    """The mean over seeds of the rows that did not fail. With several seeds, low and high are the worst and best."""
    groups: dict[tuple, list[Row]] = {}
    for row in rows:
        if row["error"] is None:
            groups.setdefault((row["agent"], row["horizon"], row["demos"]), []).append(row)
    means = []
    for group in groups.values():
        mean = group[0] | {name: fmean(row[name] for row in group) for name in _FIGURES if group[0][name] is not None}
        if len(rates := [row["success_rate"] for row in group]) > 1:
            mean |= {"success_low": min(rates), "success_high": max(rates)}
        means.append(mean | {"seeds": len(group)})
    return means


def label(row: Row) -> str:
    return row["agent"] if row["horizon"] is None else f"{row['agent']} h={row['horizon']}"


def spread_name(means: Sequence[Row]) -> str:
    """What `success_low` and `success_high` stand for in pooled rows."""
    seeds = {mean["seeds"] for mean in means}
    if seeds == {1}:
        return "95% interval"
    return f"worst to best of {max(seeds)} seeds" + "; 95% interval where only one finished" * (1 in seeds)


def table(rows: Sequence[Row]) -> str:
    """The pooled rows, a key to the columns, and every warning and failure."""
    lines, notes = [], []
    if means := pooled(rows):
        columns = [["", "agent", *map(label, means)]]
        columns += [
            [above, below, *("?" if mean[name] is None else show(mean[name]) for mean in means)]
            for above, below, name, show in _SHOWN
        ]
        ranges = ("{success_low:.0%}-{success_high:.0%}".format(**mean).replace("%", "") for mean in means)
        columns.insert(2, ["", "range", *ranges])
        widths = [max(map(len, column)) for column in columns]
        gap = "  " if sum(widths) + 2 * (len(widths) - 1) <= WIDTH else " "
        lines = [
            gap.join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for name, *cells in zip(*columns, strict=True)
        ]
        lines.insert(2, "-" * len(lines[0]))
        notes.append(
            f"Range of success: {spread_name(means)}. Hits: obstacles touched an episode. "
            "The last five columns are what each agent was given to learn from, and its training time."
        )
    for row in rows:
        for kind in ("warning", "error"):
            if row[kind]:
                demos = f", {row['demos']} demos" if row["demos"] else ""
                notes.append(f"{kind.capitalize()} in {label(row)}{demos}, seed {row['seed']}: {row[kind]}")
    return "\n".join([*lines, "", *(textwrap.fill(note, WIDTH) for note in notes)]).strip("\n")


def short(number: float) -> str:
    """About three digits."""
    return f"{number:.{2 if abs(number) < 9.995 else 1 if abs(number) < 99.95 else 0}f}"


def _count(number: float) -> str:
    for size, suffix in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if number >= size * 0.9995:
            return f"{number / size:.{int(number < 9.95 * size)}f}{suffix}"
    return f"{number:.0f}"


def _inert(value: Any) -> Any:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


_SHOWN: tuple[tuple[str, str, str, Callable[[Any], str]], ...] = (
    ("", "success", "success_rate", lambda rate: f"{min(rate, 0.99) if rate < 1 else rate:.0%}"),
    ("median", "steps", "median_steps", "{:.0f}".format),
    ("mean", "return", "mean_return", short),
    ("", "hits", "mean_obstacles", short),
    ("", "demos", "demos", str),
    ("env", "steps", "env_steps", _count),
    ("model", "steps", "model_steps", _count),
    ("true", "reward", "true_reward", lambda given: "yes" if given else "no"),
    ("CPU", "s", "cpu_seconds", lambda seconds: f"{seconds:.{int(seconds < 9.95)}f}"),
)
