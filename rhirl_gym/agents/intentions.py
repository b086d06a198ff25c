"""Several intentions in one unlabelled set of demonstrations."""

import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.agents.base import Agent
from rhirl_gym.agents.rhirl import RHIRL
from rhirl_gym.arrays import Arrays, nested, within
from rhirl_gym.demos.checking import as_indices, check_spaces
from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.learning import settings
from rhirl_gym.learning.em import Clustering
from rhirl_gym.learning.objective.cleaning import Tries
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.learning.report import PoorFitWarning, Report
from rhirl_gym.progress import Progress

MOST_INTENTIONS, MOST_RESTARTS = 100, 1000


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    intentions: int
    restarts: int
    follow: int


@dataclass(frozen=True)
class Learned:
    agents: list[RHIRL]
    judge: RHIRL
    """Fitted to every episode at once. It settles the model and the features in which they are compared."""
    mixture: Arrays


def _of_the_followed(name: str) -> Any:
    return property(
        lambda self: getattr(self._followed_agent, name), lambda self, value: setattr(self._followed_agent, name, value)
    )


class Intentions(Agent[Learned]):
    """Sorts episodes into `intentions` clusters by EM, and fits an RHIRL agent to each. Other keywords go to those.

    After `fit`, `agents` lists them, commonest first, and `assignments` [E] gives each episode's. This agent acts as
    `agents[follow]`, and has its `reward`, `weights` and `q_values`.
    """

    kind = "intentions"
    weights, feature_names, task, route = map(_of_the_followed, ("weights", "feature_names", "task", "route"))
    reward, transition_reward, q_values = map(_of_the_followed, ("reward", "transition_reward", "q_values"))
    explain, waypoints, dynamics = map(_of_the_followed, ("explain", "waypoints", "dynamics"))
    suggest_starts = _of_the_followed("suggest_starts")
    weight_intervals, minds_endings = map(_of_the_followed, ("weight_intervals", "minds_endings"))

    def __init__(
        self,
        env: gym.Env,
        intentions: int = 2,
        *,
        seed: int | None = 0,
        restarts: int = 4,
        follow: int = 0,
        **options: Any,
    ) -> None:
        checks.whole("intentions", intentions, 1, MOST_INTENTIONS)
        checks.whole("restarts", restarts, 1, MOST_RESTARTS)
        checks.whole("follow", follow, 0, intentions - 1)
        self._template = RHIRL(env, seed=seed, **options)
        super().__init__(
            env, Settings(**vars(self._template.settings), intentions=intentions, restarts=restarts, follow=follow)
        )

    @property
    def agents(self) -> list[RHIRL]:
        return self._learned.agents if self.fitted else []

    @property
    def follow(self) -> int:
        """Which of `agents` acts. Set it to change intention."""
        return self.settings.follow

    @follow.setter
    def follow(self, number: int) -> None:
        count = len(self.agents) or self.settings.intentions
        self.settings = replace(self.settings, follow=checks.whole("follow", number, 0, count - 1))

    @property
    def assignments(self) -> np.ndarray:
        """[E] The likeliest intention of each episode that was fitted."""
        return self.responsibilities.argmax(axis=1)

    @property
    def responsibilities(self) -> np.ndarray:
        """[E, K] The chance of each intention, for each episode that was fitted."""
        return self._learned.mixture["responsibilities"]

    @property
    def shares(self) -> np.ndarray:
        """[K] How common each intention is."""
        return self._learned.mixture["shares"]

    def classify(self, demos: Demos | Iterable[Episode]) -> np.ndarray:
        """The chance [E, K] of each intention, for new episodes."""
        learned = self._learned
        return _clustering(learned.judge, check_spaces(demos, self.env)).expect(
            learned.mixture["weights"], self.shares
        )[0]

    def transfer(self, env: gym.Env, **keywords: Any) -> Self:
        """A new agent with the same intentions in a changed world. The keywords are those of `RHIRL.transfer`."""
        old, started = self._learned, time.process_time()
        with warnings.catch_warnings(action="ignore", category=PoorFitWarning):  # its own report gathers them
            agents = [agent.transfer(env, **keywords) for agent in old.agents]
            learned = Learned(agents, old.judge.transfer(env, **{**keywords, "rehearse": False}), old.mixture)
        report = replace(self.report, notes=[], warnings=[], left_out=[])
        self._gather(learned, report)
        return self._blank(env, self.spaces, self.options, self.own_parts, agents[0].own_parts)._adopt(
            learned, report, started
        )

    def _learn(self, demos: Demos, report: Report, progress: Progress) -> Learned:
        count, rng = self.settings.intentions, np.random.default_rng(self.settings.seed)
        if len(demos) < count:
            raise ValueError(f"{count} intentions need at least as many episodes, got {len(demos)}")
        with warnings.catch_warnings(action="ignore", category=PoorFitWarning):
            judge = self._judge("reach" if any(episode.terminated for episode in demos) else "survive").fit(
                demos, progress
            )
            found = _clustering(judge, demos).best(count, self.settings.restarts, rng, progress)
            labels = found.responsibilities.argmax(axis=1)
            sizes = np.bincount(labels[[not episode.failed for episode in demos]], minlength=count)
            kept = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
            if self.follow >= len(kept):
                raise ValueError(f"follow={self.follow} names no intention: only {len(kept)} were found")
            agents = [
                self._member().fit(Demos(compress(demos, labels == label), demos.env), progress) for label in kept
            ]
        mixture = {
            "weights": found.weights[kept],
            "shares": _normalised(found.shares[kept]),
            "responsibilities": _normalised(found.responsibilities[:, kept] + 1e-300),
        }
        report.episodes, report.steps, report.converged = len(demos), len(demos.actions), found.converged
        report.log_likelihood = sum(agent.report.log_likelihood or 0 for agent in agents)
        if len(kept) < count:
            report.notes.append(f"Of {count} intentions, {len(kept)} explained every episode; the rest were dropped.")
        report.model_steps = sum(agent.report.model_steps for agent in (judge, *agents))
        report.env_steps = sum(agent.report.env_steps for agent in (judge, *agents))
        self._gather(learned := Learned(agents, judge, mixture), report)
        return learned

    def _gather(self, learned: Learned, report: Report) -> None:
        """Add what each intention's agent says of itself."""
        for number, agent in enumerate(learned.agents):
            episodes = np.flatnonzero(learned.mixture["responsibilities"].argmax(axis=1) == number).tolist()
            listed = ", ".join(map(str, episodes[:20])) + (f" and {len(episodes) - 20} more" if episodes[20:] else "")
            report.notes.append(" ".join([f"Intention {number}: episodes {listed}.", *agent.report.notes]))
            report.left_out += [f"{what} (counting within intention {number})" for what in agent.report.left_out]
            report.warnings += [f"for intention {number}, {warning}" for warning in agent.report.warnings]
        followed = learned.agents[self.follow].report
        report.match, report.lesson = followed.match, followed.lesson

    @property
    def _followed_agent(self) -> RHIRL:
        if not self.fitted:
            raise AttributeError("this Intentions has not learned yet; call fit(demos) first")
        return self.agents[self.follow]

    def _member(self, **changes: Any) -> RHIRL:
        member = RHIRL(self.env, **self._template.options | self._template.own_parts | changes)
        member._may_amortise = False  # intentions are told apart by their planners
        return member

    def _judge(self, task: str | None = None) -> RHIRL:
        return self._member(rehearse=False, hurry=False, check=False, task=task)

    def _scores(self, learned: Learned, states: np.ndarray, phases: Any) -> np.ndarray:
        return self._followed_agent._scores(self._followed_agent._learned, states, phases)

    def _log_policy(self, learned: Learned, states: np.ndarray, phases: Any) -> np.ndarray:
        return self._followed_agent._log_policy(self._followed_agent._learned, states, phases)

    def _log_policy_along(self, learned: Learned, demos: Demos) -> tuple[np.ndarray, np.ndarray]:
        return self._followed_agent._log_policy_along(self._followed_agent._learned, demos)

    def _followed(self, learned: Learned) -> Route | None:
        return self._followed_agent._learned.controller.route

    def _arrays(self) -> Arrays:
        learned = self._learned
        arrays = nested("mixture", learned.mixture) | nested("judge", learned.judge._arrays())
        for number, agent in enumerate(learned.agents):
            arrays |= nested(f"agent{number}", agent._arrays())
        return arrays

    def _restore(self, arrays: Arrays) -> Learned:
        def filled(agent: RHIRL, name: str) -> RHIRL:
            return agent._adopt(agent._restore(within(name, arrays)), Report())

        mixture, judge = within("mixture", arrays), filled(self._judge(), "judge")
        count = checks.whole("the number of intentions", len(mixture["shares"]), self.follow + 1, MOST_INTENTIONS)
        if mixture["weights"].shape != (count, len(judge.weights)):
            raise ValueError(f"expected {count} rewards for the intentions, got shape {mixture['weights'].shape}")
        return Learned([filled(self._member(), f"agent{number}") for number in range(count)], judge, mixture)


def _clustering(judge: RHIRL, demos: Demos) -> Clustering:
    """Idle steps are dropped, but no episode for being unlike the others."""
    return Clustering(judge.planner, Tries.of(as_indices(demos, judge.spaces)).demos)


def _normalised(probs: np.ndarray) -> np.ndarray:
    return probs / probs.sum(axis=-1, keepdims=True)
