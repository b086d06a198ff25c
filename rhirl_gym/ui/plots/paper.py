"""The paper's Figures 1 to 4, and its thesis: success and cost against the horizon."""

from statistics import fmean
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.stats import spearmanr

from rhirl_gym.agents.rhirl import PaperRHIRL
from rhirl_gym.envs.offered import model_of
from rhirl_gym.envs.scene import BLUE, GREEN, NIGHT, ORANGE, PURPLE, RED
from rhirl_gym.evaluation.paper.experiments import (
    AT_REST,
    BAD_DRIVE,
    CAR,
    FLIGHTS,
    HARD_START,
    LANDER,
    NAVIGATION,
    WALKS,
    Experiment,
    Lesson,
)
from rhirl_gym.evaluation.paper.objective import Objective
from rhirl_gym.evaluation.paper.reproduction import RANDOM_STARTS
from rhirl_gym.evaluation.paper.tables import learner_name
from rhirl_gym.rollouts.collecting import collect
from rhirl_gym.ui.insight import RewardMap
from rhirl_gym.ui.plots.plane import draw_domain, draw_heat, draw_paths
from rhirl_gym.ui.plots.reward import plot_reward
from rhirl_gym.ui.plots.style import DASHES

_LEVELS = {"mlp": (ORANGE, DASHES[2]), "rhirl": (GREEN, DASHES[1])}
"""The learners drawn as level lines."""


def paper_figures(tables: list[dict[str, Any]]) -> dict[str, Figure]:
    """Figures 1 to 4 on the fixed demonstrations, and the curves in each experiment's `Outcome.summary`."""
    figures = {f"figure{n}": draw() for n, draw in enumerate((_walks, _reward_and_value, _drive, _flights), 1)}
    return figures | {"horizons": _horizons(tables)}


def _walks() -> Figure:
    figure, ax = _demonstrated(NAVIGATION, WALKS, (5.5, 5.5))
    ax.set_title("Figure 1. The four scripted walks")
    return figure


def _reward_and_value() -> Figure:
    agent, figure = _taught(NAVIGATION, WALKS, 6), Figure((12, 4), layout="constrained")
    grid, objective, learned = agent.model, Objective(agent.model), agent.reward
    panels = {"(a) Objective reward": objective.reward, "(b) Its value": objective.value, "(c) Learned, h=6": learned}
    for ax, (title, function) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        values = RewardMap.of(function, grid, "").values
        floor = np.percentile(values, 1)  # a few walled-in cells would take up the value's whole scale
        draw_heat(ax, grid, RewardMap(values.clip(floor), ""))
        ax.set(title=title, aspect="equal")
    a, b = (spearmanr(learned(grid.states), true(grid.states))[0] for true in (objective.reward, objective.value))
    figure.suptitle(f"Figure 2. The learned reward's rank correlation is {a:.2f} with (a) and {b:.2f} with (b)")
    return figure


def _drive() -> Figure:
    agent, figure = _taught(CAR, BAD_DRIVE, 1), Figure((7, 4.6), layout="constrained")
    ax = plot_reward(agent, BAD_DRIVE.fixed(agent.env), starts=[AT_REST], label="RHIRL h=1", ax=figure.subplots())
    ax.set_title("Figure 3. The reward learned from the bad demonstration")
    return figure


def _flights() -> Figure:
    figure, ax = _demonstrated(LANDER, FLIGHTS, (7.5, 4.6))
    for horizon, colour, dashes in zip((1, 3, 5), (RED, PURPLE, BLUE), DASHES[2::-1], strict=True):
        agent = _taught(LANDER, FLIGHTS, horizon)
        (flight,) = collect(agent, agent.env, starts=[HARD_START])
        ending = f"{len(flight)} steps" if flight.terminated else "no landing"
        draw_paths(ax, [flight.observations], f"h={horizon}: {ending}", colour, dashes)
    ax.set_title("Figure 4. Flights from the hard start", pad=10)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _taught(experiment: Experiment, lesson: Lesson, horizon: int) -> PaperRHIRL:
    env = gym.make(experiment.env_id)
    return PaperRHIRL(env, horizon, check=False).fit(lesson.fixed(env))


def _demonstrated(experiment: Experiment, lesson: Lesson, size: tuple[float, float]) -> tuple[Figure, Axes]:
    env, figure = gym.make(experiment.env_id), Figure(size, layout="constrained")
    draw_domain(ax := figure.subplots(), model_of(env))
    draw_paths(ax, (episode.observations for episode in lesson.fixed(env)), "demonstrations", NIGHT)
    return figure, ax


def _horizons(tables: list[dict[str, Any]]) -> Figure:
    lessons = [(table["measure"], *lesson) for table in tables for lesson in table["random_starts"].items()]
    figure = Figure((12, 7), layout="constrained")
    for axes, (measure, name, curve) in zip(figure.subplots(3, len(lessons), sharex="col").T, lessons, strict=True):
        for ax, quantity in zip(axes, ("success", "cost", "cpu_seconds"), strict=True):
            _against_horizon(ax, curve, quantity)
        success, cost, time = axes
        success.set(title=name.capitalize(), ylabel="reaches the goal", ylim=(-0.05, 1.05))
        success.yaxis.set_major_formatter(PercentFormatter(1))
        cost.set(ylabel=f"{measure}, if it mostly does", ylim=(-0.03 * cost.get_ylim()[1], None))
        time.set(ylabel="training CPU seconds", yscale="log", xlabel="horizon")
    figure.suptitle(f"{RANDOM_STARTS} random starts after each of {len(curve[0]['success'])} sets of demonstrations")
    figure.legend(*success.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return figure


def _against_horizon(ax: Axes, curve: list[dict[str, Any]], quantity: str) -> None:
    """A dot for each set and a line through their means. Horizons are evenly spaced, whatever their values."""
    recipe = {point["horizon"]: _values(point, quantity) for point in curve if point["horizon"] is not None}
    for place, values in enumerate(recipe.values()):
        ax.plot([place] * len(values), values, ".", color=BLUE, alpha=0.3, label=None if place else "One set")
    means = [fmean(values or [np.nan]) for values in recipe.values()]
    ax.plot(means, "o-", color=BLUE, label="The paper's recipe")
    for point in curve:
        if (look := _LEVELS.get(point["learner"])) and (values := _values(point, quantity)):
            ax.axhline(fmean(values), color=look[0], linestyle=look[1], label=learner_name(point["learner"]))
    ax.set_xticks(range(len(recipe)), map(str, recipe))
    ax.spines[["top", "right"]].set_visible(False)


def _values(point: dict[str, Any], quantity: str) -> list[float]:
    """One for each set. An agent that mostly fails has no cost: its few successes are from the easiest starts."""
    pairs = zip(point[quantity], point["success"], strict=True)
    return [value for value, success in pairs if quantity != "cost" or success >= 0.5]
