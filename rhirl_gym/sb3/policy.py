"""Stable-Baselines3 policies, together with the observation statistics that they were trained under."""

import importlib.util
import json
import os
import pickle
import warnings
import zipfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np


class SB3Policy:
    """An SB3 `model` that acts on raw observations: its `VecNormalize`, if any, is applied first and never updated."""

    def __init__(self, model: Any, normalizer: Any = None) -> None:
        self.model, self.normalizer = model, normalizer

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        if self.normalizer is not None:
            observation = self.normalizer.normalize_obs(observation)
        return self.model.predict(observation, state, episode_start, deterministic)


def require_sb3() -> None:
    if importlib.util.find_spec("stable_baselines3") is None:
        raise ImportError('this needs Stable-Baselines3: pip install "rhirl_gym[sb3]"')


def load_sb3(
    path: str | os.PathLike[str], env: gym.Env | None = None, vecnormalize: str | os.PathLike[str] | None = None
) -> SB3Policy:
    """Open a PPO, A2C, DQN, SAC, TD3 or DDPG policy and its `VecNormalize` statistics, and check that it fits `env`.

    Both files are pickles, which can run code: open only files that you trust. Statistics are never opened unless
    they are named, and a policy that is known to need them is refused without.
    """
    require_sb3()
    import stable_baselines3 as sb3

    path = Path(path) if Path(path).suffix or Path(path).exists() else Path(f"{path}.zip")  # as SB3 saves it
    saved = _saved_attributes(path)
    signs = {"exploration_fraction": sb3.DQN, "clip_range": sb3.PPO, "target_entropy": sb3.SAC, "policy_delay": sb3.TD3}
    algorithm: Any = next((kind for attribute, kind in signs.items() if attribute in saved), sb3.A2C)
    try:
        model = algorithm.load(path, device="cpu", buffer_size=1)
    except Exception as error:
        raise ValueError(
            f"{path}: expected a policy saved by PPO, A2C, DQN, SAC or TD3; loading it gave {error!r}"
        ) from error
    if vecnormalize is None and (normalized := _was_normalized(model)) is not False:
        remedy = "name the file that VecNormalize.save wrote, with --vecnormalize (vecnormalize= in Python)"
        if normalized:
            raise ValueError(f"{path} was trained under VecNormalize and acts wrongly without its statistics; {remedy}")
        warnings.warn(f"{path} was trained under VecNormalize. Unless that had norm_obs=False, {remedy}", stacklevel=2)
    normalizer = None if vecnormalize is None else _load_normalizer(Path(vecnormalize), model.observation_space)
    if env is not None and (learned := _described(model)) != (found := _described(env)):
        raise ValueError(f"{path} takes {learned}, but the environment has {found}")
    return SB3Policy(model, normalizer)


def _described(owner: Any) -> str:
    """A policy's or an environment's spaces, without the bounds that normalising changes."""
    seen = owner.observation_space
    observations = f"of shape {seen.shape}" if isinstance(seen, gym.spaces.Box) else f"in {seen}"
    return f"observations {observations} and actions in {owner.action_space}"


def _saved_attributes(path: Path) -> dict[str, Any]:
    """The JSON in an SB3 file, its pickles still unopened."""
    try:
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read("data"))
    except (zipfile.BadZipFile, KeyError, ValueError):
        raise ValueError(f"{path}: expected the .zip that an SB3 model's save() writes") from None


def _was_normalized(model: Any) -> bool | None:
    """Whether the last observations that the model saw in training were normalised; None if the file cannot tell.

    Normalising gives float32, and mostly leaves the space's bounds.
    """
    seen, given, space = model._last_obs, model._last_original_obs, model.observation_space
    if seen is None or given is None:
        return False
    parts = [(seen[key], given[key], space[key]) for key in seen] if isinstance(seen, dict) else [(seen, given, space)]
    parts = [(seen, given, space) for seen, given, space in parts if seen.dtype == np.float32]
    for seen, given, space in parts:
        if seen.dtype != given.dtype or (all(row in space for row in given) and not all(row in space for row in seen)):
            return True
    # PPO and A2C keep `given` only under VecNormalize; the others always do.
    differ = any(not np.array_equal(seen, given) for seen, given, _ in parts)
    return None if differ and not hasattr(model, "replay_buffer") else False


def _load_normalizer(path: Path, space: gym.Space) -> Any:
    from stable_baselines3.common.vec_env import VecNormalize

    with path.open("rb") as file:
        try:
            normalizer = pickle.load(file)  # VecNormalize.load does this, but wants an environment too
        except Exception as error:
            raise ValueError(f"{path}: expected what VecNormalize.save writes; loading it gave {error!r}") from error
    if not isinstance(normalizer, VecNormalize) or normalizer.observation_space.shape != space.shape:
        raise ValueError(f"{path}: expected VecNormalize statistics for observations of shape {space.shape}")
    return normalizer
