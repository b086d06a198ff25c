"""Algorithm 1 of MacGlashan and Littman, literal and memoised, in plain Python.

It is the tests' independent answer and the benchmark's yardstick.
"""

import math

import numpy as np


class Oracle:
    """`outcomes(state, action)` lists (probability, next state, terminated); `features` takes those three."""

    def __init__(self, outcomes, features, n_actions, theta, beta, gamma, endings="continue"):
        self.outcomes, self.features, self.actions = outcomes, features, range(n_actions)
        self.theta, self.beta, self.gamma, self.endings = list(theta), beta, gamma, endings
        self.memo = {}

    def q(self, state, h):
        """Each action's Q-value, and its gradient."""
        values, gradients = [], []
        for action in self.actions:
            q, dq = 0.0, [0.0] * len(self.theta)
            for chance, successor, terminated in self.outcomes(state, action):
                phi = self.features(successor, terminated)
                reward = sum(t * f for t, f in zip(self.theta, phi, strict=True))
                if terminated and self.endings != "continue":
                    repeats = sum(self.gamma**step for step in range(h - 1)) if self.endings == "absorb" else 0
                    v, dv = repeats * reward, [repeats * f for f in phi]
                else:
                    v, dv = self.value(successor, h - 1)
                q += chance * (reward + self.gamma * v)
                dq = [d + chance * (f + self.gamma * g) for d, f, g in zip(dq, phi, dv, strict=True)]
            values.append(q)
            gradients.append(dq)
        return values, gradients

    def policy(self, q, dq):
        """Each action's probability, and its gradient (Equation 9)."""
        odds = [math.exp(self.beta * (value - max(q))) for value in q]
        pi = [odd / sum(odds) for odd in odds]
        mean = [sum(pi[a] * dq[a][i] for a in self.actions) for i in range(len(self.theta))]
        return pi, [[self.beta * pi[a] * (d - m) for d, m in zip(dq[a], mean, strict=True)] for a in self.actions]

    def value(self, state, h):
        if h == 0:
            return 0.0, [0.0] * len(self.theta)
        if (state, h) not in self.memo:
            q, dq = self.q(state, h)
            pi, dpi = self.policy(q, dq)
            gradient = [sum(dq[a][i] * pi[a] + q[a] * dpi[a][i] for a in self.actions) for i in range(len(self.theta))]
            self.memo[state, h] = sum(q[a] * pi[a] for a in self.actions), gradient
        return self.memo[state, h]

    def log_likelihood(self, states, actions, h):
        """The summed log-likelihood and its gradient (Equation 8)."""
        total, gradient = 0.0, [0.0] * len(self.theta)
        for state, action in zip(states, actions, strict=True):
            pi, dpi = self.policy(*self.q(tuple(state), h))
            total += math.log(pi[action])
            gradient = [g + d / pi[action] for g, d in zip(gradient, dpi[action], strict=True)]
        return total, gradient


def oracle_for(model, features, theta, beta, gamma, endings="continue", pays_ending=False):
    """An oracle that asks a batched model and batched features about one state at a time."""

    def outcomes(state, action):
        asked = np.array([state]), np.array([action])
        if hasattr(model, "outcomes"):
            successors, ended, chances = (part[0].tolist() for part in model.outcomes(*asked))
            return [outcome for outcome in zip(chances, map(tuple, successors), ended, strict=True) if outcome[0]]
        successors, ended = model.step(*asked)
        return [(1.0, tuple(successors[0].tolist()), ended[0])]

    def phi(state, terminated):
        return features([state])[0].tolist() + [float(terminated)] * pays_ending

    return Oracle(outcomes, phi, model.n_actions, theta, beta, gamma, endings)
