"""The paper's recipe against its Algorithm 1 in plain Python, both timed in this run.

python -m benchmarks.speed
"""

import time

import gymnasium as gym
import numpy as np

import rhirl_gym as rg
from benchmarks import reference
from benchmarks.oracle import oracle_for
from benchmarks.timing import row, seconds, table
from rhirl_gym.planning.likelihood import Likelihood

LANDER = "RHIRLLunarLander-v0", "lander_braking"
CAR = "RHIRLMountainCar-v0", "car_good"
NAVIGATION = "RHIRLNavigation-v0", "navigation"
WORK = [("Lander", LANDER, (1, 3, 5)), ("Car", CAR, (4,)), ("Navigation", NAVIGATION, (6, 45))]


def replayed(env, name):
    episodes = []
    for demo in reference.load("demonstrations")[name]:
        states = [env.reset(options={"state": demo["start"]})[0], *(env.step(action)[0] for action in demo["actions"])]
        episodes.append(rg.Episode(states, demo["actions"], terminated=True))
    return rg.Demos(episodes)


def measure(env, demos, horizon):
    """Our seconds and plain Python's for training, a gradient and a decision. Each decision is a fresh search."""
    agent = rg.RHIRL.paper(env, horizon, check=False).fit(demos)
    states, actions, weights = demos.states, demos.actions, agent.weights
    likelihood, some = Likelihood(agent.planner, states, actions), states[:: len(states) // 8]

    def plain(work):
        started = time.process_time()
        work(oracle_for(agent.model, agent.model.feature_sets()[agent.features], weights, *agent.settings.backup))
        return time.process_time() - started

    def decide(state):
        if agent.dynamics.states is None:
            return agent.predict(state)
        return agent.planner.search(state[None], weights[None])  # `predict` would only look it up

    gradient = plain(lambda oracle: oracle.log_likelihood(states.tolist(), actions.tolist(), horizon))
    decision = np.mean([plain(lambda oracle, s=tuple(state): oracle.q(s, horizon)) for state in some.tolist()])
    return [
        (seconds(lambda: rg.RHIRL.paper(env, horizon, check=False).fit(demos)), gradient * (agent.steps + 1)),
        (seconds(lambda: likelihood(weights)), gradient),
        (seconds(lambda: [decide(state) for state in some]) / len(some), decision),
    ]


def main():
    table("Milliseconds (times faster than plain Python)", "Training", "A gradient", "A decision")
    for domain, (env_id, name), horizons in WORK:
        env = gym.make(env_id)
        for horizon in horizons:
            times = measure(env, replayed(env, name), horizon)
            row(f"{domain}, h={horizon}", *(f"{ours * 1e3:.2g} ({plain / ours:,.0f}x)" for ours, plain in times))


if __name__ == "__main__":
    main()
