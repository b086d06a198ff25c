"""What an agent wants and where it is going, as arrays that the window and the figures both draw."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.envs.domain import Domain
from rhirl_gym.envs.offered import model_of
from rhirl_gym.rollouts.actors import Actor

_BLUES = np.array([(10, 8, 28), (32, 32, 92), (36, 72, 140), (46, 120, 176), (104, 184, 208)])
"""The window's colour scale. Its lightness rises steadily, and an orange trail stands out from all of it."""


@dataclass(frozen=True)
class RewardMap:
    values: np.ndarray
    """[X, Y], at a scene's probes."""
    title: str

    @classmethod
    def of(cls, function: Callable[[np.ndarray], np.ndarray], domain: Any, title: str) -> "RewardMap":
        """Map any function from states [N, D] to [N], over a domain or a plane that has `probes`."""
        scene = scene_of(domain)
        probes = scene.probes()
        values = np.reshape(function(probes.reshape(-1, probes.shape[2])), probes.shape[:2])
        return cls(values, f"{title} {scene.slice_note}".strip())

    @property
    def limits(self) -> tuple[float, float]:
        """The values at the two ends of the colour scale."""
        low, high = float(np.nanmin(self.values)), float(np.nanmax(self.values))
        return (low, high) if low < high else (low - 1, high + 1)

    def colours(self) -> np.ndarray:
        """[X, Y, 3]"""
        return heat_colours(np.interp(self.values, self.limits, (0, 1)))


def heat_colours(shares: np.ndarray) -> np.ndarray:
    """The window's colours [..., 3] for shares from 0 to 1."""
    stops = np.linspace(0, 1, len(_BLUES))
    return np.stack([np.interp(shares, stops, channel) for channel in _BLUES.T], axis=-1).astype(np.uint8)


def domain_of(env: gym.Env) -> Domain | None:
    """The domain whose states `env` shows unaltered, if there is one."""
    return model if isinstance(model := model_of(env), Domain) else None


def scene_of(place: Any) -> Any:
    """A domain's scene. A scene, or a plane that stands in for one, is its own."""
    return place.scene() if isinstance(place, Domain) else place


def has_reward(agent: Any) -> bool:
    """Whether it has a reward of states, as clones and agents of horizon 0 do not."""
    return hasattr(agent, "reward") and getattr(agent, "horizon", 1) != 0


def reward_map(agent: Any, env: gym.Env) -> RewardMap | None:
    """None if the agent has no reward of states, or the environment no scene to draw it on."""
    if (domain := domain_of(env)) is None or not has_reward(agent):
        return None
    return RewardMap.of(agent.reward, domain, "learned reward")


def path_ahead(pilot: Actor, domain: Domain, state: np.ndarray, steps: int) -> tuple[list[np.ndarray], bool]:
    """The states from `state` on if the pilot keeps deciding and nothing slips, and whether they end the episode."""
    path = [state]
    for _ in range(steps):
        following, terminated, _ = domain.move(path[-1][None], pilot(path[-1:]))
        path.append(following[0])
        if terminated[0]:
            return path, True
    return path, False
