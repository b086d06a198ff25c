"""The layers of a picture of a domain, each drawn on the axes that it is given: heat, landmarks, paths, arrows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Rectangle

from rhirl_gym.arrays import subsample
from rhirl_gym.envs.domain import Domain
from rhirl_gym.envs.scene import NIGHT, PURPLE, WHITE, Scene
from rhirl_gym.ui.insight import RewardMap, scene_of
from rhirl_gym.ui.plots.slices import Map, Slice
from rhirl_gym.ui.plots.style import plain

Plane = Domain | Scene | Slice | Map
MOST_NUMBERED = 12
_PATHS = 4


def draw_heat(ax: Axes, domain: Plane, heat: RewardMap) -> None:
    """A heat map and its colour bar. `RewardMap.of` makes one from any function of states."""
    (left, right, bottom, top), (low, high) = scene_of(domain).extent, heat.limits
    image = ax.imshow(
        heat.values.T,
        "viridis",
        vmin=low,
        vmax=high,
        origin="lower",
        extent=(left, right, bottom, top),
        aspect=ax.get_aspect(),
    )
    ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.03, 1)), label=plain(heat.title))


def draw_domain(ax: Axes, domain: Plane) -> None:
    """Labelled axes and landmarks. Over a heat map, cells are outlined rather than filled, to let it show."""
    scene = scene_of(domain)
    outlined = scene.tiled and bool(ax.images)
    left, right, bottom, top = np.transpose([scene.extent, *(mark.box for mark in scene.landmarks())])
    ax.set(xlim=(left.min(), right.max()), ylim=(bottom.min(), top.max()))
    ax.set(xlabel=plain(scene.labels[0]), ylabel=plain(scene.labels[1]))
    ax.set_aspect("equal" if scene.to_scale else "auto")
    if scene.tiled:
        ax.locator_params(integer=True)
    points_a_unit = min(ax.bbox.size / np.diff(scene.extent)[::2]) * 72 / ax.figure.dpi
    for mark in scene.landmarks():
        left, right, bottom, top = mark.box
        filled = not outlined or mark.goal
        layer = _PATHS + 1 if scene.tiled and mark.goal else 1  # or the paths that end there would hide it
        box = Rectangle((left, bottom), right - left, top - bottom, linewidth=0.4, in_layout=False, zorder=layer)
        box.set(fill=filled, facecolor=mark.colour, edgecolor=NIGHT if filled else WHITE)
        ax.add_artist(box)
        dark = not filled or np.dot(to_rgb(mark.colour), (0.3, 0.59, 0.11)) < 0.4
        ax.text(
            (left + right) / 2,
            (bottom + top) / 2,
            plain(mark.label),
            color=WHITE if dark else NIGHT,
            fontsize=min(10, 0.7 * points_a_unit) if scene.tiled else 10,
            rotation=0 if scene.to_scale else 90,
            ha="center",
            va="center_baseline" if scene.to_scale else "center",
            path_effects=[] if filled else [patheffects.withStroke(linewidth=1, foreground=NIGHT)],
            in_layout=False,
            zorder=layer,
        )


def draw_paths(
    ax: Axes, paths: Iterable[np.ndarray], label: str, colour: str, dashes: Any = "-", width: float = 1.6
) -> None:
    """Paths [T, D] as one series, with a dot on each start. The edge keeps them visible on any background."""
    edge = [patheffects.withStroke(linewidth=width + 1.2, foreground=WHITE if colour == NIGHT else NIGHT)]
    for number, path in enumerate(paths):
        ax.plot(
            *path[:, :2].T,
            color=colour,
            linestyle=dashes,
            linewidth=width,
            marker="o",
            markersize=3 + width,
            markevery=[0],
            path_effects=edge,
            label=None if number else plain(label),
            clip_on=False,
            zorder=_PATHS,
        )


def draw_arrows(ax: Axes, places: np.ndarray, moves: np.ndarray, length: float) -> None:
    """An arrow of the same length at each of places [N, 2], the way of its move [N, 2]; a dot where there is none."""
    sizes = np.linalg.norm(moves, axis=1, keepdims=True)
    arrows = length * moves / np.where(sizes > 0, sizes, 1)
    style: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "pivot": "middle", "width": 0.004}
    ax.quiver(*places.T, *arrows.T, color=WHITE, edgecolor=NIGHT, linewidth=0.3, alpha=0.8, zorder=0.5, **style)


def draw_route(ax: Axes, line: np.ndarray, waypoints: np.ndarray) -> None:
    """A route's line [M, 2] and its waypoints [W, 2], numbered in order. Of many, only the turns are."""
    draw_paths(ax, [line], "route", PURPLE, width=4.5)
    if len(waypoints) > MOST_NUMBERED:
        waypoints = waypoints[np.pad(np.diff(waypoints, 2, axis=0).any(axis=1), 1, constant_values=True)]
    numbers: dict[tuple, list[str]] = {}
    for number, place in enumerate(subsample(waypoints, MOST_NUMBERED).tolist(), 1):
        numbers.setdefault(tuple(place), []).append(str(number))
    for (x, y), passes in numbers.items():
        disc = {"boxstyle": "circle,pad=0.2", "facecolor": WHITE, "edgecolor": PURPLE}
        ax.text(x, y, ",".join(passes), size=8, ha="center", va="center", bbox=disc, zorder=_PATHS + 2, in_layout=False)
