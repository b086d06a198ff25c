"""What agents that infer a reward share: a model, weights on features, a reading of the lesson, and `transfer`."""

import math
import time
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol, Self, TypeVar

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.agents.base import Agent
from rhirl_gym.arrays import Arrays, nested, pack, subsample, within
from rhirl_gym.envs.vocabulary import plain_names
from rhirl_gym.learning import explaining, queries
from rhirl_gym.learning.objective.cost import Objective
from rhirl_gym.learning.posterior import Posterior
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import RewardSettings
from rhirl_gym.learning.world import World
from rhirl_gym.models.arrays import ArrayModel, LearnedModel
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.progress import Progress, automatic
from rhirl_gym.rewards.basis import Basis, Features, built_in_features
from rhirl_gym.rewards.features import ActionFeatures, FeatureSet
from rhirl_gym.rollouts.record import START, Policies, Rollouts
from rhirl_gym.threads import one_blas_thread

EXPLAINED_STARTS, EXPLAINED_STEPS, MOST_DECISIONS = 24, 200, 600
CANDIDATES, MOST_SUGGESTED = 64, 1000


class InWorld(Protocol):
    """A frozen record `fit`, with a `basis`, an `objective` and `weights`, put to work in a world."""

    @property
    def world(self) -> World: ...
    @property
    def fit(self) -> Any: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def size(self) -> int: ...
    @property
    def features(self) -> FeatureSet: ...

    def policy(self) -> Policies: ...

    def rewards(self, phases: Any, *transitions: Any) -> np.ndarray:
        """The reward [N] of states, actions, next states and terminated. `actions` may be None."""


Learned = TypeVar("Learned", bound=InWorld)


