"""Learn the lunar lander from two flights, save the agent, and fly it in a standard Gymnasium loop."""

import gymnasium as gym

import rhirl_gym as rg

env = gym.make("RHIRLLunarLander-v0")
demos = rg.scripted_demos(env)  # or your own: rg.load_demos("lander.jsonl")
rg.RHIRL(env).fit(demos).save("lander.agent")

agent = rg.load_agent("lander.agent")
print(agent.report)

observation, info = env.reset(seed=1)
steps, done = 0, False
while not done:
    action, _ = agent.predict(observation)
    observation, reward, terminated, truncated, info = env.step(action)
    steps, done = steps + 1, terminated or truncated
print(f"{'Landed' if info['is_success'] else 'Still flying'} after {steps} steps.")
