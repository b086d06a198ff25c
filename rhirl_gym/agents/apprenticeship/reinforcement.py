"""Any Stable-Baselines3 algorithm as the inner solver. Nothing here imports torch until it trains or restores."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.arrays import Arrays
from rhirl_gym.envs.config import step_limit
from rhirl_gym.envs.copies import private_copy
from rhirl_gym.learning.apprenticeship.task import Task
from rhirl_gym.rollouts.playing import OWN_STEP_LIMIT
from rhirl_gym.sb3.policy import require_sb3

KEYWORDS: dict[str, dict[str, Any]] = {
    "ppo": {"n_steps": 128, "batch_size": 256, "n_epochs": 5, "learning_rate": 2e-3, "ent_coef": 0.01},
    "dqn": {"batch_size": 128, "learning_rate": 1e-3, "train_freq": 1, "target_update_interval": 1000},
    "a2c": {},
}
"""The algorithms that can be named, with settings for short runs."""


class SB3Solver:
    """Trains `algorithm` afresh for `steps` steps on each reward, in `lanes` private copies of the environment.

    `algorithm` is "ppo", "dqn", "a2c" or any SB3 class for discrete actions; `keywords` go to its constructor.
    Continuous actions are offered to it as the agent's candidates.
    """

    def __init__(self, algorithm: Any = "ppo", steps: int = 50_000, lanes: int = 16, **keywords: Any) -> None:
        if isinstance(algorithm, str):
            keywords = KEYWORDS[checks.one_of("algorithm, if not a class,", algorithm, KEYWORDS)] | keywords
        elif not (isinstance(algorithm, type) and hasattr(algorithm, "learn")):
            raise ValueError(f"algorithm must be a name or an SB3 class such as PPO, got {algorithm!r}")
        require_sb3()
        self.algorithm, self.keywords = algorithm, keywords
        self.steps, self.lanes = checks.whole("steps", steps, 1), checks.whole("lanes", lanes, 1, 4096)
        self.env_steps = 0

    def __call__(self, task: Task, weights: np.ndarray) -> "Network":
        limit = step_limit(task.env) or OWN_STEP_LIMIT
        lanes = [_paid(gym.wrappers.TimeLimit(private_copy(task.env), limit), task, weights) for _ in range(self.lanes)]
        model = self._untrained(task, lanes).learn(self.steps)
        model.env.close()
        self.env_steps += model.num_timesteps
        return Network(model.policy, lanes[0].inputs)

    def restore(self, task: Task, arrays: Arrays) -> "Network":
        import torch

        lane = _paid(task.env, task, np.empty(0))  # only its spaces are read
        policy = self._untrained(task, [lane]).policy
        try:
            policy.load_state_dict({name: torch.as_tensor(array) for name, array in arrays.items()})
        except RuntimeError as error:
            raise ValueError("this solver's network is not the one that the agent trained") from error
        return Network(policy, lane.inputs)

    def _untrained(self, task: Task, lanes: list["_Paid"]) -> Any:
        import stable_baselines3 as sb3
        from stable_baselines3.common.logger import Logger
        from stable_baselines3.common.vec_env import DummyVecEnv

        algorithm = getattr(sb3, self.algorithm.upper()) if isinstance(self.algorithm, str) else self.algorithm
        keywords = {"policy": "MlpPolicy", "gamma": task.gamma, "seed": task.seed, "device": "cpu"} | self.keywords
        model = algorithm(env=DummyVecEnv([lambda lane=lane: lane for lane in lanes]), **keywords)  # type: ignore[misc]
        model.set_logger(Logger(None, []))
        return model


@dataclass(frozen=True)
class _Inputs:
    """What the network sees of states [N, D]: a discrete one as it is, others with their seen range as -1 to 1."""

    discrete: bool
    middle: np.ndarray
    reach: np.ndarray

    def __call__(self, states: np.ndarray) -> np.ndarray:
        return states[:, 0].astype(np.int64) if self.discrete else np.float32((states - self.middle) / self.reach)  # type: ignore[return-value]


@dataclass(frozen=True)
class Network:
    policy: Any
    inputs: _Inputs

    def __call__(self, states: np.ndarray) -> np.ndarray:
        return self.policy.predict(self.inputs(states), deterministic=True)[0]

    def arrays(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in self.policy.state_dict().items()}


def _paid(env: gym.Env, task: Task, weights: np.ndarray) -> "_Paid":
    from rhirl_gym.sb3.lanes import Encoded

    return _Paid(Encoded(env, candidates=True), task, weights)


class _Paid(gym.Wrapper):
    """Pays the current reward in place of the environment's, and passes on none of its `info`."""

    def __init__(self, env: gym.Env, task: Task, weights: np.ndarray) -> None:
        super().__init__(env)
        reach = np.ptp(task.seen, axis=0) / 2
        discrete = isinstance(env.observation_space, gym.spaces.Discrete)
        self.inputs = _Inputs(discrete, task.seen.min(axis=0) + reach, np.where(reach > 0, reach, 1.0))
        if not discrete:
            self.observation_space = gym.spaces.Box(-np.inf, np.inf, reach.shape)
        self._task, self._weights = task, weights * (1 - task.gamma) * 10  # values of a size that networks fit well

    def reset(self, **keywords: Any) -> tuple[Any, dict]:
        return self._arrive(self.env.reset(**keywords)[0]), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        left = self._state
        observation, _, terminated, truncated, _ = self.env.step(action)
        seen = self._arrive(observation)
        (reward,) = self._task.pay(self._weights, left, np.array([action]), self._state, np.array([terminated]))
        return seen, reward, terminated, truncated, {}

    def _arrive(self, observation: Any) -> Any:
        self._state: np.ndarray = np.array(observation, np.float64).reshape(1, -1)
        return self.inputs(self._state)[0]
