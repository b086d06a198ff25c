"""One row of a comparison: train one agent, and score it."""

import threading
import warnings
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.agents.catalog import AGENTS, make_agent
from rhirl_gym.agents.report import PoorFitWarning
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.scripted import scripted_demos
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.envs.copies import private_copy
from rhirl_gym.evaluation.results import COLUMNS, Row
from rhirl_gym.evaluation.scoring import evaluate
from rhirl_gym.progress import Progress, silent
from rhirl_gym.sb3.recipes import ALGORITHMS
from rhirl_gym.sb3.training import train_sb3

_ONE_AT_A_TIME = threading.Lock()
"""CPU time and SB3's random generators belong to the process, so a Dask worker's threads must take turns."""


@dataclass(frozen=True)
class Task:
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
    """Its row depends on these fields and the task alone: never on which process runs it, or when."""

    agent: str
    seed: int
    demos: int | None = None
    options: dict[str, Any] = field(default_factory=dict)
    policy: Any = None
    """A policy that is already trained; `agent` is then only its label."""

    def run(self, task: Task, progress: Progress = silent) -> Row:
        """A failure becomes the row's `error`, so that it costs no other row."""
        try:
            with _ONE_AT_A_TIME, warnings.catch_warnings(), task.fresh_env() as env:
                warnings.simplefilter("ignore", PoorFitWarning)  # the row holds them
                agent, given = self._trained(task, env, progress)
                score = evaluate(agent, env, task.episodes, self.seed, task.max_steps, progress=progress)
        except Exception as error:
            return self.failed(error)
        return self._row() | given | score.summary()

    def failed(self, error: BaseException) -> Row:
        return self._row() | {"error": str(error) if isinstance(error, ValueError) else repr(error)}

    def _row(self) -> Row:
        named = {"agent": self.agent, "horizon": self.options.get("horizon"), "demos": self.demos, "seed": self.seed}
        return dict.fromkeys(COLUMNS) | named

    def _trained(self, task: Task, env: gym.Env, progress: Progress) -> tuple[Any, Row]:
        """The agent, and what it was given."""
        if self.policy is not None:
            return self.policy, {
                "env_steps": getattr(getattr(self.policy, "model", self.policy), "num_timesteps", None)
            }
        if self.agent in ALGORITHMS:
            trained = train_sb3(self.agent, env, self.seed, progress=progress)
            cost = {"env_steps": trained.env_steps, "model_steps": 0, "cpu_seconds": trained.cpu_seconds}
            return trained, {"demos": 0, "demo_steps": 0, "true_reward": True} | cost
        demos = task.demonstrations(env, self.demos, self.seed)
        # Whichever agent came first would otherwise be charged for the import.
        import_module("sklearn.tree" if AGENTS[self.agent].kind == "cloning" else "scipy.optimize")
        agent = make_agent(self.agent, env, self.seed, **self.options).fit(demos, progress=progress)
        given = {"demos": len(demos), "demo_steps": sum(map(len, demos)), "true_reward": False}
        cost = {name: getattr(agent.report, name) for name in ("env_steps", "model_steps", "cpu_seconds")}
        horizon = getattr(agent, "horizon", None) if "horizon" in AGENTS[self.agent].options else None
        return agent, given | cost | {"horizon": horizon, "warning": " ".join(agent.report.warnings) or None}
