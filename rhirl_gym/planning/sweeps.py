"""Soft backups over a lookahead graph (Algorithm 1 of MacGlashan and Littman), and their reverse-mode derivative.

With j steps left, the worth of arriving at a node is W_j = r + gamma V_j, where V_0 is the leaf value, or 0, and

    Q_j(a) = r(a) + E[W_{j-1}(child)],   pi = softmax(beta Q_j),   V_j = sum_a pi_a Q_j(a).

A node that ended the episode has V_j = W_{j-1} if endings absorb, and V_j = 0 if they stop.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rhirl_gym.compiled import fusing_kernel, kernel
from rhirl_gym.planning.graph import Graph

ENDINGS = ("absorb", "stop", "continue")
_ABSORB, _STOP, _CONTINUE = range(3)
_NEGLIGIBLE = -45.0  # exp() of less than this is lost when added to 1
_BLOCK = 256  # nodes are backed up this many at a time, in loops that compile to SIMD
_TAYLOR = np.array([1 / math.factorial(power) for power in range(13, -1, -1)])
NO_ROWS, NO_LEAVES = np.empty((0, 0)), np.empty(0)


class Rewards(NamedTuple):
    """Rewards on a graph, or derivatives with respect to them."""

    arrivals: np.ndarray
    """[S] For arriving at each node."""
    actions: np.ndarray = NO_ROWS
    """[E, A] For taking each action; empty if there are none."""
    leaves: np.ndarray = NO_LEAVES
    """[S] The value of each node where it lies at the horizon; empty if that is zero."""


class Backup(NamedTuple):
    """How values are backed up. An infinite `beta` takes the maximum, which is value iteration."""

    beta: float
    gamma: float
    endings: str

    def q_values(self, graph: Graph, rewards: Rewards, slopes: np.ndarray = NO_ROWS) -> np.ndarray:
        """Q [N, A] at the graph's roots. `slopes`, if it has rows, records what the reverse sweep needs."""
        q = np.empty((len(graph.roots), graph.children.shape[1]))
        _forward(*graph[1:], self.beta, self.gamma, ENDINGS.index(self.endings), *rewards, slopes, q)
        return q

    def differentiate(self, graph: Graph, rewards: Rewards) -> tuple[np.ndarray, Callable[[np.ndarray], Rewards]]:
        """Q [N, A], and a function that turns a derivative for each Q [N, A] into one for each reward."""
        slopes = np.empty((graph.children.shape[1], graph.reach[1:-1].sum()))

        def pull_back(d_q: np.ndarray) -> Rewards:
            d_rewards = Rewards(*(np.zeros(part.shape) for part in rewards))
            _reverse(*graph[1:], self.gamma, ENDINGS.index(self.endings), slopes, d_q, *d_rewards)
            return d_rewards

        return self.q_values(graph, rewards, slopes), pull_back


@kernel
def _forward(
    tags: np.ndarray,
    children: np.ndarray,
    probs: np.ndarray,
    reach: np.ndarray,
    roots: np.ndarray,
    beta: float,
    gamma: float,
    endings: int,
    arrival_rewards: np.ndarray,
    action_rewards: np.ndarray,
    leaves: np.ndarray,
    slopes: np.ndarray,
    root_q: np.ndarray,
) -> None:
    """Back up from the horizon to `root_q`. If `slopes` has rows, record in them dV/dQ of every backup."""
    n_actions, width = children.shape[1], min(_BLOCK, len(children))
    worth, buffers = arrival_rewards, np.empty((2, len(children)))
    if len(leaves):
        worth = arrival_rewards + gamma * leaves
    q, odds, sums, row = np.empty((n_actions, width)), np.empty((n_actions, width)), np.empty((3, width)), 0
    for depth in range(len(reach) - 2, 0, -1):
        backed_up = buffers[depth % 2]
        for first in range(0, reach[depth], width):
            size = min(width, reach[depth] - first)
            _look_down(first, size, children, probs, action_rewards, worth, q)
            values = _soften(q, size, beta, odds, sums, slopes, row + first)
            for i in range(size):
                node, value = np.uint64(first + i), values[i]
                if tags[node] & 1 and endings != _CONTINUE:
                    value = worth[node] if endings == _ABSORB else 0.0
                backed_up[node] = arrival_rewards[node] + gamma * value
        row += reach[depth]
        worth = backed_up
    q = np.empty((n_actions, reach[0]))
    _look_down(0, reach[0], children, probs, action_rewards, worth, q)
    for a in range(n_actions):
        for i in range(len(roots)):
            root_q[i, a] = q[a, np.uint32(roots[i])]


@kernel
def _look_down(
    first: int,
    size: int,
    children: np.ndarray,
    probs: np.ndarray,
    action_rewards: np.ndarray,
    worth: np.ndarray,
    q: np.ndarray,
) -> None:
    """Write Q [A, B] of `size` nodes from `first` on, from the worth of their children."""
    for a in range(len(q)):
        if len(probs):
            for i in range(size):
                node, expected = np.uint64(first + i), 0.0
                for k in range(children.shape[2]):
                    expected += probs[node, a, k] * worth[np.uint32(children[node, a, k])]
                q[a, i] = expected
        else:
            for i in range(size):
                q[a, i] = worth[np.uint32(children[np.uint64(first + i), a, 0])]
        if len(action_rewards):
            for i in range(size):
                q[a, i] += action_rewards[np.uint64(first + i), a]


