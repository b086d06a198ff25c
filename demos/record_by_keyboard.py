"""Fly the lander twice, then watch an agent that learned from you.

Arrows or WASD: left and right turn, up thrusts, down thrusts gently. Land on top of the pad.
"""

import gymnasium as gym

import rhirl_gym as rg

env = gym.make("RHIRLLunarLander-v0")
try:
    demos = rg.record(env, "my_flights.jsonl", episodes=2)
except rg.NoDisplayError as error:
    print(error)
else:
    if demos:
        rg.watch(rg.RHIRL(env, seed=0).fit(demos))
