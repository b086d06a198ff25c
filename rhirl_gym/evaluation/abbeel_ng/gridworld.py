"""Abbeel and Ng's gridworld. It is solved on the grid itself, since their figures take hundreds of solutions.

A policy is the chance [SIZE, SIZE, 4] of choosing each of `MOVES` in each cell. Episodes start in any cell.
"""

import numpy as np

from rhirl_gym.compiled import kernel

SIZE, BLOCK = 128, 16
N_BLOCKS = (SIZE // BLOCK) ** 2
BLOCKS = np.add.outer(np.arange(SIZE) // BLOCK * (SIZE // BLOCK), np.arange(SIZE) // BLOCK)
"""[SIZE, SIZE] The block that each cell is in. The features are their indicators."""
MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
ASTRAY = 0.3
"""The chance that a random move replaces the chosen one. A move off the edge stays put."""
GAMMA, STEPS = 0.99, 500  # later steps would count for under 1%
RANDOM_POLICY = np.full((SIZE, SIZE, 4), 0.25)


def sparse_reward(rng: np.random.Generator) -> np.ndarray:
    """Weights [N_BLOCKS] that sum to 1. One block in ten pays, and at least two do."""
    while np.count_nonzero(weights := rng.random(N_BLOCKS) * (rng.random(N_BLOCKS) < 0.1)) < 2:
        pass
    return weights / weights.sum()


def optimal_policy(weights: np.ndarray) -> np.ndarray:
    """By value iteration, for weights [N_BLOCKS]."""
    values = np.pad(_values(weights[BLOCKS]), 1, "edge")
    neighbours = [values[1 + i : 1 + i + SIZE, 1 + j : 1 + j + SIZE] for i, j in MOVES]
    return np.eye(4)[np.argmax(neighbours, axis=0)]


def feature_expectations(policy: np.ndarray) -> np.ndarray:
    """(1 - gamma) E[sum of gamma^t features] [N_BLOCKS], with no sampling."""
    moves = (1 - ASTRAY) * policy + ASTRAY / 4
    return np.bincount(BLOCKS.ravel(), _occupancy(np.ascontiguousarray(moves.transpose(2, 0, 1))).ravel())


def demonstrate(policy: np.ndarray, episodes: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A deterministic policy's sampled feature expectations [N_BLOCKS], and its count of actions [SIZE, SIZE, 4]."""
    chosen, cells = policy.argmax(axis=2), rng.integers(SIZE, size=(episodes, 2))
    expectations, taken = np.zeros(N_BLOCKS), np.zeros(policy.shape)
    for time in range(STEPS):
        actions = chosen[*cells.T]
        expectations += (1 - GAMMA) * GAMMA**time * np.bincount(BLOCKS[*cells.T], minlength=N_BLOCKS) / episodes
        np.add.at(taken, (*cells.T, actions), 1)
        moves = np.where(rng.random(episodes) < ASTRAY, rng.integers(4, size=episodes), actions)
        cells = (cells + MOVES[moves]).clip(0, SIZE - 1)
    return expectations, taken


@kernel
def _values(rewards: np.ndarray) -> np.ndarray:
    """The optimal values of rewards [SIZE, SIZE]. A border of copies makes a move off the edge stay put."""
    values, earlier = np.zeros((SIZE + 2, SIZE + 2)), np.zeros((SIZE + 2, SIZE + 2))
    for _ in range(STEPS):
        for i in range(SIZE):
            for j in range(SIZE):
                a, b, c, d = values[i, j + 1], values[i + 2, j + 1], values[i + 1, j], values[i + 1, j + 2]
                onward = (1 - ASTRAY) * max(max(a, b), max(c, d)) + ASTRAY / 4 * (a + b + c + d)
                earlier[i + 1, j + 1] = rewards[i, j] + GAMMA * onward
        for k in range(1, SIZE + 1):
            earlier[0, k], earlier[-1, k] = earlier[1, k], earlier[-2, k]
            earlier[k, 0], earlier[k, -1] = earlier[k, 1], earlier[k, -2]
        values, earlier = earlier, values
    return values[1:-1, 1:-1]


@kernel
def _occupancy(moves: np.ndarray) -> np.ndarray:
    """The discounted share of time [SIZE, SIZE] in each cell, given the chance [4, SIZE, SIZE] of each move."""
    here, total = np.full((SIZE, SIZE), (1 - GAMMA) / SIZE**2), np.zeros((SIZE, SIZE))
    flows = np.zeros((4, SIZE + 2, SIZE + 2))
    for _ in range(STEPS):
        for move in range(4):
            for i in range(SIZE):
                for j in range(SIZE):
                    flows[move, i + 1, j + 1] = here[i, j] * moves[move, i, j]
        for k in range(1, SIZE + 1):  # what would leave comes back in
            flows[1, 0, k], flows[0, -1, k] = flows[0, 1, k], flows[1, -2, k]
            flows[3, k, 0], flows[2, k, -1] = flows[2, k, 1], flows[3, k, -2]
        for i in range(SIZE):
            for j in range(SIZE):
                total[i, j] += here[i, j]
                arriving = flows[0, i + 2, j + 1] + flows[1, i, j + 1] + flows[2, i + 1, j + 2] + flows[3, i + 1, j]
                here[i, j] = GAMMA * arriving
    return total
