"""A user's own domain, in plain NumPy: a puck on a line that is to be brought to the right end."""

import gymnasium as gym
import numpy as np

import rhirl_gym as rg


class Puck:
    n_actions = 3

    def step(self, states, actions):
        speed = np.clip(0.9 * states[:, 1] + 0.05 * (actions - 1), -0.3, 0.3)
        position = np.clip(states[:, 0] + speed, -3, 3)
        return np.column_stack([position, speed]), position >= 2


class GustyPuck:
    """Lists its outcomes: one time in four, the push is lost. The third outcome is padding."""

    n_actions = 3

    def outcomes(self, states, actions):
        states, actions = np.asarray(states), np.asarray(actions)
        pushed, lost = Puck().step(states, actions), Puck().step(states, np.ones_like(actions))
        ended = np.column_stack([pushed[1], lost[1], pushed[1]])
        return (
            np.stack([pushed[0], lost[0], states * np.nan], axis=1),
            ended,
            np.tile([0.75, 0.25, 0], (len(states), 1)),
        )


class SampledPuck:
    n_actions = 3

    def sample(self, states, actions, rng):
        return Puck().step(states, np.where(rng.random(len(states)) < 0.25, 1, actions))


def puck_features(states):
    states = np.asarray(states)
    return np.column_stack([states[:, 0], states[:, 1] ** 2, np.cos(states[:, 0])])


class PuckEnv(gym.Env):
    observation_space = gym.spaces.Box(-3, 3, (2,), np.float64)
    action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.array([self.np_random.uniform(-2, 1), 0.0])
        return self.state, {}

    def step(self, action):
        (self.state,), (ended,) = Puck().step(self.state[None], np.array([action]))
        return self.state, -1.0, bool(ended), False, {"is_success": bool(ended)}


def puck_demos():
    return rg.collect(lambda observation: 2, PuckEnv(), 2, noise=0.2)
