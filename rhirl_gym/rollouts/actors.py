"""Any policy as one function from a batch of observations to their actions."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

TIMED_DECISIONS = 21


class Actor:
    """Wraps an object with SB3's `predict`, or a function from one observation to an action.

    `batched` says whether many episodes may share a call. It is false for a policy that has a memory or takes one
    observation at a time; its episodes must then run one after another, with `restart` between them.
    """

    def __init__(self, policy: Any, env: gym.Env, observation: Any, deterministic: bool = True) -> None:
        if not hasattr(policy, "predict") and not callable(policy):
            raise ValueError(f"expected an agent with `predict`, or a function of an observation; got {policy!r}")
        self._policy, self._deterministic = policy, deterministic
        space = env.action_space
        self._choices = range(space.start, space.start + space.n) if isinstance(space, gym.spaces.Discrete) else None
        self._shape = space.shape or ()
        self._memory: Any = None
        self._seconds: list[float] = []
        self.batched = hasattr(policy, "predict") and self._takes_batches(observation)

    def __call__(self, observations: Sequence[Any] | np.ndarray) -> np.ndarray:
        """The actions [N, ...] for N observations; N is 1 unless `batched`."""
        began = time.perf_counter()
        chosen = self._decide(np.asarray(observations) if self.batched else observations[0])
        if len(observations) == 1 and len(self._seconds) < TIMED_DECISIONS:
            self._seconds.append(time.perf_counter() - began)
        actions, choices = np.asarray(chosen), self._choices
        if actions.size != len(observations) * np.prod(self._shape) or (choices and not _among(actions, choices)):
            expected = f"a whole number from {choices[0]} to {choices[-1]}" if choices else f"shape {self._shape}"
            raise ValueError(f"expected the policy to give {expected} for each observation, got {chosen!r}")
        actions = actions.reshape(len(observations), *self._shape)
        return actions.astype(np.int64) if choices else actions

    def restart(self) -> None:
        self._memory = None

    def decision_seconds(self, observations: Sequence[Any] | np.ndarray) -> float:
        """The median time of one decision on its own. Where the episodes ran in batches, `observations` are timed."""
        for index in range(TIMED_DECISIONS - len(self._seconds) if self.batched else 0):
            self([observations[index % len(observations)]])
        return float(np.median(self._seconds))

    def _decide(self, observation: Any) -> Any:
        if not hasattr(self._policy, "predict"):
            return self._policy(observation)
        memory = {} if self._memory is None else {"state": self._memory, "episode_start": np.zeros(1, bool)}
        action, self._memory = self._policy.predict(observation, deterministic=self._deterministic, **memory)
        return action

    def _takes_batches(self, observation: Any) -> bool:
        if isinstance(observation, dict):
            return False
        count = 3 if np.shape(observation)[:1] == (2,) else 2  # so that a row is never mistaken for a batch
        try:
            actions, memory = self._policy.predict(np.array([observation] * count), deterministic=self._deterministic)
        except Exception:  # a real fault raises again at the first decision
            return False
        return memory is None and np.shape(actions) == (count, *self._shape)


def _among(actions: np.ndarray, choices: range) -> bool:
    return actions.dtype.kind in "iub" and choices.start <= actions.min() and actions.max() < choices.stop