class RewardLearner(Agent[Learned]):
    """Learns `weights` on `feature_names`. It never reads the environment's reward."""

    def __init__(self, env: gym.Env, settings: RewardSettings) -> None:
        super().__init__(env, settings)
        model = self._unfitted_world.model  # so that a wrong model, or a wrong name, fails now and not at the fit
        if isinstance(model, ArrayModel) and settings.model is None:
            self.settings = replace(settings, model=model.name)
        if settings.features is not None and not callable(settings.features):
            built_in_features(settings.features, model, self.spaces, np.empty(0, int))

    @property
    def model(self) -> Any:
        """What it looks ahead in."""
        return self.dynamics.model

    @property
    def dynamics(self) -> Dynamics:
        return (self._learned.world if self.fitted else self._unfitted_world).dynamics

    @property
    def learns_model(self) -> bool:
        """Whether `model` is this agent's own estimate, which every fit and transfer makes afresh."""
        return self.options.get("model") == LearnedModel.name

    @property
    def task(self) -> str | None:
        """What it took the lesson to be: "reach", "stay", "survive" or "route"."""
        return self._objective.task if self._objective else self.settings.task

    @property
    def route(self) -> np.ndarray | None:
        """The states [K, D] along the lesson's route, from its first waypoint to its last; None if it has none."""
        return route.followed if (route := self._objective and self._objective.route) else None

    @property
    def waypoints(self) -> np.ndarray | None:
        """The states [W, D] on `route` that must be passed, in order."""
        return route.path[route.waypoints] if (route := self._objective and self._objective.route) else None

    @property
    def minds_endings(self) -> bool:
        """False if it took the lesson to be reaching an ending, of whatever kind."""
        objective = self._learned.fit.objective
        return not (objective and objective.ends and objective.endings is None)

    @property
    def feature_names(self) -> list[str]:
        """Those of a route's reward begin with "route: "."""
        return self._or_untrained.names

    @property
    def weights(self) -> np.ndarray:
        """One for each of `feature_names`. Set them to try a reward of your own."""
        return self._learned.fit.weights

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        learned = self._or_untrained
        fit = replace(learned.fit, weights=np.array(weights, np.float64))
        report = Report(lesson=self.report.lesson, notes=["Its weights were set by hand, and have not been tried."])
        self._adopt(_checked(replace(learned, fit=fit)), report)  # type: ignore[type-var]

    def reward(self, states: ArrayLike, ended: ArrayLike | None = None) -> np.ndarray:
        """The learned reward [N] for arriving in states [N, D], without what the action costs.

        Where `ended` [N] is true, it includes the reward for ending the episode. On a route, each state is priced at
        the phase that is nearest to it.
        """
        learned, (states, single) = self._learned, self.spaces.batch(states)
        terminated = np.broadcast_to(False if ended is None else ended, len(states))
        rewards = learned.rewards(self._phases(states)[0], states, None, states, terminated)
        return rewards[0] if single else rewards

    def transition_reward(
        self, states: ArrayLike, actions: ArrayLike, next_states: ArrayLike, ended: ArrayLike
    ) -> np.ndarray:
        """The whole learned reward [N] for transitions."""
        learned, (states, single) = self._learned, self.spaces.batch(states)
        actions = self.spaces.encode_actions(np.reshape(actions, (len(states), -1)))
        outcome = self.spaces.batch(next_states)[0], np.reshape(ended, -1)
        rewards = learned.rewards(self._phases(states)[0], states, actions, *outcome)
        return rewards[0] if single else rewards

    def explain(self) -> explaining.Explanation:
        """The lesson, and what the reward cares about, ranked by the share of decisions that change without each.

        Print it, or read its `influences`. The decisions are the agent's own, from fresh starts.
        """
        learned, basis = self._learned, self._learned.fit.basis
        with one_blas_thread():
            _, met = self._tried(EXPLAINED_STARTS, EXPLAINED_STEPS, self.settings.seed)
            decisions = met.at(subsample(np.arange(len(met.states)), MOST_DECISIONS))
            features = basis.features(self.model, self.spaces, self.settings.features)
            next_states, terminated, _ = self.dynamics.outcomes(*self.dynamics.every_action(met.states))
            arrivals = next_states.reshape(len(met.states), -1, self.spaces.size)
            plain = {} if callable(self.settings.features) else plain_names(self.env)
            parts = explaining.influences(
                learned.names, self.weights, features, basis.standardisation, arrivals, terminated, plain
            )
            ranked = explaining.ranked(list(parts), self.weights, self._belief, self._under, decisions)
        return explaining.Explanation(self.report.lesson, ranked)

    def suggest_starts(self, n: int = 1, *, seed: int = 0) -> np.ndarray:
        """The starts [n, D], of the environment's own, from which another demonstration would teach most.

        First come those from which it fails the lesson, and then those on whose way the demonstrator's
        actions would say most about what it is still unsure of.
        """
        checks.whole("n", n, 1, MOST_SUGGESTED)
        learned, objective = self._learned, self._learned.fit.objective
        limit = objective.step_limits(learned.world.step_limit)[1] if objective else EXPLAINED_STEPS
        with one_blas_thread():
            rollouts, met = self._tried(max(CANDIDATES, 2 * n), limit, checks.whole("seed", seed))
            rows = queries.distinct(rollouts.lanes, met)
            deviations = self._deviations(met.at(rows))
            matches = objective.judge(learned.features, False, rollouts).matches if objective else rollouts.steps > 0
            starts = met.states[rollouts.times == 0]
            chosen = queries.most_telling(starts, rollouts.lanes[rows], deviations, ~matches, n)
        return starts[chosen] + self.spaces.first_state

    def transfer(
        self,
        env: gym.Env,
        *,
        rehearse: bool | None = None,
        model: Any = None,
        features: Features = None,
        action_features: ActionFeatures | None = None,
        progress: Progress = automatic,
    ) -> Self:
        """A new agent with the same intention in a changed world, with no new demonstrations.

        It rehearses there if it did here; `rehearse=False` keeps the reward exactly. Built-in features follow the
        new world, and a model or features of your own must be given again. A learned model is learned again there.
        """
        old, started = self._learned, time.process_time()
        parts = self.own_parts | {"model": model, "features": features, "action_features": action_features}
        moved = self._blank(env, self.spaces, self.options, self.own_parts, parts)
        if moved.learns_model and not self.learns_model and model is None:
            raise ValueError(
                "this environment offers no model, or a wrapper changes what it does; pass model= for it as it is"
            )
        report = replace(self.report, match=None, notes=["Transferred to another world."], warnings=[])
        report.left_out, report.model_error = list(report.left_out), None
        with one_blas_thread():
            if (world := moved._world()).blank:
                if self.settings.explore_steps == 0:
                    raise ValueError("a model of the new world must be learned, so explore_steps must be above 0")
                world = world.explore(old.policy(), self.settings, report, progress)
            fit = replace(old.fit, weights=old.fit.weights.copy())
            learned = moved._adapt(
                replace(world, trusted=world.trusted and old.world.trusted), fit, rehearse, report, progress
            )
        if _endings_moved(old.world, world, fit.basis) and self.settings.features is None:
            report.warnings.append(
                "other states end the episode here, and its features know states only by number. If the goal has "
                "moved, it cannot follow; pass features= that see the goal"
            )
        report.model_steps += world.dynamics.steps_taken
        return moved._adopt(learned, report, started)

    @abstractmethod
    def _untrained(self, world: World, basis: Basis) -> Learned:
        """With features, but no weights yet."""

    @abstractmethod
    def _adapt(self, world: World, fit: Any, rehearse: bool | None, report: Report, progress: Progress) -> Learned:
        """Settle into a new world, and say in `report` how that went."""

    @abstractmethod
    def _unpacked(self, world: World, arrays: Arrays) -> Learned: ...

    @property
    def _objective(self) -> Objective | None:
        return self._learned.fit.objective if self.fitted else None

    @property
    def _belief(self) -> Posterior | None:
        return getattr(self._learned.fit, "posterior", None)

    def _under(self, weights: np.ndarray) -> Policies:
        """How it would act with other weights [P]."""
        return replace(self._learned, fit=replace(self._learned.fit, weights=weights)).policy()  # type: ignore[type-var]

    def _deviations(self, decisions: explaining.Decisions) -> np.ndarray:
        """How unsure it is of the demonstrator's policy at these decisions, as `queries` takes that."""
        if (posterior := self._belief) is None:
            return queries.of_committee([self._learned.policy()], decisions)
        return queries.of_posterior(posterior, self._under, self.settings.beta, decisions)

    def _tried(self, n_starts: int, max_steps: int, seed: int) -> tuple[Rollouts, explaining.Decisions]:
        """Its own episodes from fresh starts, and each decision in them, in the same order."""
        policy, memories = self._learned.policy(), list[int]()
        with self._learned.world.in_truth(math.inf, np.random.default_rng([seed, 4]), Report()) as truth:
            rollouts = truth.run(policy, 1, n_starts, max_steps)
        states, route = rollouts.transitions.states, self._followed(self._learned)
        for episode in np.split(states, rollouts.lasts[:-1] + 1):
            memories += [START, *(route.phases(episode)[:-1] if route else [START] * (len(episode) - 1))]
        return rollouts, explaining.Decisions(states, np.array(memories))

    def _world(self, saved: Arrays | None = None) -> World:
        return World.of(self.env, self.settings.model, self.settings.samples, self.settings.seed, saved)

    @cached_property
    def _unfitted_world(self) -> World:
        return self._world()

    @property
    def _or_untrained(self) -> Learned:
        """Until a fit standardises the features, they are taken as they are."""
        if self.fitted:
            return self._learned
        world = self._unfitted_world
        start = world.in_model(np.random.default_rng(self.settings.seed)).starts(1)
        return self._untrained(world, Basis.of(world.model, self.spaces, self.settings.features, start, start[:0]))

    def _arrays(self) -> Arrays:
        world = self._learned.world
        made = world.model.arrays if "model" in self.options else {}
        return pack(self._learned.fit) | nested("model", made) | {"trusted": np.array(world.trusted)}

    def _restore(self, arrays: Arrays) -> Learned:
        world = self._world(within("model", arrays))
        world = replace(world, trusted=world.trusted and (world.exact or bool(arrays["trusted"])))
        return _checked(self._unpacked(world, arrays))


def _checked(learned: Learned) -> Learned:
    if (weights := learned.fit.weights).shape != (learned.size,) or not np.isfinite(weights).all():
        raise ValueError(f"expected {learned.size} finite weights, got {weights}")
    return learned


def _endings_moved(old: World, new: World, basis: Basis) -> bool:
    """Whether features that name states by number might now point at another kind of ending."""
    if basis.landmarks is None or basis.name == "tiles" or not all(isinstance(w.model, ArrayModel) for w in (old, new)):
        return False
    before, after = (w.model.arrays["next_states"][w.model.arrays["terminated"]] for w in (old, new))
    return not np.isin(after, before).all()
