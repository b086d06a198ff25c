"""Discounted, infinite-horizon value iteration over a mesh: exact on a listing, interpolated on a lattice."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rhirl_gym.compiled import summing_kernel
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.meshes import Mesh
from rhirl_gym.planning.pricing import RewardModel

_CHUNK = 1024  # states
_SWEEPS_A_POLICY = 12


@dataclass(frozen=True, eq=False)
class Problem:
    """A model and a linear reward. An ending absorbs: the step that reached it is paid again at every later one."""

    dynamics: Dynamics
    reward: RewardModel
    gamma: float

    def pay(self, weights: np.ndarray, *steps: np.ndarray) -> np.ndarray:
        """The reward [N] under weights [P] of states [N, D], actions [N], next states [N, D] and terminated [N]."""
        return self._features(*steps) @ weights

    def steps(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every action from states [N, D]: expected features [N, A, P], next_states [N * A * K, D] and odds [N, A, K].

        The odds of a next state are its probability times the discount, and zero if the episode ended.
        """
        shape = len(states), self.dynamics.n_actions, -1
        states, actions = self.dynamics.every_action(states)
        next_states, terminated, probs = self.dynamics.outcomes(states, actions)
        if probs is not None:
            states, actions = states.repeat(probs.shape[1], axis=0), actions.repeat(probs.shape[1])
        features, odds = self._features(states, actions, next_states, terminated), self.gamma * ~terminated
        if probs is not None:
            features = np.einsum("nk,nkp->np", probs, features.reshape(*probs.shape, -1))
            odds *= probs.ravel()
        next_states = np.where(terminated[:, None], states, next_states)  # a finite model need not list where it ends
        return features.reshape(shape), next_states, odds.reshape(shape)

    def _features(
        self, states: np.ndarray, actions: np.ndarray, next_states: np.ndarray, terminated: np.ndarray
    ) -> np.ndarray:
        features = self.reward.columns(states, actions, next_states, terminated)
        features[terminated] /= 1 - self.gamma
        return features


class ValueIteration:
    """Optimal values for any weights of one reward. The model is stepped from the mesh only once."""

    def __init__(self, problem: Problem, mesh: Mesh, max_memory: float) -> None:
        self.problem, self.mesh, self.max_memory = problem, mesh, max_memory

    def solve(self, weights: np.ndarray) -> np.ndarray:
        """The value [S] of each state of the mesh under weights [P]."""
        features, successors, odds = self._table
        return iterate(np.tensordot(features, weights, 1), successors, odds, self.mesh.tolerance)

    def q_values(self, states: np.ndarray, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Q [N, A] of states [N, D], from one step of the model and the `values` of where it leads."""
        features, successors, odds = self._steps(states)
        return features @ weights + (odds * values[successors]).sum(axis=2)

    @cached_property
    def _table(self) -> tuple[np.ndarray, ...]:
        states = self.mesh.states
        one = self._steps(states[:1])
        if (needed := len(states) * sum(part.nbytes for part in one) / 1e9) > self.max_memory:
            raise ValueError(
                f"value iteration on {len(states):,} states with {one[0].shape[2]:,} features needs about "
                f"{needed:,.2f} GB, over the budget of {self.max_memory:g} GB (max_memory= sets the budget)"
            )
        table = tuple(np.empty((len(states), *part.shape[1:]), part.dtype) for part in one)
        for first in range(0, len(states), _CHUNK):
            parts = _leaving(first, *self._steps(states[first : first + _CHUNK]))
            for whole, part in zip(table, parts, strict=True):
                whole[first : first + _CHUNK] = part
        features, successors, odds = table
        possible = np.argsort(odds == 0, axis=2, kind="stable")[..., : np.count_nonzero(odds, axis=2).max()]
        return features, np.take_along_axis(successors, possible, 2), np.take_along_axis(odds, possible, 2)

    def _steps(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each action's expected features [N, A, P], and its successors on the mesh with discounted odds [N, A, K]."""
        features, next_states, odds = self.problem.steps(states)
        successors, shares = self.mesh.locate(next_states)
        shape = *odds.shape[:2], -1
        return features, successors.reshape(shape), (shares * odds.reshape(-1, 1)).reshape(shape)


def _leaving(first: int, features: np.ndarray, successors: np.ndarray, odds: np.ndarray) -> tuple[np.ndarray, ...]:
    """The steps from the mesh's state `first` on, each repeated until it leads elsewhere. The values stay the same,
    and on a lattice, where a step seldom leaves its cell, they converge twice as fast."""
    stays = successors == first + np.arange(len(successors))[:, None, None]
    repeats = 1 / (1 - (odds * stays).sum(axis=2, keepdims=True))
    return features * repeats, successors, odds * ~stays * repeats


@summing_kernel
def iterate(rewards: np.ndarray, successors: np.ndarray, odds: np.ndarray, tolerance: float) -> np.ndarray:
    """Sweep in place until no value moves by more than `tolerance` of the largest.

    Cheaper sweeps that keep each state's action follow every greedy one (modified policy iteration).
    """
    count, n_actions, width = successors.shape
    values = np.zeros(count)
    kept_rewards, kept_successors = np.empty(count), np.empty((count, width), np.uint32)
    kept_odds = np.empty((count, width))
    while True:
        change = 0.0
        for s in range(count):
            best, choice = -np.inf, 0
            for a in range(n_actions):
                q = rewards[s, a]
                for k in range(width):
                    q += odds[s, a, k] * values[np.uint32(successors[s, a, k])]
                if q > best:
                    best, choice = q, a
            change, values[s], kept_rewards[s] = max(change, abs(best - values[s])), best, rewards[s, choice]
            for k in range(width):
                kept_successors[s, k], kept_odds[s, k] = successors[s, choice, k], odds[s, choice, k]
        if not change > tolerance * np.abs(values).max():
            return values
        for sweep in range(_SWEEPS_A_POLICY):
            for i in range(count):
                s = i if sweep % 2 else count - 1 - i
                q = kept_rewards[s]
                for k in range(width):
                    q += kept_odds[s, k] * values[kept_successors[s, k]]
                values[s] = q
