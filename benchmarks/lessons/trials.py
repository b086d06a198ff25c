"""What a lesson is, and how teachers and agents are played."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np

import rhirl_gym as rg

STARTS = 50
STYLES = "smooth", "noisy", "keyboard"

Policy = Callable[[Any], int]
Judge = Callable[[rg.Episode], bool]


class Agent(Protocol):
    def predict(self, observation: Any, state: Any = None, episode_start: Any = None) -> tuple[Any, Any]: ...


class Result(NamedTuple):
    score: float
    """In the units of the trial's bar."""
    share: float
    """Of the starts from which the lesson was done."""


@dataclass
class Trial(ABC):
    """A test in `env`, to which a trial named "transfer" expects the agent to have been transferred."""

    env: gym.Env
    bar: float

    warning_suffices = False

    @abstractmethod
    def run(self, agent: Agent) -> Result: ...

    def score(self, agent: Agent) -> float:
        return self.run(agent).score


@dataclass
class ModelTrial(Trial):
    """The share of `starts` whose episode, played in the domain's model, the judge passes."""

    starts: np.ndarray
    judge: Judge

    def play(self, agent: Agent) -> list[rg.Episode]:
        return lockstep(agent, self.starts, self.env.unwrapped.model.step, self.env.spec.max_episode_steps)

    def run(self, agent: Agent) -> Result:
        share = float(np.mean([self.judge(episode) for episode in self.play(agent)]))
        return Result(share, share)


@dataclass
class Lesson:
    env: gym.Env
    demos: rg.Demos
    trials: dict[str, Trial]
    about: str = ""
    """The teacher and the geometry, in words."""


def lockstep(agent: Agent, starts: np.ndarray, step: Callable, limit: int) -> list[rg.Episode]:
    """One episode from each start. A lane that has ended stays in the batch, at its last state."""
    states, actions, memory = [starts], [], None
    alive, lengths = np.ones(len(starts), bool), np.zeros(len(starts), int)
    while alive.any() and len(actions) < limit:
        first = np.full(len(starts), not actions)
        chosen, memory = agent.predict(states[-1].copy(), state=memory, episode_start=first)
        arrived, ended = step(states[-1], chosen)
        arrived[~alive] = states[-1][~alive]
        states.append(arrived)
        actions.append(chosen)
        lengths += alive
        alive &= ~ended
    paths, choices = np.stack(states, axis=1), np.stack(actions, axis=1)
    return [rg.Episode(paths[i, : n + 1], choices[i, :n], not alive[i]) for i, n in enumerate(lengths)]


def perform(env: gym.Env, teacher: Callable[[Any], int | None], limit: int | None = None, **reset: Any) -> rg.Episode:
    """One episode, until it ends, `limit` steps have passed, or the teacher stops it by returning None."""
    states, actions, ended, cut = [env.reset(**reset)[0]], [], False, False
    while not (ended or cut or len(actions) == limit) and (action := teacher(states[-1])) is not None:
        state, _, ended, cut, _ = env.step(action)
        states.append(state)
        actions.append(action)
    return rg.Episode(states, actions, ended)


def passing(attempt: Callable[[], rg.Episode], judge: Judge) -> rg.Episode:
    """The first attempt that the judge passes."""
    for episode in islice(iter(attempt, None), 200):
        if judge(episode):
            return episode
    raise RuntimeError("the teacher cannot do its own lesson")


def scripted(env: gym.Env, episodes: Iterable[rg.Episode]) -> rg.Demos:
    return rg.Demos(episodes, env, source="scripted")


def draw(name: str, seed: int) -> tuple[np.random.Generator, str]:
    """A lesson's own random stream, and its teacher's style. Consecutive seeds take the styles in turn."""
    return np.random.default_rng([zlib.crc32(name.encode()), seed]), STYLES[seed % len(STYLES)]
