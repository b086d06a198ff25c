"""What every agent shares: `fit`, SB3's `predict`, and `save`."""

import inspect
import operator
import os
import time
import traceback
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict, fields
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import CloudpickleWrapper

from rhirl_gym.agents.storage.file import Header, write_agent
from rhirl_gym.arrays import Arrays
from rhirl_gym.demos.checking import check_spaces
from rhirl_gym.demos.episodes import Demos, EncodedEpisode, Episode
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.learning.report import PoorFitWarning, Report
from rhirl_gym.models.dynamics import draw
from rhirl_gym.progress import Progress, automatic
from rhirl_gym.rollouts.record import START
from rhirl_gym.spaces import Spaces, WithCandidates
from rhirl_gym.threads import one_blas_thread

Learned = TypeVar("Learned")
PARTS = "model", "features", "action_features", "leaf_value", "solver", "network"
"""The keywords that may hold a user's own code, which no file can keep."""


class _Fitted(NamedTuple):
    learned: Any
    report: Report


class Agent(ABC, Generic[Learned]):
    """An environment, frozen `settings`, and what was learned, which only ever changes whole.

    Each setting is a keyword of the constructor, and reads as an attribute.
    """

    kind: ClassVar[str]
    """Its name in a saved file."""
    uses_candidates: bool = True
    """Whether its continuous actions are among a few candidates, which each fit chooses. If not, see `_gaussian`."""

    def __init__(self, env: gym.Env, settings: Any) -> None:
        self.env, self.spaces, self.settings = env, Spaces.of(env), settings
        self._fitted: _Fitted | None = None
        if self.uses_candidates and self.spaces.ranges:
            self.spaces.ranges.require_few_parts()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(vars(self).get("settings"), name):
            raise AttributeError(f"this {type(self).__name__} has no attribute {name!r}")
        return getattr(self.settings, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in getattr(vars(self).get("settings"), "__dataclass_fields__", ()) and not hasattr(type(self), name):
            raise AttributeError(f"{name} is fixed when an agent is made; make another with {name}={value!r}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {'fitted' if self.fitted else 'not fitted'}, for {self.spaces}>"

    def __reduce__(self) -> tuple:
        """Through cloudpickle, since wrappers and features often hold lambdas."""
        state = self.env, self._header(), self._arrays() if self.fitted else {}, self.own_parts
        return operator.call, (CloudpickleWrapper(partial(type(self).restored, *state)),)  # type: ignore[type-var]

    @property
    def fitted(self) -> bool:
        """Whether it has learned, or been given weights."""
        return self._fitted is not None

    @property
    def report(self) -> Report:
        """How the last fit or transfer went. Print it."""
        return self._fitted.report if self._fitted else Report()

    @property
    def own_parts(self) -> dict[str, Any]:
        return {name: part for name, part in self._keywords().items() if name in PARTS and not isinstance(part, str)}

    @property
    def options(self) -> dict[str, Any]:
        """The other keywords, as JSON values."""
        keywords, own = self._keywords(), self.own_parts
        return {name: np.asarray(value).tolist() for name, value in keywords.items() if name not in own}

    def fit(self, demos: Demos | Iterable[Episode], progress: Progress = automatic) -> Self:
        """Learn afresh from demonstrations. `report` then says how it went. A failure leaves the agent as it was."""
        started, report = time.process_time(), Report()
        given = demos if isinstance(demos, Demos) else Demos(demos)
        demos, learner = check_spaces(given, self.env), self
        if self.uses_candidates and (ranges := self.spaces.ranges):
            shared = ranges.chosen and isinstance(given[0], EncodedEpisode)  # with an agent that this is a part of
            spaces = self.spaces if shared else self.spaces.fitted_to(demos.actions)
            learner = object.__new__(type(self))  # a twin with the new candidates, so that a failure keeps the old
            vars(learner).update(vars(self), env=WithCandidates(self.env, spaces), spaces=spaces)
        with one_blas_thread():
            learned = learner._learn(demos, report, progress)
        self.env, self.spaces = learner.env, learner.spaces
        return self._adopt(learned, report, started)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, np.ndarray | None]:
        """SB3's signature: the action for one observation or actions [N] for a batch, and the agent's memory.

        The memory is None unless the agent follows a route; pass it back as `state`. `action_masks` [A] or [N, A]
        says which actions are allowed.
        """
        learned, spaces = self._learned, self.spaces
        states, single = spaces.batch(observation)
        if spaces.ranges and self._is_gaussian(learned):
            means, spread = self._gaussian(learned, states)
            drawn = means if deterministic else self._rng.normal(means, spread)
            actions, memory = spaces.ranges.shaped(spaces.ranges.clipped(drawn)), None
        else:
            phases, memory = _recalled(self._followed(learned), states, state, episode_start)
            scores = (self._scores if deterministic else self._log_policy)(learned, states, phases)
            if action_masks is not None:
                scores = np.where(spaces.allowed([action_masks] if single else action_masks), scores, -np.inf)
            actions = spaces.choices.decode(scores.argmax(1) if deterministic else _drawn(scores, self._rng))
        return actions[0] if single else actions, memory

    def log_likelihood(self, demos: Demos | Iterable[Episode]) -> float:
        """The summed log-probability of the demonstrated actions, as `predict(deterministic=False)` would draw them.

        A rehearsed agent is surer of itself than a demonstrator is, so its policy is first softened to suit the one
        that it learned from.
        """
        return self._log_likelihood(self._learned, check_spaces(demos, self.env))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent for `load_agent`. A failed save leaves the old file whole."""
        write_agent(path, self._header(), self._arrays())

    @classmethod
    def restored(cls, env: gym.Env, header: Header, arrays: Arrays, parts: dict[str, Any]) -> Self:
        """The agent that was saved as `header` and `arrays`, given its own `parts` again."""
        agent = cls._blank(env, Spaces.from_header(header.spaces), header.options, header.own_parts, parts)
        if arrays:
            agent._fitted = _Fitted(agent._restore(arrays), Report(**header.report))
        return agent

    @classmethod
    def _blank(
        cls, env: gym.Env, spaces: Spaces, options: dict[str, Any], needed: Iterable[str], parts: dict[str, Any]
    ) -> Self:
        if (found := Spaces.of(env)) != spaces:
            raise ValueError(f"the agent learned in an environment with {spaces}, but this one has {found}")
        if missing := [name for name in needed if parts.get(name) is None]:
            again = " and ".join(f"{name}=" for name in missing)
            raise ValueError(f"the agent was made with your own {' and '.join(missing)}; pass {again} again")
        env = WithCandidates(env, spaces) if spaces.ranges and spaces.ranges.chosen else env
        return cls(env, **options | {name: part for name, part in parts.items() if part is not None})

    @abstractmethod
    def _learn(self, demos: Demos, report: Report, progress: Progress) -> Learned:
        """Write to `report`, and change nothing else."""

    @abstractmethod
    def _log_policy(self, learned: Learned, states: np.ndarray, phases: Any) -> np.ndarray:
        """The log-probability [N, A] of each action in states [N, D], at phases [N] if it follows a route."""

    def _is_gaussian(self, learned: Learned) -> bool:
        return not self.uses_candidates

    def _gaussian(self, learned: Learned, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean [N, K] and the spread, before clipping, of continuous actions that are no candidates."""
        raise NotImplementedError

    def _scores(self, learned: Learned, states: np.ndarray, phases: Any) -> np.ndarray:
        """[N, A], of which the best is taken when acting deterministically."""
        return self._log_policy(learned, states, phases)

    def _followed(self, learned: Learned) -> Route | None:
        return None

    @abstractmethod
    def _arrays(self) -> Arrays:
        """All that was learned."""

    @abstractmethod
    def _restore(self, arrays: Arrays) -> Learned:
        """Take back what `_arrays` gave, checking its shapes."""

    @property
    def _learned(self) -> Learned:
        if (fitted := self._fitted) is None:
            raise ValueError(f"this {type(self).__name__} has not learned yet; call fit(demos) first")
        return fitted.learned

    def _adopt(self, learned: Learned, report: Report, started: float | None = None) -> Self:
        report.cpu_seconds += 0 if started is None else time.process_time() - started
        self._fitted = _Fitted(learned, report)
        for warning in report.warnings if started is not None else ():
            warnings.warn(warning, PoorFitWarning, stacklevel=_callers_level())
        return self

    def _phases(self, states: np.ndarray, memory: Any = None, episode_start: Any = None) -> tuple[Any, Any]:
        return _recalled(self._followed(self._learned), states, memory, episode_start)

    def _log_likelihood(self, learned: Learned, demos: Demos) -> float:
        if self.spaces.ranges and self._is_gaussian(learned):
            means, spread = self._gaussian(learned, demos.states)
            return float(-(((demos.actions - means) / spread) ** 2 / 2 + np.log(spread * np.sqrt(2 * np.pi))).sum())
        logs, actions = self._log_policy_along(learned, demos)
        return float(logs[np.arange(len(actions)), actions].sum())

    def _log_policy_along(self, learned: Learned, demos: Demos) -> tuple[np.ndarray, np.ndarray]:
        """Log-probabilities [N, A] at the demonstrated steps, and the numbers [N] of the actions taken."""
        route = self._followed(learned)
        phases = route and np.concatenate([route.phases(episode.states, loosely=True) for episode in demos])
        return self._log_policy(learned, demos.states, phases), self.spaces.indices(demos.actions)

    def _keywords(self) -> dict[str, Any]:
        values = {field.name: getattr(self.settings, field.name) for field in fields(self.settings)}
        return {name: value for name, value in values.items() if value is not None}

    def _header(self) -> Header:
        config = EnvConfig.of(self.env)
        described = asdict(config) if config else None, self.spaces.header(), asdict(self.report)
        return Header(self.kind, self.options, list(self.own_parts), *described)

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.settings.seed)


