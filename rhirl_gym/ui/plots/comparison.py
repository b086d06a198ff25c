"""A comparison's table as bars."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from rhirl_gym.evaluation.results import Row, label, pooled, short, spread_name
from rhirl_gym.ui.plots.style import COLOURS, plain, tidy

_PANELS = {
    "median_steps": ("median steps", "{:.0f}".format),
    "mean_obstacles": ("obstacles an episode", short),
    "cpu_seconds": ("training (CPU seconds)", short),
}
_KINDS = {
    False: ("learned from demonstrations", COLOURS[0], ""),
    True: ("trained on the true reward", COLOURS[1], "//"),
    None: ("your own policy", COLOURS[2], ".."),
}
"""The name, colour and hatching for each value of `true_reward`."""


def plot_comparison(rows: Sequence[Row], title: str = "") -> Figure:
    """Success, steps, obstacles and training time for the `rows` of a `Comparison`, pooled over seeds."""
    if not (means := pooled(rows)):
        raise ValueError("expected at least one finished row to draw, got none")
    figure = Figure(figsize=(10, 1.5 + 0.32 * len(means)), layout="constrained")
    axes = figure.subplots(1, 1 + len(_PANELS), sharey=True, width_ratios=[2] + [1] * len(_PANELS))
    _, colours, hatches = zip(*(_KINDS[mean["true_reward"]] for mean in means), strict=True)
    look = {"color": colours, "hatch": hatches, "edgecolor": "white", "height": 0.7}
    places = np.arange(len(means))

    low, rate, high = (100 * np.array([mean[f"success_{part}"] for mean in means]) for part in ("low", "rate", "high"))
    axes[0].barh(places, rate, xerr=np.abs([rate - low, high - rate]), capsize=3, **look)
    for place in places:
        axes[0].text(103, place, f"{rate[place]:.0f}%", va="center", size="small")
    axes[0].set(xlim=(0, 115), xticks=range(0, 101, 25), xlabel=f"success (%), {spread_name(means)}")
    several = len({mean["demos"] for mean in means if mean["demos"]}) > 1
    names = [label(mean) + (f", demos: {mean['demos']}" if several and mean["demos"] else "") for mean in means]
    axes[0].set_yticks(places, map(plain, names))
    axes[0].invert_yaxis()

    for ax, (name, (heading, shown)) in zip(axes[1:], _PANELS.items(), strict=True):
        values = [mean[name] for mean in means]
        bars = ax.barh(places, [value or 0 for value in values], **look)
        ax.bar_label(bars, ["?" if value is None else shown(value) for value in values], padding=3, size="small")
        ax.set(xlabel=heading, xlim=(0, 1.35 * max(value or 0 for value in values) or 1))
    for ax in axes:
        tidy(ax)
    if len(kinds := dict.fromkeys(_KINDS[mean["true_reward"]] for mean in means)) > 1:
        keys = [Patch(label=name, facecolor=colour, hatch=hatch, edgecolor="white") for name, colour, hatch in kinds]
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    figure.suptitle(plain(title))
    return figure
