"""Behaviour cloning: a classifier from states to actions, or a regression if they are continuous."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.agents.base import Agent
from rhirl_gym.arrays import Arrays
from rhirl_gym.demos.checking import check_dynamics
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.mending import mend
from rhirl_gym.envs.config import step_limit
from rhirl_gym.envs.offered import model_of
from rhirl_gym.learning.classifiers import CLASSIFIERS, fit_classifier, fit_regressor, log_probabilities, outputs
from rhirl_gym.learning.objective.cleaning import clean
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import chosen_seed
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.progress import Progress, automatic
from rhirl_gym.rewards.basis import Basis, Features
from rhirl_gym.rewards.features import FeatureSet

MOST_STATES = 4096
"""With discrete observations, the most visited states that have an input each."""
_LESSON = "It copies the demonstrated actions, and knows nothing of their goal."
_UNTRIED = "It has not been tried; evaluate(agent, env) says how it does on its own."
_MOVED = "Transferred to another world, with the same classifier."


@dataclass(frozen=True)
class Settings:
    seed: int
    classifier: str
    features: Features


@dataclass(frozen=True)
class Learned:
    arrays: Arrays
    inputs: FeatureSet


class BehaviorCloning(Agent[Learned]):
    """A "tree" (CART), "logistic" regression or an "mlp" (a tanh network), on standardised inputs.

    The tree and the network choose how much to smooth by held-out steps. A "plain-tree" is the paper's baseline.

    The inputs are the state, unless `features` is a function or names built-in features: "default" is what RHIRL
    sees. It sets aside idle steps, and episodes that were abandoned or are marked as failed.

    Continuous actions are regressed on by the same three, of which "logistic" is then linear.
    """

    kind = "cloning"
    uses_candidates = False

    def __init__(self, env: gym.Env, classifier: str = "mlp", *, seed: int | None = 0, features: Features = None):
        super().__init__(
            env, Settings(chosen_seed(seed), checks.one_of("classifier", classifier, CLASSIFIERS), features)
        )

    def transfer(
        self, env: gym.Env, *, features: Features = None, rehearse: bool | None = None, progress: Progress = automatic
    ) -> "BehaviorCloning":
        """The same classifier in a changed world. Built-in features follow the new world; nothing else does.

        `rehearse` and `progress` are taken as other agents take them, and change nothing.
        """
        moved = self._blank(env, self.spaces, self.options, self.own_parts, {"features": features})
        return moved._adopt(moved._restore(self._arrays()), replace(deepcopy(self.report), notes=[_MOVED, _UNTRIED]))

    def _learn(self, demos: Demos, report: Report, progress: Progress) -> Learned:
        if (model := model_of(self.env)) is not None:
            dynamics = Dynamics(model, ranges=self.spaces.ranges)
            demos, report.notes = mend(demos, dynamics, True, step_limit(self.env))
            demos = check_dynamics(demos, self.env, dynamics)
        tries = clean(demos, step_limit(self.env))
        states, actions = tries.demos.states, tries.demos.actions
        arrays = {"example": states[:1]}
        if self.spaces.n_states:
            seen, visits = np.unique(states, return_counts=True)
            arrays["landmarks"] = np.sort(seen[np.argsort(-visits, kind="stable")[:MOST_STATES]])
        features = self._features(arrays)
        arrays["standardisation"] = features.standardisation(states)
        progress("cloning", 0, 1)
        inputs = features.quadratic(arrays["standardisation"])(states)
        fit = fit_regressor if self.spaces.ranges else fit_classifier
        classifier, report.converged = fit(self.settings.classifier, inputs, actions, self.settings.seed)
        progress("cloning", 1, 1)
        learned = self._restore(arrays | classifier)
        report.episodes, report.steps, report.left_out = len(tries.kept), len(states), tries.left_out()
        report.lesson, report.log_likelihood = _LESSON, self._log_likelihood(learned, tries.demos)
        if not self.spaces.ranges:
            agreed = self._log_policy(learned, states, None).argmax(axis=1) == actions
            report.notes.append(f"It takes the demonstrator's action at {agreed.mean():.0%} of the steps that it saw.")
        report.notes.append(_UNTRIED)
        return learned

    def _log_policy(self, learned: Learned, states: np.ndarray, phases: Any) -> np.ndarray:
        return log_probabilities(learned.arrays, learned.inputs(states), self.spaces.n_actions)

    def _gaussian(self, learned: Learned, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return outputs(learned.arrays, learned.inputs(states)), learned.arrays["residual"]

    def _features(self, arrays: Arrays) -> FeatureSet:
        if self.settings.features is None and not self.spaces.n_states:
            return FeatureSet(np.asarray, ())
        basis = Basis("default", np.reshape(arrays["example"], (1, self.spaces.size)), None, arrays.get("landmarks"))
        return basis.features(model_of(self.env), self.spaces, self.settings.features)

    def _arrays(self) -> Arrays:
        return self._learned.arrays

    def _restore(self, arrays: Arrays) -> Learned:
        inputs = self._features(arrays).quadratic(arrays["standardisation"])
        if (count := inputs(arrays["example"]).shape[1]) != len(arrays["mean"]):
            raise ValueError(f"the agent learned on {len(arrays['mean'])} features, but these have {count}")
        return Learned(arrays, inputs)
