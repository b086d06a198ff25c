"""A taste that no linear reward can hold: red light hurts and so does green, but both together are safe."""

import gymnasium as gym
import numpy as np

import rhirl_gym as rg

cells = np.random.default_rng(0).choice(list(".YRG"), (20, 20), p=[0.38, 0.38, 0.12, 0.12])
cells[9:12, 9:12], cells[10, 10] = ".", "B"
env = gym.make("RHIRLNavigation-v0", layout=["".join(row) for row in cells], avoid="RG")
colours = env.unwrapped.model.feature_sets()["default"]


def lights(states):
    """A yellow cell shines both red and green."""
    _, red, green, yellow, _, distance = colours(states).T
    return np.column_stack([red + yellow, green + yellow, distance])


demos = rg.scripted_demos(env, 10)
for learner in (rg.RHIRL, rg.NeuralRHIRL):
    result = rg.evaluate(learner(env, features=lights).fit(demos), env)
    print(f"{learner.__name__}: {result.success_rate:.0%} arrive, with {result.mean_obstacles:.2f} obstacles a trip")
