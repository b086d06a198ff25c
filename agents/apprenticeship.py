"""Learn to navigate by matching feature expectations, then follow a goal that has moved."""

import gymnasium as gym

import rhirl_gym as rg

env = gym.make("RHIRLNavigation-v0")
agent = rg.Apprenticeship(env, method="max_margin").fit(rg.scripted_demos(env))
print(agent.report)

print("\npolicy  margin  distance  share of the mixture")
for number, (margin, distance, share) in enumerate(
    zip(agent.margins, agent.history.distances, agent.mixture, strict=True)
):
    print(f"{number:6}  {margin:6.3f}  {distance:8.3f}  {share:.3f}{'  <- acts' * (number == agent.chosen)}")
print()
for name, weight in zip(agent.feature_names, agent.weights, strict=True):
    print(f"{name:17} {weight:8.4f}")

print(f"\nFrom fresh starts:\n{rg.evaluate(agent, env)}")
world = gym.make("RHIRLNavigation-v0", goal=(12, 14))
print(f"\nWith the goal moved:\n{rg.evaluate(agent.transfer(world), world)}")
