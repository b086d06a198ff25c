"""A comparison's table as bars, or as curves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from rhirl_gym import checks
from rhirl_gym.evaluation.results import Row, label, pooled, short, spread_name
from rhirl_gym.ui.plots.style import COLOURS, DASHES, plain, tidy

AXES = {"demos": "demonstrations", "horizon": "horizon", "steps": "steps in the real environment"}
"""What curves can be drawn against."""
_MEASURES = {"success": ("success_rate", "success (%)", 100), "return": ("mean_return", "mean return", 1)}
"""The figures that have intervals: the column, the heading and the scale of each."""
_PANELS = {
    "median_steps": ("median steps", "{:.0f}".format),
    "mean_obstacles": ("obstacles an episode", short),
    "cpu_seconds": ("training (CPU seconds)", short),
}
_KINDS = {
    False: ("learned from demonstrations", COLOURS[0], ""),
    True: ("trained on the true reward", COLOURS[1], "//"),
    None: ("your own", COLOURS[2], ".."),
}
"""The name, colour and hatching for each value of `true_reward`."""


def plot_comparison(rows: Sequence[Row], title: str = "", against: str | None = None) -> Figure:
    """The `rows` of a `Comparison`, pooled over seeds.

    By default they are bars: success, return, steps, obstacles and training time. `against` "demos", "horizon" or
    "steps" (in the real environment), success and return are curves.
    """
    if not (means := pooled(rows)):
        raise ValueError("expected at least one finished row to draw, got none")
    measures = [name for name, (column, *_) in _MEASURES.items() if any(mean[column] is not None for mean in means)]
    if against is None:
        figure = _bars(means, measures)
    else:
        figure = _curves(means, measures, checks.one_of("against", against, AXES))
    figure.suptitle(plain(title))
    return figure


def _measured(means: Sequence[Row], measure: str) -> np.ndarray:
    """The lows, the means and the highs [3, R], as they are drawn; NaN where unknown."""
    column, _, scale = _MEASURES[measure]
    columns = f"{measure}_low", column, f"{measure}_high"
    return scale * np.array([[mean[name] for mean in means] for name in columns], float)


def _bars(means: Sequence[Row], measures: Sequence[str]) -> Figure:
    figure = Figure(figsize=(11, 1.7 + 0.32 * len(means)), layout="constrained")
    ratios = [2] * len(measures) + [1] * len(_PANELS)
    axes = figure.subplots(1, len(ratios), sharey=True, width_ratios=ratios)
    _, colours, hatches = zip(*(_KINDS[mean["true_reward"]] for mean in means), strict=True)
    look = {"color": colours, "hatch": hatches, "edgecolor": "white", "height": 0.7}
    places = np.arange(len(means))

    for ax, measure in zip(axes, measures, strict=False):
        low, mean_values, high = _measured(means, measure)
        ax.barh(places, mean_values, xerr=np.abs([mean_values - low, high - mean_values]), capsize=3, **look)
        ax.set_xlabel(f"{_MEASURES[measure][1]}\n{spread_name(means)}")
        if measure == "success":
            for place, rate in enumerate(mean_values):
                ax.text(103, place, "?" if np.isnan(rate) else f"{rate:.0f}%", va="center", size="small")
            ax.set(xlim=(0, 118), xticks=range(0, 101, 25))
    several = len({mean["demos"] for mean in means if mean["demos"]}) > 1
    names = [label(mean) + (f", demos: {mean['demos']}" if several and mean["demos"] else "") for mean in means]
    axes[0].set_yticks(places, map(plain, names))
    axes[0].invert_yaxis()

    for ax, (name, (heading, shown)) in zip(axes[len(measures) :], _PANELS.items(), strict=True):
        values = [mean[name] for mean in means]
        bars = ax.barh(places, [value or 0 for value in values], **look)
        ax.bar_label(bars, ["?" if value is None else shown(value) for value in values], padding=3, size="small")
        ax.set(xlabel=heading, xlim=(0, 1.35 * max(value or 0 for value in values) or 1))
    for ax in axes:
        tidy(ax)
    if len(kinds := dict.fromkeys(_KINDS[mean["true_reward"]] for mean in means)) > 1:
        keys = [Patch(label=name, facecolor=colour, hatch=hatch, edgecolor="white") for name, colour, hatch in kinds]
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


def _curves(means: Sequence[Row], measures: Sequence[str], against: str) -> Figure:
    """A curve for each agent and each value of the other swept settings. One that `against` leaves alone is level."""
    swept, column = ("budget", "env_steps") if against == "steps" else (against, against)
    several = against != "demos" and len({mean["demos"] for mean in means if mean["demos"]}) > 1
    series: dict[str, list[Row]] = {}
    means = [m | {"agent": f"{m['agent']} h=auto", "horizon": None} if m["horizon"] == "auto" else m for m in means]
    for mean in sorted(means, key=lambda mean: mean[column] or 0):
        name = label(mean | {swept: None}) + (f", demos: {mean['demos']}" if several and mean["demos"] else "")
        series.setdefault(name, []).append(mean)
    figure = Figure(figsize=(2.5 + 4 * len(measures), 3.8), layout="constrained")
    for ax, measure in zip(figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True):
        drawn = []
        for number, (name, points) in enumerate(series.items()):
            look = {"label": plain(name), "color": COLOURS[number % len(COLOURS)], "ls": DASHES[number % len(DASHES)]}
            low, values, high = _measured(points, measure)
            xs = [point[column] for point in points]
            if None in xs or (against == "demos" and xs == [0]):
                ax.axhspan(low[0], high[0], color=look["color"], alpha=0.1, lw=0)
                ax.axhline(values[0], **look)
            else:
                errors = np.abs([values - low, high - values])
                ax.errorbar(xs, values, errors, marker="os^Dv"[number % 5], capsize=3, elinewidth=0.8, **look)
                drawn += xs
        ax.set(xlabel=AXES[against], ylabel=f"{_MEASURES[measure][1]}\n{spread_name(means)}")
        _frame(ax, sorted(set(drawn)), against, measure)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def _frame(ax: Axes, xs: Sequence[float], against: str, measure: str) -> None:
    if against == "steps" and (positive := [x for x in xs if x]) and positive[-1] > 20 * positive[0]:
        ax.set_xscale("symlog", linthresh=positive[0])
    elif against != "steps" and len(xs) <= 10:
        if xs and xs[-1] > 8 * xs[0] > 0:
            ax.set_xscale("log")
        ax.set_xticks(xs, map(str, xs))
        ax.minorticks_off()
    if measure == "success":
        ax.set_ylim(-3, 103)
    tidy(ax)
    ax.grid(axis="y", color="0.9")
