"""Recording demonstrations by keyboard."""

import os
from collections.abc import Mapping

import gymnasium as gym
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats.jsonl import Recording
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.envs.sdl import pygame
from rhirl_gym.ui.interactive.keys import Keys
from rhirl_gym.ui.interactive.session import COMMAND_KEYS, Session
from rhirl_gym.ui.interactive.stage import DomainStage, Stage, staged
from rhirl_gym.ui.window import loop

OTHER_PACE = 15
"""Steps a second, at most, for an environment that is not ours."""


def record(
    env: gym.Env | EnvConfig | str,
    path: str | os.PathLike[str],
    *,
    fps: float | None = None,
    start: ArrayLike | None = None,
    seed: int | None = None,
    episodes: int | None = None,
    keys: Mapping[str, int] | None = None,
    idle: int | None = None,
) -> Demos:
    """Open a window, append each episode that the user keeps to `path`, and return all that the file holds.

    `fps` is steps a second, and `episodes` closes the window once that many more are kept. `keys` maps key names to
    actions, such as {"left": 0, "right": 2}; our own domains have theirs already. `idle` is the action while no key
    is down; where there is none, the world waits for each press.
    """
    seed = None if seed is None else checks.whole("seed", seed)
    episodes = None if episodes is None else checks.whole("episodes", episodes, 1)
    loop.require_display("recording needs one (`rhirl demos` writes scripted demonstrations without)")
    with staged(env) as stage:
        if (config := EnvConfig.of(stage.env)) is None:
            raise ValueError(f"a recording names its environment, so it must be registered and unaltered; got {env}")
        controls = _controls(stage, keys, idle)
        names: tuple[str, ...] = ()
        if isinstance(stage, DomainStage):
            pace, names = stage.scene.pace, stage.domain.action_names
        else:
            pace = min(stage.env.metadata.get("render_fps", OTHER_PACE), OTHER_PACE)
        session = Session(
            stage,
            Recording(path, config),
            config,
            controls,
            fps=pace if fps is None else fps,
            action_names=names,
            start=None if start is None else stage.checked_starts([start])[0],
            seed=seed,
            episodes=episodes,
        )
        try:
            loop.run(session, f"rhirl record: {config.id}")
        finally:
            demos = session.close()
    return demos


def _controls(stage: Stage, keys: Mapping[str, int] | None, idle: int | None) -> Keys:
    actions, observations = stage.env.action_space, stage.env.observation_space
    if not isinstance(actions, gym.spaces.Discrete) or actions.start:
        raise ValueError(f"recording needs discrete actions numbered from 0, got {actions}")
    if observations.shape is None or len(observations.shape) > 1:
        raise ValueError(f"recording needs a number or a vector for each observation, got {observations}")
    if isinstance(stage, DomainStage):
        keys = keys or {key: action for names, action in stage.scene.keys.items() for key in names}
        idle = stage.scene.idle if idle is None else idle
    last = int(actions.n) - 1
    if not keys or not isinstance(keys, Mapping):
        raise ValueError(
            f"this environment needs a key for its actions (0 to {last}), such as --key left=0 --key right={last}, "
            f"or in Python keys={{'left': 0, 'right': {last}}}"
        )
    named = {_key_name(key): checks.whole(f"the action of key {key!r}", keys[key], 0, last) for key in keys}
    return Keys(named, None if idle is None else checks.whole("idle", idle, 0, last))


def _key_name(key: str) -> str:
    """A key's name as the window's events spell it."""
    try:
        name = pygame.key.name(pygame.key.key_code(key))
    except (ValueError, TypeError):
        raise ValueError(f"expected a key's name, such as left, space, a or 1; got {key!r}") from None
    if name in COMMAND_KEYS:
        raise ValueError(f"the window needs the key {key!r} for itself; it uses {', '.join(COMMAND_KEYS)}")
    return name
