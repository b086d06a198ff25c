"""One row of a comparison: train one agent, and score it."""

import math
import threading
import time
import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.agents.catalog import AGENTS, make_agent
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.scripted import scripted_demos
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.envs.copies import private_copy
from rhirl_gym.evaluation.results import COLUMNS, Row, mean_interval
from rhirl_gym.evaluation.scoring import evaluate
from rhirl_gym.learning.report import PoorFitWarning
from rhirl_gym.progress import Progress, silent
from rhirl_gym.sb3.recipes import ALGORITHMS
from rhirl_gym.sb3.training import train_sb3

Learner = Callable[..., Any]
"""`learner(env, demos, seed)` returns anything that `evaluate` takes."""

_ONE_AT_A_TIME = threading.Lock()
"""CPU time and SB3's random generators belong to the process, so a Dask worker's threads must take turns."""


@dataclass(frozen=True)
class Setup:
    """What every row shares. Without `demos`, each seed gets scripted ones of its own."""

    env: EnvConfig | gym.Env
    demos: Demos | None
    episodes: int
    max_steps: int | None
    noise: float
    style: str | None

    def fresh_env(self) -> gym.Env:
        return self.env.make() if isinstance(self.env, EnvConfig) else private_copy(self.env)

    def demonstrations(self, env: gym.Env, count: int | None, seed: int) -> Demos:
        if self.demos is None:
            return scripted_demos(env, count, seed=seed, noise=self.noise, style=self.style)
        if count in (None, len(self.demos)):
            return self.demos
        drawn = np.random.default_rng(seed).permutation(len(self.demos))[:count]
        return Demos([self.demos[index] for index in sorted(drawn)], self.demos.env)


@dataclass(frozen=True)
class Trial:
    """Its row depends on these fields and the setup alone: never on which process runs it, or when."""

    agent: str
    seed: int
    demos: int | None = None
    options: dict[str, Any] = field(default_factory=dict)
    budget: int | None = None
    """Of steps in the real environment. It is among the `options` too, under the agent's own name for it."""
    learner: Learner | None = None
    """A user's own; `agent` is then only its label."""
    policy: Any = None
    """A policy that is already trained; `agent` is then only its label."""

    def run(self, setup: Setup, progress: Progress = silent) -> Row:
        """A failure becomes the row's `error`, so that it costs no other row."""
        try:
            with _ONE_AT_A_TIME, warnings.catch_warnings(), setup.fresh_env() as env:
                warnings.simplefilter("ignore", PoorFitWarning)  # the row holds them
                agent, given = self._trained(setup, env, progress)
                score = evaluate(agent, env, setup.episodes, self.seed, setup.max_steps, progress=progress)
        except Exception as error:
            return self.failed(error)
        figures = {name: value for name, value in score.summary().items() if value is not None and math.isfinite(value)}
        low, high = mean_interval(score.returns.tolist())
        return self._row() | given | figures | {"return_low": low, "return_high": high}

    def failed(self, error: BaseException) -> Row:
        return self._row() | {"error": str(error) if isinstance(error, ValueError) else repr(error)}

    def _row(self) -> Row:
        named = {"agent": self.agent, "horizon": self.options.get("horizon"), "demos": self.demos, "seed": self.seed}
        return dict.fromkeys(COLUMNS) | named | {"budget": self.budget}

    def _trained(self, setup: Setup, env: gym.Env, progress: Progress) -> tuple[Any, Row]:
        """The agent, and what it was given."""
        if self.policy is not None:
            return self.policy, {"env_steps": _env_steps(self.policy)}
        if self.learner is None and self.agent in ALGORITHMS:
            trained = train_sb3(self.agent, env, self.seed, progress=progress, **self.options)
            cost: Row = {"env_steps": trained.env_steps, "model_steps": 0, "cpu_seconds": trained.cpu_seconds}
            return trained, {"demos": 0, "demo_steps": 0, "true_reward": True} | cost
        demos = setup.demonstrations(env, self.demos, self.seed)
        given = {"demos": len(demos), "demo_steps": sum(map(len, demos))}
        if self.learner is not None:
            started, own_env = time.process_time(), setup.fresh_env()  # whatever it does there, scoring is unaffected
            policy = self.learner(own_env, deepcopy(demos), self.seed, **self.options)
            model_steps = getattr(getattr(policy, "report", None), "model_steps", None)
            cost = {"env_steps": _env_steps(policy), "model_steps": model_steps}
            return policy, given | cost | {"cpu_seconds": time.process_time() - started}
        # Whichever agent came first would otherwise be charged for the import.
        import_module("sklearn.tree" if AGENTS[self.agent].kind == "cloning" else "scipy.optimize")
        agent = make_agent(self.agent, env, self.seed, **self.options).fit(demos, progress=progress)
        cost = {name: getattr(agent.report, name) for name in ("env_steps", "model_steps", "cpu_seconds")}
        horizon = getattr(agent, "horizon", None) if "horizon" in AGENTS[self.agent].options else None
        horizon = "auto" if self.options.get("horizon") == "auto" else horizon  # so that its seeds are pooled
        warning = " ".join(agent.report.warnings) or None
        return agent, given | cost | {"true_reward": False, "horizon": horizon, "warning": warning}


def _env_steps(policy: Any) -> int | None:
    """The real steps that a user's policy took to train, if it says: as our agents do, as SB3 does, or by that name."""
    holders = policy, getattr(policy, "report", None), getattr(policy, "model", None)
    counts = (getattr(holder, name, None) for name in ("env_steps", "num_timesteps") for holder in holders)
    return next((int(count) for count in counts if count is not None), None)