def _recalled(route: Route | None, states: np.ndarray, memory: Any, episode_start: Any) -> tuple[Any, Any]:
    """The phases [N] to act at, and the memory [N, 1] to hand back.

    A call with neither memory nor `episode_start` may begin an episode, or come from a caller who keeps no
    memory. So it acts on a guess at the phase, but hands back the memory of a beginning.
    """
    if route is None:
        return None, None
    before = np.full(len(states), START) if memory is None else np.ravel(memory)
    known = range(START, route.done + 1)
    if before.shape != (len(states),) or not all(phase in known for phase in set(before.tolist())):
        raise ValueError(f"expected the state that predict returned for these {len(states)} episodes, got {memory!r}")
    starting = np.ravel(False if episode_start is None else episode_start)
    phases = route.advance(states, np.where(starting, START, before).astype(np.int64))
    acted = phases if memory is not None else np.where(starting, phases, route.advance(states, route.recall(states)))
    return acted, phases[:, None]


def _drawn(logs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A column [N] for each row of log-probabilities [N, A], which need not be normalised."""
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return draw(odds / odds.sum(axis=1, keepdims=True), rng)


def _callers_level() -> int:
    """The `stacklevel` at which a warning from this function's caller names the user's own line."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(inspect.currentframe()))
    return next((level for level, name in enumerate(modules) if not name.startswith("rhirl_gym.")), 1)
