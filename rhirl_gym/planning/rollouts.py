"""Running many episodes of several policies in lockstep."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rhirl_gym.planning.planner import Policies

Advance = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""The running lanes [N], their states [N, D] and their actions [N] give next states [N, D] and terminated [N]."""


class Rollouts(NamedTuple):
    """L episodes, or lanes, whose M steps are listed in order of time."""

    lanes: np.ndarray
    """[M] The lane of each step."""
    actions: np.ndarray
    """[M]"""
    next_states: np.ndarray
    """[M, D] The state that each step reached."""
    steps: np.ndarray
    """[L] The length of each episode."""
    terminated: np.ndarray
    """[L] Whether it reached an ending."""
    finals: np.ndarray
    """[L, D] Its last state."""

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Sum a value for each step [M] within each lane [L]."""
        return np.bincount(self.lanes, values, len(self.steps))


def roll_out(advance: Advance, policies: Policies, starts: np.ndarray, groups: np.ndarray, max_steps: int) -> Rollouts:
    """Run a lane from each of `starts` [L, D] under the policy that `groups` [L] names."""
    lanes, states = np.arange(len(starts)), starts
    terminated, finals, log = np.zeros(len(starts), bool), starts.copy(), []
    for _ in range(max_steps):
        actions = policies(states, groups)
        states, ending = advance(lanes, states, actions)
        log.append((lanes, actions, states))
        if ending.any():
            terminated[lanes[ending]], finals[lanes[ending]] = True, states[ending]
            lanes, states, groups = lanes[~ending], states[~ending], groups[~ending]
            if not len(lanes):
                break
    finals[lanes] = states
    lanes, actions, next_states = map(np.concatenate, zip(*log, strict=True))
    return Rollouts(lanes, actions, next_states, np.bincount(lanes, minlength=len(starts)), terminated, finals)
