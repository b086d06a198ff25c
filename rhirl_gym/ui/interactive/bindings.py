"""Which key takes which action: the user's own map, or else the environment's default one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.envs.scene import DOWN, LEFT, RIGHT, UP
from rhirl_gym.envs.sdl import pygame
from rhirl_gym.spaces import Spaces
from rhirl_gym.ui.insight import domain_of
from rhirl_gym.ui.interactive.player import Control

RESERVED = ("escape", "p", "return", "enter", "backspace", "f", "tab")
"""No action may take these. Every other command gives its key up to an action."""
OTHER_PACE = 15
"""Steps a second, at most, for an environment that is not ours."""

_NO_KEY: tuple[str, ...] = ()
_STOCK: dict[str, dict[str, tuple[str, ...]]] = {
    "CartPoleEnv": {"push left": LEFT, "push right": RIGHT},
    "MountainCarEnv": {"push left": LEFT, "coast": _NO_KEY, "push right": RIGHT},
    "AcrobotEnv": {"swing left": LEFT, "hang": _NO_KEY, "swing right": RIGHT},
    "FrozenLakeEnv": {"left": LEFT, "down": DOWN, "right": RIGHT, "up": UP},
    "CliffWalkingEnv": {"up": UP, "right": RIGHT, "down": DOWN, "left": LEFT},
    "TaxiEnv": {"south": DOWN, "north": UP, "east": RIGHT, "west": LEFT, "pick up": ("e",), "drop off": ("q",)},
    "BlackjackEnv": {"stick": DOWN, "hit": UP},
    "LunarLander": {"coast": _NO_KEY, "turn left": LEFT, "main engine": UP, "turn right": RIGHT},
}
"""For each of Gymnasium's own classes, its actions in order, with their keys."""


@dataclass(frozen=True)
class Bindings:
    """Actions are indices, as `Spaces` counts them."""

    actions: dict[str, int]
    idle: int | None
    """The action while no key is down; None if the world waits."""
    names: Sequence[str]
    pace: float
    """Steps a second that a person can keep up with."""

    @classmethod
    def of(cls, env: gym.Env, keys: Mapping[str, Any] | None = None, idle: Any = None) -> "Bindings":
        """`keys` and `idle` give actions as the environment takes them."""
        spaces = Spaces.of(env)
        default = _default(env, spaces)
        if not (keys or default.actions) or not isinstance(keys, Mapping | None):
            first, last = spaces.decode_actions([0, spaces.n_actions - 1]).tolist()
            typed = " ".join(f"--key {key}={action}".replace(", ", ",") for key, action in [("a", first), ("d", last)])
            raise ValueError(
                f"this environment needs a key for its actions ({spaces.choices}), such as {typed}, "
                f"or in Python keys={{'a': {first}, 'd': {last}}}"
            )
        keys = keys or {}
        actions = {_key_name(key): _index(f"the action of key {key!r}", keys[key], spaces) for key in keys}
        resting = default.idle if not keys or domain_of(env) else None
        resting = resting if idle is None else _index("idle", idle, spaces)
        return cls(actions or default.actions, resting, default.names, default.pace)

    def controls(self) -> list[Control]:
        controls = []
        for action in dict.fromkeys(self.actions.values()):
            keys = tuple(key for key, its in self.actions.items() if its == action)
            controls.append(Control(keys, " / ".join(key.title() for key in keys), self.names[action]))
        return controls if self.idle is None else [*controls, Control((), "no key", self.names[self.idle])]


def _default(env: gym.Env, spaces: Spaces) -> Bindings:
    if (domain := domain_of(env)) is not None:
        scene = domain.scene()
        actions = {key: action for keys, action in scene.keys.items() for key in keys}
        return Bindings(actions, scene.idle, domain.action_names, scene.pace)
    pace, inner = min(env.metadata.get("render_fps", OTHER_PACE), OTHER_PACE), type(env.unwrapped)
    stock = _STOCK.get(inner.__name__, {}) if inner.__module__.startswith("gymnasium.") else {}
    if len(stock) != spaces.n_actions:
        numbered = spaces.decode_actions(np.arange(spaces.n_actions)).tolist()
        return Bindings({}, None, [f"action {action}" for action in numbered], pace)
    keys = list(stock.values())
    actions = {key: action for action, its in enumerate(keys) for key in its}
    return Bindings(actions, keys.index(_NO_KEY) if _NO_KEY in keys else None, list(stock), pace)


def _index(name: str, action: Any, spaces: Spaces) -> int:
    try:
        return int(spaces.encode_actions([action])[0])
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be {spaces.choices}, got {action!r}") from None


def _key_name(key: Any) -> str:
    """A key's name as both front ends spell it, which is pygame's way."""
    name = key.lower() if isinstance(key, str) else ""
    if name not in _key_names() and not (len(name) == 1 and name.isalpha()):
        raise ValueError(f"expected a key's name, such as left, space, a or 1; got {key!r}")
    if name in RESERVED:
        raise ValueError(f"the recorder needs the key {key!r} for itself; it uses {', '.join(RESERVED)}")
    return name


@cache
def _key_names() -> set[str]:
    return {pygame.key.name(code) for name, code in vars(pygame).items() if name.startswith("K_")} - {""}
