"""The apprentice: it runs the outer loop, and then picks the policy to act by."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.agents.apprenticeship.mixture import Mixture
from rhirl_gym.agents.apprenticeship.reinforcement import KEYWORDS, SB3Solver
from rhirl_gym.agents.apprenticeship.settings import PER_TRAJECTORY, Settings
from rhirl_gym.agents.reward_learner import RewardLearner
from rhirl_gym.arrays import Arrays, unpack
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.learning import checking, queries
from rhirl_gym.learning.apprenticeship.choosing import Auditions, choose
from rhirl_gym.learning.apprenticeship.expectations import ActionGaps, Expectations
from rhirl_gym.learning.apprenticeship.history import History
from rhirl_gym.learning.apprenticeship.matching import match, separate
from rhirl_gym.learning.apprenticeship.solvers import PLANNERS, Solutions
from rhirl_gym.learning.apprenticeship.task import Policy, Solver, Task
from rhirl_gym.learning.apprenticeship.trials import Trials, as_policies, random_policy
from rhirl_gym.learning.explaining import Decisions
from rhirl_gym.learning.hypotheses import goal_seekers
from rhirl_gym.learning.objective.cost import Objective
from rhirl_gym.learning.objective.detours import evident_route, missed_route
from rhirl_gym.learning.objective.reading import read
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import PRACTICE_STEPS
from rhirl_gym.learning.trying import FINAL_STARTS
from rhirl_gym.learning.world import World, reconcile
from rhirl_gym.models.dynamics import SAMPLES
from rhirl_gym.planning.budget import MAX_MEMORY
from rhirl_gym.planning.fitted import SHOWN, sample_states
from rhirl_gym.planning.meshes import outline
from rhirl_gym.progress import Progress
from rhirl_gym.rewards.basis import Basis, Features
from rhirl_gym.rewards.features import ActionFeatures, FeatureSet
from rhirl_gym.rewards.linear import LinearReward
from rhirl_gym.rollouts.record import Policies, Rollouts

WANDERING = 200  # steps
COMMITTEE = 12
FAR_POLICY, FAR_MIXTURE = 0.9, 0.4
"""The shares of the random policy's distance beyond which little was learned."""


@dataclass(frozen=True)
class Fit:
    basis: Basis
    objective: Objective | None = None
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))
    history: History | None = None
    seen: np.ndarray | None = None
    samples: np.ndarray | None = None
    """With `seen`, the states that the solver's task was posed on."""


@dataclass(frozen=True)
class Learned:
    world: World
    fit: Fit
    features: FeatureSet
    reward: LinearReward
    solutions: Solutions

    @property
    def names(self) -> list[str]:
        return list(self.reward.names)

    @property
    def size(self) -> int:
        return self.reward.size

    def policy(self) -> Policies:
        return as_policies(self.solutions.best_for(self.fit.weights), self.world.spaces.n_actions)

    def rewards(self, phases: Any, *transitions: Any) -> np.ndarray:
        return self.reward.values(self.fit.weights, self.reward.columns(*transitions))


