"""Abbeel and Ng's two gridworld figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rhirl_gym.ui.plots.style import COLOURS, DASHES


def gridworld_figures(gridworld: dict[str, Any]) -> dict[str, Figure]:
    """From the "gridworld" of the results."""
    rewards, counts = gridworld["rewards"], gridworld["demonstrations"]
    iterations = range(len(rewards[0]["distances"]["projection"]))
    speed, ax = _curves(iterations, [reward["distances"] for reward in rewards], "Convergence", "")
    ax.set(xlabel="iteration", ylabel="distance to the expert's feature expectations", yscale="log")
    worth, ax = _curves(counts, [reward["values"] for reward in rewards], "Demonstrations needed", "o")
    ax.set(xlabel="demonstrations", ylabel="value, as a share of the expert's", xscale="log", ylim=(0, 1.03))
    ax.set_xticks(counts, [f"{count:,}" for count in counts])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return {"gridworld_iterations": speed, "gridworld_demonstrations": worth}


def _curves(xs: Sequence[int], runs: list[dict[str, list[float]]], title: str, marker: str) -> tuple[Figure, Axes]:
    """For each name in the runs, a line through their means and a band over their range."""
    figure = Figure((6.4, 4.6), layout="constrained")
    ax = figure.subplots()
    for name, colour, dashes in zip(runs[0], COLOURS, DASHES, strict=False):
        ys = np.array([run[name] for run in runs])
        label = name.replace("_", "-").capitalize()
        ax.plot(xs, ys.mean(axis=0), color=colour, linestyle=dashes, marker=marker, label=label)
        ax.fill_between(xs, ys.min(axis=0), ys.max(axis=0), color=colour, alpha=0.15, linewidth=0)
    ax.set_title(f"{title}: mean and range of {len(runs)} gridworlds")
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure, ax
