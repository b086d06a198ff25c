"""Which key takes which action: the user's own map, or else the environment's default one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.envs.domain import Domain
from rhirl_gym.envs.scene import DOWN, LEFT, RIGHT, UP
from rhirl_gym.envs.sdl import pygame
from rhirl_gym.spaces import Spaces
from rhirl_gym.spaces.ranges import Ranges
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
    """Actions are indices, as `Spaces` counts them or, if they are continuous, into `vectors`."""

    actions: dict[str, int]
    idle: int | None
    """The action while no key is down; None if the world waits."""
    names: Sequence[str]
    pace: float
    """Steps a second that a person can keep up with."""
    vectors: np.ndarray | None = None
    """[A, K]"""

    @classmethod
    def of(cls, env: gym.Env, keys: Mapping[str, Any] | None = None, idle: Any = None) -> "Bindings":
        """`keys` and `idle` give actions as the environment takes them."""
        spaces = Spaces.of(env)
        default = _continuous(env, spaces.ranges) if spaces.ranges else _default(env, spaces)
        if not (keys or default.actions) or not isinstance(keys, Mapping | None):
            ends = spaces.ranges.finite_bounds() if spaces.ranges else spaces.decode_actions([0, spaces.n_actions - 1])
            first, last = np.asarray(ends).tolist()
            typed = " ".join(f"--key {key}={action}".replace(", ", ",") for key, action in [("a", first), ("d", last)])
            raise ValueError(
                f"this environment needs a key for its actions ({spaces.choices}), such as {typed}, "
                f"or in Python keys={{'a': {first}, 'd': {last}}}"
            )
        keys = keys or {}
        if spaces.ranges:
            return default._rebound(keys, idle, spaces.ranges)
        actions = {_key_name(key): _index(f"the action of key {key!r}", keys[key], spaces) for key in keys}
        resting = default.idle if not keys or domain_of(env) else None
        resting = resting if idle is None else _index("idle", idle, spaces)
        return cls(actions or default.actions, resting, default.names, default.pace)

    def _rebound(self, keys: Mapping[str, Any], idle: Any, ranges: Ranges) -> "Bindings":
        assert self.vectors is not None and self.idle is not None
        own = {_key_name(key): _vector(f"the action of key {key!r}", keys[key], ranges) for key in keys}
        resting = tuple(self.vectors[self.idle].tolist()) if idle is None else _vector("idle", idle, ranges)
        if not own and idle is None:
            return self
        return _of_vectors(
            own or {key: tuple(self.vectors[n].tolist()) for key, n in self.actions.items()}, resting, self.pace
        )

    def taken(self, action: int, held: Mapping[int, float], spaces: Spaces) -> np.ndarray:
        """What the environment is given. Keys combine in a continuous action: each part follows the newest of those
        `held` that moves it, as far as that is pressed."""
        if self.vectors is None or spaces.ranges is None:
            return spaces.decode_actions([action])[0]
        vector = resting = self.vectors[self.idle]
        for number, depth in ({**held} | {action: held.get(action, 1.0)}).items():
            change = self.vectors[number] - resting
            vector = np.where(change != 0, resting + depth * change, vector)
        return spaces.ranges.shaped(vector)

    def controls(self) -> list[Control]:
        controls = []
        for action in dict.fromkeys(self.actions.values()):
            keys = tuple(key for key, its in self.actions.items() if its == action)
            controls.append(Control(keys, " / ".join(key.title() for key in keys), self.names[action]))
        return controls if self.idle is None else [*controls, Control((), "no key", self.names[self.idle])]


def _default(env: gym.Env, spaces: Spaces) -> Bindings:
    if (domain := domain_of(env)) is not None:
        return _of_domain(domain)
    pace, stock = _pace(env), _stock(env)
    if len(stock) != spaces.n_actions:
        numbered = spaces.decode_actions(np.arange(spaces.n_actions)).tolist()
        return Bindings({}, None, [f"action {action}" for action in numbered], pace)
    return _of_stock(stock, pace)


def _continuous(env: gym.Env, ranges: Ranges) -> Bindings:
    """Left and right move an action's first part, and down and up its second, unless the environment is known."""
    if (domain := domain_of(env)) is not None:
        return _of_domain(domain)
    pace, (resting,) = _pace(env), ranges.clipped([np.zeros(ranges.size)])
    if (stock := _stock(env)) and ranges.size == 2:  # the lander
        return replace(_of_stock(stock, pace), vectors=np.array([[0.0, 0], [0, -1], [1, 0], [0, 1]]))
    vectors_by_key = {
        key: tuple(np.where(np.arange(ranges.size) == part, bound, resting).tolist())
        for part, pair in enumerate([(LEFT, RIGHT), (DOWN, UP)][: ranges.size] if ranges.size <= 2 else [])
        for keys, bound in zip(pair, ranges.finite_bounds(), strict=True)
        for key in keys
    }
    return _of_vectors(vectors_by_key, tuple(resting.tolist()), pace)


def _of_domain(domain: Domain) -> Bindings:
    scene, vectors = domain.scene(), np.array(list(domain.controls.values())) if domain.ranges else None
    actions = {key: action for keys, action in scene.keys.items() for key in keys}
    return Bindings(actions, scene.idle, domain.action_names or list(domain.controls), scene.pace, vectors)


def _of_stock(stock: dict[str, tuple[str, ...]], pace: float) -> Bindings:
    keys = list(stock.values())
    actions = {key: action for action, its in enumerate(keys) for key in its}
    return Bindings(actions, keys.index(_NO_KEY) if _NO_KEY in keys else None, list(stock), pace)


def _of_vectors(keys: dict[str, tuple[float, ...]], idle: tuple[float, ...], pace: float) -> Bindings:
    vectors = list(dict.fromkeys([idle, *keys.values()]))
    names = [f"action {', '.join(f'{part:g}' for part in vector)}" for vector in vectors]
    return Bindings({key: vectors.index(vector) for key, vector in keys.items()}, 0, names, pace, np.array(vectors))


def _pace(env: gym.Env) -> float:
    return min(env.metadata.get("render_fps", OTHER_PACE), OTHER_PACE)


def _stock(env: gym.Env) -> dict[str, tuple[str, ...]]:
    inner = type(env.unwrapped)
    return _STOCK.get(inner.__name__, {}) if inner.__module__.startswith("gymnasium.") else {}


def _vector(name: str, action: Any, ranges: Ranges) -> tuple[float, ...]:
    try:
        return tuple(ranges.clipped([action])[0].tolist())
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be {ranges}, got {action!r}") from None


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
