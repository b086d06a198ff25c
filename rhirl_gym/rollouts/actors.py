"""Any policy as one function from a batch of observations to their actions."""

import inspect
import math
import time
from collections.abc import Callable, Mapping, Sequence
from copy import copy, deepcopy
from typing import Any, Self

import gymnasium as gym
import numpy as np

from rhirl_gym.spaces import Choices, stacked

TIMED_DECISIONS = 21

Info = Mapping[str, Any]


class Actor:
    """Wraps an object with SB3's `predict`, or a function from one observation to an action.

    The policy gets its own copy of each observation, and `state`, `episode_start` and `action_masks` if it takes them.
    `batched` says whether many episodes may share a call: the policy acts on a batch, and its memory, if it
    `remembers`, is an array with a row for each observation. Otherwise episodes must run one after another.
    """

    _memory: Any
    _episodes: np.ndarray

    def __init__(self, policy: Any, env: gym.Env, observation: Any, deterministic: bool = True) -> None:
        if not hasattr(policy, "predict") and not callable(policy):
            raise ValueError(f"expected an agent with `predict`, or a function of an observation; got {policy!r}")
        self._policy, self._deterministic = policy, deterministic
        self._keywords = _keywords(policy)
        self._space, self._choices = env.action_space, Choices.of(env.action_space)
        self._shape = env.action_space.shape or ()
        self._seconds: list[float] = []
        self.restart()
        self.remembers = False
        self.batched = hasattr(policy, "predict") and self._takes_batches(observation)

    def __call__(
        self,
        observations: Sequence[Any] | np.ndarray,
        infos: Sequence[Info] = (),
        episodes: Sequence[int] | np.ndarray | None = None,
    ) -> np.ndarray:
        """The actions [N, ...] for N observations; N is 1 unless `batched`. `infos` may hold action masks.

        `episodes` [N] numbers the episodes in rising order, so that each keeps its memory as others end. A policy
        that `remembers` must begin them together. Without it, the same N episodes go on until `restart`.
        """
        count = len(observations)
        episodes = np.arange(count) if episodes is None else np.asarray(episodes)
        starting = episodes > self._episodes[-1]
        if starting.all():
            self._memory = None
        elif self.batched and self._memory is not None and not np.array_equal(episodes, self._episodes):
            if not self.remembers:
                raise ValueError("a policy with a memory must return its state from the first step of an episode on")
            self._memory = self._memory[self._episodes.searchsorted(episodes)]
        self._episodes = episodes
        given, masks = stacked(observations) if self.batched else own(observations[0]), self._masks(infos)
        began = time.perf_counter()
        chosen, self._memory = self._decide(given, self._memory, starting, masks)
        if count == 1 and len(self._seconds) < TIMED_DECISIONS:
            self._seconds.append(time.perf_counter() - began)
        return self._checked(chosen, count)

    def restart(self) -> None:
        """Forget the episodes under way."""
        self._memory = None
        self._episodes = np.array([-1])

    def preview(self) -> Self:
        """An actor that goes on from a copy of this one's memory, to look ahead without advancing it."""
        other = copy(self)
        other._memory, other._seconds = deepcopy(self._memory), []
        return other

    def decision_seconds(self, observations: Sequence[Any] | np.ndarray) -> float:
        """The median time of one decision on its own. Where the episodes ran in batches, `observations` are timed."""
        for index in range(TIMED_DECISIONS - len(self._seconds) if self.batched else 0):
            self.restart()
            self([observations[index % len(observations)]])
        return float(np.median(self._seconds))

    def _decide(self, observation: Any, memory: Any, starting: np.ndarray, masks: Any = None) -> tuple[Any, Any]:
        offered = {"state": memory, "episode_start": starting, "deterministic": self._deterministic}
        keywords = {name: value for name, value in offered.items() if name in self._keywords}
        if "action_masks" in self._keywords:
            keywords["action_masks"] = masks
        if hasattr(self._policy, "predict"):
            return self._policy.predict(observation, **keywords)
        return self._policy(observation, **keywords), None

    def _masks(self, infos: Sequence[Info]) -> np.ndarray | None:
        """Flags [N, A], or [A] for a policy that takes one observation. None if nothing is forbidden."""
        if self._choices is None or "action_masks" not in self._keywords:
            return None
        masks = [self._choices.mask(info.get("action_mask")) for info in infos]
        if all(mask is None for mask in masks):
            return None
        flags = np.array([np.ones(self._choices.n, bool) if mask is None else mask for mask in masks])
        if self._shape and hasattr(self._policy, "action_space"):  # sb3-contrib wants each part's flags, end to end
            cube, axes = flags.reshape(-1, *self._choices.counts), range(1, len(self._choices.counts) + 1)
            flags = np.hstack([cube.any(axis=tuple(set(axes) - {axis})) for axis in axes])
        return flags if self.batched else flags[0]

    def _checked(self, chosen: Any, count: int) -> np.ndarray:
        actions, choices = np.array(chosen), self._choices
        if actions.size == count * math.prod(self._shape):
            actions = actions.reshape(count, *self._shape)
            if choices is None and (actions.dtype.kind != "f" or np.isfinite(actions).all()):
                return actions
            if choices and actions.dtype.kind in ("iubf" if self._shape else "iub") and choices.holds(actions).all():
                return actions.astype(self._space.dtype if self._shape else np.int64)  # SB3's binary actions are floats
        whole = "whole numbers" if self._shape else "a whole number"
        expected = f"{whole} {choices}" if choices else f"finite numbers of shape {self._shape}"
        raise ValueError(f"expected the policy to give {expected} for each observation, got {chosen!r}")

    def _takes_batches(self, observation: Any) -> bool:
        length = len(observation) if isinstance(observation, list | tuple) or np.ndim(observation) else 0
        for count in 3 if length == 2 else 2, 1:  # so that a row is never mistaken for a batch
            try:
                actions, memory = self._decide(stacked([observation] * count), None, np.ones(count, bool))
            except Exception:  # a real fault raises again at the first decision
                return False
            self.remembers = memory is not None
            in_rows = isinstance(memory, np.ndarray) and memory.shape[:1] == (count,)
            fits = np.shape(actions) == (count, *self._shape) and (in_rows or not self.remembers)
            if not (fits and self.remembers):  # a memory is tried with another count, which it must follow
                break
        return fits


def own(observation: Any) -> Any:
    """A copy, as environments hand out what they go on to change, and policies change what they are handed."""
    return observation.copy() if isinstance(observation, np.ndarray) else deepcopy(observation)


def _keywords(policy: Any) -> set[str]:
    """Which of SB3's keywords a policy takes. Masks are no part of `**keywords`, as most of SB3 refuses them."""
    usual = {"state", "episode_start", "deterministic"} if hasattr(policy, "predict") else set()
    function: Callable[..., Any] = getattr(policy, "predict", policy)
    try:
        first, *others = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # compiled code may show no signature
        return usual
    named = {parameter.name for parameter in others}
    open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in (first, *others))
    return (usual if open_ended else usual & named) | (named & {"action_masks"})
