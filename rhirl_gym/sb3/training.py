"""Training PPO, DQN or SAC, and keeping what was trained."""

import hashlib
import json
import os
import time
import warnings
import zipfile
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.envs.wrapping import changes_nothing, wrappers
from rhirl_gym.files import replacing
from rhirl_gym.progress import Progress, silent
from rhirl_gym.rollouts.playing import Playthrough
from rhirl_gym.sb3.policy import SB3Policy, require_sb3
from rhirl_gym.sb3.recipes import ALGORITHMS, Recipe, recipe_for
from rhirl_gym.spaces import Spaces
from rhirl_gym.threads import one_torch_thread

MOST_CHECKPOINTS, LEAST_STEPS_BETWEEN, CHECKPOINT_EPISODES = 20, 10_000, 50
_CACHE_VERSION = 2
"""Version 1 could hold a policy for a world edited by hand under the name of the unedited one."""


class TrainedPolicy(SB3Policy):
    """An SB3 policy with what its training cost. `reused` says that it came from the cache."""

    env_steps = 0
    cpu_seconds = 0.0
    reused = False

    def __init__(self, model: Any, normalizer: Any, spaces: Spaces) -> None:
        super().__init__(model, normalizer)
        self.spaces = spaces

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        """In the environment's terms. A forbidden action gives way to the best of those allowed."""
        states, single = self.spaces.batch(observation)
        seen = states[:, 0].astype(np.int64) if self.spaces.n_states else states
        indices, _ = super().predict(seen, deterministic=deterministic)
        if ranges := self.spaces.ranges:
            return ranges.stretched(indices[0] if single else indices), None
        if action_masks is not None:
            allowed = self.spaces.allowed([action_masks] if single else action_masks)
            best = np.where(allowed, self._preferences(seen), -np.inf).argmax(axis=1)
            indices = np.where(allowed[np.arange(len(states)), indices], indices, best)
        actions = self.spaces.decode_actions(indices)
        return actions[0] if single else actions, None

    def _preferences(self, seen: np.ndarray) -> np.ndarray:
        """DQN's Q-values, or PPO's logits: [N, A]."""
        policy = self.model.policy
        given, _ = policy.obs_to_tensor(self.normalizer.normalize_obs(seen) if self.normalizer else seen)
        values = policy.q_net(given) if hasattr(policy, "q_net") else policy.get_distribution(given).distribution.logits
        return values.detach().numpy()

    def arrays(self) -> dict[str, np.ndarray]:
        """A copy of everything that decides an action."""
        arrays = {name: tensor.numpy().copy() for name, tensor in self.model.policy.state_dict().items()}
        if self.normalizer and self.normalizer.norm_obs:
            arrays |= {"mean": self.normalizer.obs_rms.mean.copy(), "var": self.normalizer.obs_rms.var.copy()}
        return arrays

    def restore(self, arrays: Any) -> None:
        import torch

        policy = self.model.policy
        policy.load_state_dict({name: torch.as_tensor(arrays[name]) for name in policy.state_dict()})
        if self.normalizer and self.normalizer.norm_obs:
            self.normalizer.obs_rms.mean, self.normalizer.obs_rms.var = arrays["mean"], arrays["var"]


def train_sb3(
    algorithm: str, env: gym.Env, seed: int = 0, *, cache: bool = True, progress: Progress = silent, **changes: Any
) -> TrainedPolicy:
    """Train "ppo", "dqn" or "sac" on the reward that `env` pays, and return the checkpoint that earned the most.

    `changes` replace parts of the tuned recipe, such as `steps=` or any keyword of the algorithm. The policy is kept
    in `cache_folder()` and reused for the same environment, settings, seed and recipe.
    """
    require_sb3()
    checks.one_of("algorithm", algorithm, ALGORITHMS)
    spaces = Spaces.of(env)
    if algorithm == ("dqn" if spaces.ranges else "sac"):
        kind, other = ("continuous", "sac") if spaces.ranges else ("discrete", "dqn")
        raise ValueError(f'{algorithm} cannot take this environment\'s {kind} actions; use "{other}" or "ppo"')
    recipe = recipe_for(algorithm, getattr(env.unwrapped.spec, "id", None)).but(**changes)
    recipe, seed = recipe.but(steps=checks.whole("steps", recipe.steps, 1)), checks.whole("seed", seed, 0, 2**31)
    path = _cache_path(algorithm, env, seed, recipe) if cache else None
    with one_torch_thread():
        trained = _untrained(algorithm, env, spaces, seed, recipe)
        if path is None or not _reuse(trained, path):
            _learn(trained, env, seed, recipe.steps, progress)
            if path is not None:
                _keep(trained, path)
    return trained


