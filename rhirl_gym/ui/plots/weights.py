"""The figure of an agent's explanation."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rhirl_gym.envs.scene import BLUE, GREY, SLATE
from rhirl_gym.learning.explaining import Influence
from rhirl_gym.ui.plots.style import new_axes, plain, tidy


def plot_weights(agent: Any, *, ax: Axes | None = None) -> Axes:
    """Draw `agent.explain()`: what matters most to its decisions, and beside each its weight, with its bounds."""
    if not hasattr(agent, "explain"):
        raise ValueError(f"expected an agent with weights on features; this {type(agent).__name__} has none")
    explanation = agent.explain()
    influences, shown = explanation.influences, explanation.main or explanation.influences[:1]
    ax = ax or new_axes((9, 1.2 + 0.42 * len(shown)))
    colours = [GREY if each.sure is False else SLATE for each in shown]
    bars = ax.barh(range(len(shown)), [100 * each.effect for each in shown], 0.7, color=colours)
    ax.bar_label(bars, fmt="%.0f%%", padding=2, size=8)
    ax.set_yticks(range(len(shown)), [plain(textwrap.fill(each.label, 44)) for each in shown], size=9)
    title = "What matters" + f" ({len(shown)} of {len(influences)})" * (len(shown) < len(influences))
    ax.set_title(title, loc="left")
    ax.set_xlabel("decisions that change without it", loc="left")
    ax.set(xticks=[], xlim=(0, max(250 * shown[0].effect, 1)), ylim=(len(shown) - 0.4, -0.6))
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    _draw_weights(ax.inset_axes((0.5, 0, 0.5, 1), ylim=ax.get_ylim()), shown)
    return ax


def _draw_weights(ax: Axes, shown: list[Influence]) -> None:
    sizes = [abs(each.weight) or 1 for each in shown]
    if max(sizes) > 20 * np.median(sizes):  # lest one weight dwarf all
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(np.median(sizes))))
    for row, each in enumerate(shown):
        colour = GREY if each.sure is False else BLUE
        ax.plot(each.weight, row, "o", color=colour, markersize=5)
        if each.bounds:
            ax.plot(each.bounds, [row, row], color=colour, linewidth=1.5)
    ax.axvline(0, color="0.2", linewidth=0.8)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.tick_params(axis="x", labelsize=8)
    bounded = any(each.bounds for each in shown)
    title, note = "Weight" + ", with 95% bounds" * bounded, "unsure if its bounds cross zero" * bounded
    ax.set(yticks=[], title=title, xlabel=note)
    ax.spines["left"].set_visible(False)
    tidy(ax)
