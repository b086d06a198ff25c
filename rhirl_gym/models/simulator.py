"""A learned model that is too rough to look ahead in, but true enough to rehearse in: contacts, luck and endings."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rhirl_gym.arrays import spread_of, subsample
from rhirl_gym.models.arrays import Transitions
from rhirl_gym.models.regression import RegressionModel

MOST_STEPS, LEAF_SIZE = 40_000, 5
ENDING = 10.0
"""What mistaking an ending counts for, in usual steps."""


class Kinds(NamedTuple):
    """Real steps, sorted by a regression tree into kinds that the smooth model gets wrong in the same way."""

    tree: Any
    firsts: np.ndarray
    """[nodes + 1] Where each leaf's steps begin."""
    outcomes: np.ndarray
    """[N, D] What the smooth model missed or, where a variable is `reset`, what it came to."""
    reset: np.ndarray
    """[nodes, D] Whether a leaf's steps agree more on a variable's value than on its error, as after an impact."""
    terminated: np.ndarray


class Simulator:
    """The smooth model's step, corrected as in a real step of the same kind drawn at random (a residual bootstrap)."""

    def __init__(self, smooth: RegressionModel, seen: Transitions) -> None:
        self._smooth, self.n_actions, self._seen = smooth, smooth.n_actions, [seen]

    @property
    def seen(self) -> Transitions:
        """The real steps so far, up to `MOST_STEPS` of them."""
        return Transitions(*(subsample(part, MOST_STEPS) for part in Transitions.joined(self._seen)))

    def remember(self, transitions: Transitions) -> None:
        self._seen.append(transitions)
        vars(self).pop("_kinds", None)

    def sample(
        self, states: np.ndarray, actions: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        kinds, expected = self._kinds, self._smooth.step(states, actions)[0]
        leaves = kinds.tree.apply(_inputs(expected, actions))
        first = kinds.firsts[leaves]
        drawn = first + (rng.random(len(leaves)) * (kinds.firsts[leaves + 1] - first)).astype(int)
        return expected * ~kinds.reset[leaves] + kinds.outcomes[drawn], kinds.terminated[drawn]

    @cached_property
    def _kinds(self) -> Kinds:
        from sklearn.tree import DecisionTreeRegressor

        states, actions, arrived, terminated = self.seen
        expected = self._smooth.step(states, actions)[0]
        inputs, errors = _inputs(expected, actions), arrived - expected
        targets = np.column_stack([np.arcsinh(errors / spread_of(arrived - states)), ENDING * terminated])
        tree = (
            DecisionTreeRegressor(min_samples_leaf=LEAF_SIZE, max_depth=24, random_state=0).fit(inputs, targets).tree_
        )
        leaves = tree.apply(inputs)
        counts = np.bincount(leaves, minlength=tree.node_count)

        def scatter(values: np.ndarray) -> np.ndarray:
            totals = np.array([np.bincount(leaves, column, len(counts)) for column in np.hstack([values, values**2]).T])
            sums, squares = np.split(totals, 2)
            return (squares - sums**2 / np.maximum(counts, 1)).T

        reset, order = scatter(arrived) <= scatter(errors) + 1e-12, leaves.argsort(kind="stable")
        outcomes = np.where(reset[leaves], arrived, errors)
        return Kinds(tree, np.append(0, counts.cumsum()), outcomes[order], reset, terminated[order])


def _inputs(expected: np.ndarray, actions: np.ndarray) -> np.ndarray:
    return np.hstack([expected, actions[:, None]], dtype=np.float32)
