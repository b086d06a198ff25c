"""All that RHIRL learns, and the model-predictive controller that acts on it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from rhirl_gym.arrays import Arrays
from rhirl_gym.learning.critic import cloned_scores
from rhirl_gym.learning.objective.cost import Objective
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.learning.posterior import Posterior
from rhirl_gym.learning.settings import Settings
from rhirl_gym.learning.world import World
from rhirl_gym.models.dynamics import Dynamics, Standstill
from rhirl_gym.planning.aimed import aimed_planner
from rhirl_gym.planning.budget import MAX_HORIZON
from rhirl_gym.planning.planner import Planner
from rhirl_gym.planning.pricing import RewardModel
from rhirl_gym.rewards.basis import Basis, state_names, with_combinations
from rhirl_gym.rewards.leaf_value import LeafValued, ValueTable
from rhirl_gym.rewards.tracking import tracking_reward
from rhirl_gym.rollouts.record import Policies, memoryless


def _nothing() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True)
class Fit:
    """Plain data, which holds in any world of the same kind. It is all that a file keeps, besides a learned model.

    The P weights are those of the goal's reward and then those of the route's, where there are such.
    """

    basis: Basis
    objective: Objective | None = None
    weights: np.ndarray = field(default_factory=_nothing)
    """[P] Those that it acts by."""
    scales: np.ndarray = field(default_factory=_nothing)
    """[P] The inverse of each weight's natural unit. Rehearsal leaves alone those for which it is infinite."""
    posterior: Posterior | None = None
    """What the demonstrated actions alone say of the weights."""
    horizon: int | None = None
    """If None, the settings say."""
    has_goal: bool = True
    """False on a route that never hands over to a goal, such as a loop."""
    tracked: np.ndarray | None = None
    """[G] If it follows the objective's route, the features that the route's reward keeps: those to avoid."""
    round_horizon: int = MAX_HORIZON
    """The lookahead that rehearsal's rounds can afford."""
    habits: np.ndarray | None = None
    """[S, A] With a table, how often each action was demonstrated. It parts actions that the reward cannot."""
    network: Arrays = field(default_factory=dict)
    """A neural reward's parameters before training."""
    combinations: np.ndarray | None = None
    """[M, F] Patterns of indicator features that only such a reward can tell apart."""
    leaf: ValueTable | None = None
    """A learned value for the goal's leaves. Its weight is the goal's last."""
    clone: Arrays = field(default_factory=dict)
    """A cloned policy, which acts in the lookahead's place."""
    critic: Arrays = field(default_factory=dict)
    """The chance of a bad ending after each action, which holds that policy back."""
    sharpness: float = 1.0
    """Softens the policy by which demonstrations are scored, since rehearsal inflates the weights."""

    @property
    def centre(self) -> np.ndarray:
        """[P] The weights that rehearsal should stay near."""
        return self.weights if self.posterior is None else self.posterior.mode[: len(self.weights)]

    @property
    def sure_signs(self) -> np.ndarray:
        """[P] 1 or -1 where the posterior is sure of a weight's sign and the weight has it, and otherwise 0."""
        if self.posterior is None:
            return np.zeros(len(self.weights))
        signs = np.sign(self.posterior.intervals[: len(self.weights)]).sum(axis=1) // 2
        return signs * (signs == np.sign(self.weights))

    def goal_alone(self, controller: "Controller") -> "Fit":
        own, objective = controller.legs[0].columns, self.objective and replace(self.objective, route=None)
        return replace(self, objective=objective, weights=self.weights[own], scales=self.scales[own], tracked=None)


@dataclass(frozen=True, eq=False)
class Leg:
    """One reward, and the part of the weights that is its own."""

    planner: Planner
    columns: slice
    route: Route | None = None

    def aimed(self, states: np.ndarray, phases: np.ndarray) -> np.ndarray:
        """States [N, D] as its planner sees them."""
        return np.hstack([states, self.route.targets(states, phases)]) if self.route else states


