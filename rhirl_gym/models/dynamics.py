"""The models that the planner accepts, and the one form into which it turns them.

A model has `n_actions` and one of:

- `step(states [N, D], actions [N]) -> next [N, D], terminated [N]`
- `outcomes(states, actions) -> next [N, K, D], terminated [N, K], probability [N, K]`
- `sample(states, actions, rng) -> next [N, D], terminated [N]`

A model of continuous actions has no `n_actions`, and is given actions [N, K]. A finite model may list every state
in `states` [S, D]; the planner then solves them all at once. A model need not be thread-safe: callers take turns.
"""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from rhirl_gym import checks
from rhirl_gym.spaces.ranges import Ranges

SAMPLES = 6
"""How many outcomes stand for an action of a model that can only sample."""


@dataclass(frozen=True)
class Standstill:
    """A model in which nothing moves: looking one step into it is looking nowhere, which is horizon 0."""

    n_actions: int

    def step(self, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return states, np.zeros(len(states), bool)


def every_action(states: np.ndarray, n_actions: int) -> tuple[np.ndarray, np.ndarray]:
    """Pair each of states [N, D] with each action: states [N * A, D] and actions [N * A]."""
    return states.repeat(n_actions, axis=0), np.tile(np.arange(n_actions), len(states))


class Dynamics:
    """Any model, seen as one that lists its outcomes. Sampled outcomes are drawn from `seed`, so they repeat.

    With `ranges`, actions may be continuous [N, K] or the indices [N] of candidates, whichever the model takes.
    """

    def __init__(self, model: Any, samples: int = SAMPLES, seed: int = 0, ranges: Ranges | None = None) -> None:
        kinds = [kind for kind in ("outcomes", "step", "sample") if callable(getattr(model, kind, None))]
        if not kinds or not (ranges or hasattr(model, "n_actions")):
            raise ValueError(f"a model needs n_actions and one of step, outcomes or sample; got {model!r}")
        self.model, self.kind, self.ranges = model, kinds[0], ranges
        self._continuous = ranges is not None and not getattr(model, "n_actions", 0)
        count = ranges.n if ranges and self._continuous else model.n_actions
        self.n_actions = checks.whole("the model's n_actions", count, 1)
        self.samples, self.seed = checks.whole("samples", samples, 1), seed
        states = getattr(model, "states", None)
        self.states = None if states is None else np.ascontiguousarray(states, float).reshape(len(states), -1)
        self.steps_taken, self._turns, self._answer = 0, threading.Lock(), getattr(model, self.kind)

    def outcomes(self, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Next states [N * K, D], terminated [N * K] and probabilities [N, K], which are None if all is certain."""
        if self.kind == "step":
            next_states, terminated = self._checked(self._ask(states, actions), states.shape)
            return next_states, terminated, None
        if self.kind == "sample":
            rng = np.random.default_rng([self.seed, len(states)])
            drawn = self.step(states.repeat(self.samples, axis=0), actions.repeat(self.samples, axis=0), rng)
            return *drawn, np.full((len(states), self.samples), 1 / self.samples)
        *listed, probs = self._ask(states, actions)
        probs = np.ascontiguousarray(probs, float)
        if probs.shape[:-1] != actions.shape[:1] or not ((probs >= 0).all() and np.allclose(probs.sum(axis=1), 1)):
            raise ValueError(f"the model's probabilities must be [{len(states)}, K], each row summing to 1")
        next_states, terminated = self._checked(listed, (*probs.shape, states.shape[1]))
        if not probs.all():  # padding may hold anything, so a possible outcome stands in for it
            possible = np.where(probs > 0, np.arange(probs.shape[1]), probs.argmax(axis=1)[:, None])
            rows = np.arange(len(states))[:, None]
            next_states, terminated = next_states[rows, possible], terminated[rows, possible]
        return next_states.reshape(-1, states.shape[1]), terminated.ravel(), probs

    def step(self, states: np.ndarray, actions: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw one outcome of each action: next states [N, D] and terminated [N]."""
        if self.kind == "sample":
            return self._checked(self._ask(states, actions, rng), states.shape)
        next_states, terminated, probs = self.outcomes(states, actions)
        if probs is None:
            return next_states, terminated
        drawn = np.arange(len(states)) * probs.shape[1] + draw(probs, rng)
        return next_states[drawn], terminated[drawn]

    def every_action(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return every_action(states, self.n_actions)

    def _ask(self, states: np.ndarray, actions: np.ndarray, rng: np.random.Generator | None = None) -> Any:
        if self.ranges and self._continuous != (actions.ndim == 2):
            actions = self.ranges.candidates[actions] if self._continuous else self.ranges.encode(actions)
        with self._turns:
            self.steps_taken += len(states)
            return self._answer(states, actions) if rng is None else self._answer(states, actions, rng)

    def _checked(self, result: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(result, (tuple, list)) or len(result) != 2:
            raise ValueError(f"the model's {self.kind} must return next states and terminated")
        next_states, terminated = np.ascontiguousarray(result[0], float), np.ascontiguousarray(result[1], bool)
        if next_states.shape != shape or terminated.shape != shape[:-1]:
            raise ValueError(
                f"the model's {self.kind} must return next states {list(shape)} and terminated {list(shape[:-1])}, "
                f"got {list(next_states.shape)} and {list(terminated.shape)}"
            )
        return next_states, terminated


def draw(probs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A column [N] for each row of probabilities [N, K]."""
    return (probs.cumsum(axis=1)[:, :-1] <= rng.random((len(probs), 1))).sum(axis=1)
