"""Twenty unlabelled walks of two tastes: sort them, and get a reward and an agent for each."""

import gymnasium as gym
import numpy as np

import rhirl_gym as rg

tastes = ["RG", "YP"]
walks = [
    (taste, walk)
    for seed, taste in enumerate(tastes)
    for walk in rg.scripted_demos(gym.make("RHIRLNavigation-v0", avoid=taste), 10, seed=seed)
]
truth, episodes = zip(*(walks[n] for n in np.random.default_rng(0).permutation(20)), strict=True)

intentions = rg.Intentions(gym.make("RHIRLNavigation-v0"), 2).fit(episodes)

for number, agent in enumerate(intentions.agents):
    print(f"Intention {number} holds the walks that avoided", *np.array(truth)[intentions.assignments == number])
    print("  its reward:", dict(zip(agent.feature_names, agent.weights.round(1).tolist(), strict=True)))
