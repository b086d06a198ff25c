"""Pictures of a flight: one of our domains with an agent's reward and plan, or any environment's own rendering."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.envs.canvas import Canvas
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.envs.domain import Domain
from rhirl_gym.envs.scene import GREEN, NIGHT, ORANGE, PURPLE, WHITE
from rhirl_gym.envs.sdl import pygame
from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.ui.insight import RewardMap, domain_of
from rhirl_gym.ui.interactive.flight import Flight, Replay
from rhirl_gym.ui.interactive.plan import Plan

STEPS_BEHIND = 300
"""Of a trail."""
ROUTE_MARKS = 6
"""Numbered places along a route, which show its order."""


class Stage(ABC):
    reward_map: RewardMap | None = None
    route: np.ndarray | None = None

    def __init__(self, env: gym.Env) -> None:
        self.env = env

    def show(self, reward_map: RewardMap | None, route: np.ndarray | None) -> None:  # noqa: B027
        """An agent's reward and its route [K, D]. Only our own domains have a plane to draw them on."""

    def checked_starts(self, starts: Any) -> list[np.ndarray]:
        """One state [D] or several [E, D], as a list."""
        raise ValueError("a start can be chosen only in rhirl_gym's own environments")

    @abstractmethod
    def picture(self, flight: Flight, share: float, pilot: Actor | None) -> pygame.Surface:
        """The flight, `share` of the way through its last step. `pilot` is the agent that flies, if one does."""


class DomainStage(Stage):
    def __init__(self, env: gym.Env, domain: Domain) -> None:
        super().__init__(env)
        self.domain, self.scene = domain, domain.scene()
        self._world = Canvas.of(self.scene)
        self._plan: Plan | None = None
        any_action = domain.ranges.low if domain.ranges else 0
        domain.move(domain.low[None], np.array([any_action]))  # load the kernel now, not at the first key

    def show(self, reward_map: RewardMap | None, route: np.ndarray | None) -> None:
        self.reward_map, self.route = reward_map, route
        self._world = Canvas.of(self.scene, None if reward_map is None else reward_map.colours())
        if route is not None:
            self._world.line(route[:, :2], GREEN, bold=True)
            marks = np.linspace(0, len(route) - 1, min(len(route), ROUTE_MARKS)).round().astype(int)
            for number, place in reversed(list(enumerate(route[marks, :2], 1))):
                self._world.discs(place, 8, GREEN, rim=NIGHT)
                self._world.text(place, str(number), WHITE, 17)

    def place_at(self, pixel: tuple[float, float]) -> np.ndarray | None:
        """The place [2] in the plane that a pixel of the picture shows, if it shows one."""
        area, extent = np.reshape(self.scene.area, (2, 2)), np.reshape(self.scene.extent, (2, 2))
        shares = (np.array(pixel) - area[:, 0]) / (area[:, 1] - area[:, 0])
        return extent[:, 0] + shares * (extent[:, 1] - extent[:, 0]) if (abs(shares - 0.5) <= 0.5).all() else None

    def checked_starts(self, starts: Any) -> list[np.ndarray]:
        several = np.iterable(starts) and any(map(np.iterable, starts))
        return [self.domain.checked_start(start) for start in (starts if several else [starts])]

    def picture(
        self, flight: Flight, share: float, pilot: Actor | None, beside: tuple[Flight, float] | None = None
    ) -> pygame.Surface:
        """`beside` is a rival's flight and share, which are drawn as a ghost."""
        canvas = self._world.copy()
        if beside is not None:
            self._paint_flight(canvas, *beside, PURPLE)
            ghost = canvas.surface
            canvas = self._world.copy()
            ghost.set_alpha(140)
            canvas.surface.blit(ghost, (0, 0))
            canvas.line(self.scene.path(_trail(*beside)), PURPLE, bold=True)
        if pilot is not None and pilot.batched and not flight.over:
            if self._plan is None or not self._plan.keeps_up_with(flight, pilot):
                self._plan = Plan(flight, pilot, self.domain)
            canvas.discs(np.array(self._plan.states)[1:, :2], 2, WHITE, rim=NIGHT)
        self._paint_flight(canvas, flight, share, ORANGE)
        return canvas.surface

    def _paint_flight(self, canvas: Canvas, flight: Flight, share: float, colour: str) -> None:
        trail, resting = _trail(flight, share), not flight.actions or (flight.over and share == 1)
        canvas.line(self.scene.path(trail), colour, bold=True)
        self.scene.paint_actor(canvas, trail[-1], None if resting else flight.actions[-1])


class RenderedStage(Stage):
    """Another Gymnasium environment, rendered once a step."""

    _shown: np.ndarray | None = None

    def picture(self, flight: Flight, share: float, pilot: Actor | None) -> pygame.Surface:
        if flight.states[-1] is not self._shown:
            self._shown = flight.states[-1]
            if isinstance(flight, Replay):
                self._pose(self._shown)
            self._picture = pygame.surfarray.make_surface(np.asarray(self.env.render()).swapaxes(0, 1))
        return self._picture

    def _pose(self, state: np.ndarray) -> None:
        """Put the environment in a recorded state, as Gymnasium's classic-control and toy-text ones allow."""
        inner: Any = self.env.unwrapped
        self.env.reset()
        if hasattr(inner, "s") and state.shape == (1,):
            inner.s = int(state[0])
        elif np.shape(getattr(inner, "state", 0)) == state.shape:
            inner.state = state
        else:
            raise ValueError(f"cannot replay {type(inner).__name__}: its observations do not give its whole state")


def _trail(flight: Flight, share: float) -> np.ndarray:
    """The latest states [T, D]; the last lies `share` of the way through its step."""
    past = flight.states[-STEPS_BEHIND:-1] or flight.states
    return np.array([*past, past[-1] + share * (flight.states[-1] - past[-1])])


def route_of(agent: Any) -> np.ndarray | None:
    return getattr(agent, "route", None)


def stage_of(env: gym.Env) -> Stage:
    """For one of our domains, or an environment that renders to arrays."""
    domain = domain_of(env)
    return RenderedStage(env) if domain is None else DomainStage(env, domain)


@contextmanager
def staged(env: gym.Env | EnvConfig | str) -> Iterator[Stage]:
    """A stage for an environment. One that cannot be drawn as it is gets a private twin that can."""
    if isinstance(env, gym.Env) and (env.render_mode == "rgb_array" or (domain_of(env) and env.render_mode != "human")):
        yield stage_of(env)
        return
    if (config := EnvConfig.given(env)) is None:
        raise ValueError(f'expected an environment\'s id, or one made with render_mode="rgb_array"; got {env}')
    with config.make("rgb_array") as twin:
        if "rgb_array" not in twin.metadata.get("render_modes", ()):
            raise ValueError(f"{config.id} cannot be shown: it has no rgb_array rendering")
        yield stage_of(twin)
