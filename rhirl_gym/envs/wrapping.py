"""The wrappers around an environment, and those of Gymnasium's whose effect is known."""

import gymnasium as gym
from gymnasium import wrappers as stock

SHOWING = (stock.RecordVideo, stock.HumanRendering, stock.RenderCollection)
"""These render as the environment steps, to a file, a window or a list."""
INERT = (stock.PassiveEnvChecker, stock.OrderEnforcing, stock.TimeLimit, stock.RecordEpisodeStatistics, *SHOWING)
"""These change no observation, action, reward or ending."""
REWARDING = (stock.TransformReward, stock.ClipReward, stock.NormalizeReward)
"""These change the reward alone."""


def wrappers(env: gym.Env) -> list[gym.Wrapper]:
    """The wrappers around an environment, outermost first."""
    return [env, *wrappers(env.env)] if isinstance(env, gym.Wrapper) else []
