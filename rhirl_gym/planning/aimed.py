"""Planning toward a target. The planner sees an aimed state, [state, target], and moves only its first half."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.planner import Planner, QValues
from rhirl_gym.planning.pricing import RewardModel
from rhirl_gym.planning.sweeps import Backup


def unaimed(aimed: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(aimed[:, : aimed.shape[1] // 2])


def aimed_planner(dynamics: Dynamics, reward: RewardModel, horizon: int, backup: Backup, max_memory: float) -> Planner:
    kind = Planner if dynamics.states is None else _TargetByTarget
    return kind(_Aimed(dynamics), reward, horizon, backup, max_memory)


class _Aimed(Dynamics):
    """With one `target` [D], a finite model still lists its states."""

    def __init__(self, plain: Dynamics, target: tuple[float, ...] | None = None) -> None:
        super().__init__(plain.model, plain.samples, plain.seed, plain.ranges)
        self.plain, listed = plain, plain.states
        self.states = (
            None if target is None or listed is None else np.hstack([listed, np.tile(target, (len(listed), 1))])
        )

    def outcomes(self, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        next_states, terminated, probs = self.plain.outcomes(unaimed(states), actions)
        aimed = states.repeat(len(next_states) // len(states), axis=0)
        aimed[:, : next_states.shape[1]] = next_states
        return aimed, terminated, probs


class _TargetByTarget(Planner):
    """A finite model is solved once for each target, when that is first aimed at."""

    def __init__(self, dynamics: _Aimed, *rest: object) -> None:
        super().__init__(dynamics, *rest)  # type: ignore[arg-type]
        self._toward = lru_cache(128)(lambda target: Planner(_Aimed(dynamics.plain, target), *rest))  # type: ignore[arg-type]

    def q_values(self, states: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._by_target(states, lambda target, rows: self._toward(target).q_values(states[rows], weights))

    def under(self, weights: np.ndarray) -> QValues:
        solved = cache(lambda target: self._toward(target).under(weights))
        return lambda states, groups: self._by_target(
            states, lambda target, rows: solved(target)(states[rows], groups[rows])
        )

    def horizon_within(self, nodes: int, states: np.ndarray) -> int:
        return self.horizon

    def _by_target(self, states: np.ndarray, function: Callable[[tuple, list[int]], np.ndarray]) -> np.ndarray:
        q, rows_of = np.empty((len(states), self.dynamics.n_actions)), dict[tuple, list[int]]()
        for row, target in enumerate(states[:, states.shape[1] // 2 :].tolist()):
            rows_of.setdefault(tuple(target), []).append(row)
        for target, rows in rows_of.items():
            q[rows] = function(target, rows)
        return q
