"""A domain of your own, with a model and features in plain NumPy: stop a cart at its station."""

import gymnasium as gym
import numpy as np

import rhirl_gym as rg


class Cart:
    """A state is (position, speed). The actions push left, coast and push right."""

    n_actions = 3

    def __init__(self, station):
        self.station = station

    def step(self, states, actions):
        """States [N, 2] and actions [N] give next states [N, 2], and whether each step ended the episode [N]."""
        speed = 0.95 * states[:, 1] + 0.1 * (actions - 1)
        position = states[:, 0] + speed
        return np.column_stack([position, speed]), (abs(position - self.station) < 0.3) & (abs(speed) < 0.1)


class CartEnv(gym.Env):
    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = gym.spaces.Discrete(3)

    def __init__(self, station=0.0):
        self.model = Cart(station)  # RHIRL finds it here; RHIRL(env, model=...) works as well

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.array([self.np_random.uniform(-10, 10), 0.0])
        return self.state, {}

    def step(self, action):
        (self.state,), (parked,) = self.model.step(self.state[None], np.array([action]))
        return self.state, float(parked), bool(parked), False, {}


def features_for(station):
    """Measured from the station, so that the reward follows it when it moves."""

    def features(states):
        offset, speed = states[:, 0] - station, states[:, 1]
        return np.column_stack([offset**2, offset * speed, speed**2])

    features.names = "offset^2", "offset * speed", "speed^2"
    return features


def scripted_driver(state):
    wanted = -0.2 * state[0] - state[1]
    return 1 + int(np.sign(wanted)) * (abs(wanted) > 0.05)


env = CartEnv()
agent = rg.RHIRL(env, features=features_for(0.0)).fit(rg.collect(scripted_driver, env, episodes=2))
print(dict(zip(agent.feature_names, agent.weights.round(2).tolist(), strict=True)))
print(f"It parks from {rg.evaluate(agent, env).success_rate:.0%} of starts.")

elsewhere = CartEnv(station=6.0)
moved = agent.transfer(elsewhere, features=features_for(6.0))
print(f"With the station moved, it parks from {rg.evaluate(moved, elsewhere).success_rate:.0%}.")
