"""Figures of what an agent has learned."""

import os
from collections.abc import Mapping, Sequence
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
from rhirl_gym.envs.domain import Domain
from rhirl_gym.envs.offered import model_of
from rhirl_gym.envs.scene import BLUE, GREEN, ORANGE, RED, SKY, WHITE, Scene
from rhirl_gym.rewards.basis import state_names
from rhirl_gym.rollouts.collecting import collect
from rhirl_gym.spaces import Spaces, checked_env
from rhirl_gym.ui.insight import RewardMap, domain_of, has_reward
from rhirl_gym.ui.plots.plane import draw_arrows, draw_domain, draw_heat, draw_paths, draw_route
from rhirl_gym.ui.plots.slices import Map, Slice, numbered
from rhirl_gym.ui.plots.style import DASHES, new_axes
from rhirl_gym.ui.plots.weights import plot_weights

MOST_ARROWS = 30
"""Along a side."""
ARROW_STEPS, ARROW_TRIES = 10, 64
_FRESH = 2**32
"""Added to the seed, so that the paths do not begin where demonstrations with that seed did."""


def plot_reward(
    agent: Any,
    demos: Demos | str | os.PathLike[str] | None = None,
    *,
    env: gym.Env | None = None,
    variables: Sequence[str | int] | None = None,
    starts: ArrayLike | None = None,
    episodes: int = 4,
    seed: int = 0,
    others: Mapping[str, Any] | None = None,
    label: str = "agent",
    arrows: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the learned reward, with the demonstrations, the route if there is one, and the agent's paths on top.

    Our domains and discrete states are drawn as maps. Otherwise the plane is that of two `variables`, by name or
    number; by default, those along which the reward varies most. On a map, `arrows` show where the agent goes from
    each place. It flies from each of `starts` [E, D], or else from `episodes` seeded starts; so do the `others`,
    which are agents by name. An agent with no reward, such as a clone, gets its paths alone.
    """
    env = checked_env(env or getattr(agent, "env", None))
    if isinstance(demos, str | os.PathLike):
        demos = load_demos(demos, env)
    shown = check_spaces(demos, env) if demos else Demos([])
    fliers = {label: agent, **(others or {})} if episodes or starts is not None else {}
    seed = checks.whole("seed", seed) + _FRESH
    flights = {
        name: check_spaces(collect(flier, env, episodes, seed, starts=starts), env) for name, flier in fliers.items()
    }
    plane = _plane(agent, env, variables, [episode for each in (shown, *flights.values()) for episode in each])
    heat = _heat(agent, plane) if has_reward(agent) else None

    ax = ax or new_axes((8, _height(plane)))
    if heat is not None:
        draw_heat(ax, plane, heat)
    draw_domain(ax, plane)
    ax.set_title("Learned reward" if heat else "Paths only: this agent has no reward of states")
    has_model = not getattr(agent, "acts_by_network", False) and hasattr(agent, "dynamics")
    if arrows and heat and plane.to_scale and has_model and (ways := _ways(agent, plane)):
        draw_arrows(ax, *ways)
        when = "at the route's nearest stage" if getattr(agent, "route", None) is not None else "from each place"
        ax.set_title(f"Learned reward, and where the agent goes {when}")
    draw_paths(ax, (plane.path(episode.observations) for episode in shown), "demonstrations", WHITE, width=3)
    if getattr(agent, "route", None) is not None:
        draw_route(ax, plane.path(agent.route), np.vstack([plane.path(point[None]) for point in agent.waypoints]))
    for (name, flown), colour, dashes in zip(flights.items(), cycle((ORANGE, SKY, RED, GREEN, BLUE)), cycle(DASHES)):
        draw_paths(ax, (plane.path(episode.observations) for episode in flown), name, colour, dashes)
    if ax.lines:
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=3.6, ncols=4, frameon=False)
    return ax


def agent_figure(agent: Any, demos: Demos | None, env: gym.Env, **paths: Any) -> Figure:
    """The reward and, below it, the weights of an agent that has them."""
    heights = [6.0] + [3.8] * hasattr(agent, "explain")
    figure = Figure((9.5, sum(heights)), layout="constrained")
    panels = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    plot_reward(agent, demos, env=env, ax=panels[0].subplots(), **paths)
    for panel in panels[1:]:
        plot_weights(agent, ax=panel.subplots())
    return figure


def _plane(agent: Any, env: gym.Env, variables: Any, episodes: list) -> Scene | Slice | Map:
    spaces, domain = Spaces.of(env), domain_of(env)
    if spaces.n_states:
        if variables is not None:
            raise ValueError("a discrete observation has no variables to choose; it is drawn as a map")
        return Map.of(env, spaces.n_states, spaces.first_state)
    if variables is None and domain is not None and type(domain).scene is not Domain.scene:
        return domain.scene()
    names = state_names(model_of(env), spaces)
    states = np.vstack([episode.observations for episode in episodes or collect(agent, env, 4)])
    if variables is not None:
        return Slice.through(states, names, numbered(variables, names))
    sways = np.zeros(spaces.size)
    for number in range(spaces.size) if has_reward(agent) else ():
        line = np.tile(np.median(states, axis=0), (9, 1))
        line[:, number] = np.quantile(states[:, number], np.linspace(0, 1, 9))
        sways[number] = np.ptp(agent.reward(line))
    most = np.argsort(-sways, kind="stable")[:2]
    return Slice.through(states, names, (most.min(), most.max()))


def _heat(agent: Any, plane: Scene | Slice | Map) -> RewardMap:
    if not isinstance(plane, Map):
        return RewardMap.of(agent.reward, plane, "learned reward")
    states = np.arange(len(plane.cells), dtype=float)[:, None]
    rewards = agent.reward(states + agent.spaces.first_state, _endings(agent.dynamics, states))
    return RewardMap(plane.spread(rewards), f"learned reward {plane.slice_note}".strip())


def _endings(dynamics: Any, states: np.ndarray) -> np.ndarray:
    """Whether [S] arriving in each of the numbered states [S, 1] always ends the episode."""
    next_states, terminated, _ = dynamics.outcomes(*dynamics.every_action(states))
    left = states[:, 0].repeat(len(terminated) // len(states))
    ends, goes_on = (next_states[rows & (next_states[:, 0] != left), 0] for rows in (terminated, ~terminated))
    return np.isin(states[:, 0], ends) & ~np.isin(states[:, 0], goes_on)


def _ways(agent: Any, plane: Any) -> tuple[np.ndarray, np.ndarray, float] | None:
    """Places [N, 2], the agent's mean move [N, 2] from each, and the room for an arrow.

    A move is one step among cells, and otherwise a few. Cells that hold several states have no one way.
    """
    if isinstance(plane, Map):
        states, room = np.arange(len(plane.cells), dtype=float)[:, None], 0.5
        if plane.slice_note or len(states) > MOST_ARROWS**2:
            return None
        states = states[~_endings(agent.dynamics, states)]
    else:
        probes = plane.probes()
        gap = -(-max(probes.shape[:2]) // (MOST_ARROWS if plane.tiled else 20))
        states = probes[gap // 2 :: gap, gap // 2 :: gap].reshape(-1, probes.shape[2])
        room = 0.65 * gap * np.ptp(plane.extent[:2]) / len(probes)
    tries, rng = 1 if agent.dynamics.kind == "step" else ARROW_TRIES, np.random.default_rng(0)
    reached, going = states.repeat(tries, axis=0), np.ones(len(states) * tries, bool)
    for _ in range(1 if plane.tiled else ARROW_STEPS):
        if going.any():
            actions = agent.spaces.encode_actions(agent.predict(reached[going] + agent.spaces.first_state)[0])
            reached[going], terminated = agent.dynamics.step(reached[going], actions, rng)
            going[going] = ~terminated
    places, ends = (plane.path(each) if isinstance(plane, Map) else each[:, :2] for each in (states, reached))
    return places, ends.reshape(len(states), tries, 2).mean(axis=1) - places, room


def _height(plane: Scene | Slice | Map) -> float:
    left, right, bottom, top = plane.extent
    return float(np.clip(1.7 + 6.3 * (top - bottom) / (right - left), 3, 7)) if plane.to_scale else 5
