"""The paper's recipe against BURLAP, its own implementation, and against Algorithm 1 in plain Python.

    python -m benchmarks.speed

The plain-Python times come from this run. BURLAP's were recorded on a machine of the same kind, on one warm thread.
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
# For training, a gradient and a decision: BURLAP's milliseconds, and how many times faster we aim to be.
WORK = [
    ("Lander", LANDER, 1, (14, 10), (1.3, 30), (0.009, 0.45)),
    ("Lander", LANDER, 3, (473, 50), (43, 100), (0.45, 5)),
    ("Lander", LANDER, 5, (9199, 100), (825, 200), (6.1, 20)),
    ("Car", CAR, 4, (290, 50), (18, 50), (0.23, 4)),
    ("Navigation", NAVIGATION, 6, (122, 30), (12, 50), (0.43, 5)),
    ("Navigation", NAVIGATION, 45, (2695, 50), (246, 100), (122, 100)),
]
JOBS = "training", "gradient", "decision", "decision in a batch", "search from one state"


def replayed(env, name):
    episodes = []
    for demo in reference.load("demonstrations")[name]:
        states = [env.reset(options={"state": demo["start"]})[0], *(env.step(action)[0] for action in demo["actions"])]
        episodes.append(rg.Episode(states, demo["actions"], terminated=True))
    return rg.Demos(episodes)


def measure(env, demos, horizon):
    """Our seconds and plain Python's, for each of `JOBS`. The last is only for finite models."""
    agent = rg.RHIRL.paper(env, horizon, check=False).fit(demos)
    states, actions, weights = demos.states, demos.actions, agent.weights
    likelihood, batch = Likelihood(agent.planner, states, actions), np.resize(states, (1000, states.shape[1]))
    some, episodes = states[:: len(states) // 8], [list(episode.observations[:-1]) for episode in demos]

    def plain(work):
        started = time.perf_counter()
        work(oracle_for(agent.model, agent.model.feature_sets()[agent.features], weights, *agent.settings.backup))
        return time.perf_counter() - started

    def decide(episode):
        if agent.dynamics.states is not None:  # a finite model is solved once: charge that to every episode
            agent.weights = np.nextafter(agent.weights, 0)
        for state in episode:
            agent.predict(state)

    gradient = plain(lambda oracle: oracle.log_likelihood(states.tolist(), actions.tolist(), horizon))
    decision = np.mean([plain(lambda oracle, s=tuple(state): oracle.q(s, horizon)) for state in some.tolist()])
    times = [
        (seconds(lambda: rg.RHIRL.paper(env, horizon, check=False).fit(demos)), gradient * (agent.steps + 1)),
        (seconds(lambda: likelihood(weights)), gradient),
        (seconds(lambda: [decide(episode) for episode in episodes]) / len(states), decision),
        (seconds(lambda: agent.predict(batch)) / len(batch), decision),
    ]
    if agent.dynamics.states is not None:
        search = seconds(lambda: [agent.planner.search(state[None], weights[None]) for state in some]) / len(some)
        times.append((search, decision))
    return times


def main():
    table("Work", "Ours (ms)", "BURLAP (ms)", "BURLAP / ours", "Target", "Plain Python / ours")
    for domain, (env_id, name), horizon, *targets in WORK:
        env = gym.make(env_id)
        targets += [(targets[-1][0], 10), (targets[-1][0], 0)]
        times = measure(env, replayed(env, name), horizon)
        for job, (ours, plain), (burlap, target) in zip(JOBS, times, targets, strict=False):
            ratio = burlap / (ours * 1e3)
            verdict = f"{target:g}x" + ("" if ratio >= target else " (missed)") if target else ""
            speedup = f"{ratio:,.{2 if ratio < 10 else 0}f}x"
            row(
                f"{domain} h={horizon}, {job}",
                f"{ours * 1e3:.3g}",
                f"{burlap:g}",
                speedup,
                verdict,
                f"{plain / ours:,.0f}x",
            )


if __name__ == "__main__":
    main()
