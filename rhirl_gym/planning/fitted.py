"""Long-horizon values as a quadratic in the state, by least-squares policy iteration (Lagoudakis and Parr, 2003).

It is crude where a lattice is sharp, but it still serves where there are too many variables for one.
"""

import numpy as np

from rhirl_gym.arrays import spread_of
from rhirl_gym.planning.meshes import levels
from rhirl_gym.planning.values import Problem

MOST_VARIABLES = 24
SHOWN, JITTERED, WANDERED = 500, 1500, 1000
_ROUNDS, _DAMPING = 12, 0.4


def sample_states(shown: np.ndarray, wandered: np.ndarray, seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Where to fit: demonstrated states, states near those, then randomly reached ones; all in the range of `seen`."""
    states = np.vstack([rng.choice(shown, SHOWN + JITTERED), rng.choice(wandered, WANDERED)])
    spread = states.std(axis=0) / 2 * [levels(column) is None for column in seen.T]
    states[SHOWN : SHOWN + JITTERED] += spread * rng.standard_normal((JITTERED, len(spread)))
    return states.clip(seen.min(axis=0), seen.max(axis=0))


class FittedValues:
    """Approximate values for any weights of one reward. The model is stepped from `samples` [N, D] only once."""

    def __init__(self, problem: Problem, samples: np.ndarray) -> None:
        if samples.shape[1] > MOST_VARIABLES:
            raise ValueError(
                f"the built-in solvers take at most {MOST_VARIABLES} state variables, got {samples.shape[1]}; "
                'use solver="ppo"'
            )
        self.problem, self._mean, self._spread = problem, samples.mean(axis=0), spread_of(samples)
        self._pairs = np.triu_indices(samples.shape[1] + 1)
        self._here, self._table = self._basis(samples), self._steps(samples)

    def solve(self, weights: np.ndarray, ridge: float) -> np.ndarray:
        """The coefficients [B] of the values under weights [P]. A larger `ridge` is steadier, but sees less far."""
        (features, onward), here = self._table, self._here
        rewards, rows, coefficients = features @ weights, np.arange(len(here)), np.zeros(here.shape[1])
        gram = here.T @ here + ridge * len(here) * np.eye(len(coefficients))
        drift, income = np.zeros(gram.shape), np.zeros(len(gram))
        for done in range(_ROUNDS):
            actions = (rewards + np.tensordot(onward, coefficients, 1)).argmax(axis=1)
            share = _DAMPING if done else 1.0  # averaging the policies keeps them from oscillating
            drift += share * (here.T @ onward[rows, actions] - drift)
            income += share * (here.T @ rewards[rows, actions] - income)
            coefficients = np.linalg.solve(gram - drift, income)
        return coefficients

    def q_values(self, states: np.ndarray, weights: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Q [N, A] of states [N, D], from one step of the model and the values of where it leads."""
        features, onward = self._steps(states)
        return features @ weights + onward @ coefficients

    def _steps(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each action's expected features [N, A, P], and the discounted basis [N, A, B] of where it leads."""
        features, next_states, odds = self.problem.steps(states)
        return features, np.einsum("nak,nakb->nab", odds, self._basis(next_states).reshape(*odds.shape, -1))

    def _basis(self, states: np.ndarray) -> np.ndarray:
        terms = np.hstack([np.ones((len(states), 1)), (states - self._mean) / self._spread])
        return terms[:, self._pairs[0]] * terms[:, self._pairs[1]]
