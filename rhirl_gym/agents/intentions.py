"""Several intentions in one unlabelled set of demonstrations."""

import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import Any, Self

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.agents.base import Agent
from rhirl_gym.agents.cleaning import clean
from rhirl_gym.agents.clustering import Clustering
from rhirl_gym.agents.report import Report
from rhirl_gym.agents.rhirl import RHIRL
from rhirl_gym.agents.storage import Arrays, nested, within
from rhirl_gym.demos.checking import check_spaces
from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.progress import Progress
from rhirl_gym.threads import one_blas_thread

MOST_INTENTIONS, MOST_RESTARTS = 100, 1000
_OF_THE_FOLLOWED = ("weights", "feature_names", "reward", "transition_reward", "q_values")


class Intentions(Agent):
    """Sorts episodes into `intentions` clusters by EM, and fits an RHIRL agent to each. Other keywords go to those.

    After `fit`, `agents` lists them, commonest first, and `assignments` [E] gives each episode's. This agent acts as
    `agents[follow]`, and has its `reward`, `weights` and `q_values`.
    """

    kind = "intentions"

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
        super().__init__(env, seed)
        template = RHIRL(env, seed=self.seed, **options)
        self._keywords, self.own_parts = template.options | template.own_parts, template.own_parts
        self.options = template.options | {
            "intentions": checks.whole("intentions", intentions, 1, MOST_INTENTIONS),
            "restarts": checks.whole("restarts", restarts, 1, MOST_RESTARTS),
        }
        self.agents: list[RHIRL] = []
        self.follow = follow

    @property
    def fitted(self) -> bool:
        return bool(self.agents)

    @property
    def follow(self) -> int:
        """Which of `agents` acts. Set it to change intention."""
        return self.options["follow"]

    @follow.setter
    def follow(self, number: int) -> None:
        count = len(self.agents) or self.options["intentions"]
        self.options["follow"] = checks.whole("follow", number, 0, count - 1)

    @property
    def assignments(self) -> np.ndarray:
        """[E] The likeliest intention of each episode that was fitted."""
        return self.responsibilities.argmax(axis=1)

    @property
    def responsibilities(self) -> np.ndarray:
        """[E, K] The chance of each intention, for each episode that was fitted."""
        self._require_fit()
        return self._mixture["responsibilities"]

    @property
    def shares(self) -> np.ndarray:
        """[K] How common each intention is."""
        self._require_fit()
        return self._mixture["shares"]

    def classify(self, demos: Demos | Iterable[Episode]) -> np.ndarray:
        """The chance [E, K] of each intention, for new episodes."""
        shares = self.shares
        return self._clustering(self._judge, check_spaces(demos, self.env)).expect(self._mixture["weights"], shares)[0]

    def transfer(self, env: gym.Env, **keywords: Any) -> Self:
        """A new agent with the same intentions in a changed world. The keywords are those of `RHIRL.transfer`."""
        self._require_fit()
        started = time.process_time()
        agents = [agent.transfer(env, **keywords) for agent in self.agents]
        moved = self.rebuilt(env, self.spaces, self.options, self.own_parts, agents[0].own_parts)
        moved.agents, moved._mixture = agents, self._mixture
        keywords["rehearse"] = False
        moved._judge = self._judge.transfer(env, **keywords)
        moved.report = moved._with_agents(replace(self.report, notes=[], warnings=[], left_out=[]))
        moved.report.cpu_seconds += time.process_time() - started
        return moved

    def __getattr__(self, name: str) -> Any:
        if name not in _OF_THE_FOLLOWED or not self.fitted:
            raise AttributeError(f"this {type(self).__name__} has no attribute {name!r}")
        return getattr(self.agents[self.follow], name)

    def _fit(self, demos: Demos, progress: Progress) -> Report:
        count, restarts = self.options["intentions"], self.options["restarts"]
        if len(demos) < count:
            raise ValueError(f"{count} intentions need at least as many episodes, got {len(demos)}")
        judge = self._fitted(self._blank(rehearse=False, hurry=False), demos, progress)  # it settles model and features
        with one_blas_thread():
            mixture = self._clustering(judge, demos).best(count, restarts, np.random.default_rng(self.seed), progress)
        labels = mixture.responsibilities.argmax(axis=1)
        sizes = np.bincount(labels, minlength=count)
        kept = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        if self.follow >= len(kept):
            raise ValueError(f"follow={self.follow} names no intention: only {len(kept)} were found")
        clusters = [Demos(compress(demos, labels == label), demos.env) for label in kept]
        self.agents, self._judge = [self._fitted(self._blank(), cluster, progress) for cluster in clusters], judge
        self._mixture = {
            "weights": mixture.weights[kept],
            "shares": _normalised(mixture.shares[kept]),
            "responsibilities": _normalised(mixture.responsibilities[:, kept]),
        }
        report = Report(len(demos), len(demos.actions), [], mixture.converged, mixture.log_likelihood)
        if len(kept) < count:
            report.notes.append(f"Of {count} intentions, {len(kept)} explained every episode; the rest were dropped.")
        for spent in ("model_steps", "env_steps"):
            setattr(report, spent, sum(getattr(agent.report, spent) for agent in (judge, *self.agents)))
        return self._with_agents(report)

    def _with_agents(self, report: Report) -> Report:
        """Add what each intention's agent says of itself."""
        for number, agent in enumerate(self.agents):
            episodes = np.flatnonzero(self.assignments == number).tolist()
            listed = ", ".join(map(str, episodes[:20])) + (f" and {len(episodes) - 20} more" if episodes[20:] else "")
            report.notes.append(" ".join([f"Intention {number}: episodes {listed}.", *agent.report.notes]))
            report.left_out += [f"{what} (counting within intention {number})" for what in agent.report.left_out]
            report.warnings += [f"for intention {number}, {warning}" for warning in agent.report.warnings]
        report.match = self.agents[self.follow].report.match
        return report

    def _blank(self, **changes: Any) -> RHIRL:
        return RHIRL(self.env, **self._keywords | changes)

    @staticmethod
    def _fitted(agent: RHIRL, demos: Demos, progress: Progress) -> RHIRL:
        """Fit without warning: this agent's own report gathers the warnings."""
        started = time.process_time()
        agent.report = agent._fit(demos, progress)
        agent.report.cpu_seconds = time.process_time() - started
        return agent

    @staticmethod
    def _clustering(judge: RHIRL, demos: Demos) -> Clustering:
        """Cleaning each episode alone drops its idle steps, but not an episode for being unlike the others."""
        return Clustering(judge.planner, Demos(clean(Demos([episode]), None).demos[0] for episode in demos))

    def _act(self, states: np.ndarray) -> np.ndarray:
        return self.agents[self.follow]._act(states)

    def _probabilities(self, states: np.ndarray) -> np.ndarray:
        return self.agents[self.follow]._probabilities(states)

    def _arrays(self) -> Arrays:
        arrays = nested("mixture", self._mixture) | nested("judge", self._judge._arrays())
        for number, agent in enumerate(self.agents):
            arrays |= nested(f"agent{number}", agent._arrays())
        return arrays

    def _restore(self, arrays: Arrays) -> None:
        self._mixture, self._judge = within("mixture", arrays), self._blank(rehearse=False, hurry=False)
        self._judge._restore(within("judge", arrays))
        count = checks.whole("the number of intentions", len(self._mixture["shares"]), self.follow + 1, MOST_INTENTIONS)
        if self._mixture["weights"].shape != (count, len(self._judge.weights)):
            raise ValueError(f"expected {count} rewards for the intentions, got shape {self._mixture['weights'].shape}")
        self.agents = [self._blank() for _ in range(count)]
        for number, agent in enumerate(self.agents):
            agent._restore(within(f"agent{number}", arrays))


def _normalised(probs: np.ndarray) -> np.ndarray:
    return probs / probs.sum(axis=-1, keepdims=True)