@fusing_kernel
def _soften(
    q: np.ndarray, size: int, beta: float, odds: np.ndarray, sums: np.ndarray, slopes: np.ndarray, first: int
) -> np.ndarray:
    """V [B] of the first `size` columns of Q [A, B], with dV/dQ written to `slopes` from column `first` on.

    `odds` [A, B] and `sums` [3, B] are room to work in.
    """
    best, total, shortfall = sums[0], sums[1], sums[2]
    for i in range(size):
        best[i], total[i], shortfall[i] = -np.inf, 0.0, 0.0
    for a in range(len(q)):
        for i in range(size):
            best[i] = max(best[i], q[a, i])
    for a in range(len(q)):
        for i in range(size):
            odds[a, i] = _exp(0.0 if q[a, i] == best[i] else beta * (q[a, i] - best[i]))
        for i in range(size):
            total[i] += odds[a, i]
            shortfall[i] += odds[a, i] * (q[a, i] - best[i])
    for i in range(size):
        total[i] = 1 / total[i]
        shortfall[i] *= total[i]
    for a in range(len(slopes)):
        for i in range(size):
            advantage = q[a, i] - best[i] - shortfall[i]
            slopes[a, np.uint64(first + i)] = odds[a, i] * total[i] * (1 + beta * advantage)
    for i in range(size):
        best[i] += shortfall[i]
    return best


@fusing_kernel
def _exp(x: float) -> float:
    """exp(x) for x <= 0, as 2^n exp(rest). A call of `math.exp` would keep its loop from compiling to SIMD."""
    n = np.floor(max(x, _NEGLIGIBLE) * (1 / math.log(2)) + 0.5)
    rest, series = x - n * math.log(2), 0.0
    for power in range(len(_TAYLOR)):
        series = series * rest + _TAYLOR[power]
    two_to_n = np.int64((np.int32(n) + 1023) << 52).view(np.float64)
    return series * two_to_n if x > _NEGLIGIBLE else 0.0


@kernel
def _reverse(
    tags: np.ndarray,
    children: np.ndarray,
    probs: np.ndarray,
    reach: np.ndarray,
    roots: np.ndarray,
    gamma: float,
    endings: int,
    slopes: np.ndarray,
    d_root_q: np.ndarray,
    d_arrivals: np.ndarray,
    d_actions: np.ndarray,
    d_leaves: np.ndarray,
) -> None:
    """Retrace `_forward` from the roots to the horizon, adding to the last three."""
    n_actions, row = children.shape[1], slopes.shape[1]
    d_worth, d_deeper = np.empty(len(tags)), np.empty(len(tags))
    d_q, d_values = np.zeros((n_actions, max(_BLOCK, reach[0]))), np.empty(_BLOCK)
    for i in range(len(roots)):
        for a in range(n_actions):
            d_q[a, roots[i]] += d_root_q[i, a]
    for depth in range(len(reach) - 1):
        d_deeper[: reach[depth + 1]] = 0
        if not depth:
            _hand_down(0, reach[0], children, probs, d_actions, d_deeper, d_q)
        else:
            row -= reach[depth]
            for first in range(0, reach[depth], _BLOCK):
                size = min(_BLOCK, reach[depth] - first)
                for i in range(size):
                    node = np.uint64(first + i)
                    d_values[i] = gamma * d_worth[node]
                    if tags[node] & 1 and endings != _CONTINUE:
                        d_deeper[node] += d_values[i] if endings == _ABSORB else 0.0
                        d_values[i] = 0.0
                for a in range(n_actions):
                    for i in range(size):
                        d_q[a, i] = d_values[i] * slopes[a, np.uint64(row + first + i)]
                _hand_down(first, size, children, probs, d_actions, d_deeper, d_q)
        for i in range(reach[depth + 1]):
            d_arrivals[i] += d_deeper[i]
        d_worth, d_deeper = d_deeper, d_worth
    for i in range(len(d_leaves)):
        d_leaves[i] = gamma * d_worth[i]


@kernel
def _hand_down(
    first: int,
    size: int,
    children: np.ndarray,
    probs: np.ndarray,
    d_actions: np.ndarray,
    d_worth: np.ndarray,
    d_q: np.ndarray,
) -> None:
    """The reverse of `_look_down`."""
    for a in range(len(d_q)):
        if len(probs):
            for i in range(size):
                node = np.uint64(first + i)
                for k in range(children.shape[2]):
                    d_worth[np.uint32(children[node, a, k])] += probs[node, a, k] * d_q[a, i]
        else:
            for i in range(size):
                d_worth[np.uint32(children[np.uint64(first + i), a, 0])] += d_q[a, i]
        if len(d_actions):
            for i in range(size):
                d_actions[np.uint64(first + i), a] += d_q[a, i]


@kernel
def log_softmax(q: np.ndarray, beta: float) -> np.ndarray:
    """The Boltzmann policy's log-probabilities [N, A] for Q [N, A]."""
    logs = np.empty(q.shape)
    for n in range(len(q)):
        best, total = -np.inf, 0.0
        for a in range(q.shape[1]):
            best = max(best, q[n, a])
        for a in range(q.shape[1]):
            logs[n, a] = beta * (q[n, a] - best)
            total += math.exp(logs[n, a])
        log_total = math.log(total)
        for a in range(q.shape[1]):
            logs[n, a] -= log_total
    return logs
