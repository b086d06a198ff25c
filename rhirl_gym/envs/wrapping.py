"""The wrappers around an environment, and what is known of their effect without trying them."""

import gymnasium as gym
from gymnasium import wrappers as stock

from rhirl_gym.spaces import WithCandidates

_SHOWING = (stock.RecordVideo, stock.HumanRendering, stock.RenderCollection)
_INERT = (stock.PassiveEnvChecker, stock.OrderEnforcing, stock.TimeLimit, stock.RecordEpisodeStatistics, WithCandidates)


def wrappers(env: gym.Env) -> list[gym.Wrapper]:
    """The wrappers around an environment, outermost first."""
    return [env, *wrappers(env.env)] if isinstance(env, gym.Wrapper) else []


def only_watches(wrapper: gym.Wrapper) -> bool:
    """Whether its job is to render or record episodes: to a window, a list, a video or a Minari dataset."""
    return isinstance(wrapper, _SHOWING) or type(wrapper).__module__.startswith("minari.data_collector")


def changes_nothing(wrapper: gym.Wrapper) -> bool:
    """Whether it is known to leave observations, actions, rewards and endings as they are."""
    return only_watches(wrapper) or (type(wrapper) in _INERT and not patched(wrapper))


def keeps_dynamics(wrapper: gym.Wrapper) -> bool:
    """Whether it is known to change the reward at most."""
    pays = type(wrapper).step in (gym.RewardWrapper.step, stock.NormalizeReward.step) and not patched(wrapper)
    return changes_nothing(wrapper) or (pays and type(wrapper).reset is gym.Wrapper.reset)


def patched(layer: gym.Env) -> bool:
    """Whether `step` or `reset` was replaced on the instance."""
    return "step" in vars(layer) or "reset" in vars(layer)


def package_of(kind: type) -> str:
    """A class's top package, by which it is known without importing that. Some compiled classes have none."""
    return getattr(kind, "__module__", "").partition(".")[0]