class Apprenticeship(RewardLearner[Learned]):
    """Solves a series of rewards, until a mixture of their policies has the demonstrator's feature expectations.

    It acts by the nearest of those policies that also does the lesson from fresh starts.

    Args:
        method: How the next reward is chosen: "projection", "max_margin", or the lecture's "per_trajectory".
        solver: "auto" or "value_iteration", which plan through the model; "ppo", "dqn", "a2c" or an `SB3Solver`;
            or any function (task, weights) -> policy.
        task, features, action_features, model, samples, explore_steps: As for `RHIRL`.
        gamma: The discount.
        epsilon, iterations: It stops at this margin once a policy turns out well, or after solving this many rewards.
        lattice_size: The most points on which value iteration solves a continuous model.
        max_memory: Value iteration's budget, in GB.
    """

    kind = "apprenticeship"
    settings: Settings

    def __init__(
        self,
        env: gym.Env,
        method: str = "projection",
        *,
        seed: int | None = 0,
        solver: str | Solver = "auto",
        task: str | None = None,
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
        super().__init__(env, Settings.among(locals()))
        self.solver  # noqa: B018  (so that a missing extra is named now)

    @cached_property
    def solver(self) -> Solver:
        solver = self.settings.solver
        return solver if callable(solver) else SB3Solver(solver) if solver in KEYWORDS else PLANNERS[solver]

    @property
    def history(self) -> History:
        if (history := self._learned.fit.history) is None:
            raise ValueError("this Apprenticeship has not learned yet; call fit(demos) first")
        return history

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
        return self.history.number_of(self.weights)

    def mixed(self) -> Mixture:
        """The mixture, which the paper's guarantee is about, as an object with `predict`."""
        return Mixture(self._numbered, self.mixture, self.spaces, self.settings.seed)

    def policy(self, number: int) -> Mixture:
        """One of the policies found, as an object with `predict`."""
        numbers = np.arange(len(self.mixture))
        shares = numbers == checks.whole("the policy's number", number, 0, numbers[-1])
        return Mixture(self._numbered, shares.astype(float), self.spaces, self.settings.seed)

    def _learn(self, demos: Demos, report: Report, progress: Progress) -> Learned:
        settings, rng = self.settings, np.random.default_rng([self.settings.seed, 1])
        world, demos = reconcile(self._world(), demos, settings, report, progress)
        reading = read(world, demos, settings, math.inf, PRACTICE_STEPS / 10, report)
        trials, states = Trials(world), reading.demos.states
        fit, wandered = _posed(Fit(reading.basis, reading.objective), trials, states, Rollouts.of(reading.demos).visits)
        learned = self._in(world, fit)
        measured = Expectations(reading.demos, trials, learned.reward, settings.gamma)
        expert, scales, auditions = measured.expert, measured.scales(wandered, rng), self._auditions(learned, trials)
        at_random = random_policy(self.spaces.n_actions, rng)
        random_gap = (expert - measured.of(at_random, random=True)) / scales

        def solved(direction: np.ndarray) -> Policy:
            return learned.solutions.best_for(direction / scales)

        def gap_under(direction: np.ndarray) -> np.ndarray:
            return (expert - measured.of(solved(direction))) / scales

        def satisfied(margin: float) -> bool:  # a margin vouches only for the mixture, from the demonstrated starts
            return margin <= settings.epsilon and auditions.any_good()

        if settings.method == PER_TRAJECTORY:
            shown, limits = (
                ActionGaps(reading.demos, world.dynamics, learned.reward),
                (settings.epsilon, settings.iterations),
            )
            directions, margins = separate(
                lambda d: shown.of(solved(d)) / scales, shown.of(at_random) / scales, *limits, progress
            )
            gaps, mixture = np.array([random_gap, *map(gap_under, directions[1:])]), np.eye(len(margins))[-1]
        else:
            directions, gaps, margins, mixture = match(
                gap_under, random_gap, settings.method, satisfied, settings.iterations, rng, progress
            )
        history = History(directions / scales, expert - gaps * scales, expert, scales, margins, mixture)
        report.converged = bool(margins[-1] <= settings.epsilon)
        report.notes.append(
            f"The margin went from {margins[0]:.3g} to {margins[-1]:.3g} by iteration {len(margins) - 1}; "
            f"epsilon is {settings.epsilon:g}."
        )
        fit = replace(fit, history=history, weights=self._choice(history, auditions, report, progress))
        with world.in_truth(math.inf, rng, report) as truth:
            seekers = goal_seekers(world, settings, reading, replace(learned, fit=fit).policy())
            route = evident_route(world, reading, settings.task, report)
            if (
                route := route or missed_route(world, reading, settings.task, seekers, truth, report)
            ) and fit.objective:
                fit = replace(fit, objective=replace(fit.objective, route=route))
        report.model_steps = world.dynamics.steps_taken
        return self._checked(replace(learned, fit=fit), trials, report)

    def _adapt(self, world: World, fit: Fit, rehearses: bool | None, report: Report, progress: Progress) -> Learned:
        trials = Trials(world)
        if fit.samples is not None and fit.seen is not None:
            fit, _ = _posed(fit, trials, fit.samples[:SHOWN], fit.seen[[0, -1]])
        learned = self._in(world, replace(fit, objective=fit.objective and fit.objective.within(world.dynamics)))
        if rehearses is not False and fit.history and fit.history.number_of(fit.weights):
            weights = self._choice(fit.history, self._auditions(learned, trials), report, progress)
            learned = replace(learned, fit=replace(learned.fit, weights=weights))
        return self._checked(learned, trials, report)

    def _auditions(self, learned: Learned, trials: Trials) -> Auditions:
        parts = learned.fit.objective, learned.features, learned.reward, self.settings.gamma
        return Auditions(learned.solutions, trials, *parts)

    def _choice(self, history: History, auditions: Auditions, report: Report, progress: Progress) -> np.ndarray:
        chosen = (
            len(history.margins) - 1 if self.settings.method == PER_TRAJECTORY else choose(history, auditions, progress)
        )
        (random, distance), margin = history.distances[[0, chosen]], history.margins[-1]
        report.notes.append(f"It acts by policy {chosen}, at a distance of {distance:.3g}.")
        if max(distance / FAR_POLICY, margin / FAR_MIXTURE) > random and distance > self.settings.epsilon:
            report.warnings.append(
                f"it stayed unlike the demonstrations: its distance is {distance:.3g}, and that of random actions "
                f"{random:.3g}; try more iterations=, a larger lattice_size= or another solver="
            )
        return history.weights[chosen].copy()

    def _checked(self, learned: Learned, trials: Trials, report: Report) -> Learned:
        world, objective = learned.world, learned.fit.objective
        checking.describe(world, objective, learned.features, report)
        if objective:
            with world.in_truth(math.inf, np.random.default_rng([self.settings.seed, 3]), report) as truth:
                verdict = checking.trial(world, objective, learned.features, learned.policy(), truth, FINAL_STARTS)
            advice = (
                "RHIRL can follow a route." if objective.route else "Try more demonstrations, iterations or features."
            )
            checking.conclude(world, objective, learned.features, verdict, advice, report)
        report.env_steps += trials.env_steps + learned.solutions.env_steps
        return learned

    def _in(self, world: World, fit: Fit) -> Learned:
        settings = self.settings
        features = fit.basis.features(world.model, self.spaces, settings.features)
        reward = fit.basis.reward(features, self.spaces.n_actions, self.spaces.on_indices(settings.action_features))

        def task() -> Task:
            posed = fit if fit.seen is not None else _posed(fit, Trials(world))[0]  # weights were set before any fit
            seen, samples = (np.reshape(part, (-1, self.spaces.size)) for part in (posed.seen, posed.samples))  # type: ignore[arg-type]
            limits = settings.seed, settings.lattice_size, settings.max_memory
            return Task(world.dynamics, reward, settings.gamma, world.env, seen, samples, *limits)

        return Learned(world, fit, features, reward, Solutions(self.solver, task))

    def _under(self, weights: np.ndarray) -> Policies:
        """Always by a built-in solver, since another may train for minutes, and leaving no record."""
        solver = self.solver if self.solver in PLANNERS.values() else PLANNERS["auto"]
        return as_policies(solver(self._learned.solutions.task, weights), self.spaces.n_actions)

    def _deviations(self, decisions: Decisions) -> np.ndarray:
        """It has no posterior, so it polls the policies with the greatest shares of the mixture."""
        shares = np.zeros(0) if self._learned.fit.history is None else self.mixture[1:]
        numbers = 1 + np.argsort(-shares, kind="stable")[: min(COMMITTEE, np.count_nonzero(shares))]
        others = [as_policies(self._numbered(number), self.spaces.n_actions) for number in numbers.tolist()]
        return queries.of_committee([self._learned.policy(), *others], decisions)

    def _untrained(self, world: World, basis: Basis) -> Learned:
        return self._in(world, Fit(basis))

    def _unpacked(self, world: World, arrays: Arrays) -> Learned:
        learned = self._in(world, unpack(Fit, arrays))
        learned.solutions.restore(arrays)
        return learned

    def _arrays(self) -> Arrays:
        return super()._arrays() | self._learned.solutions.arrays()

    def _log_policy(self, learned: Learned, states: np.ndarray, phases: Any) -> np.ndarray:
        return np.where(learned.policy()(states, phases, phases)[0], 0.0, np.log(np.finfo(float).tiny))

    def _numbered(self, number: int) -> Policy:
        solutions = self._learned.solutions
        return (
            solutions.best_for(self.history.weights[number])
            if number
            else random_policy(self.spaces.n_actions, self._rng)
        )


def _posed(fit: Fit, trials: Trials, shown: np.ndarray | None = None, *extremes: np.ndarray) -> tuple[Fit, Rollouts]:
    """Place the task around `shown` [N, D]. Its range also covers `extremes` and what random actions reach."""
    rng = np.random.default_rng(trials.world.dynamics.seed)
    wandered = trials.run(random_policy(trials.world.spaces.n_actions, rng), WANDERING)
    states = wandered.transitions.states
    shown = states if shown is None else shown
    seen = outline(np.vstack([shown, *extremes, states, wandered.visits]))
    return replace(fit, seen=seen, samples=sample_states(shown, states, seen, rng)), wandered
