"""What agents that infer a reward share: a model, features, weights, and `transfer`."""

import time
from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym.agents.base import Agent
from rhirl_gym.agents.parts import Features, checked_function, feature_set, own_model
from rhirl_gym.agents.practice import ModelPractice
from rhirl_gym.agents.report import Report
from rhirl_gym.agents.storage import Arrays
from rhirl_gym.demos.checking import check_dynamics
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.planning.features import ActionFeatures
from rhirl_gym.planning.model import SAMPLES, Dynamics
from rhirl_gym.planning.rewards import LinearReward
from rhirl_gym.progress import Progress, silent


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
    ) -> None:
        super().__init__(env, seed, model=model, features=features, action_features=action_features)
        self.model = own_model(env) if model is None else model
        if self.model is None:
            raise ValueError("this environment offers no model; pass model=")
        self.dynamics = Dynamics(self.model, samples, self.seed)
        if self.dynamics.n_actions != self.spaces.n_actions:
            raise ValueError(
                f"the model has {self.dynamics.n_actions} actions, the environment {self.spaces.n_actions}"
            )
        self.options["samples"] = self.dynamics.samples
        self._features, self._action_features = features, action_features
        self._weights: np.ndarray | None = None
        self._family: LinearReward | None = None
        if not callable(features):
            feature_set(features, self.model, self.spaces, np.empty(0))  # a wrong name fails now, not at the fit

    @property
    def fitted(self) -> bool:
        return self._weights is not None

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

        Where `ended` [N] is true, it includes the reward for ending the episode.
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
        new world, and a model or features of your own must be given again.
        """
        self._require_fit()
        started, parts = time.process_time(), {"model": model, "features": features, "action_features": action_features}
        moved = self.rebuilt(env, self.spaces, self.options, self.own_parts, parts)
        moved._restore({name: array.copy() for name, array in self._arrays().items()})
        moved.report = replace(self.report, match=None, notes=["Transferred to another world."], warnings=[])
        moved._adapt(rehearse, progress)
        moved.report.model_steps += moved.dynamics.steps_taken
        moved.report.cpu_seconds += time.process_time() - started
        moved._warn()
        return moved

    def _fit(self, demos: Demos, progress: Progress) -> Report:
        before = self.dynamics.steps_taken
        report = self._learn(check_dynamics(demos, self.env, self.dynamics), progress)
        report.model_steps = self.dynamics.steps_taken - before
        return report

    @abstractmethod
    def _learn(self, demos: Demos, progress: Progress) -> Report:
        """Call `_freeze_features`, then set `weights`, from demonstrations that agree with the model."""

    @abstractmethod
    def _adapt(self, rehearse: bool | None, progress: Progress) -> None:
        """Settle into the new world after a transfer, and say so in `report`."""

    def _freeze_features(self, states: np.ndarray, standardisation: np.ndarray | None = None) -> None:
        """Fix the features, standardised on states [N, D] unless `standardisation` [2, C] is given."""
        self._example = states[:1]
        self.base_features = feature_set(self._features, self.model, self.spaces, self._example)
        self.standardisation = (
            self.base_features.standardisation(states) if standardisation is None else standardisation
        )
        if self.standardisation.shape != (2, self.base_features.coordinates):
            raise ValueError("these features are not the ones that the agent learned with")
        by_action: tuple = ()
        if self._action_features is not None:
            by_action = checked_function("action_features", self._action_features, self._example, np.zeros(1, int))
        self._family = LinearReward(self.base_features.quadratic(self.standardisation), self.pays_ending, *by_action)

    @property
    def _n_weights(self) -> int:
        return len(self.family.names)

    def _price(self, columns: np.ndarray) -> np.ndarray:
        """The reward [N] of feature rows [N, F], which may stop short of the action's features."""
        return columns @ self.weights[: columns.shape[1]]

    def _arrays(self) -> Arrays:
        return {"weights": self.weights, "standardisation": self.standardisation, "example": self._example}

    def _restore(self, arrays: Arrays) -> None:
        self._freeze_features(self.spaces.batch(arrays["example"])[0], arrays["standardisation"].astype(np.float64))
        self.weights = arrays["weights"]
