"""Apprenticeship learning with its defaults, on fresh sets of scripted demonstrations and fresh starts.

python benchmarks/apprenticeship.py [--sets 10] [--first-seed 1000] [--only lander]
"""

import argparse
import time

import gymnasium as gym
import numpy as np

import rhirl_gym as rg

LANDER, CAR, NAVIGATION = "RHIRLLunarLander-v0", "RHIRLMountainCar-v0", "RHIRLNavigation-v0"
TASKS = {  # the environment, the demonstrator's style, and a changed world
    "navigation": (NAVIGATION, "optimal", {"goal": (12, 14)}),
    "car": (CAR, "good", {"force": 0.0007}),
    "lander": (LANDER, "smooth", {"pad": (40, 55, 0, 10), "gravity": -0.15}),
    "lander, free fall": (LANDER, "free_fall", None),
    "lander, keyboard-like": (LANDER, "keyboard", None),
}


def measure(task, method, seed):
    """Success, obstacles a trip, CPU seconds, the final margin, and success after a transfer."""
    name, style, changes = TASKS[task]
    env = gym.make(name)
    demos = rg.scripted_demos(env, seed=seed, style=style)
    began = time.process_time()
    agent = rg.Apprenticeship(env, method, seed=seed).fit(demos)
    seconds, result, moved = time.process_time() - began, rg.evaluate(agent, env, 200, seed), np.nan
    if changes:
        world = gym.make(name, **changes)
        moved = rg.evaluate(agent.transfer(world), world, 200, seed).success_rate
    return result.success_rate, result.mean_obstacles, seconds, agent.margins[-1], moved


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--only", choices=TASKS, nargs="+", default=TASKS)
    args = parser.parse_args()
    measure("car", "projection", 0)  # loads the compiled code
    print("| Task | Method | Success | Obstacles a trip | CPU seconds | Margin | Success after transfer |")
    print("|---" * 7 + "|")
    for task in args.only:
        for method in ("projection", "max_margin"):
            runs = np.array([measure(task, method, args.first_seed + number) for number in range(args.sets)])
            worst = np.where([True, False, False, False, True], runs.min(axis=0), runs.max(axis=0))
            cells = [
                "" if np.isnan(mean) else f"{mean:{form}} ({least:{form}})"
                for mean, least, form in zip(runs.mean(axis=0), worst, (".1%", ".2f", ".2f", ".3f", ".1%"), strict=True)
            ]
            print(f"| {task} | {method} | {' | '.join(cells)} |", flush=True)
    print(f"Means over {args.sets} sets, with the worst set in brackets; 200 starts each.")


if __name__ == "__main__":
    main()