def cache_folder() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("RHIRL_CACHE") or user_cache / "rhirl_gym")


def _untrained(algorithm: str, env: gym.Env, spaces: Spaces, seed: int, recipe: Recipe) -> TrainedPolicy:
    import stable_baselines3 as sb3
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.utils import LinearSchedule
    from stable_baselines3.common.vec_env import VecNormalize

    from rhirl_gym.sb3.lanes import CellTable, vector_env

    lanes, normalizer = vector_env(env, recipe.lanes, seed), None
    if not spaces.n_states:  # DQN fails on discrete observations under VecNormalize
        gamma = recipe.keywords.get("gamma", 0.99)
        lanes = normalizer = VecNormalize(
            lanes, norm_obs=not recipe.table, norm_reward=recipe.scale_reward, gamma=gamma
        )
    network = {"net_arch": list(recipe.layers)} | ({"features_extractor_class": CellTable} if recipe.table else {})
    keywords = {"policy_kwargs": network, "seed": seed, "device": "cpu"} | recipe.keywords
    if recipe.anneal and not callable(rate := recipe.keywords["learning_rate"]):
        keywords["learning_rate"] = LinearSchedule(rate, 0.0, 1.0)
    model = getattr(sb3, algorithm.upper())("MlpPolicy", lanes, **keywords)
    model.set_logger(Logger(None, []))
    return TrainedPolicy(model, normalizer, spaces)


def _learn(trained: TrainedPolicy, env: gym.Env, seed: int, steps: int, progress: Progress) -> None:
    """The algorithms forget as well as learn, so checkpoints are tried on starts of their own and the best is kept."""
    model, began = trained.model, time.process_time()
    tried: list[tuple[float, dict[str, np.ndarray]]] = []

    def try_checkpoint() -> None:
        played = Playthrough(trained, env, CHECKPOINT_EPISODES, np.random.SeedSequence([seed, 1]))
        trained.env_steps += int(played.steps.sum())
        tried.append((played.returns.mean(), trained.arrays()))

    def on_step(*_: Any) -> bool:
        if steps > model.num_timesteps >= (len(tried) + 1) * max(steps / MOST_CHECKPOINTS, LEAST_STEPS_BETWEEN):
            try_checkpoint()
            progress(f"training {type(model).__name__}", model.num_timesteps, steps)
        return True

    model.learn(steps, callback=on_step)
    try_checkpoint()
    progress(f"training {type(model).__name__}", steps, steps)
    trained.restore(max(reversed(tried), key=lambda checkpoint: checkpoint[0])[1])
    trained.env_steps += model.num_timesteps
    trained.cpu_seconds = time.process_time() - began


def _cache_path(algorithm: str, env: gym.Env, seed: int, recipe: Recipe) -> Path | None:
    """None unless a name and settings tell all about `env`: a wrapper may pay anything, and users edit their code."""
    if not all(map(changes_nothing, wrappers(env))) or (config := EnvConfig.of(env)) is None:
        return None
    if not type(env.unwrapped).__module__.startswith(("rhirl_gym.", "gymnasium.")):
        return None
    versions = version("stable_baselines3"), gym.__version__
    with suppress(TypeError):  # a keyword such as a schedule has no name to be kept under
        key = json.dumps([_CACHE_VERSION, asdict(config), seed, asdict(recipe), *versions], sort_keys=True)
        return cache_folder() / f"{algorithm}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.npz"
    return None


def _reuse(trained: TrainedPolicy, path: Path) -> bool:
    """The cache holds plain arrays, never a pickle. A missing or damaged entry is trained afresh."""
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), path.open("rb") as file:
        arrays = dict(np.load(file))
        trained.env_steps, trained.cpu_seconds = int(arrays["env_steps"]), float(arrays["cpu_seconds"])
        trained.restore(arrays)
        trained.reused = True
    return trained.reused


def _keep(trained: TrainedPolicy, path: Path) -> None:
    arrays: dict[str, Any] = {"env_steps": trained.env_steps, "cpu_seconds": trained.cpu_seconds}
    arrays |= trained.arrays()
    try:
        with replacing(path) as scratch:
            np.savez(scratch, **arrays)
    except OSError as error:
        warnings.warn(f"the trained policy could not be kept for next time: {error}", stacklevel=3)
