"""The apprentice's keywords."""

from dataclasses import dataclass

from rhirl_gym import checks
from rhirl_gym.agents.apprenticeship.reinforcement import KEYWORDS
from rhirl_gym.learning.apprenticeship.matching import METHODS
from rhirl_gym.learning.apprenticeship.solvers import PLANNERS
from rhirl_gym.learning.apprenticeship.task import Solver
from rhirl_gym.learning.settings import RewardSettings

PER_TRAJECTORY = "per_trajectory"


@dataclass(frozen=True, kw_only=True)
class Settings(RewardSettings):
    method: str
    solver: str | Solver
    gamma: float
    epsilon: float
    iterations: int
    lattice_size: int

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.one_of("method", self.method, [*METHODS, PER_TRAJECTORY])
        checks.number("gamma", self.gamma, 0, 0.9999)
        checks.number("epsilon", self.epsilon, 0)
        checks.whole("iterations", self.iterations, 1, 10_000)
        checks.whole("lattice_size", self.lattice_size, 2, 10**7)
        if isinstance(self.solver, type):
            name = self.solver.__name__
            raise ValueError(f"expected a solver, got the class {name}; try rg.SB3Solver({name})")
        if not callable(self.solver):
            checks.one_of("solver, if not a function,", self.solver, [*PLANNERS, *KEYWORDS])
