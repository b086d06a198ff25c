"""Figures of what an agent has learned."""

import os
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.demos.checking import check_spaces
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats import load_demos
from rhirl_gym.envs.scene import BLUE, ORANGE, PURPLE, RED, SKY, SLATE, WHITE
from rhirl_gym.rollouts.collecting import collect
from rhirl_gym.ui.insight import domain_of, reward_map
from rhirl_gym.ui.plots.plane import draw_domain, draw_heat, draw_paths
from rhirl_gym.ui.plots.style import DASHES, plain, tidy

MOST_WEIGHTS = 40
_FRESH = 2**32
"""Added to the seed, so that the paths do not begin where demonstrations with that seed did."""


def plot_reward(
    agent: Any,
    demos: Demos | str | os.PathLike[str] | None = None,
    *,
    env: gym.Env | None = None,
    starts: ArrayLike | None = None,
    episodes: int = 4,
    seed: int = 0,
    others: Mapping[str, Any] | None = None,
    label: str = "agent",
    ax: Axes | None = None,
) -> Axes:
    """Draw the learned reward over the domain, with the demonstrations and the agent's paths on top.

    The agent flies from each of `starts` [E, D], or else from `episodes` seeded starts; so do the `others`, which
    are agents by name. An agent with no reward, such as a clone, gets its paths alone.
    """
    env = env or getattr(agent, "env", None)
    if not isinstance(env, gym.Env) or (domain := domain_of(env)) is None:
        raise ValueError(f"a reward is drawn over one of rhirl_gym's own environments, got {env}")
    if isinstance(demos, str | os.PathLike):
        demos = load_demos(demos, env)
    demos = check_spaces(demos, env) if demos else None
    fliers = {label: agent, **(others or {})} if episodes or starts is not None else {}
    seed = checks.whole("seed", seed) + _FRESH
    flights = {name: collect(flier, env, episodes, seed, starts=starts) for name, flier in fliers.items()}
    heat = reward_map(agent, env)

    ax = ax or _new_axes((8, 7 if domain.scene().tiled else 5))
    if heat is not None:
        draw_heat(ax, domain, heat)
    draw_domain(ax, domain)
    ax.set_title("Learned reward" if heat else "Paths only: this agent has no reward of states")
    draw_paths(ax, (episode.observations for episode in demos or ()), "demonstrations", WHITE, width=3)
    for (name, flown), colour, dashes in zip(flights.items(), cycle((ORANGE, SKY, PURPLE, RED, BLUE)), cycle(DASHES)):
        draw_paths(ax, (episode.observations for episode in flown), name, colour, dashes)
    if ax.lines:
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=3.6, ncols=4, frameon=False)
    return ax


def plot_weights(agent: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the reward's weights by name, largest first."""
    if not has_named_weights(agent):
        raise ValueError(f"expected an agent with one weight for each feature; this {type(agent).__name__} has none")
    weights = np.asarray(agent.weights)
    shown = np.argsort(-abs(weights), kind="stable")[:MOST_WEIGHTS]
    ax = ax or _new_axes((6, 1.2 + 0.22 * len(shown)))
    bars = ax.barh(range(len(shown)), weights[shown], color=SLATE)
    labels = [f"{weight:{'.0f' if abs(weight) >= 100 else '.3g'}}" for weight in weights[shown].round(3) + 0]
    ax.bar_label(bars, labels, padding=2, size=8)
    ax.use_sticky_edges = False
    ax.margins(x=0.25)  # room for those labels
    ax.set_yticks(range(len(shown)), [plain(agent.feature_names[index]) for index in shown], fontsize=9)
    ax.axvline(0, color="0.2", linewidth=0.8)
    title = "Weights" if len(shown) == len(weights) else f"The {len(shown)} largest of {len(weights)} weights"
    ax.set(title=title, xlabel="weight", ylim=(len(shown) - 0.4, -0.6))
    tidy(ax)
    return ax


def agent_figure(agent: Any, demos: Demos | None, env: gym.Env, **paths: Any) -> Figure:
    """Whichever of the reward and the weights can be drawn, side by side."""
    domain, weighted = domain_of(env), has_named_weights(agent)
    if domain is None and not weighted:
        raise ValueError("nothing to plot: the agent has no named weights, and its environment is not one of our three")
    widths = [8.5] * (domain is not None) + [4] * weighted
    height = 7.5 if domain is not None and domain.scene().tiled else 5.2
    figure = Figure((sum(widths) + 1, height), layout="constrained")
    axes = figure.subplots(1, len(widths), width_ratios=widths, squeeze=False)[0]
    if domain is not None:
        plot_reward(agent, demos, env=env, ax=axes[0], **paths)
    if weighted:
        plot_weights(agent, ax=axes[-1])
    return figure


def has_named_weights(agent: Any) -> bool:
    return np.shape(getattr(agent, "weights", 0)) == (len(getattr(agent, "feature_names", ())),)


def _new_axes(size: tuple[float, float]) -> Axes:
    """Through pyplot, so that `plt.show()` and notebooks display it."""
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]
