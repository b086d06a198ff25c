"""Scoring any agent on seeded starts."""

import math
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.progress import Progress, silent
from rhirl_gym.rollouts.playing import Playthrough
from rhirl_gym.tables import html_table

_STREAM = 0xE7A1
"""Keeps these starts apart from those that demonstrators and learners draw with the same seed."""


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How E episodes went. Each array has one entry an episode; `starts` and `ends` hold observations."""

    successes: np.ndarray
    """True or False; NaN throughout, as is the rate, where the environment has no measure of success."""
    steps: np.ndarray
    returns: np.ndarray
    obstacles: np.ndarray
    terminated: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    decision_seconds: float
    """The median time of one `predict` on one observation."""

    @property
    def episodes(self) -> int:
        return len(self.steps)

    @property
    def success_rate(self) -> float:
        return float(self.successes.mean())

    @property
    def success_interval(self) -> tuple[float, float]:
        """The 95% confidence interval of the success rate."""
        return wilson_interval(self.success_rate, self.episodes)

    @property
    def median_steps(self) -> float:
        return float(np.median(self.steps))

    @property
    def mean_return(self) -> float:
        return float(self.returns.mean())

    @property
    def mean_obstacles(self) -> float:
        return float(self.obstacles.mean())

    def summary(self) -> dict[str, Any]:
        """The figures, as JSON values. Those of success are None where it has no measure."""
        low, high = self.success_interval
        rest = "median_steps", "mean_return", "mean_obstacles", "decision_seconds"
        success = {"success_rate": self.success_rate, "success_low": low, "success_high": high}
        measured = dict.fromkeys(success) if math.isnan(self.success_rate) else success
        return {"episodes": self.episodes} | measured | {name: getattr(self, name) for name in rest}

    def __repr__(self) -> str:
        low, high = self.success_interval
        success = f"{self.successes.sum()} of {self.episodes} episodes: {self.success_rate:.0%} "
        success += f"(95% interval {low:.0%} to {high:.0%})"
        if math.isnan(self.success_rate):
            success = f'no measure: none of {self.episodes} episodes ended with info["is_success"]'
        return (
            f"success    {success}\n"
            f"steps      {self.median_steps:g} (median)\n"
            f"return     {self.mean_return:.1f} (mean)\n"
            f"obstacles  {self.mean_obstacles:.2f} an episode\n"
            f"decision   {self.decision_seconds * 1e3:.3f} ms"
        )

    def _repr_html_(self) -> str:
        return html_table(dict(line.split(maxsplit=1) for line in repr(self).splitlines()))


def evaluate(
    agent: Any,
    env: gym.Env,
    episodes: int = 100,
    seed: int = 0,
    max_steps: int | None = None,
    starts: ArrayLike | None = None,
    *,
    deterministic: bool = True,
    progress: Progress = silent,
) -> Evaluation:
    """Score an object with SB3's `predict`, or a function from an observation to an action. `env` is left untouched.

    The same seed gives every agent the same starts. With `starts` [E, D], there is one episode from each instead.
    `max_steps` replaces the environment's step limit; where there is neither, the limit is 1,000.
    """
    seeds = np.random.SeedSequence([checks.whole("seed", seed), _STREAM])
    played = Playthrough(
        agent, env, episodes, seeds, max_steps=max_steps, starts=starts, deterministic=deterministic, progress=progress
    )
    judged = any(verdict is not None for verdict in played.verdicts)  # some environments only report a success
    return Evaluation(
        np.array(played.verdicts, bool) if judged else np.full(len(played.steps), np.nan),
        played.steps,
        played.returns,
        played.obstacles,
        played.terminated,
        _entries(played.starts),
        _entries(played.ends),
        played.actor.decision_seconds(played.starts),
    )


def _entries(observations: Any) -> np.ndarray:
    """An array with an entry for each observation, even if their parts differ in shape."""
    try:
        return np.asarray(observations)
    except ValueError:
        return np.fromiter(observations, object)


def wilson_interval(rate: float, count: int) -> tuple[float, float]:
    """Wilson's 95% score interval for a proportion. (SciPy's would cost every command a second to import.)"""
    weight = 1.959963984540054**2 / count
    centre, margin = rate + weight / 2, math.sqrt(weight * rate * (1 - rate) + weight**2 / 4)
    low, high = (centre - margin) / (1 + weight), (centre + margin) / (1 + weight)
    return (0.0 if rate == 0 else low), (1.0 if rate == 1 else high)
