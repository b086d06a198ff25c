"""Draw your own map, say which colours to avoid, and learn to cross it."""

import gymnasium as gym

import rhirl_gym as rg

layout = """
    ....Y......B
    .GG.Y.YYY...
    ....R...Y.G.
    .YYYY.G.Y...
    ......G.RR..
    .P..G.......
"""
env = gym.make("RHIRLNavigation-v0", layout=layout, avoid="YG")
agent = rg.RHIRL(env).fit(rg.scripted_demos(env, episodes=6))

for name, weight in zip(agent.feature_names, agent.weights, strict=True):
    print(f"{name:>16} {weight:6.2f}")
print(rg.evaluate(agent, env))
