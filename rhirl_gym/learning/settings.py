"""The keywords of the reward learners, checked once and then frozen. The agents' docstrings say what they mean."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rhirl_gym import checks
from rhirl_gym.learning.objective.cost import TASKS
from rhirl_gym.learning.world import World
from rhirl_gym.models.dynamics import SAMPLES
from rhirl_gym.planning.budget import MAX_HORIZON, MAX_MEMORY
from rhirl_gym.planning.sweeps import ENDINGS, Backup
from rhirl_gym.rewards.basis import Features
from rhirl_gym.rewards.features import ActionFeatures
from rhirl_gym.rollouts.exploration import MOST_STEPS

PRACTICE_STEPS, PRACTICE_SECONDS = 600_000, 480.0
FULL_HORIZON = 500
"""For an environment with no step limit. A discount of 0.99 leaves under 1% of a reward beyond it."""
MOST_UNITS, MOST_LAYERS = 1024, 8


def chosen_seed(seed: int | None) -> int:
    return int(np.random.default_rng().integers(2**31)) if seed is None else checks.whole("seed", seed)


@dataclass(frozen=True, kw_only=True)
class RewardSettings:
    seed: int
    model: Any = None
    features: Features = None
    action_features: ActionFeatures | None = None
    task: str | None = None
    samples: int = SAMPLES
    explore_steps: int | None = None
    max_memory: float = MAX_MEMORY
    practice_seconds = PRACTICE_SECONDS  # a keyword only of RHIRL

    @classmethod
    def among(cls, arguments: dict[str, Any]) -> Self:
        """From a constructor's arguments of the same names."""
        keywords = {name: value for name, value in arguments.items() if name in cls.__dataclass_fields__}
        keywords["seed"] = chosen_seed(keywords["seed"])
        return cls(**keywords)

    def __post_init__(self) -> None:
        checks.positive("max_memory", self.max_memory)
        if self.task is not None:
            checks.one_of("task", self.task, TASKS)
        if self.explore_steps is not None:
            checks.whole("explore_steps", self.explore_steps, 0, MOST_STEPS)


@dataclass(frozen=True, kw_only=True)
class Settings(RewardSettings):
    """RHIRL's. The last four are set only by its presets."""

    horizon: int | str | None = None
    leaf_value: Callable[[np.ndarray], np.ndarray] | None = None
    rehearse: bool = True
    hurry: bool = False
    check: bool = True
    endings: str = "absorb"
    beta: float = 1.0
    gamma: float = 1.0
    practice_steps: int = PRACTICE_STEPS
    practice_seconds: float = PRACTICE_SECONDS
    learning_rate: float | None = None
    steps: int | None = None
    hidden: list[int] | None = None
    network: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("rehearse", "hurry", "check"):
            if not isinstance(value := getattr(self, name), bool | np.bool_) and value not in (0, 1):
                raise ValueError(f"{name} must be True or False, got {value!r}")
        if self.hurry and not self.rehearse:
            raise ValueError("hurry=True is learned in rehearsal, so it needs rehearse=True")
        if self.horizon not in (None, "full", "auto"):
            checks.whole("horizon", self.horizon, 0, MAX_HORIZON)
        checks.whole("practice_steps", self.practice_steps)
        checks.positive("practice_seconds", self.practice_seconds)
        checks.positive("beta", self.beta)
        checks.number("gamma", self.gamma, 0, 1)
        checks.one_of("endings", self.endings, ENDINGS)
        if self.learning_rate is not None:
            checks.positive("learning_rate", self.learning_rate)
            checks.whole("steps", self.steps)
        if self.hidden is not None:
            checks.whole("the number of hidden layers", len(self.hidden), 1, MOST_LAYERS)
            for units in self.hidden:
                checks.whole("a hidden layer's size", units, 1, MOST_UNITS)

    @property
    def backup(self) -> Backup:
        return Backup(float(self.beta), float(self.gamma), self.endings)

    @property
    def as_published(self) -> bool:
        """Whether this is the paper's recipe, which fits every step by gradient ascent and pays nothing for ending."""
        return self.learning_rate is not None

    def horizon_in(self, world: World) -> int:
        if self.horizon != "full":
            return int(getattr(world.model, "default_horizon", 2) if self.horizon in (None, "auto") else self.horizon)
        if not world.finite:
            raise ValueError(
                f"full-horizon IRL needs a finite model, which lists its states, but {type(world.model).__name__} "
                "does not; RHIRL looks a few steps ahead in any model"
            )
        return min(world.step_limit or FULL_HORIZON, MAX_HORIZON)
