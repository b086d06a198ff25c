"""The two gridworld experiments: how fast the methods converge, and how many demonstrations each learner needs."""

import numpy as np

from rhirl_gym.evaluation.abbeel_ng import gridworld
from rhirl_gym.evaluation.abbeel_ng.gridworld import (
    BLOCKS,
    N_BLOCKS,
    RANDOM_POLICY,
    feature_expectations,
    optimal_policy,
)
from rhirl_gym.learning.apprenticeship.matching import Matching, match
from rhirl_gym.progress import silent

ITERATIONS = 30
DEMONSTRATIONS = (1, 10, 100, 1000)


def gridworld_curves(seed: int) -> dict[str, dict[str, list[float]]]:
    """Both experiments on one random reward, as JSON values.

    "distances" has each method's distance to the expert's feature expectations, from iteration 0 on. "values" has each
    learner's true value as a share of the expert's, after each number of `DEMONSTRATIONS`.
    """
    rng = np.random.default_rng(seed)
    reward = gridworld.sparse_reward(rng)
    expert = optimal_policy(reward)
    exact = feature_expectations(expert)
    distances = {method: _matched(exact, method, rng).margins.tolist() for method in ("max_margin", "projection")}
    values: dict[str, list[float]] = {}
    for episodes in DEMONSTRATIONS:
        sampled, taken = gridworld.demonstrate(expert, episodes, rng)
        for learner, expectations in _learned(sampled, taken, rng).items():
            values.setdefault(learner, []).append(float(reward @ expectations / (reward @ exact)))
    return {"distances": distances, "values": values}


def _learned(sampled: np.ndarray, taken: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Each learner's feature expectations [N_BLOCKS], from the expert's sampled ones and its actions in each cell."""
    found, in_block = _matched(sampled, "max_margin", rng), np.zeros((N_BLOCKS, 4))
    np.add.at(in_block, BLOCKS, taken)
    return {
        "Apprenticeship": sampled - found.mixture @ found.gaps,
        "Cloning, by block": feature_expectations(_shares(in_block)[BLOCKS]),
        "Cloning, by cell": feature_expectations(_shares(taken)),
    }


def _shares(counts: np.ndarray) -> np.ndarray:
    """The chance [..., 4] of each action as it was counted; at random where none was."""
    counts = np.where(counts.any(axis=-1, keepdims=True), counts, 1)
    return counts / counts.sum(axis=-1, keepdims=True)


def _matched(target: np.ndarray, method: str, rng: np.random.Generator) -> Matching:
    """Run every iteration of a method towards feature expectations [N_BLOCKS]."""

    def gap_under(weights: np.ndarray) -> np.ndarray:
        return target - feature_expectations(optimal_policy(weights))

    random_gap = target - feature_expectations(RANDOM_POLICY)
    return match(gap_under, random_gap, method, lambda _: False, ITERATIONS, rng, silent)
