"""Following one of several policies, drawn anew for each episode."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym.learning.apprenticeship.task import Policy
from rhirl_gym.spaces import Spaces


class Mixture:
    """Follows `policy(j)` in a share `shares[j]` of the episodes."""

    def __init__(self, policy: Callable[[int], Policy], shares: np.ndarray, spaces: Spaces, seed: int) -> None:
        self._policy, self._shares, self._spaces, self._rng = policy, shares, spaces, np.random.default_rng(seed)

    def predict(
        self, observation: ArrayLike, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, np.ndarray | None]:
        """As for a recurrent SB3 policy, pass back the `state` that this returns: it holds each episode's draw."""
        states, single = self._spaces.batch(observation)
        drawn = self._rng.choice(len(self._shares), len(states), p=self._shares)
        if state is not None:
            drawn = np.where(False if episode_start is None else episode_start, drawn, state)
        actions = np.empty(len(states), np.int64)
        for number in np.unique(drawn):
            actions[drawn == number] = self._policy(number)(states[drawn == number])
        actions = self._spaces.decode_actions(actions)
        return actions[0] if single else actions, drawn if self._shares.max() < 1 else None
