"""The model or transition table that an environment offers, if it still behaves that way as it is wrapped."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.envs.copies import private_copy
from rhirl_gym.envs.probing import Step, near, walk
from rhirl_gym.envs.wrapping import keeps_dynamics, patched, wrappers
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.spaces import Spaces
from rhirl_gym.spaces.ranges import Ranges


def model_of(env: gym.Env) -> Any:
    """The environment's own model, or None. MuJoCo's `model`, which cannot step, is something else."""
    model, ranges = getattr(env.unwrapped, "model", None), Ranges.of(env.unwrapped.action_space)
    if not any(hasattr(model, name) for name in (("step", "outcomes", "sample") if ranges else ("n_actions",))):
        return None

    def allows(states: np.ndarray, actions: np.ndarray, next_states: np.ndarray, terminated: np.ndarray) -> bool:
        if (dynamics := Dynamics(model, ranges=ranges)).kind == "sample":  # it cannot tell what is impossible
            return True
        predicted, ends, _ = dynamics.outcomes(states, actions)
        agree = near(predicted.reshape(len(states), -1, states.shape[1]), next_states[:, None]).all(axis=2)
        return bool((agree & (ends.reshape(agree.shape) == terminated[:, None])).any(axis=1).all())

    return model if _still_holds(env, allows) else None


def table_of(env: gym.Env) -> Any:
    """The table `P[state][action] = [(probability, next state, reward, terminated), ...]` of toy-text, or None."""
    table, spaces = getattr(env.unwrapped, "P", None), (env.observation_space, env.action_space)
    if not isinstance(table, dict | list) or not all(
        isinstance(s, gym.spaces.Discrete) and not s.start for s in spaces
    ):
        return None

    def allows(*columns: np.ndarray) -> bool:
        return all(
            any(chance > 0 and (to, ends) == (next_state, terminated) for chance, to, _, ends in table[state][action])
            for state, action, next_state, terminated in np.column_stack(columns).astype(int).tolist()
        )

    return table if _still_holds(env, allows) else None


def _still_holds(env: gym.Env, allows: Callable[..., bool]) -> bool:
    """Whether, on a short walk, the wrappers pass each step on unchanged and the model `allows` what comes of it."""
    base = env.unwrapped
    overridden = patched(base) or sum("step" in vars(kind) for kind in type(base).__mro__) > 2
    if not overridden and all(map(keeps_dynamics, wrappers(env))):
        return True
    try:
        if (spaces := Spaces.of(env)) != Spaces.of(base):
            return False
        outer = gym.Wrapper(private_copy(env))
    except ValueError:
        return False
    inner = wrappers(outer)[-1].env = _Witness(outer.unwrapped)
    with outer:
        steps = list(walk(outer))
    if len(inner.steps) != len(steps):
        return False
    shown, done = _columns(steps, spaces), _columns(inner.steps, spaces)
    return all(near(*pair).all() for pair in zip(shown, done, strict=True)) and allows(*shown)


class _Witness(gym.Wrapper):
    """Keeps the steps that the bare environment takes."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.steps: list[Step] = []

    def reset(self, **kwargs: Any) -> Any:
        outcome = self.env.reset(**kwargs)
        self._observation = deepcopy(outcome[0])
        return outcome

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        self.steps.append(Step(self._observation, deepcopy(action), deepcopy(outcome[0]), *outcome[1:4]))
        self._observation = self.steps[-1].next_observation
        return outcome


def _columns(steps: list[Step], spaces: Spaces) -> tuple[np.ndarray, ...]:
    """States [N, D], actions [N] or [N, K], next states [N, D] and terminated [N]."""
    seen, actions, next_seen, _, terminated, _ = map(list, zip(*steps, strict=True))
    return spaces.encode(seen), spaces.for_model(actions), spaces.encode(next_seen), np.array(terminated, bool)
