"""What agents that infer a reward share: a model, features, weights, and `transfer`."""

import time
from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.agents.base import Agent
from rhirl_gym.agents.models.base import ArrayModel, Experience, LearnedModel
from rhirl_gym.agents.models.exploration import MOST_STEPS, Guide, explore, mimic
from rhirl_gym.agents.models.finite import FiniteModel
from rhirl_gym.agents.models.regression import RegressionModel
from rhirl_gym.agents.parts import (
    Features,
    action_indicators,
    checked_function,
    chosen_model,
    feature_set,
    landmark_states,
)
from rhirl_gym.agents.rehearsal.practice import ModelPractice
from rhirl_gym.agents.report import Report
from rhirl_gym.agents.storage import Arrays, nested, within
from rhirl_gym.demos.checking import check_dynamics
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.models.dynamics import SAMPLES, Dynamics
from rhirl_gym.planning.rewards import LinearReward
from rhirl_gym.progress import Progress, silent
from rhirl_gym.rewards.features import ActionFeatures


class RewardLearner(Agent):
    """Learns `weights` on `feature_names`. It never reads the environment's reward."""

    pays_ending = True
    """Whether ending the episode is one of the features."""

    def __init__(
        self,
        env: gym.Env,
        seed: int | None,
        model: Any = None,
        features: Features = None,
        action_features: ActionFeatures | None = None,
        samples: int = SAMPLES,
        explore_steps: int | None = None,
    ) -> None:
        super().__init__(env, seed, model=model, features=features, action_features=action_features)
        self.model = chosen_model(model, env, self.spaces)
        if isinstance(self.model, ArrayModel) and "model" not in self.own_parts:
            self.options["model"] = self.model.name
        if explore_steps is not None:
            self.options["explore_steps"] = checks.whole("explore_steps", explore_steps, 0, MOST_STEPS)
        self.dynamics = Dynamics(self.model, samples, self.seed)
        if self.dynamics.n_actions != self.spaces.n_actions:
            raise ValueError(
                f"the model has {self.dynamics.n_actions} actions, the environment {self.spaces.n_actions}"
            )
        self.options["samples"] = self.dynamics.samples
        self._features, self._action_features = features, action_features
        self._landmarks: np.ndarray | None = None
        self._prices_actions = features is None and isinstance(self.model, RegressionModel)
        self._weights: np.ndarray | None = None
        self._family: LinearReward | None = None
        if not callable(features):
            feature_set(features, self.model, self.spaces, np.empty(0))  # a wrong name fails now, not at the fit

    @property
    def fitted(self) -> bool:
        return self._weights is not None

    @property
    def learns_model(self) -> bool:
        """Whether `model` is this agent's own estimate, which every fit and transfer makes afresh."""
        return self.options.get("model") == LearnedModel.name

    @property
    def weights(self) -> np.ndarray:
        """One for each of `feature_names`. Set them to try a reward of your own."""
        self._require_fit()
        return self._weights  # type: ignore[return-value]

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        weights = np.array(weights, np.float64)
        if weights.shape != (self._n_weights,) or not np.isfinite(weights).all():
            raise ValueError(f"expected {self._n_weights} finite weights, got {weights}")
        self._weights = weights

    @property
    def feature_names(self) -> list[str]:
        return list(self.family.names)

    @property
    def family(self) -> LinearReward:
        """The features of the reward. Until a fit standardises them, they are taken as they are."""
        if self._family is None:
            self._freeze_features(ModelPractice(self.env, self.dynamics, np.random.default_rng(self.seed)).starts(1))
        return self._family  # type: ignore[return-value]

    def reward(self, states: ArrayLike, ended: ArrayLike | None = None) -> np.ndarray:
        """The learned reward [N] for arriving in states [N, D], without what the action costs.

        Where `terminated` [N] is true, it includes the reward for ending the episode.
        """
        states, single = self._states(states)
        family = replace(self.family, action_features=None, action_feature_names=())
        if family.features is None:
            raise ValueError("at horizon 0 the agent has preferences among actions, but no reward for states")
        ended = np.broadcast_to(False if ended is None else ended, len(states))
        rewards = self._price(family.columns(states, np.empty(0), states, ended))
        return rewards[0] if single else rewards

    def transition_reward(
        self, states: ArrayLike, actions: ArrayLike, next_states: ArrayLike, ended: ArrayLike
    ) -> np.ndarray:
        """The whole learned reward [N] for transitions."""
        (states, single), (next_states, _) = self._states(states), self._states(next_states)
        rewards = self._price(self.family.columns(states, np.reshape(actions, -1), next_states, np.reshape(ended, -1)))
        return rewards[0] if single else rewards

    def transfer(
        self,
        env: gym.Env,
        *,
        rehearse: bool | None = None,
        model: Any = None,
        features: Features = None,
        action_features: ActionFeatures | None = None,
        progress: Progress = silent,
    ) -> Self:
        """A new agent with the same intention in a changed world, with no new demonstrations.

        It rehearses there if it did here; `rehearse=False` keeps the reward exactly. Built-in features follow the
        new world, and a model or features of your own must be given again. A learned model is learned again there.
        """
        self._require_fit()
        started, parts = time.process_time(), {"model": model, "features": features, "action_features": action_features}
        moved = self.rebuilt(env, self.spaces, self.options, self.own_parts, self.own_parts | parts)
        moved._restore({name: array.copy() for name, array in self._arrays().items()})
        moved.report = replace(self.report, match=None, notes=["Transferred to another world."], warnings=[])
        if moved.learns_model:
            moved._learn_model(self._act, [], moved.report, progress)
        moved._adapt(rehearse, progress)
        moved.report.model_steps += moved.dynamics.steps_taken
        moved.report.cpu_seconds += time.process_time() - started
        moved._warn()
        return moved

    def _fit(self, demos: Demos, progress: Progress) -> Report:
        before = self.dynamics.steps_taken
        explored = Report()
        if self.learns_model:
            self._learn_model(mimic(demos), [Experience.of(demos)], explored, progress)
        elif not isinstance(self.model, LearnedModel):
            demos = self._checked(demos)
        if isinstance(self.model, FiniteModel):
            demos = Demos(map(self.model.completed, demos), demos.env, demos.source)
        self._landmarks = landmark_states(demos) if self.spaces.n_states else None
        report = self._learn(demos, progress)
        report.model_steps = self.dynamics.steps_taken - before
        report.env_steps += explored.env_steps
        report.notes[:0] = explored.notes
        return report

    def _checked(self, demos: Demos) -> Demos:
        try:
            return check_dynamics(demos, self.env, self.dynamics)
        except ValueError as error:
            if isinstance(self.model, FiniteModel):  # as with Taxi's fickle passenger
                raise ValueError(f'{error} If the table P leaves something out, pass model="learned".') from None
            raise

    def _learn_model(self, guide: Guide, known: list[Experience], report: Report, progress: Progress) -> None:
        steps = self.options.get("explore_steps", self.model.explore_steps)
        found = explore(self.env, guide, steps, np.random.default_rng(self.seed), progress)
        if not len((experience := Experience.joined([*known, found])).actions):
            raise ValueError("there is no step to learn a model from; explore_steps must be above 0")
        self.model.learn(experience)
        report.env_steps += steps
        report.notes.append(f"It learned a model, after exploring for {steps:,} steps.")

    @abstractmethod
    def _learn(self, demos: Demos, progress: Progress) -> Report:
        """Call `_freeze_features`, then set `weights`, from demonstrations that agree with the model."""

    @abstractmethod
    def _adapt(self, rehearse: bool | None, progress: Progress) -> None:
        """Settle into the new world after a transfer, and say so in `report`."""

    def _freeze_features(self, states: np.ndarray, standardisation: np.ndarray | None = None) -> None:
        """Fix the features, standardised on states [N, D] unless `standardisation` [2, C] is given."""
        self._example = states[:1]
        self.base_features = feature_set(self._features, self.model, self.spaces, self._example, self._landmarks)
        self.standardisation = (
            self.base_features.standardisation(states) if standardisation is None else standardisation
        )
        if self.standardisation.shape != (2, self.base_features.coordinates):
            raise ValueError("these features are not the ones that the agent learned with")
        by_action: tuple = ()
        if self._action_features is not None:
            by_action = checked_function("action_features", self._action_features, self._example, np.zeros(1, int))
        elif self._prices_actions:
            by_action = action_indicators(self.spaces.n_actions)
        self._family = LinearReward(self.base_features.quadratic(self.standardisation), self.pays_ending, *by_action)

    @property
    def _n_weights(self) -> int:
        return len(self.family.names)

    def _price(self, columns: np.ndarray) -> np.ndarray:
        """The reward [N] of feature rows [N, F], which may stop short of the action's features."""
        return columns @ self.weights[: columns.shape[1]]

    def _arrays(self) -> Arrays:
        arrays = {"weights": self.weights, "standardisation": self.standardisation, "example": self._example}
        arrays |= {"prices_actions": np.array(True)} if self._prices_actions else {}
        arrays |= {} if self._landmarks is None else {"landmarks": self._landmarks}
        made = self.model.arrays if "model" in self.options else {}
        return arrays | nested("model", made)

    def _restore(self, arrays: Arrays) -> None:
        saved = within("model", arrays)
        if saved and "model" in self.options and self.model.blank:  # a table in the environment is the newer one
            self.model.restore(saved)
        self._landmarks, self._prices_actions = arrays.get("landmarks"), "prices_actions" in arrays
        self._freeze_features(self.spaces.batch(arrays["example"])[0], arrays["standardisation"].astype(np.float64))
        self.weights = arrays["weights"]