class Controller:
    """Follows the route's reward until the last waypoint is passed, and the goal's from then on."""

    def __init__(self, world: World, settings: Settings, fit: Fit) -> None:
        model, spaces, horizon = world.model, world.spaces, fit.horizon
        horizon = settings.horizon_in(world) if horizon is None or settings.horizon == "full" else horizon
        self.base_features = fit.basis.features(model, spaces, settings.features)
        self.features = with_combinations(self.base_features, fit.combinations)
        """What the objective judges by."""
        self.linear = linear = fit.basis.reward(
            self.base_features, spaces.n_actions, spaces.on_indices(settings.action_features), not settings.as_published
        )
        self.route = fit.objective.route if fit.objective and fit.tracked is not None else None
        self.legs: list[Leg] = []
        self._habits = fit.habits
        self._clone = partial(cloned_scores, fit.clone, fit.critic, n_actions=spaces.n_actions) if fit.clone else None

        def add(dynamics: Dynamics, reward: RewardModel, route: Route | None = None) -> None:
            backup = settings.backup
            if route and route.exact:  # undiscounted, reaching the target now and after a wait would tie
                backup = backup._replace(gamma=min(backup.gamma, 0.9))
            planner = (aimed_planner if route else Planner)(
                dynamics, reward, max(horizon, 1), backup, settings.max_memory
            )
            self.legs.append(Leg(planner, slice(self.size, self.size + reward.size), route))

        dynamics = world.dynamics
        if horizon == 0:
            actions = getattr(model, "action_names", None) or [f"action {i}" for i in range(spaces.n_actions)]
            self.linear, dynamics = linear.as_preferences(actions), Dynamics(Standstill(spaces.n_actions))
        self.goal_reward: RewardModel = self.linear
        if fit.has_goal and settings.hidden is not None:
            from rhirl_gym.rewards.neural import neural_reward  # only now is torch needed

            self.goal_reward = neural_reward(self.linear, settings.network, settings.hidden, settings.seed, fit.network)
        if fit.has_goal:
            leaf_value = fit.leaf or settings.leaf_value
            add(
                dynamics,
                LeafValued(self.goal_reward, leaf_value, fit.basis.example) if leaf_value else self.goal_reward,
            )
        if self.route and fit.tracked is not None:
            units = np.full(1, np.inf) if spaces.n_states else self.route.strides  # a state's number is no distance
            parts = (
                self.base_features,
                fit.tracked,
                state_names(model, spaces),
                units,
                np.isinf(self.route.extents),
                self.route.exact,
            )
            add(world.dynamics, tracking_reward(linear, *parts), self.route)

    @property
    def size(self) -> int:
        return self.legs[-1].columns.stop if self.legs else 0

    @property
    def names(self) -> list[str]:
        return [f"{'route: ' * bool(leg.route)}{name}" for leg in self.legs for name in leg.planner.reward.names]

    def q_values(self, states: np.ndarray, phases: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Q [N, A] in states [N, D] at phases [N], under weights [P]."""
        if self._clone:
            return self._clone(states)
        if not self.route:
            return self.legs[0].planner.q_values(states, weights)
        return self._by_leg(states, phases, lambda leg, aimed, _: leg.planner.q_values(aimed, weights[leg.columns]))

    def rewards(self, phases: np.ndarray, weights: np.ndarray, *transitions: np.ndarray) -> np.ndarray:
        """The reward [N] of states, actions, next states and terminated. `actions` may be None."""
        states, actions, next_states, terminated = transitions

        def of_leg(leg: Leg, aimed: np.ndarray, rows: np.ndarray) -> np.ndarray:
            reward, arrived = leg.planner.reward, np.hstack([next_states[rows], aimed[:, states.shape[1] :]])
            columns = reward.columns(aimed, None if actions is None else actions[rows], arrived, terminated[rows])
            return reward.values(weights[leg.columns], columns)

        return self._by_leg(states, phases, of_leg)

    def scores(self, states: np.ndarray, q: np.ndarray) -> np.ndarray:
        """Q [N, A], with ties going to the action that was demonstrated more."""
        if self._habits is None:
            return q
        taken = self._habits[states[:, 0].astype(int)]
        return q + 1e-10 * (1 + np.abs(q)) * taken / (1 + taken)

    def policies(self, weights: np.ndarray, horizon: int = MAX_HORIZON, remembers: bool = True) -> Policies:
        """Those of each row of weights [C, P], looking at most `horizon` steps ahead."""
        if self._clone:
            return memoryless(self._clone)
        under = {leg: leg.planner.shortened(horizon).under(weights[:, leg.columns].copy()) for leg in self.legs}

        def policies(states: np.ndarray, groups: np.ndarray, phases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            if self.route:
                phases = self.route.advance(states, phases if remembers else self.route.recall(states))
            q = self._by_leg(states, phases, lambda leg, aimed, rows: under[leg](aimed, groups[rows]))
            return self.scores(states, q), phases

        return policies

    def _by_leg(self, states: np.ndarray, phases: np.ndarray, function: Callable[..., np.ndarray]) -> np.ndarray:
        """Apply `function(leg, aimed states, rows)` to the rows that each leg is in charge of."""
        if len(self.legs) == 1 or self.route is None:
            return function(self.legs[0], self.legs[0].aimed(states, phases), slice(None))
        on_route = phases < self.route.done
        shares = zip(self.legs, (np.flatnonzero(~on_route), np.flatnonzero(on_route)), strict=True)
        pairs = [(leg, rows) for leg, rows in shares if len(rows)]
        results = np.concatenate([function(leg, leg.aimed(states[rows], phases[rows]), rows) for leg, rows in pairs])
        return results[np.concatenate([rows for _, rows in pairs]).argsort()]
