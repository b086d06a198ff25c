"""Checking demonstrations against the environment that is to learn from them."""

import operator
import warnings
from collections.abc import Iterable
from dataclasses import replace

import gymnasium as gym
import numpy as np

from rhirl_gym.demos.episodes import ContinuousEpisode, Demos, EncodedEpisode, Episode
from rhirl_gym.envs.config import EnvConfig, step_limit
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.spaces import Spaces, bounds

TOLERANCE = 1e-4
"""A step agrees with the model if each variable is within this share of its largest recorded size."""
STRAY_SHARE = 0.02
"""Beyond one step, the share that may disagree. float32 rounding flips a collision now and then."""
OUTSIDE_SHARE = 0.01
"""Of a value's range, how far it may lie outside."""
LEAST_FROZEN_STEPS = 10
"""Fewer steps without a change may be chance, as against a wall."""


class DoubtfulDemosWarning(UserWarning):
    """The demonstrations can be used, but may not be what they seem."""


def check_spaces(demos: Demos | Iterable[Episode], env: gym.Env) -> Demos:
    """Raise unless the episodes can come from `env`. Return them in the learners' terms: states, and action indices.

    Continuous actions are clipped, and stay vectors [T, K] until `as_indices`. Checking the result again changes
    nothing. What is odd but possible gives a `DoubtfulDemosWarning`.
    """
    demos = demos if isinstance(demos, Demos) else Demos(demos)
    if not demos:
        raise ValueError(f"{demos.source or 'the demonstrations'}: expected at least one episode, got none")
    spaces, spec = Spaces.of(env), env.unwrapped.spec
    if demos.env and spec and demos.env.id != spec.id:
        raise ValueError(f"{demos.place(0, 0)}: recorded in {demos.env.id}, but the environment is {spec.id}")
    episodes = [_encoded(demos, number, spaces) for number in range(len(demos))]
    if sum(map(len, demos)) >= LEAST_FROZEN_STEPS and not spaces.n_states and all(map(_frozen, demos)):
        raise ValueError(
            f"{demos.place(0)}: every observation of an episode is the same, whatever the action. Did the recording "
            "keep one array that the environment went on changing? Keep a copy of each"
        )
    for doubt in doubts(demos, env):
        warnings.warn(doubt, DoubtfulDemosWarning, stacklevel=2)
    return demos if all(map(operator.is_, episodes, demos)) else Demos(episodes, demos.env, demos.source)


def as_indices(demos: Demos, spaces: Spaces) -> Demos:
    """Checked episodes, with each continuous action as the index of its nearest candidate."""
    if not isinstance(demos[0], ContinuousEpisode):
        return demos
    episodes = (
        EncodedEpisode(e.observations, spaces.indices(e.actions), e.terminated, fragment=e.fragment, failed=e.failed)
        for e in demos
    )
    return Demos(episodes, demos.env, demos.source)


def doubts(demos: Demos, env: gym.Env) -> list[str]:
    """A sentence for each sign that episodes of the right shape were not recorded in `env` as it is."""
    found, limit, spaces = [], step_limit(env), Spaces.of(env)
    if long := [number for number, episode in enumerate(demos) if limit and len(episode) > limit]:
        found.append(
            f"{demos.place(long[0])}: {len(demos[long[0]])} steps, but the environment stops after {limit}. Were "
            "several episodes joined, or was the step limit another (max_episode_steps)?"
        )
    low, high = bounds(env.observation_space)
    slack = OUTSIDE_SHARE * np.where(np.isfinite(high - low), high - low, 1.0)
    for number, episode in enumerate(() if spaces.n_states else demos):
        if (outside := (episode.states < low - slack) | (episode.states > high + slack)).any():
            step, column = np.argwhere(outside)[0]
            found.append(
                f"{demos.place(number, step)}: value {column} of the observation is {episode.states[step, column]:g}, "
                f"outside the environment's {low[column]:g} to {high[column]:g}. Are the columns in another order, or "
                "in other units?"
            )
            break
    if (ranges := spaces.ranges) and not isinstance(demos[0], EncodedEpisode):
        actions = demos.actions.reshape(-1, ranges.size)
        if (np.abs(actions - ranges.clipped(actions)) > np.subtract(ranges.high, ranges.low)).mean(axis=0).max() > 0.25:
            found.append(
                f"{demos.place(0)}: many actions lie far outside the environment's, which go {ranges}, and were "
                "clipped. Are they in other units?"
            )
    return found


def _frozen(episode: Episode) -> bool:
    """Whether the actions vary and the observation never does."""
    return bool(
        (episode.observations == episode.observations[0]).all() and (episode.actions != episode.actions[0]).any()
    )


def _encoded(demos: Demos, number: int, spaces: Spaces) -> Episode:
    episode, learners = demos[number], Spaces(spaces.size, spaces.n_actions, spaces.n_states)
    terms = learners if isinstance(episode, EncodedEpisode) else spaces
    if isinstance(episode, ContinuousEpisode):
        terms = replace(spaces, first_state=0)
    observations, actions = episode.observations, episode.actions
    if observations.shape[1] != terms.size:
        raise ValueError(f"{demos.place(number, 0)}: expected {terms.size} values a state, got {observations.shape[1]}")
    if not (held := terms.choices.holds(actions)).all():
        step = int(held.argmin())
        raise ValueError(f"{demos.place(number, step)}: expected an action {terms.choices}, got {actions[step]}")
    states = observations - terms.first_state
    if terms.n_states and not (known := (states >= 0) & (states < terms.n_states) & (states % 1 == 0)).all():
        step, expected = int(known.argmin()), f"from {terms.first_state} to {terms.first_state + terms.n_states - 1}"
        raise ValueError(f"{demos.place(number, step)}: expected a state {expected}, got {observations[step, 0]:g}")
    if (terms.first_state, terms.choices) == (0, learners.choices):
        return episode
    flags = {"fragment": episode.fragment, "failed": episode.failed}
    if terms.ranges:
        return ContinuousEpisode(states, terms.ranges.clipped(actions), episode.terminated, **flags)
    return EncodedEpisode(states, terms.encode_actions(actions), episode.terminated, **flags)


