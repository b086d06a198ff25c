"""The rows of a comparison: pooled over seeds, and as a text table."""

import math
import textwrap
from collections.abc import Callable, Sequence
from statistics import fmean, stdev
from typing import Any

from rhirl_gym.evaluation.scoring import wilson_interval

Row = dict[str, Any]
"""A JSON value for each of `COLUMNS`; None where it is unknown or does not apply."""

_FIGURES = (
    *("success_rate", "success_low", "success_high", "median_steps", "mean_return", "return_low", "return_high"),
    *("mean_obstacles", "decision_seconds", "demo_steps", "env_steps", "model_steps", "cpu_seconds"),
)
COLUMNS = ("agent", "horizon", "demos", "budget", "seed", "episodes", *_FIGURES, "true_reward", "warning", "error")
WIDTH = 80


def pooled(rows: Sequence[Row]) -> list[Row]:
    """The mean over seeds of the rows that did not fail. With several seeds, low and high are intervals over them."""
    groups: dict[tuple, list[Row]] = {}
    for row in rows:
        if row["error"] is None:
            groups.setdefault((row["agent"], row["horizon"], row["demos"], row.get("budget")), []).append(row)
    return list(map(_mean_row, groups.values()))


def _mean_row(group: list[Row]) -> Row:
    figures = {
        name: [row[name] for row in group] for name in _FIGURES if all(row.get(name) is not None for row in group)
    }
    mean = group[0] | dict.fromkeys(_FIGURES) | {name: fmean(values) for name, values in figures.items()}
    if len(group) > 1:
        mean["return_low"], mean["return_high"] = mean_interval(figures.get("mean_return", ()))
        if "success_rate" in figures:
            # Seeds that agree exactly would give no width, so it is at least that of all their episodes together.
            ends: list[Any] = [*mean_interval(figures["success_rate"])]
            ends += wilson_interval(fmean(figures["success_rate"]), sum(row["episodes"] for row in group))
            mean["success_low"], mean["success_high"] = max(0.0, min(ends)), min(1.0, max(ends))
    return mean | {"seeds": len(group)}


def mean_interval(values: Sequence[float]) -> tuple[float, float] | tuple[None, None]:
    """Student's 95% interval for the mean; one value has none."""
    from scipy.special import stdtrit

    if len(values) < 2 or not all(map(math.isfinite, values)):
        return None, None
    margin = float(stdtrit(len(values) - 1, 0.975)) * stdev(values) / math.sqrt(len(values))
    return fmean(values) - margin, fmean(values) + margin


def label(row: Row) -> str:
    horizon = "" if row["horizon"] is None else f" h={row['horizon']}"
    return row["agent"] + horizon + ("" if row.get("budget") is None else f" <={_count(row['budget'])}")


def spread_name(means: Sequence[Row]) -> str:
    """What the lows and highs of pooled rows stand for."""
    seeds = {mean["seeds"] for mean in means}
    if seeds == {1}:
        return "95% intervals over episodes"
    return f"95% intervals over {max(seeds)} seeds" + ", or over episodes where only one finished" * (1 in seeds)


def table(rows: Sequence[Row]) -> str:
    """The pooled rows, a key to the columns, and every warning and failure."""
    lines, notes = [], []
    if means := pooled(rows):
        columns = [["", "agent", *map(label, means)]]
        columns += [
            [above, below, *("?" if mean[name] is None else show(mean) for mean in means)]
            for above, below, name, show in _SHOWN
        ]
        widths = [max(map(len, column)) for column in columns]
        gap = "  " if sum(widths) + 2 * (len(widths) - 1) <= WIDTH else " "
        lines = [
            gap.join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for name, *cells in zip(*columns, strict=True)
        ]
        lines.insert(2, "-" * len(lines[0]))
        notes.append(
            f"Range and +-: {spread_name(means)}. Hits: obstacles touched an episode. "
            "The last five columns are what each agent was given to learn from, and its training time."
        )
        if any(mean["success_rate"] is None for mean in means):
            notes.append('Success is ? where the environment has no measure of it, such as info["is_success"].')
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


def _percent(rate: float) -> str:
    return f"{min(rate, 0.99) if rate < 1 else rate:.0%}"


_SHOWN: tuple[tuple[str, str, str, Callable[[Row], str]], ...] = (
    ("", "success", "success_rate", lambda row: _percent(row["success_rate"])),
    ("", "range", "success_low", lambda row: f"{100 * row['success_low']:.0f}-{100 * row['success_high']:.0f}"),
    ("median", "steps", "median_steps", "{0[median_steps]:.0f}".format),
    ("mean", "return", "mean_return", lambda row: short(row["mean_return"])),
    ("", "+-", "return_high", lambda row: short(row["return_high"] - row["mean_return"])),
    ("", "hits", "mean_obstacles", lambda row: short(row["mean_obstacles"])),
    ("", "demos", "demos", "{0[demos]}".format),
    ("env", "steps", "env_steps", lambda row: _count(row["env_steps"])),
    ("model", "steps", "model_steps", lambda row: _count(row["model_steps"])),
    ("true", "reward", "true_reward", lambda row: "yes" if row["true_reward"] else "no"),
    ("CPU", "s", "cpu_seconds", lambda row: f"{row['cpu_seconds']:.{int(row['cpu_seconds'] < 9.95)}f}"),
)
"""Each column's two lines of heading, the figure without which it is unknown, and its text."""
