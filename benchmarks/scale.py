"""How the default fit's time and memory grow. Each case runs in a process of its own, so that its peak is its own.

python -m benchmarks.scale
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import gymnasium as gym
import numpy as np

import rhirl_gym as rg
from benchmarks.timing import row, table


def lander(steps, horizon=None, **options):
    env = gym.make("RHIRLLunarLander-v0")
    return rg.RHIRL(env, horizon, **options), rg.scripted_demos(env, max(2, steps // 62), noise=0.1)


def large_map(size):
    env = gym.make("RHIRLNavigation-v0", layout=rg.random_layout(size, size, seed=0), max_episode_steps=4 * size)
    return rg.RHIRL(env), rg.scripted_demos(env)


class Walk:
    """A point in a 10 x 10 square, which ends in the bottom right corner. Further variables repeat its position."""

    n_actions = 4
    MOVES = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])

    def __init__(self, stride):
        self.stride = stride

    def step(self, states, actions):
        places = (states[:, :2] + self.stride * self.MOVES[actions]).clip(0, 10)
        moved = np.tile(places, states.shape[1] // 2)
        return moved, (moved[:, 0] > 9) & (moved[:, 1] < 1)


class WalkEnv(gym.Env):
    def __init__(self, model, size):
        self.walk, self.observation_space = model, gym.spaces.Box(0, 10, (size,), float)
        self.action_space = gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.resize(0.3 * self.np_random.random(2), self.observation_space.shape)
        return self.state, {}

    def step(self, action):
        (self.state,), (ended,) = self.walk.step(self.state[None], np.array([action]))
        return self.state, 0.0, bool(ended), False, {}


def route(stride=0.3, episodes=30, size=2):
    """Up, across and down, round three sides of the square."""
    model = Walk(stride)
    env = gym.wrappers.TimeLimit(WalkEnv(model, size), int(80 / stride))
    demos = rg.collect(lambda state: 3 if state[0] > 9.4 else 0 if state[1] > 9 else 1, env, episodes)
    return rg.RHIRL(env, model=model, task="route"), demos


CASES = {
    "Lander": partial(lander, 100),
    **{f"Lander, {count:,} steps": partial(lander, count) for count in (10_000, 100_000)},
    **{f"Lander, h={horizon}": partial(lander, 100, horizon) for horizon in (5, 7, 12)},
    **{f"Navigation, {size} x {size}": partial(large_map, size) for size in (100, 300)},
    "A route": route,
    "A route, 10 times the steps": partial(route, stride=0.03),
    "A route, 10 times the demonstrations": partial(route, episodes=300),
    "A route, 10 times the variables": partial(route, size=20),
}


def measure(name):
    agent, demos = CASES[name]()
    warm, few = route() if name.startswith("A route") else lander(100)
    warm.fit(few)  # loads the kernels
    started = time.process_time()
    try:
        outcome = f"{agent.fit(demos).report.match:.0%}"
    except ValueError as refusal:
        outcome = str(refusal)
    spent = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kilobytes
    return name, f"{len(demos.actions):,}", f"{spent:.1f}", f"{peak:.2f}", outcome


def main():
    table("Default fit", "Steps", "CPU seconds", "Peak (GB)", "Match")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for cells in pool.map(measure, CASES):
            row(*cells)


if __name__ == "__main__":
    main()
