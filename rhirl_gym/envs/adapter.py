"""A domain as a Gymnasium environment: it adds the current state, seeding and rendering."""

import inspect
from collections.abc import Callable
from operator import index
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.envs.domain import Domain

if TYPE_CHECKING:
    from rhirl_gym.envs.screen import Screen


class DomainEnv(gym.Env):
    """The observation is the state. `reset(options={"state": s})` starts from `s`."""

    metadata: dict[str, Any] = {"render_modes": ["human", "rgb_array"]}  # noqa: RUF012
    make_domain: Callable[..., Domain]

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        if render_mode is not None:
            checks.one_of("render_mode", render_mode, self.metadata["render_modes"])
        for keyword in settings:
            checks.one_of("an environment keyword", keyword, inspect.signature(self.make_domain).parameters)
        self.render_mode = render_mode
        self.model = self.make_domain(**settings)
        self.observation_space = gym.spaces.Box(self.model.low, self.model.high, dtype=np.float64)
        ranges = self.model.ranges
        self.action_space = ranges.space if ranges else gym.spaces.Discrete(self.model.n_actions)
        # A batch of one, which the domain's kernel advances in place.
        self._states: np.ndarray | None = None
        self._actions, self._ended, self._obstacle = np.zeros(1, np.int64), np.zeros(1, bool), np.zeros(1, bool)
        self._last_action: Any = None
        self._screen: Screen | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        start = chosen_state(options)
        self._states = self.model.starts(self.np_random, 1) if start is None else self.model.checked_start(start)[None]
        self._last_action = None
        if self.render_mode == "human":
            self.render()
        return self._states[0].copy(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        model, states = self.model, self._states
        if states is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        if model.ranges:
            (self._last_action,) = self._actions = model.ranges.clipped([action])
        else:
            try:
                chosen = index(action)
            except TypeError:
                chosen = -1
            if not 0 <= chosen < model.n_actions:
                raise ValueError(f"an action is a whole number from 0 to {model.n_actions - 1}, got {action!r}")
            self._actions[0] = self._last_action = chosen
        actions = model.slipped(self._actions, self.np_random) if model.slip else self._actions
        model.advance(model.world, states, actions, states, self._ended, self._obstacle)
        terminated, obstacle, payoffs = self._ended.item(), self._obstacle.item(), model.payoffs
        reward = payoffs.ending if terminated else payoffs.obstacle if obstacle else payoffs.otherwise
        if self.render_mode == "human":
            self.render()
        info = {"is_success": terminated, "obstacle": obstacle} if model.has_goal else {"obstacle": obstacle}
        return states[0].copy(), reward, terminated, False, info

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn('render() needs gym.make(..., render_mode="human") or render_mode="rgb_array"')
            return None
        if self._states is None:
            raise gym.error.ResetNeeded("call reset() before render()")
        if self._screen is None:
            from rhirl_gym.envs.screen import Screen

            self._screen = Screen(self.model, self.render_mode, self.metadata["render_fps"])
        return self._screen.show(self._states[0], self._last_action)

    def get_keys_to_action(self) -> dict[str | int, Any]:
        """The keys for `gymnasium.utils.play`, which reads "" as no key held."""
        from rhirl_gym.envs.sdl import pygame

        scene = self.model.scene()
        keys: dict[str | int, Any] = {
            getattr(pygame, f"K_{name if len(name) == 1 else name.upper()}"): action
            for names, action in scene.keys.items()
            for name in names
        }
        keys = keys if scene.idle is None else keys | {"": scene.idle}
        if ranges := self.model.ranges:
            vectors = ranges.shaped(np.array(list(self.model.controls.values())))
            return {key: vectors[action] for key, action in keys.items()}
        return keys

    def close(self) -> None:
        if self._screen is not None:
            self._screen.close()
            self._screen = None


def chosen_state(options: dict[str, Any] | None) -> Any:
    """The start that `reset`'s options ask for, or None."""
    for option in options or ():
        checks.one_of("a reset option", option, ["state"])
    return options.get("state") if options else None
