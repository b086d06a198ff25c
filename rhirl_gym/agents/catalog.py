"""Every agent by name: making one for the command line, and loading one from a file."""

import os
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium as gym

from rhirl_gym import checks
from rhirl_gym.agents.storage.file import read_agent
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.spaces import AbsentEnv, Spaces

if TYPE_CHECKING:
    from rhirl_gym.agents.base import Agent

_CLASSES = {
    "rhirl": "rhirl:RHIRL",
    "paper": "rhirl:PaperRHIRL",
    "full-horizon": "presets:FullHorizonIRL",
    "neural": "presets:NeuralRHIRL",
    "intentions": "intentions:Intentions",
    "tracker": "tracker:Tracker",
    "gail": "adversarial:GAIL",
    "airl": "adversarial:AIRL",
    "cloning": "cloning:BehaviorCloning",
    "apprenticeship": "apprenticeship.agent:Apprenticeship",
}
"""The class, within this package, of each `kind`. A file can name only these."""


class Entry(NamedTuple):
    kind: str
    summary: str
    options: tuple[str, ...] = ()
    """The keywords that a user may set."""
    fixed: Mapping[str, Any] = {}


_LOOKAHEAD = ("horizon", "task", "check", "features", "max_memory", "beta", "gamma", "endings")
_REHEARSED = (*_LOOKAHEAD, "rehearse", "hurry")
_MATCHING = ("task", "features", "max_memory", "solver", "iterations")
AGENTS = {
    "rhirl": Entry(
        "rhirl",
        "receding-horizon IRL, rehearsed",
        (*_REHEARSED, "model", "explore_steps", "practice_steps", "practice_seconds"),
    ),
    "paper": Entry("paper", "RHIRL with the paper's recipe", (*_LOOKAHEAD, "learning_rate", "steps")),
    "full-horizon": Entry(
        "full-horizon", "maximum-likelihood IRL, on a finite model", ("task", "features", "max_memory")
    ),
    "neural": Entry("neural", "RHIRL with a neural reward", (*_REHEARSED, "hidden")),
    "intentions": Entry("intentions", "RHIRL for each of several intentions", (*_REHEARSED, "intentions", "follow")),
    "apprenticeship": Entry("apprenticeship", "apprenticeship learning by projection", (*_MATCHING, "method")),
    "max-margin": Entry("apprenticeship", "max-margin apprenticeship learning", _MATCHING, {"method": "max_margin"}),
    "tracker": Entry("tracker", "a network that follows, for many continuous actions", ("practice_steps",)),
    "gail": Entry("gail", "adversarial imitation, with PPO", ("practice_steps",)),
    "airl": Entry("airl", "adversarial IRL, with PPO", ("practice_steps",)),
    "tree": Entry("cloning", "cloning with a decision tree", ("features",), {"classifier": "tree"}),
    "logistic": Entry("cloning", "cloning with logistic regression", ("features",), {"classifier": "logistic"}),
    "mlp": Entry("cloning", "cloning with a tanh network", ("features",), {"classifier": "mlp"}),
}


def make_agent(name: str, env: gym.Env, seed: int = 0, **options: Any) -> "Agent":
    """An unfitted agent. Options that are None keep their defaults."""
    entry = AGENTS[checks.one_of("the agent", name, AGENTS)]
    options = {option: value for option, value in options.items() if value is not None}
    if unknown := options.keys() - entry.options:
        raise ValueError(f"{name} has no option {min(unknown)}; it takes {', '.join(entry.options) or 'none'}")
    return _class(entry.kind)(env, seed=seed, **entry.fixed, **options)


def load_agent(
    path: str | os.PathLike[str],
    env: gym.Env | None = None,
    *,
    model: Any = None,
    features: Any = None,
    action_features: Any = None,
    leaf_value: Any = None,
    solver: Any = None,
    network: Any = None,
) -> Any:
    """Open a saved agent of any kind, in the environment that it names unless `env` is given.

    A file holds no code, so a model or features of your own must be given again.
    """
    header, arrays = read_agent(path)
    parts = {"model": model, "features": features, "action_features": action_features, "solver": solver}
    try:
        if env is None:
            env = EnvConfig(**header.env).make() if header.env else AbsentEnv(Spaces.from_header(header.spaces))
        return _class(header.kind).restored(env, header, arrays, parts | {"network": network, "leaf_value": leaf_value})
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    except (TypeError, KeyError, IndexError) as error:
        raise ValueError(
            f"{path} does not hold a whole {header.kind} agent that fits these parts: {error!r}"
        ) from error


def _class(kind: str) -> Any:
    module, name = _CLASSES[checks.one_of("the kind of agent", kind, _CLASSES)].split(":")
    return getattr(import_module(f"{__package__}.{module}"), name)
