"""How the default fit's time and memory grow. Each case runs in a process of its own, so that its peak is its own.

python -m benchmarks.scale
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import gymnasium as gym

import rhirl_gym as rg
from benchmarks.timing import row, table


def lander(steps, horizon=None, **options):
    env = gym.make("RHIRLLunarLander-v0")
    return rg.RHIRL(env, horizon, **options), rg.scripted_demos(env, max(2, steps // 62), noise=0.1)


def large_map(size):
    env = gym.make("RHIRLNavigation-v0", layout=rg.random_layout(size, size, seed=0), max_episode_steps=4 * size)
    return rg.RHIRL(env), rg.scripted_demos(env)


CASES = {
    "Lander": partial(lander, 100),
    **{f"Lander, {count:,} steps": partial(lander, count) for count in (1000, 10_000, 100_000)},
    "Navigation, 100 x 100": partial(large_map, 100),
    "Navigation, 300 x 300": partial(large_map, 300),
    "Lander h=4": partial(lander, 100, 4),
    "Lander h=7, unrehearsed": partial(lander, 100, 7, rehearse=False),
    "Lander h=7": partial(lander, 100, 7),
    "Lander h=12": partial(lander, 100, 12),
}


def measure(name):
    agent, demos = CASES[name]()
    rg.RHIRL(agent.env, 1, rehearse=False).fit(demos[:1])
    wall, cpu = time.perf_counter(), time.process_time()
    try:
        agent.fit(demos)
        outcome = None
    except ValueError as refusal:
        outcome = str(refusal)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kilobytes
    outcome = outcome or f"{rg.evaluate(agent, agent.env).success_rate:.0%} succeed"
    return name, f"{len(demos.actions):,}", f"{wall:.2f}", f"{cpu:.2f}", f"{peak:.2f}", outcome


def main():
    table("Default fit", "Steps", "Wall (s)", "CPU (s)", "Peak (GB)", "Outcome")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for cells in pool.map(measure, CASES):
            row(*cells)


if __name__ == "__main__":
    main()
