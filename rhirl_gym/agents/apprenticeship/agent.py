"""The apprentice: it runs the outer loop, and then picks the policy to act by."""

from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.agents.apprenticeship.choosing import GOOD_MATCH, Audition, choose
from rhirl_gym.agents.apprenticeship.expectations import Expectations
from rhirl_gym.agents.apprenticeship.history import History
from rhirl_gym.agents.apprenticeship.matching import METHODS, match
from rhirl_gym.agents.apprenticeship.mixture import Mixture
from rhirl_gym.agents.apprenticeship.reinforcement import KEYWORDS, SB3Solver
from rhirl_gym.agents.apprenticeship.solvers import PLANNERS
from rhirl_gym.agents.apprenticeship.task import Policy, Solver, Task
from rhirl_gym.agents.apprenticeship.trials import Steps, Trials
from rhirl_gym.agents.cleaning import clean
from rhirl_gym.agents.parts import Features
from rhirl_gym.agents.report import POOR_MATCH, Report
from rhirl_gym.agents.reward_learner import RewardLearner
from rhirl_gym.agents.storage import Arrays, nested, within
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.config import step_limit
from rhirl_gym.models.dynamics import SAMPLES
from rhirl_gym.planning.budget import MAX_MEMORY
from rhirl_gym.planning.fitted import SHOWN, sample_states
from rhirl_gym.planning.meshes import outline
from rhirl_gym.progress import Progress
from rhirl_gym.rewards.features import ActionFeatures
from rhirl_gym.threads import one_blas_thread

WANDERING = 200  # steps
FAR_POLICY, FAR_MIXTURE = 0.9, 0.4
"""The shares of the random policy's distance beyond which little was learned."""


