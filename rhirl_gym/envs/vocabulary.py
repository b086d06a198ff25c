"""Everyday words for the variables of our domains and of Gymnasium's classic ones, for explaining a reward."""

import gymnasium as gym

from rhirl_gym.envs.offered import model_of
from rhirl_gym.envs.wrapping import keeps_dynamics, wrappers


def _numbered(*words: str) -> dict[str, str]:
    return {f"s{number}": word for number, word in enumerate(words)}


_OURS = {
    "LunarLander": {
        "distance": "sideways distance to the pad",
        "height": "height above the pad",
        "approach": "speed toward the pad",
        "climb": "upward speed",
        "tilt": "tilt toward the pad",
        "near pad": "nearness to the pad",
        "y": "height",
        "vx": "rightward speed",
        "vy": "upward speed",
        "angle": "tilt to the right",
    },
    "MountainCar": {"x": "position", "v": "velocity"},
}
_GYMNASIUM = {
    "CartPoleEnv": _numbered("cart position", "cart velocity", "pole angle", "pole spin"),
    "MountainCarEnv": _numbered("position", "velocity"),
    "Continuous_MountainCarEnv": _numbered("position", "velocity"),
    "PendulumEnv": _numbered("height of the tip", "sine of the angle", "spin"),
    "LunarLander": _numbered(
        "x", "height", "rightward speed", "upward speed", "tilt to the left", "spin", "left leg down", "right leg down"
    ),
}


def plain_names(env: gym.Env) -> dict[str, str]:
    """The words for built-in features' names. There are none if a wrapper may have changed their meaning."""
    if (model := model_of(env)) is not None:
        return next((_OURS[kind.__name__] for kind in type(model).__mro__ if kind.__name__ in _OURS), {})
    unchanged = all(keeps_dynamics(each) or isinstance(each, gym.ActionWrapper) for each in wrappers(env))
    return _GYMNASIUM.get(type(env.unwrapped).__name__, {}) if unchanged else {}
