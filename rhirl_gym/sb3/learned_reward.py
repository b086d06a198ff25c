"""A Gymnasium wrapper that pays an agent's learned reward, so that any RL library can train on it."""

from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.rollouts.collecting import collect
from rhirl_gym.spaces import Spaces, flattened

GAUGE_EPISODES = 30
MARGIN = 0.5
"""The least that a step costs, or earns."""
SHAPING = 20.0
"""A state's potential is what this many steps there would be charged."""


class LearnedReward(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Pays what `agent` learned, in place of the environment's reward, which moves to `info["true_reward"]`.

    A reward learned for a short lookahead ranks states, but its level is arbitrary, and far from the demonstrations it
    may promise more than the goal does. An RL algorithm would find that place and stay. So the reward is gauged on a
    few of the agent's own episodes: a step is charged the logarithm of how far it falls short of their best one, which
    keeps the ranking. If they end, every step also costs a little; if they carry on, every step earns. Where some
    endings are bad, one that is worse than the agent's own is charged for ever, discounted by `gamma`.

    The lookahead heeds how the reward changes from step to step, which a long return drowns. So on the way to an
    ending the change is paid too, as potential shaping (Ng et al., 1999), which leaves the best policy as it is.

    With `raw=True` it pays `agent.transition_reward` as it is.
    """

    def __init__(self, env: gym.Env, agent: Any, *, raw: bool = False, gamma: float = 0.99) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, agent=agent, raw=raw, gamma=gamma, _disable_deepcopy=True)
        if not hasattr(agent, "transition_reward") or getattr(agent, "horizon", None) == 0:
            got = "one with horizon 0" if hasattr(agent, "transition_reward") else type(agent).__name__
            raise ValueError(f"expected an agent that learns a reward, such as RHIRL; got {got}")
        if (spaces := Spaces.of(env)) != agent.spaces:
            raise ValueError(f"the agent learned in an environment with {agent.spaces}, but this one has {spaces}")
        gym.Wrapper.__init__(self, env)
        self._reward, self._raw = agent.transition_reward, raw
        self._gamma = checks.number("gamma", gamma, 0, 0.9999)
        self._state: np.ndarray | None = None
        if not raw:
            self._gauge(agent)

    def reset(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**kwargs)
        self._state = flattened([observation])
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, true_reward, terminated, truncated, info = self.env.step(action)
        before, self._state = self._state, flattened([observation])
        (reward,) = self.pay(before, np.array([action]), self._state, np.array([terminated]))
        return observation, float(reward), terminated, truncated, info | {"true_reward": true_reward}

    def pay(self, states: Any, actions: np.ndarray, next_states: np.ndarray, terminated: np.ndarray) -> np.ndarray:
        """The rewards [N] that `step` pays for a batch of transitions, in the environment's own terms."""
        learned = self._reward(states, actions, next_states, terminated)
        if self._raw:
            return learned
        charge = self._charge(self._best - learned)
        if self._usual_ending is None:
            return np.where(terminated, 0.0, np.maximum(self._worst_charge - charge, 0) + MARGIN)
        cost = np.where(terminated, self._charge(self._usual_ending - learned) / (1 - self._gamma), charge + MARGIN)
        before, after = (-SHAPING * self._charge(self._best - self._level(each)) for each in (states, next_states))
        return np.where(terminated, 0.0, self._gamma * after) - before - cost

    def _charge(self, shortfall: np.ndarray) -> np.ndarray:
        """Without the logarithm, a quadratic reward's far reaches would drown its detail near the goal."""
        return np.log1p(np.maximum(shortfall, 0) / self._unit)

    def _gauge(self, agent: Any) -> None:
        own = collect(agent, self.env, GAUGE_EPISODES)
        next_states = np.concatenate([episode.observations[1:] for episode in own])
        terminated = np.concatenate([np.append(np.zeros(len(e) - 1, bool), e.terminated) for e in own])
        rewards = self._reward(own.states, own.actions, next_states, terminated)
        along_the_way = rewards if terminated.all() else rewards[~terminated]
        self._best = along_the_way.max()
        shortfalls = self._best - along_the_way
        self._unit = max(np.quantile(shortfalls, 0.25), shortfalls.max() / 100) or 1.0
        self._worst_charge = self._charge(shortfalls.max())
        self._level, self._usual_ending = agent.reward, None
        if 2 * terminated.sum() > len(own):
            minds = getattr(agent, "minds_endings", True)
            self._usual_ending = np.quantile(rewards[terminated], 0.25) if minds else -np.inf
