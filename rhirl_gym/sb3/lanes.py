"""What SB3 is handed: a fast vector environment, and a network input for grids. Importing this imports torch."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from rhirl_gym.envs.config import step_limit
from rhirl_gym.envs.copies import private_copy
from rhirl_gym.envs.domain import Domain
from rhirl_gym.envs.lockstep import plain_domain, step_all
from rhirl_gym.rollouts.playing import OWN_STEP_LIMIT
from rhirl_gym.sb3.learned_reward import LearnedReward
from rhirl_gym.spaces import Spaces, bounds
from rhirl_gym.spaces.ranges import Ranges


def vector_env(env: gym.Env, lanes: int, seed: int) -> VecEnv:
    """Private lanes of `env`. A built-in domain, under a learned reward or its own, steps them in one kernel call."""
    inner, pay = (env.env, env.pay) if type(env) is LearnedReward else (env, None)
    limit = step_limit(env) or OWN_STEP_LIMIT
    if domain := plain_domain(inner):
        return DomainLanes(env, domain, lanes, limit, seed, pay)
    return DummyVecEnv([lambda: Encoded(gym.wrappers.TimeLimit(private_copy(env), limit))] * lanes)


def unit_box(ranges: Ranges) -> gym.spaces.Box:
    return gym.spaces.Box(-1.0, 1.0, (ranges.size,))


class Encoded(gym.Wrapper):
    """An environment in the learners' terms, states and action indices, which both PPO and DQN take.

    Neither knows of action masks, so a forbidden action is replaced by an allowed one, at random. Continuous actions
    are rows that span -1 to 1, unless the learner chooses among `candidates`.
    """

    def __init__(self, env: gym.Env, candidates: bool = False) -> None:
        super().__init__(env)
        self._spaces = spaces = Spaces.of(env)
        self._ranges = None if candidates else spaces.ranges
        self.action_space = unit_box(self._ranges) if self._ranges else gym.spaces.Discrete(spaces.n_actions)
        if spaces.n_states:
            self.observation_space = gym.spaces.Discrete(spaces.n_states)
        elif spaces.parts or not isinstance(env.observation_space, gym.spaces.Box):
            self.observation_space = gym.spaces.Box(*bounds(env.observation_space), dtype=np.float64)
        self._rng = np.random.default_rng(0)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._rng = self._rng if seed is None else np.random.default_rng([seed, 1])
        observation, info = self.env.reset(seed=seed, options=options)
        return self._seen(observation, info), info

    def step(self, action: Any) -> Any:
        if self._mask is not None and not self._mask[action]:
            action = self._rng.choice(np.flatnonzero(self._mask))
        taken = self._ranges.stretched(action) if self._ranges else self._spaces.decode_actions(action)[()]
        observation, *outcome, info = self.env.step(taken)
        return self._seen(observation, info), *outcome, info

    def _seen(self, observation: Any, info: dict[str, Any]) -> Any:
        self._mask = self._spaces.action_mask(info)
        (state,) = self._spaces.encode([observation])
        return int(state[0]) if self._spaces.n_states else state


class DomainLanes(VecEnv):
    """SB3 wants a finished lane restarted within the same step, which Gymnasium's vector environments do not do."""

    def __init__(
        self, env: gym.Env, domain: Domain, lanes: int, limit: int, seed: int, pay: Callable[..., np.ndarray] | None
    ) -> None:
        self._domain, self._limit, self._pay, self._rng = domain, limit, pay, np.random.default_rng(seed)
        super().__init__(lanes, env.observation_space, unit_box(domain.ranges) if domain.ranges else env.action_space)

    def reset(self) -> np.ndarray:
        self._states, self._ages = self._domain.starts(self._rng, self.num_envs), np.zeros(self.num_envs, np.int64)
        return self._states

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = self._domain.ranges.stretched(actions) if self._domain.ranges else actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        states, rewards, terminated, _ = step_all(self._domain, self._states, self._actions, self._rng)
        if self._pay is not None:
            rewards = self._pay(self._states, self._actions, states, terminated)
        self._ages += 1
        over = terminated | (self._ages >= self._limit)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if len(finished := np.flatnonzero(over)):
            for lane in finished:
                infos[lane] = {"terminal_observation": states[lane].copy(), "TimeLimit.truncated": not terminated[lane]}
            states[finished], self._ages[finished] = self._domain.starts(self._rng, len(finished)), 0
        self._states = states
        return states, rewards, over, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [{"render_mode": None}[attr_name]] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def set_attr(self, *args: Any, **kwargs: Any) -> Any:
        raise AttributeError("these lanes have no environment of their own")

    env_method = set_attr

    def close(self) -> None:
        """There is nothing to release."""


class CellTable(BaseFeaturesExtractor):
    """A learned vector for each cell (x, y) of a grid."""

    def __init__(self, observation_space: gym.spaces.Box, features_dim: int = 16) -> None:
        super().__init__(observation_space, features_dim)
        self.table = torch.nn.Parameter(torch.zeros(*(observation_space.high.astype(int) + 1), features_dim))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.table[observations.long().unbind(1)]
