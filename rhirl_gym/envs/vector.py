"""A domain as a native vector environment: one kernel call steps every lane."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from rhirl_gym import checks
from rhirl_gym.envs.adapter import DomainEnv, chosen_state
from rhirl_gym.envs.lockstep import step_all


class DomainVectorEnv(VectorEnv):
    """A finished lane restarts on its next step. `options={"state": s}` takes one state, or one for each lane."""

    single: type[DomainEnv]

    def __init__(
        self, num_envs: int = 1, max_episode_steps: int | None = None, render_mode: str | None = None, **settings: Any
    ) -> None:
        if render_mode is not None:
            checks.one_of("a vector environment's render_mode", render_mode, ["rgb_array"])
        self.num_envs = checks.whole("num_envs", num_envs, 1)
        self.max_episode_steps = max_episode_steps
        self.render_mode = render_mode
        self._one = self.single(render_mode, **settings)
        self.model = self._one.model
        self.metadata = self._one.metadata | {"render_modes": ["rgb_array"], "autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space, self.single_action_space = self._one.observation_space, self._one.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._states: np.ndarray | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        chosen = chosen_state(options)
        if chosen is None:
            self._states = self.model.starts(self.np_random, self.num_envs)
        else:
            starts = [chosen] * self.num_envs if np.ndim(chosen) < 2 else chosen
            if len(starts) != self.num_envs:
                raise ValueError(f"expected one state or {self.num_envs}, got {len(starts)}")
            self._states = np.array([self.model.checked_start(start) for start in starts])
        self._steps = np.zeros(self.num_envs, np.int64)
        self._finished = np.empty(0, np.int64)
        return self._states.copy(), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self._states is None:
            raise gym.error.ResetNeeded("call reset() before step()")
        states, rewards, terminated, obstacle = step_all(self.model, self._states, actions, self.np_random)
        self._steps += 1
        if len(restarted := self._finished):
            states[restarted] = self.model.starts(self.np_random, len(restarted))
            self._steps[restarted] = rewards[restarted] = terminated[restarted] = obstacle[restarted] = 0
        truncated = self._steps >= (self.max_episode_steps or np.inf)
        self._states, self._finished = states, np.flatnonzero(terminated | truncated)
        stepped = self._steps > 0
        info = {"is_success": terminated.copy(), "_is_success": stepped} if self.model.has_goal else {}
        info |= {"obstacle": obstacle, "_obstacle": stepped}
        return states.copy(), rewards, terminated, truncated, info

    def render(self) -> Any:
        if self._states is None:
            raise gym.error.ResetNeeded("call reset() before render()")
        frames = []
        for state in self._states:
            self._one.reset(options={"state": state})
            frames.append(self._one.render())
        return tuple(frames)

    def close_extras(self, **kwargs: Any) -> None:
        self._one.close()
