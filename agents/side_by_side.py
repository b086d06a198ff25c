"""RHIRL beside cloning, from two scripted flights: a landing, a changed world, and a route."""

from pathlib import Path

import gymnasium as gym
import numpy as np

import rhirl_gym as rg

env = gym.make("RHIRLLunarLander-v0")
changed = gym.make("RHIRLLunarLander-v0", pad=(45, 60, 0, 6), gravity=-0.12)
landings = rg.scripted_demos(env, 2)
by_the_corner = rg.load_demos(Path(__file__).parents[1] / "demos" / "lander_waypoint.jsonl")  # to (20, 40), then land


def share_done(agent, world, corner):
    """From 100 fresh starts: it lands, after coming within 8 of the corner if there is one."""
    flights = rg.collect(agent, world, 100)
    passed = [corner is None or np.linalg.norm(f.observations[:, :2] - corner, axis=1).min() <= 8 for f in flights]
    return np.mean([flight.terminated and by for flight, by in zip(flights, passed, strict=True)])


print(f"{'':44}{'RHIRL':>6}{'MLP':>6}{'Tree':>6}")
for lesson, demos, corner in ("Land", landings, None), ("Fly to a corner, then land", by_the_corner, (20, 40)):
    agents = [rg.RHIRL(env).fit(demos), *(rg.BehaviorCloning(env, name).fit(demos) for name in ("mlp", "tree"))]
    for label, world in (lesson, env), ("  with another pad and gravity", changed):
        players = agents if world is env else [agent.transfer(world) for agent in agents]
        print(f"{label:44}" + "".join(f"{share_done(player, world, corner):6.0%}" for player in players))
    print(f'  RHIRL says: "{agents[0].report.lesson}"')
