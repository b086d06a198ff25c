"""A model of an environment with vector observations, learned by regression.

Lookahead turns on the differences between actions, which are often smaller than a model's error. So all actions
share one quadratic drift, whose error cancels between them, and each adds only a linear effect of its own.
"""

import warnings
from functools import cached_property

import numpy as np

from rhirl_gym.arrays import Arrays, spread_of
from rhirl_gym.compiled import kernel, summing_kernel
from rhirl_gym.models.arrays import LearnedModel, Transitions
from rhirl_gym.spaces import Spaces
from rhirl_gym.threads import one_blas_thread

MOST_FOR_PRODUCTS = 16
"""With more variables than this, their products are too many to learn from a few episodes."""
MOST_COLUMNS = 5000
_MOST_CELLS = 30_000_000
_RIDGE = 1e-3


class RegressionModel(LearnedModel):
    """With z = (1, the standardised state) and Q `terms` z_i z_j:

    next state = state + terms @ `drift` [Q, D] + z @ `effects` [A, D + 1, D] of the action, and the episode ends if
    the next state's terms @ `ending` [Q] > 0. `frame` [4, D] holds the least, the greatest, the mean and the spread
    of the states seen. z stays within their range, because a polynomial knows nothing beyond it.
    """

    explore_steps = 8_000

    def __init__(self, spaces: Spaces) -> None:
        super().__init__(spaces)
        if (spaces.size + 1) * (spaces.n_actions + 1) > MOST_COLUMNS:
            raise ValueError(
                f"a model is learned only while (variables + 1) * (actions + 1) is at most {MOST_COLUMNS}, but this "
                f"environment has {spaces}; observe fewer variables, or pass model="
            )
        pairs = np.column_stack(np.triu_indices(spaces.size + 1))
        self._pairs = pairs if spaces.size <= MOST_FOR_PRODUCTS else pairs[: spaces.size + 1]
        size, n_terms = spaces.size, len(self._pairs)
        self._shapes = {
            "frame": (4, size),
            "drift": (n_terms, size),
            "effects": (self.n_actions, size + 1, size),
            "ending": (n_terms,),
        }

    def step(self, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        states, actions = np.ascontiguousarray(states, np.float64), np.ascontiguousarray(actions, np.int64)
        if states.shape != (len(actions), self.spaces.size):
            raise ValueError(f"expected states [{len(actions)}, {self.spaces.size}], got {list(states.shape)}")
        return _step(states, actions, self._pairs, *self._laid_out)

    def learn(self, transitions: Transitions) -> None:
        size, n_terms = self.spaces.size, len(self._pairs)
        every = 1 + len(transitions.actions) * (n_terms + self.n_actions * (size + 1)) // _MOST_CELLS
        kept = (np.arange(len(transitions.actions)) % every == 0) | transitions.terminated
        states, actions, next_states, terminated = (column[kept] for column in transitions)
        seen = np.vstack([states, next_states])
        frame = np.array([seen.min(axis=0), seen.max(axis=0), seen.mean(axis=0), spread_of(seen)])
        terms = _terms(states, self._pairs, frame)
        by_action = np.eye(self.n_actions)[actions, :, None] * terms[:, None, : size + 1]
        with one_blas_thread():
            fit = _robust_fit(np.hstack([terms, by_action.reshape(len(states), -1)]), next_states - states)
            ending = _boundary(_terms(next_states, self._pairs, frame), terminated)
        effects = fit[n_terms:].reshape(self._shapes["effects"])
        self.restore({"frame": frame, "drift": fit[:n_terms], "effects": effects, "ending": ending})

    def restore(self, arrays: Arrays) -> None:
        if any(arrays[name].shape != shape for name, shape in self._shapes.items()):
            raise ValueError(f"the learned model does not fit an environment with {self.spaces}")
        self._arrays = {name: np.ascontiguousarray(arrays[name], np.float64) for name in self._shapes}
        vars(self).pop("_laid_out", None)

    @cached_property
    def _laid_out(self) -> tuple[np.ndarray, ...]:
        frame, drift, effects, ending = self.arrays.values()
        return frame, drift.T.copy(), effects.swapaxes(1, 2).copy(), ending


def _robust_fit(inputs: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Least squares, reweighted so that a few collisions do not bend the dynamics everywhere else."""
    weights, units = np.ones(len(inputs)), spread_of(changes)
    for _ in range(4):
        weighted = inputs.T * weights
        fit = np.linalg.solve(weighted @ inputs + _RIDGE * np.eye(len(weighted)), weighted @ changes)
        errors = np.linalg.norm((changes - inputs @ fit) / units, axis=1)
        weights = 1 / np.maximum(1, errors / (2 * np.median(errors) + 1e-12)) ** 2
    return fit


def _boundary(terms: np.ndarray, terminated: np.ndarray) -> np.ndarray:
    """Weights [Q] whose product with `terms` [N, Q] is positive where the episode `terminated` [N]."""
    if terminated.all() or not terminated.any():
        return np.eye(terms.shape[1])[0] * terminated[0]
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings(action="ignore"):  # a rough boundary serves, since rehearsal meets the real one
        return (
            LogisticRegression(C=100.0, fit_intercept=False, solver="newton-cholesky").fit(terms, terminated).coef_[0]
        )


@kernel
def _terms(states: np.ndarray, pairs: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """[N, Q], of which the first D + 1 are z itself."""
    terms, z = np.empty((len(states), len(pairs))), np.ones(states.shape[1] + 1)
    for n in range(len(states)):
        for d in range(states.shape[1]):
            z[d + 1] = (min(max(states[n, d], frame[0, d]), frame[1, d]) - frame[2, d]) / frame[3, d]
        for q in range(len(pairs)):
            terms[n, q] = z[np.uint64(pairs[q, 0])] * z[np.uint64(pairs[q, 1])]
    return terms


@summing_kernel
def _step(
    states: np.ndarray,
    actions: np.ndarray,
    pairs: np.ndarray,
    frame: np.ndarray,
    drift: np.ndarray,
    effects: np.ndarray,
    ending: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`drift` and `effects` come with their last two axes swapped, so that each sum runs along memory."""
    terms, next_states, drifted = _terms(states, pairs, frame), np.empty(states.shape), np.empty(states.shape[1])
    for n, action in enumerate(actions):
        if not 0 <= action < len(effects):
            raise ValueError("the model was given an action that the environment does not have")
        fresh = n == 0  # a lookahead asks about each action in one state, and they share the drift
        for d in range(states.shape[1]):
            fresh |= states[n, d] != states[n - 1, d]
        for d in range(states.shape[1]):
            if fresh:
                change = 0.0
                for q in range(len(pairs)):
                    change += terms[n, q] * drift[d, q]
                drifted[d] = states[n, d] + change
            change = 0.0
            for i in range(effects.shape[2]):
                change += terms[n, i] * effects[action, d, i]
            next_states[n, d] = drifted[d] + change
    terms, terminated = _terms(next_states, pairs, frame), np.empty(len(states), np.bool_)
    for n in range(len(states)):
        score = 0.0
        for q in range(len(pairs)):
            score += terms[n, q] * ending[q]
        terminated[n] = score > 0
    return next_states, terminated