def check_dynamics(demos: Demos, env: gym.Env, dynamics: Dynamics) -> Demos:
    """Raise if the episodes were recorded in another world. Return them marked as the model says that they ended.

    A model that can only sample cannot tell what is impossible, so it accepts anything.
    """
    if dynamics.kind == "sample":
        return demos
    try:
        strays, can_end, can_go_on = _replay(demos, dynamics)
    except ValueError:
        _name_the_step(demos, dynamics)
        raise
    if len(strays) > 1 + STRAY_SHARE * sum(map(len, demos)):
        number, step = strays[0]
        raise ValueError(
            f"{demos.place(number, step)}: action {demos[number].actions[step]} does not lead to the next recorded "
            f"state, and {len(strays)} of {sum(map(len, demos))} steps disagree with the model (at most "
            f"{STRAY_SHARE:.0%} may). Were they recorded with other settings, or are the actions shifted by a step?"
        )
    _check_landmarks(demos, env)
    episodes, limit = list(demos), step_limit(env)
    claimed = [number for number, episode in enumerate(demos) if episode.terminated and len(episode) != limit]
    if claimed and not can_end[claimed].any() and not _ends_if_rounded(demos[claimed[0]], dynamics):
        raise ValueError(
            f"{demos.place(claimed[0], len(demos[claimed[0]]) - 1)}: the episode is marked as terminated, but this "
            "environment does not end there. Was it recorded with another goal, or only cut short?"
        )
    for number, episode in enumerate(demos):
        if episode.terminated and not can_end[number] and not _ends_if_rounded(episode, dynamics):
            episodes[number] = replace(episode, terminated=False)
        elif not episode.terminated and can_end[number] and not can_go_on[number]:
            episodes[number] = replace(episode, terminated=True)
    return Demos(episodes, demos.env, demos.source)


def _replay(demos: Demos, dynamics: Dynamics) -> tuple[list[tuple[int, int]], np.ndarray, np.ndarray]:
    """The (episode, step) of each step that the model cannot make; whether each episode [E] can end, and go on."""
    states, lengths = demos.states, np.array([len(episode) for episode in demos])
    lasts = lengths.cumsum() - 1
    recorded = np.concatenate([episode.next_states for episode in demos])  # a missing one agrees with anything
    predicted, terminated, _ = dynamics.outcomes(states, demos.actions)
    errors = np.abs(predicted.reshape(len(states), -1, states.shape[1]) - recorded[:, None])
    possible = ~(errors > np.minimum(TOLERANCE * np.abs(states).max(axis=0) + 1e-6, 0.1)).any(axis=2)
    terminated = terminated.reshape(possible.shape)
    going_on = (possible & ~terminated).any(axis=1)
    stray = np.flatnonzero(~possible.any(axis=1))
    numbers = lasts.searchsorted(stray)
    strays = list(zip(numbers.tolist(), (stray - (lasts + 1 - lengths)[numbers]).tolist(), strict=True))
    return strays, (possible & terminated).any(axis=1)[lasts], going_on[lasts]


def _ends_if_rounded(episode: Episode, dynamics: Dynamics) -> bool:
    """Whether the last step ends the episode from a state that float32 cannot tell from the recorded one."""
    state = episode.states[-1]
    if dynamics.states is not None or (state == state.round()).all():
        return False
    nudged = state * (1 + 1e-6 * np.vstack([np.zeros(len(state)), np.eye(len(state)), -np.eye(len(state))]))
    return bool(dynamics.outcomes(nudged, episode.actions[-1:].repeat(len(nudged), axis=0))[1].any())


def _name_the_step(demos: Demos, dynamics: Dynamics) -> None:
    """Raise the model's own error again, with the place of the first step that causes it."""
    for number, episode in enumerate(demos):
        for step in range(len(episode)):
            try:
                dynamics.outcomes(episode.states[step : step + 1], episode.actions[step : step + 1])
            except ValueError as error:
                raise ValueError(f"{demos.place(number, step)}: {error}") from None


def _check_landmarks(demos: Demos, env: gym.Env) -> None:
    """A moved goal or a repainted map changes what the episodes mean, although every step is still possible."""
    model = getattr(env.unwrapped, "model", None)
    if demos.env is None or not (landmarks := getattr(model, "landmarks", ())):
        return
    if demos.env.settings == model.settings:  # type: ignore[union-attr]
        return
    recorded = EnvConfig.of(demos.env.make())
    for name in landmarks:
        if recorded and recorded.settings[name] != model.settings[name]:  # type: ignore[union-attr]
            raise ValueError(
                f"{demos.place(0, 0)}: recorded with another {name} than this environment has. "
                "Fit in the environment of the recording, then transfer the agent"
            )
