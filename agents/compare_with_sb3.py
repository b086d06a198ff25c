"""PPO learns the mountain car from a learned reward alone, then demonstrates it. Needs the `sb3` extra."""

import gymnasium as gym

import rhirl_gym as rg
from rhirl_gym.demos.scripted import scripted_demos

env = gym.make("RHIRLMountainCar-v0")
agent = rg.RHIRL(env).fit(scripted_demos(env))

# PPO never sees the true reward. Any SB3 algorithm takes this wrapper; train_sb3 adds tuned settings.
ppo = rg.train_sb3("ppo", rg.LearnedReward(env, agent), steps=60_000)

# Any policy can be the demonstrator, and can stand in the table beside those that learn from it.
demos = rg.collect(ppo, env, episodes=2)
print(rg.Comparison(env, demos, ["rhirl", "tree"], policies={"ppo": ppo}).run())
