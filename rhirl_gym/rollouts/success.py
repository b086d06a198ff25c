"""Whether an episode succeeded. It is never guessed from rewards: the environment says so, or its task is known."""

from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat

import gymnasium as gym

from rhirl_gym.envs.wrapping import package_of, wrappers


class _Bare(gym.Wrapper):
    """Remembers how the episode stands underneath every wrapper."""

    reward: SupportsFloat

    def reset(self, **kwargs: Any) -> Any:
        self.observation, info = self.env.reset(**kwargs)
        self.reward, self.terminated = 0.0, False
        return self.observation, info

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        if not self.terminated:
            self.observation, self.reward, self.terminated = outcome[:3]  # a wrapper may sum a vector of rewards
        return outcome


def _ended(bare: _Bare) -> bool:
    return bare.terminated


def _lasted(bare: _Bare) -> bool:
    return not bare.terminated


def _won(bare: _Bare) -> bool:
    return bare.terminated and float(bare.reward) > 0


def _on_goal(bare: _Bare) -> bool:
    return bare.unwrapped.desc.flat[bare.observation] == b"G"  # type: ignore[attr-defined]


_TASKS: dict[tuple[str, str], Callable[[_Bare], bool]] = {
    ("gymnasium", "AcrobotEnv"): _ended,
    ("gymnasium", "BlackjackEnv"): _won,
    ("gymnasium", "CartPoleEnv"): _lasted,
    ("gymnasium", "CliffWalkingEnv"): _ended,
    ("gymnasium", "Continuous_MountainCarEnv"): _ended,
    ("gymnasium", "FrozenLakeEnv"): _on_goal,
    ("gymnasium", "LunarLander"): _won,
    ("gymnasium", "MountainCarEnv"): _ended,
    ("gymnasium", "TaxiEnv"): _ended,
    ("highway_env", "HighwayEnv"): _lasted,
    ("minigrid", "MiniGridEnv"): _won,
}
"""By package and class, for environments that do not report success."""


class Referee(gym.Wrapper):
    """Judges the episodes of a private environment."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.bare = wrappers(self)[-1].env = _Bare(env.unwrapped)

    def verdict(self, terminated: bool, info: Mapping[str, Any]) -> bool | None:
        """For an episode that is over: `info["is_success"]`, else by its known task, else None."""
        if "is_success" in info:
            return bool(info["is_success"])
        if terminated and not self.bare.terminated:  # a wrapper ended it, for a reason of its own
            return None
        for kind in type(self.unwrapped).__mro__:
            if task := _TASKS.get((package := package_of(kind), kind.__name__)):
                return bool(task(self.bare))
            if "step" in vars(kind) and package != "minigrid":  # a subclass may set another task; MiniGrid's all pay
                break
        return None
