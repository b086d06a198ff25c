"""Fitting RHIRL beside the window, which must keep the main thread."""

from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.ui.insight import RewardMap, reward_map


class Fitting:
    """`result` will hold the agent and its reward map. The fit has an environment of its own."""

    def __init__(self, config: EnvConfig, demos: Demos, seed: int) -> None:
        self.status, self.poor = "starting", False
        self._cancelled = False
        worker = ThreadPoolExecutor(1)
        self.result: Future[tuple[Actor, RewardMap | None]] = worker.submit(self._fit, config, demos, seed)
        worker.shutdown(wait=False)

    def cancel(self) -> None:
        """Stop at the fit's next report of progress."""
        self._cancelled = True

    def _fit(self, config: EnvConfig, demos: Demos, seed: int) -> tuple[Actor, RewardMap | None]:
        from rhirl_gym import RHIRL

        agent = RHIRL(config.make(), seed=seed).fit(demos, progress=self._report)
        self.poor = bool(agent.report.warnings)
        return Actor(agent, agent.env, agent.env.reset(seed=seed)[0]), reward_map(agent, agent.env)

    def _report(self, stage: str, done: int, total: int) -> None:
        if self._cancelled:
            raise CancelledError
        self.status = f"{stage.lower()} {done}/{total}" if total > 1 else stage.lower()
