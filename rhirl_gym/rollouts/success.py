"""Whether an episode succeeded, in any environment."""

from statistics import median
from typing import Any

import gymnasium as gym

from rhirl_gym.envs.config import wrappers


class _Tally(gym.Wrapper):
    """Remembers the rewards of the current episode, and whether it has terminated."""

    def reset(self, **kwargs: Any) -> Any:
        self.rewards: list[float] = []
        self.terminated = False
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        self.rewards.append(float(outcome[1]))
        self.terminated = outcome[2]
        return outcome


class Referee(_Tally):
    """Judges the episodes of a private environment, by the rewards underneath any wrapper that reshapes them."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self._inner = wrappers(self)[-1].env = _Tally(env.unwrapped)

    def succeeded(self, terminated: bool, info: dict[str, Any]) -> bool:
        """`info["is_success"]` where there is one. Otherwise the rewards tell a task to last from a task to finish."""
        if "is_success" in info:
            return bool(info["is_success"])
        ended_by_wrapper = terminated and not self._inner.terminated
        *earlier, last = self.rewards if ended_by_wrapper else self._inner.rewards
        if not terminated:
            return min([*earlier, last]) > 0  # it lasted, and every step paid
        if isinstance(table := getattr(self.unwrapped, "P", None), dict) and last < _best_ending(table):
            return False
        if last > 0:
            return last > max(earlier, default=0)  # a prize, not one more step's pay
        usual = median(earlier or [0])
        return usual < 0 and last >= usual  # steps cost, and the ending is no worse


def _best_ending(table: dict[int, dict[int, list[tuple[float, int, float, bool]]]]) -> float:
    """The highest reward for ending, in a transition table like FrozenLake's."""
    outcomes = (outcome for actions in table.values() for listed in actions.values() for outcome in listed)
    return max((reward for _, _, reward, terminated in outcomes if terminated), default=0)
