"""RHIRL exactly as MacGlashan and Littman trained it."""

from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.agents.parts import own_model
from rhirl_gym.agents.report import Report
from rhirl_gym.agents.rhirl import RHIRL
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.planning.likelihood import Likelihood
from rhirl_gym.progress import Progress
from rhirl_gym.spaces import checked_env


class PaperRHIRL(RHIRL):
    """Fixed steps of gradient ascent from zero, on every demonstrated step, with no prior and no rehearsal."""

    kind = "paper"
    pays_ending = False

    def __init__(
        self,
        env: gym.Env,
        horizon: int | None = None,
        *,
        learning_rate: float | None = None,
        steps: int | None = None,
        **options: Any,
    ) -> None:
        model = options.get("model") or own_model(checked_env(env))
        if not hasattr(model, "paper_settings"):
            raise ValueError("the paper's recipe covers only its three domains; use RHIRL(env) for this environment")
        if options.get("rehearse") or options.get("hurry"):
            raise ValueError("the paper's recipe neither rehearses nor hurries; use RHIRL(env) for those")
        paper = model.paper_settings(
            horizon := checks.whole("horizon", model.default_horizon if horizon is None else horizon)
        )
        options = {
            "features": paper.features,
            "beta": paper.beta,
            "gamma": paper.gamma,
            "endings": "continue",
        } | options
        options["rehearse"] = False
        super().__init__(env, horizon, **options)
        self.learning_rate = checks.positive(
            "learning_rate", paper.learning_rate if learning_rate is None else learning_rate
        )
        self.steps = checks.whole("steps", paper.steps if steps is None else steps)
        self.options |= {"learning_rate": self.learning_rate, "steps": self.steps}

    def _learn(self, demos: Demos, progress: Progress) -> Report:
        states = demos.states
        self._freeze_features(states)
        likelihood = Likelihood(self.planner, states, demos.actions)
        weights = np.zeros(self._n_weights)
        for done in range(self.steps):
            progress("fitting", done, self.steps)
            weights = weights + self.learning_rate * likelihood(weights)[1]
        progress("fitting", self.steps, self.steps)
        value, gradient = likelihood(weights)
        self.weights = weights
        report = Report(len(demos), len(states), [], bool(np.abs(gradient).max() < 1e-4 * len(states)), value)
        report.notes.append(f"The paper's recipe stops after {self.steps} steps, converged or not.")
        return report
