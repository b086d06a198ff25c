"""What every domain provides: its rules, its starts, and what it offers to learners."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym.envs.scene import Scene
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.spaces.ranges import Ranges


@dataclass(frozen=True)
class Payoffs:
    """The environment's reward for a step. It exists for SB3 and for scoring; no learner reads it."""

    ending: float
    obstacle: float
    otherwise: float


@dataclass(frozen=True)
class PaperSettings:
    """How MacGlashan and Littman trained RHIRL on a domain at one horizon."""

    beta: float
    gamma: float
    learning_rate: float
    steps: int
    features: str = "paper"


class Domain(ABC):
    """The rules of one task, with no current state. An environment's `model` is its domain."""

    state_names: ClassVar[tuple[str, ...]]
    action_names: tuple[str, ...]
    n_actions: int
    ranges: Ranges | None = None
    """Its actions, if they are continuous. Then it takes them as rows [N, K], and `n_actions` is 0."""
    has_goal: ClassVar[bool] = True
    """Whether an episode can succeed, which it does by ending."""
    payoffs: ClassVar[Payoffs]
    default_horizon: ClassVar[int]
    landmarks: ClassVar[tuple[str, ...]] = ()
    """The settings that place what the features see, so that demonstrations hold only where these are the same."""

    advance: Callable[..., None]
    """The kernel (world, states [N, D], actions [N], next_states [N, D], ended [N], obstacle [N]).

    It fills the last three, and `next_states` may be `states`.
    """
    controls: ClassVar[dict[str, tuple[float, ...]]] = {}
    """If it can be continuous, each discrete action by name, as the continuous one that does the same."""
    world: np.ndarray
    """The settings, as the kernel reads them."""
    settings: dict[str, Any]
    """Every keyword of the environment, as JSON values."""
    low: np.ndarray
    high: np.ndarray
    slip: float = 0.0
    """The chance that `slipped` replaces an action."""

    @abstractmethod
    def starts(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Draw default starts [count, D]."""

    @abstractmethod
    def feature_sets(self) -> dict[str, FeatureSet]:
        """The built-in features, by name: at least "default" and "paper"."""

    @abstractmethod
    def paper_settings(self, horizon: int) -> PaperSettings: ...

    def scene(self) -> Scene:
        """How the domain looks and which keys drive it."""
        raise ValueError(f"{type(self).__name__} cannot be drawn: it has no scene()")

    def _make_continuous(self, wanted: Any, ranges: Ranges) -> None:
        """Act on the keyword `continuous`, which is a setting only where it is true."""
        if not isinstance(wanted, bool | np.bool_):
            raise ValueError(f"continuous must be True or False, got {wanted!r}")
        if wanted:
            self.ranges, self.n_actions, self.action_names = ranges, 0, ()
            self.settings["continuous"] = True

    def slipped(self, actions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The actions [N] that take effect when `actions` [N] are chosen."""
        return actions

    def move(self, states: ArrayLike, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Apply actions [N] to states [N, D] with no slip: next states [N, D], ended [N], hit an obstacle [N]."""
        states, actions = self.as_states(states), np.asarray(actions)
        if self.ranges:
            actions = np.ascontiguousarray(self.ranges.clipped(np.atleast_1d(actions)), float)
        elif actions.ndim == 1 and actions.dtype.kind in "iu":
            actions = np.ascontiguousarray(actions, np.int64)
        else:
            raise ValueError(f"expected whole-number actions [N], got {actions.dtype} of shape {actions.shape}")
        if len(actions) != (count := len(states)):
            raise ValueError(f"expected {count} actions, got {len(actions)}")
        next_states, ended, obstacle = np.empty(states.shape), np.empty(count, bool), np.empty(count, bool)
        self.advance(self.world, states, actions, next_states, ended, obstacle)
        return next_states, ended, obstacle

    def as_states(self, states: ArrayLike) -> np.ndarray:
        """States as the kernels need them: contiguous float64 [N, D]."""
        states = np.ascontiguousarray(states, float)
        if states.ndim != 2 or states.shape[1] != len(self.state_names):
            raise ValueError(f"expected states of shape [N, {len(self.state_names)}], got {states.shape}")
        return states

    def checked_start(self, state: ArrayLike) -> np.ndarray:
        """One state [D] that a user chose. A value that float32 rounded past a bound is put back on it."""
        expected = f"a state is ({', '.join(self.state_names)})"
        try:
            start = np.array(state, float)
        except (TypeError, ValueError):
            raise ValueError(f"{expected}, all numbers; got {state!r}") from None
        if start.shape != self.low.shape:
            raise ValueError(f"{expected}; got {start.tolist()}")
        for name, value, low, high in zip(self.state_names, start, self.low, self.high, strict=True):
            if not low - 1e-6 <= value <= high + 1e-6:
                raise ValueError(f"the state's {name} must be from {low:g} to {high:g}, got {value:g}")
        return start.clip(self.low, self.high)


class DeterministicDomain(Domain):
    def step(self, states: ArrayLike, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The pure model: states [N, D] and actions [N] give next states [N, D] and terminated [N]."""
        return self.move(states, actions)[:2]
