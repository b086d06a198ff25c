"""Noticing, by a model, how a recording was logged wrongly, and mending it where the evidence is clear."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.models.dynamics import Dynamics

_NEAR = 0.01
"""A prediction agrees with a record within this share of a usual step."""
_MOST_EVIDENCE = np.log(30)
"""What one step can add to a log-likelihood ratio."""
_CLEAR_TOTAL, _CLEAR_MEAN, _DOUBTFUL_MEAN = np.log(10_000), np.log(2), np.log(1.3)
_FEWEST_ENDINGS = 3


def mend(
    demos: Demos, dynamics: Dynamics, exact: bool = True, step_limit: int | None = None
) -> tuple[Demos, list[str]]:
    """Realign states that were logged after their action, and cut rows that run past the ending.

    Returns the demonstrations, which are the same object if they are clean, and a sentence for each thing that was
    mended or is in doubt. Call it after `check_spaces` and before `check_dynamics`. It costs two model steps for
    each demonstrated one, and a third if any is realigned.

    Any model can show a misalignment, as it need only predict better with one action than with another. An `exact`
    model's endings overrule each episode. An inexact one's are rough, so they count only if no episode is marked as
    terminated, and most of those not cut by the `step_limit` reach a predicted ending after which no step looks
    ordinary. Learn such a model from exploration alone: one fitted to these demonstrations has learned their faults.
    """
    notes: list[str] = []
    try:
        steps = _Steps(demos, dynamics)
        frozen = _frozen(steps)
        if episodes := _realigned(steps, notes):
            steps = _Steps(episodes, dynamics)
        episodes = _cut(steps, exact and dynamics.kind != "sample", step_limit, notes)
    except ValueError:  # the model refuses a state, and `check_dynamics` will say which
        return demos, []
    if frozen:
        raise ValueError(
            f"{demos.place(0)}: the observation never changes, although these actions should change it. Was one "
            "array logged again and again? Log a copy of each observation"
        )
    if step_limit is not None and (long := sum(len(episode) > step_limit for episode in episodes)):
        notes.append(
            f"{_count(long)} ran beyond the environment's limit of {step_limit} steps. Several episodes may have been "
            "logged as one; if not, raise max_episode_steps."
        )
    same = len(episodes) == len(demos) and all(new is old for new, old in zip(episodes, demos, strict=True))
    return demos if same else Demos(episodes, demos.env, demos.source), notes


class _Replay(NamedTuple):
    """The K outcomes that a model gives each of N steps."""

    errors: np.ndarray
    """[N, K, D] In usual steps; zero where the last observation is missing."""
    terminated: np.ndarray
    """[N, K]"""
    probs: np.ndarray | float
    """[N, K]"""


class _Steps:
    """The N steps of several episodes: states and next states [N, D], actions, and the episode [N] of each."""

    def __init__(self, episodes: Sequence[Episode], dynamics: Dynamics) -> None:
        self.episodes, self.dynamics = list(episodes), dynamics
        self.states = np.concatenate([episode.states for episode in episodes])
        self.actions = np.concatenate([episode.actions for episode in episodes])
        self.next_states = np.concatenate([episode.next_states for episode in episodes])
        self.episode = np.arange(len(episodes)).repeat([len(episode) for episode in episodes])
        self.missing = np.isnan(self.next_states[:, 0])
        moves = np.abs(self.next_states - self.states)
        moves[self.missing] = 0
        self._usual = moves.mean(axis=0) + 1e-4 * np.abs(self.states).max(axis=0) + 1e-9
        self.as_logged = self.replay(self.actions)

    def replay(self, actions: np.ndarray) -> _Replay:
        predicted, terminated, probs = self.dynamics.outcomes(self.states, actions)
        errors = predicted.reshape(len(actions), -1, self.states.shape[1]) - self.next_states[:, None]
        errors[np.isnan(errors)] = 0
        errors = errors / self._usual if self.dynamics.states is None else (errors != 0).astype(float)
        return _Replay(errors, terminated.reshape(errors.shape[:2]), 1.0 if probs is None else probs)

    def likelihood(self, replay: _Replay) -> np.ndarray:
        """How well [N] a replay explains each step, up to a factor. It has heavy tails, and so needs no scale."""
        errors = replay.errors.copy()
        if self.dynamics.kind == "step" and self.dynamics.states is None:
            # A model's own error changes little from step to step, so the step before cancels it.
            errors[1:] -= errors[:-1] * (self.episode[1:] == self.episode[:-1])[:, None, None]
        return (replay.probs / (np.linalg.norm(errors, axis=2) + _NEAR)).sum(axis=1)


def _frozen(steps: _Steps) -> bool:
    """Whether each episode repeats one observation, where the model expects most steps to move."""
    if any((episode.observations != episode.observations[0]).any() for episode in steps.episodes):
        return False
    moves = np.linalg.norm(steps.as_logged.errors, axis=2).min(axis=1) >= 1
    return bool(moves.sum() >= max(10, len(moves) / 2))


def _realigned(steps: _Steps, notes: list[str]) -> list[Episode]:
    """Where the action changes, the model tells whether this row's or the next row's led to the next state.

    Return all the episodes if any was realigned, and otherwise none.
    """
    episodes, actions = steps.episodes, steps.actions.reshape(len(steps.actions), -1)
    rows = np.flatnonzero((actions[1:] != actions[:-1]).any(axis=1) & (steps.episode[1:] == steps.episode[:-1]))
    if not len(rows):
        return []
    following = steps.actions.copy()
    following[rows] = steps.actions[rows + 1]
    as_logged, shifted = (steps.likelihood(replay)[rows] for replay in (steps.as_logged, steps.replay(following)))
    evidence = np.log(shifted / as_logged).clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)
    totals = np.bincount(steps.episode[rows], evidence, len(episodes))
    counts = np.bincount(steps.episode[rows], np.abs(evidence) > 1e-9, len(episodes))
    if totals.sum() >= max(_CLEAR_TOTAL, _CLEAR_MEAN * counts.sum()):
        late = totals > -_CLEAR_TOTAL / 2
    else:  # files of both kinds may have been merged
        late = totals >= np.maximum(2 * _CLEAR_TOTAL, _CLEAR_MEAN * counts)
    if late.any():
        notes.append(f"In {_count(late.sum())} each state was logged after its action, so the rows were realigned.")
        return [_shifted(e) if shift else e for e, shift in zip(episodes, late, strict=True) if len(e) > 1 or not shift]
    if totals.sum() >= max(_CLEAR_TOTAL / 2, _DOUBTFUL_MEAN * counts.sum()):
        notes.append(
            "Each state may have been logged after its action, but the evidence is too weak to realign the rows. "
            "A row should hold the state in which its action was chosen."
        )
    return []


def _shifted(episode: Episode) -> Episode:
    """The first action goes, as the state in which it was chosen is unknown."""
    terminated = episode.terminated and len(episode.observations) == len(episode)
    return replace(episode, observations=episode.states, actions=episode.actions[1:], terminated=terminated)


def _cut(steps: _Steps, exact: bool, step_limit: int | None, notes: list[str]) -> list[Episode]:
    episodes, (errors, terminated, _) = steps.episodes, steps.as_logged
    if not exact and any(episode.terminated for episode in episodes):
        return episodes
    distances = np.linalg.norm(errors, axis=2)
    nearest = distances.min(axis=1)
    ends = (terminated | (distances > nearest[:, None] + _NEAR)).all(axis=1)
    idle = (steps.next_states == steps.states).all(axis=1) | steps.missing
    ordinary = nearest < (0.5 if exact else max(0.5, 3 * float(np.median(nearest))))
    lengths, doubts, rows = {}, [], slice(0)
    for number, episode in enumerate(episodes):
        rows = slice(rows.stop, rows.stop + len(episode))
        ending, agrees, still = ends[rows], ordinary[rows], idle[rows]
        first = int(ending.argmax())
        if not exact:
            # Exploration never saw what lies beyond an ending, so there the model may be merely wrong.
            tail = np.logical_and.accumulate((ending | still | ~agrees)[::-1])[::-1] & ending
            if tail.any() and len(episode) != step_limit and not episode.fragment:
                lengths[number] = int(tail.argmax()) + 1
        elif ending[:-1].any() and agrees[:first].all():
            # A walk that crosses an ending and then strays from the model may come from another map.
            if (ending | still)[first:].all() or agrees[first:].all():
                lengths[number] = first + 1
            else:
                doubts.append(f"episode {number} at step {first}")
    if doubts:
        notes.append(f"The model ends {doubts[0]}, but its rows go on. Were several episodes logged as one?")
    extra = [len(episodes[number]) - length for number, length in lengths.items()]
    if not exact:
        candidates = sum(len(episode) != step_limit and not episode.fragment for episode in episodes)
        if 2 * len(lengths) <= candidates or sum(extra) + len(extra) < _FEWEST_ENDINGS:
            return episodes
        notes.append(f"No ending was logged, so the learned model marked that of {_count(len(lengths))}.")
    if any(extra):
        notes.append(f"{_count(np.count_nonzero(extra))} ran past the ending, so {sum(extra):,} steps were cut.")
    return [_ended(e, lengths[number]) if number in lengths else e for number, e in enumerate(episodes)]


def _ended(episode: Episode, length: int) -> Episode:
    return replace(
        episode, observations=episode.observations[: length + 1], actions=episode.actions[:length], terminated=True
    )


def _count(episodes: int | np.integer) -> str:
    return f"{episodes} episode{'s' * int(episodes != 1)}"