class Apprenticeship(RewardLearner):
    """Solves a series of rewards, until a mixture of their policies has the demonstrator's feature expectations.

    It acts by the nearest of those policies that also turns out as the demonstrations did from fresh starts.

    Args:
        method: How the next reward is chosen: "projection" or "max_margin".
        solver: "auto" or "value_iteration", which plan through the model; "ppo", "dqn", "a2c" or an `SB3Solver`;
            or any function (task, weights) -> policy.
        features, action_features, model, samples, explore_steps: As for `RHIRL`.
        gamma: The discount.
        epsilon, iterations: It stops at this margin once a policy turns out well, or after solving this many rewards.
        lattice_size: The most points on which value iteration solves a continuous model.
        max_memory: Value iteration's budget, in GB.
    """

    kind = "apprenticeship"

    def __init__(
        self,
        env: gym.Env,
        method: str = "projection",
        *,
        seed: int | None = 0,
        solver: str | Solver = "auto",
        features: Features = None,
        action_features: ActionFeatures | None = None,
        model: Any = None,
        gamma: float = 0.99,
        epsilon: float = 0.005,
        iterations: int = 30,
        lattice_size: int = 60_000,
        samples: int = SAMPLES,
        explore_steps: int | None = None,
        max_memory: float = MAX_MEMORY,
    ) -> None:
        super().__init__(env, seed, model, features, action_features, samples, explore_steps)
        self.method = checks.one_of("method", method, METHODS)
        self.gamma = checks.number("gamma", gamma, 0, 0.9999)
        self.epsilon = checks.number("epsilon", epsilon, 0)
        self.iterations = checks.whole("iterations", iterations, 1, 10_000)
        self.lattice_size = checks.whole("lattice_size", lattice_size, 2, 10**7)
        self.max_memory = checks.positive("max_memory", max_memory)
        for name in ("method", "gamma", "epsilon", "iterations", "lattice_size", "max_memory"):
            self.options[name] = getattr(self, name)
        self.solver: Solver
        if isinstance(solver, type):
            raise ValueError(f"expected a solver, got the class {solver.__name__}; try rg.SB3Solver({solver.__name__})")
        if callable(solver):
            self.solver = self.own_parts["solver"] = solver
        else:
            self.options["solver"] = checks.one_of("solver, if not a function,", solver, [*PLANNERS, *KEYWORDS])
            self.solver = SB3Solver(solver) if solver in KEYWORDS else PLANNERS[solver]
        self._trials = Trials(env, self.dynamics, self.learns_model, self.seed)
        self._history: History | None = None
        self._task: Task | None = None
        self._ends = np.empty(0, bool)  # of each whole demonstration
        self._solved: dict[bytes, Policy] = {}  # by their weights
        self._auditions: dict[bytes, Audition] = {}

    @property
    def history(self) -> History:
        if self._history is None:
            raise ValueError("this Apprenticeship has not learned yet; call fit(demos) first")
        return self._history

    @property
    def margins(self) -> np.ndarray:
        """[J] The mixture's distance from the demonstrator, first at random and then after each iteration."""
        return self.history.margins

    @property
    def mixture(self) -> np.ndarray:
        """[J] The share of each policy in the final mixture."""
        return self.history.mixture

    @property
    def chosen(self) -> int | None:
        """The number of the policy that it acts by; None if you have set `weights` of your own."""
        same = (self.history.weights[1:] == self.weights).all(axis=1)
        return int(same.argmax()) + 1 if same.any() else None

    def mixed(self) -> Mixture:
        """The mixture, which the paper's guarantee is about, as an object with `predict`."""
        return Mixture(self._numbered, self.mixture, self.spaces, self.seed)

    def policy(self, number: int) -> Mixture:
        """One of the policies found, as an object with `predict`."""
        numbers = np.arange(len(self.mixture))
        shares = numbers == checks.whole("the policy's number", number, 0, numbers[-1])
        return Mixture(self._numbered, shares.astype(float), self.spaces, self.seed)

    def _act(self, states: np.ndarray) -> np.ndarray:
        return self._best_for(self.weights)(states)

    def _probabilities(self, states: np.ndarray) -> np.ndarray:
        return np.eye(self.spaces.n_actions)[self._act(states)]

    def _numbered(self, number: int) -> Policy:
        return self._best_for(self.history.weights[number]) if number else self._at_random(self._rng)

    def _at_random(self, rng: np.random.Generator) -> Policy:
        return lambda states: rng.integers(self.spaces.n_actions, size=len(states))

    def _best_for(self, weights: np.ndarray) -> Policy:
        if (key := weights.tobytes()) not in self._solved:
            if self._task is None:  # weights were set by hand, before any fit
                self._explore()
            assert self._task is not None
            with one_blas_thread():
                self._solved[key] = self.solver(self._task, weights.copy())
        return self._solved[key]

    def _audition(self, weights: np.ndarray) -> Audition:
        if (key := weights.tobytes()) not in self._auditions:
            steps = self._trials.run(self._best_for(weights))
            self._auditions[key] = Audition.of(steps, self._ends[0], self.family, self.gamma)
        return self._auditions[key]

    def _satisfied(self, margin: float) -> bool:
        """A small margin vouches only for the mixture, and only from the demonstrated starts."""
        matches = (self._audition(np.frombuffer(key)).match for key in list(self._solved))
        return margin <= self.epsilon and (not len(self._ends) or any(share >= GOOD_MATCH for share in matches))

    def _pose(self, seen: np.ndarray, samples: np.ndarray) -> Task:
        settings = self.seed, self.lattice_size, self.max_memory
        self._task = Task(self.dynamics, self.family, self.gamma, self.env, seen, samples, *settings)
        self._solved, self._auditions = {}, {}
        return self._task

    def _explore(self, shown: np.ndarray | None = None, *extremes: np.ndarray) -> Steps:
        """Pose the task around `shown` [N, D]. Its range covers `extremes` and the states that random actions reach."""
        rng = np.random.default_rng(self.seed)
        wandered = self._trials.run(self._at_random(rng), WANDERING)
        seen = outline(np.vstack([*extremes, wandered.states, wandered.next_states]))
        self._pose(seen, sample_states(wandered.states if shown is None else shown, wandered.states, seen, rng))
        return wandered

    @property
    def _env_steps(self) -> int:
        return self._trials.env_steps + getattr(self.solver, "env_steps", 0)

    def _learn(self, demos: Demos, progress: Progress) -> Report:
        demos, left_out = clean(demos, step_limit(self.env))
        rng, env_steps = np.random.default_rng([self.seed, 1]), self._env_steps
        self._weights = None
        self._freeze_features(demos.states)
        self._ends = np.array([episode.terminated for episode in demos if not episode.fragment], bool)
        measured = Expectations(demos, self._trials, self.family, self.gamma)
        scales = measured.scales(self._explore(demos.states, demos.states, measured.shown.next_states), rng)

        def gap(policy: Policy, random: bool = False) -> np.ndarray:
            return (measured.expert - measured.of(policy, random)) / scales

        with one_blas_thread():
            directions, gaps, margins, mixture = match(
                lambda direction: gap(self._best_for(direction / scales)),
                gap(self._at_random(rng), random=True),
                *(self.method, self._satisfied, self.iterations, rng, progress),
            )
        expert = measured.expert
        self._history = History(directions / scales, expert - gaps * scales, expert, scales, margins, mixture)
        report = Report(len(demos), len(demos.states), left_out, converged=bool(margins[-1] <= self.epsilon))
        report.notes.append(
            f"The margin went from {margins[0]:.3g} to {margins[-1]:.3g} by iteration {len(margins) - 1}; "
            f"epsilon is {self.epsilon:g}."
        )
        self._choose(report, progress)
        report.env_steps = self._env_steps - env_steps
        return report

    def _adapt(self, rehearse: bool | None, progress: Progress) -> None:
        env_steps = self._env_steps
        if self._task:
            self._explore(self._task.samples[:SHOWN], self._task.seen[[0, -1]])
        if rehearse is not False and self._history and self.chosen:
            self._choose(self.report, progress)
        self.report.env_steps += self._env_steps - env_steps

    def _choose(self, report: Report, progress: Progress) -> None:
        history = self.history
        if len(self._ends):
            chosen = choose(history, self._audition, progress)
            report.match = self._audition(history.weights[chosen]).match
        else:  # fragments say nothing of how episodes should turn out
            chosen = 1 + int(history.distances[1:].argmin())
        self.weights = history.weights[chosen]
        report.notes.append(f"It acts by policy {chosen}, at a distance of {history.distances[chosen]:.3g}.")
        distance, (random, margin) = history.distances[chosen], history.margins[[0, -1]]
        if max(distance / FAR_POLICY, margin / FAR_MIXTURE) > random and distance > self.epsilon:
            report.warnings.append(
                f"it stayed unlike the demonstrations: its distance is {distance:.3g}, and that of random actions "
                f"{random:.3g}; try more iterations=, a larger lattice_size= or another solver="
            )
        if report.match is not None:
            outcome = "reaches" if self._ends[0] else "avoids"
            said = f"{outcome} an ending from {report.match:.0%} of fresh starts"
            if report.match >= POOR_MATCH:
                report.notes.append(f"That policy {said}.")
            else:
                report.warnings.append(f"the best policy {said} only; try more demonstrations, iterations or features")

    def _arrays(self) -> Arrays:
        arrays = super()._arrays() | {"ends": self._ends}
        if self._task:
            arrays |= {"seen": self._task.seen, "samples": self._task.samples}
        if self._history:
            arrays |= nested("history", vars(self._history))
        for number, (key, policy) in enumerate(self._solved.items()):
            if hasattr(policy, "arrays"):
                arrays[f"solved.{number}"] = np.frombuffer(key)
                arrays |= nested(f"policy.{number}", policy.arrays())
        return arrays

    def _restore(self, arrays: Arrays) -> None:
        super()._restore(arrays)
        self._ends = arrays["ends"]
        self._history = History(**found) if (found := within("history", arrays)) else None
        if "seen" in arrays:
            task = self._pose(*(self.spaces.batch(arrays[name])[0] for name in ("seen", "samples")))
            if hasattr(self.solver, "restore"):
                for number, weights in within("solved", arrays).items():
                    self._solved[weights.tobytes()] = self.solver.restore(task, within(f"policy.{number}", arrays))
