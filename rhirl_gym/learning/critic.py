"""A cloned policy held back by a safety critic, for a world that no model foretells, such as one with traffic.

The critic is the discounted chance of a fall after each action. It is learned from real steps alone, by fitted Q
iteration with extremely randomised trees (Ernst, Geurts and Wehenkel, 2005).
"""

import numpy as np

from rhirl_gym.arrays import Arrays
from rhirl_gym.learning.classifiers import fit_forest, log_probabilities, outputs
from rhirl_gym.models.arrays import Transitions
from rhirl_gym.models.dynamics import every_action

AVERSION = 40.0
"""What a certain fall counts for, against the log-probabilities of the clone."""
UNSEEN = 0.01
"""Added to the clone's probabilities, so that an action that was never shown can still save it."""
SWEEPS, GAMMA = 5, 0.9
FUMBLES = 0.3
"""The share of random actions that the critic allows for, which makes it keep a margin."""


def cloned_scores(clone: Arrays, critic: Arrays, states: np.ndarray, n_actions: int) -> np.ndarray:
    """[N, A] for states [N, D]. The `critic` may be empty."""
    logs = log_probabilities(clone, states, n_actions)
    return _held_back(logs, _risks(critic, states, n_actions)) if critic else logs


def fit_critic(clone: Arrays, seen: Transitions, falls: np.ndarray, n_actions: int, seed: int) -> Arrays:
    """`falls` [N] says which of the steps `seen` ended badly."""
    inputs, logs = _inputs(seen.states, seen.actions, n_actions), log_probabilities(clone, seen.next_states, n_actions)
    critic = fit_forest(inputs, 1.0 * falls, seed)
    for _ in range(SWEEPS - 1):
        risks = _risks(critic, seen.next_states, n_actions)
        chosen = risks[np.arange(len(risks)), _held_back(logs, risks).argmax(axis=1)]
        later = GAMMA * ((1 - FUMBLES) * chosen + FUMBLES * risks.mean(axis=1))
        critic = fit_forest(inputs, np.where(seen.terminated, falls, later), seed)
    return critic


def _held_back(logs: np.ndarray, risks: np.ndarray) -> np.ndarray:
    return np.logaddexp(logs, np.log(UNSEEN)) - AVERSION * risks


def _risks(critic: Arrays, states: np.ndarray, n_actions: int) -> np.ndarray:
    return outputs(critic, _inputs(*every_action(states, n_actions), n_actions)).reshape(-1, n_actions)


def _inputs(states: np.ndarray, actions: np.ndarray, n_actions: int) -> np.ndarray:
    return np.hstack([states, np.eye(n_actions)[actions]])
