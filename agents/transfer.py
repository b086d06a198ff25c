"""Move the pad and change gravity. The learned reward carries over; a cloned policy does not."""

import gymnasium as gym

import rhirl_gym as rg

env = gym.make("RHIRLLunarLander-v0")
changed = gym.make("RHIRLLunarLander-v0", pad=(20, 35, 0, 15), gravity=-0.12)
demos = rg.scripted_demos(env)

for agent in (rg.RHIRL(env), rg.BehaviorCloning(env, "mlp")):
    before = rg.evaluate(agent.fit(demos), env)
    after = rg.evaluate(agent.transfer(changed), changed)
    print(f"{type(agent).__name__:16} lands {before.success_rate:.0%} here, {after.success_rate:.0%} there")
