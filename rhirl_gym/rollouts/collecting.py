"""Any policy as the demonstrator."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.progress import Progress, silent
from rhirl_gym.rollouts.actors import Info
from rhirl_gym.rollouts.playing import Playthrough
from rhirl_gym.spaces import Spaces, flattened


def collect(
    policy: Any,
    env: gym.Env,
    episodes: int = 2,
    seed: int = 0,
    noise: float = 0.0,
    *,
    max_steps: int | None = None,
    starts: ArrayLike | None = None,
    deterministic: bool = True,
    progress: Progress = silent,
) -> Demos:
    """Record an object with SB3's `predict`, or a function from an observation to an action. `env` is left untouched.

    `noise` is the share of actions replaced by random ones, within any action mask. With `starts` [E, D], there is
    one episode from each. Every episode is kept, whether it went well or not. Continuous actions are clipped.
    """
    spaces = Spaces.of(env)
    noise = checks.number("noise", noise, 0, 1)
    start_seeds, noise_seeds = np.random.SeedSequence(checks.whole("seed", seed)).spawn(2)
    rng = np.random.default_rng(noise_seeds)

    def fumble(actions: np.ndarray, infos: Sequence[Info]) -> np.ndarray:
        fumbled = rng.random(len(actions)) < noise
        if ranges := spaces.ranges:
            return ranges.shaped(np.where(fumbled[:, None], ranges.draw(len(actions), rng), ranges.clipped(actions)))
        drawn = rng.integers(spaces.n_actions, size=len(actions))
        for lane in np.flatnonzero(fumbled).tolist() if infos else ():
            if (mask := spaces.action_mask(infos[lane])) is not None:
                drawn[lane] = rng.choice(np.flatnonzero(mask))
        actions[fumbled] = spaces.decode_actions(drawn[fumbled])
        return actions

    played = Playthrough(
        policy,
        env,
        episodes,
        start_seeds,
        max_steps=max_steps,
        starts=starts,
        deterministic=deterministic,
        steer=fumble,
        record=True,
        progress=progress,
    )
    recorded = []
    for number, (end, terminated) in enumerate(zip(played.ends, played.terminated, strict=True)):
        observations, actions = zip(*played.paths[number], strict=True)
        recorded.append(Episode(flattened([*observations, end]), np.array(actions), terminated))
    return Demos(recorded, EnvConfig.of(env))
