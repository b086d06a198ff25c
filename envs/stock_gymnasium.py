"""Stock Gymnasium environments need no code of their own: RHIRL reads their table, or learns a model."""

import gymnasium as gym

import rhirl_gym as rg

# MountainCar has no model and no table. One scripted demonstration, in which a fifth of the actions are random:
env = gym.make("MountainCar-v0")
demos = rg.collect(lambda state: 2 if state[1] > 0 else 0, env, episodes=1, seed=0, noise=0.2)
agent = rg.RHIRL(env, hurry=True, practice_steps=100_000).fit(demos)
print(agent.report)
print(f"The demonstration took {len(demos[0])} steps, and the agent takes {rg.evaluate(agent, env).median_steps:g}.\n")

# FrozenLake has a table. One walk around the holes, and the agent finds its own way across another lake.
lake = gym.make("FrozenLake-v1", is_slippery=False)
walk = rg.Episode([0, 4, 8, 9, 13, 14, 15], [1, 1, 2, 1, 2, 2], terminated=True)
other_lake = gym.make("FrozenLake-v1", desc=["SFFF", "HHFH", "FFFH", "HFFG"], is_slippery=False)
moved = rg.RHIRL(lake).fit([walk]).transfer(other_lake)
print(f"On another lake it arrives in {rg.evaluate(moved, other_lake).success_rate:.0%} of episodes.")
