"""How dependable the default learner is, beside unrehearsed RHIRL and cloning, on scripted demonstrations.

    python benchmarks/dependability.py [--quick] [--rows lander,car] [--sets 10] [--seed 1000]

Every set has its own demonstrator, learner seed and 100 fresh starts. The defaults were chosen on seeds below 1000.
"""

import argparse
import warnings
from collections import defaultdict
from functools import partial

import gymnasium as gym
import numpy as np

import rhirl_gym as rg

LANDER, CAR, NAVIGATION = "RHIRLLunarLander-v0", "RHIRLMountainCar-v0", "RHIRLNavigation-v0"
STYLES = [("smooth", 0.0), ("smooth", 0.3), ("braking", 0.0), ("free_fall", 0.0), ("keyboard", 0.0)]
PAPER_STARTS = [[50, 0, 0, 0, 0], [5, 0, 0, 0, 0]]
LEARNERS = {
    "RHIRL": rg.RHIRL,
    "unrehearsed": partial(rg.RHIRL, rehearse=False),
    **{name: partial(rg.BehaviorCloning, classifier=name) for name in ("tree", "logistic", "mlp")},
    **{
        f"{name} + features": partial(rg.BehaviorCloning, classifier=name, features="default")
        for name in ("tree", "logistic", "mlp")
    },
}


def hurried(learner):
    """Only rehearsal can hurry; the other learners are scored as they are."""
    return partial(learner, hurry=True) if learner is rg.RHIRL else learner


def flights(env, seed, **options):
    style, noise = STYLES[seed % len(STYLES)]
    return rg.scripted_demos(env, seed=seed, style=style, noise=noise, **options)


def lander(learner, seed):
    env = gym.make(LANDER)
    agent = learner(env, seed=seed).fit(flights(env, seed))
    result = rg.evaluate(agent, env, seed=seed)
    demonstrated = [len(episode) for episode in flights(env, seed, starts=result.starts) if episode.terminated]
    rng = np.random.default_rng(seed)
    left, top = rng.uniform(5, 60), rng.uniform(4, 20)
    elsewhere = gym.make(LANDER, pad=(left, left + 15, 0, top), gravity=rng.choice([-0.1, -0.15, -0.23, -0.25]))
    yield "Lander: landed", result.success_rate
    yield "Lander: steps / demonstrator's", result.median_steps / np.median(demonstrated)
    yield "Lander: fit, CPU s", agent.report.cpu_seconds
    yield "Lander: decision, ms", result.decision_seconds * 1e3
    yield "Other pad and gravity: landed", rg.evaluate(agent.transfer(elsewhere), elsewhere, seed=seed).success_rate


def cruise(learner, seed):
    env = gym.make(LANDER)
    for height in (40, 15):
        style = ("smooth", "braking", "free_fall", "keyboard")[seed % 4]
        agent = learner(env, seed=seed).fit(rg.scripted_demos(env, seed=seed, style=style, cruise=height))
        flown = rg.collect(agent, env, 100, seed=seed + 1)
        peaks = [episode.observations[:, 1].max() for episode in flown if episode.observations[0, 1] == 0]
        yield f"Cruise at {height}: peak from the ground", np.median(peaks)
        yield f"Cruise at {height}: landed", np.mean([episode.terminated for episode in flown])


def hurry(learner, seed):
    env = gym.make(LANDER)
    agent = hurried(learner)(env, seed=seed).fit(flights(env, seed))
    result = rg.evaluate(agent, env, seed=seed)
    easy, hard = rg.evaluate(agent, env, starts=PAPER_STARTS).steps
    yield "Hurry: landed", result.success_rate
    yield "Hurry: steps", result.median_steps
    yield "Hurry: easy start, steps", easy
    yield "Hurry: hard start, steps", hard


def hover(learner, seed):
    env = gym.make(LANDER)
    point = np.random.default_rng(seed).uniform([10, 18], [95, 42])
    demos = rg.scripted_demos(env, seed=seed, style="hover", point=point, noise=0.1 * (seed % 2))
    accident = rg.scripted_demos(env, 1, seed=seed + 1)
    for name, episodes in (("Hover", demos), ("Hover, one landed", [*demos, *accident])):
        result = rg.evaluate(learner(env, seed=seed).fit(episodes), env, seed=seed)
        near = np.linalg.norm(result.ends[:, :2] - point, axis=1) <= 10
        yield f"{name}: within 10", np.mean(near & ~result.terminated)


def car(learner, seed):
    env = gym.make(CAR)
    for style in ("good", "bad"):
        demos = rg.scripted_demos(env, seed=seed, style=style, noise=0.3 * (seed % 2))
        yield f"Car, {style}: escaped", rg.evaluate(learner(env, seed=seed).fit(demos), env, seed=seed).success_rate
        result = rg.evaluate(hurried(learner)(env, seed=seed).fit(demos), env, seed=seed)
        yield f"Car, {style}, hurry: escaped", result.success_rate
        yield f"Car, {style}, hurry: steps", result.median_steps


def navigation(learner, seed):
    for taste, avoid in (("Navigation", "RGP"), ("Avoiding yellow and green", "YG")):
        make = partial(gym.make, NAVIGATION, avoid=avoid)
        env = make(layout=rg.random_layout(seed=seed, avoid=avoid) if seed % 2 else None)
        agent = learner(env, seed=seed).fit(rg.scripted_demos(env, seed=seed))
        moved_goal = make(layout=env.unwrapped.model.settings["layout"], goal=env.reset(seed=seed)[0].astype(int))
        new_map = make(layout=rg.random_layout(seed=seed + 10_000, avoid=avoid))
        for name, world in ((taste, env), (f"{taste}, moved goal", moved_goal), (f"{taste}, new map", new_map)):
            result = rg.evaluate(agent if world is env else agent.transfer(world), world, seed=seed)
            best = rg.scripted_demos(world, starts=result.starts)
            least = world.unwrapped.model.move(best.states, best.actions)[2].sum() / len(best)
            yield f"{name}: arrived", result.success_rate
            yield f"{name}: extra obstacles", result.mean_obstacles - least


ROWS = {row.__name__: row for row in (lander, cruise, hurry, hover, car, navigation)}


def measure(row, learner, seeds):
    """Each figure of a row, for each set."""
    figures = defaultdict(list)
    for seed in seeds:
        with warnings.catch_warnings(action="ignore", category=rg.PoorFitWarning):
            for name, value in row(learner, seed):
                figures[name].append(value)
    return figures


def cell(values):
    mean, low, high = np.mean(values), min(values), max(values)
    digits = 0 if mean >= 10 else 2
    return f"{mean:.{digits + (0.985 < mean < 1)}f} ({low:.{digits}f} to {high:.{digits}f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="the default learner alone")
    parser.add_argument("--rows", default=",".join(ROWS))
    parser.add_argument("--sets", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    learners = ["RHIRL"] if options.quick else list(LEARNERS)
    seeds = range(options.seed, options.seed + options.sets)
    print(f"| Mean (range) of {options.sets} sets | {' | '.join(learners)} |\n|---|{'---|' * len(learners)}")
    for row in options.rows.split(","):
        columns = [measure(ROWS[row], LEARNERS[learner], seeds) for learner in learners]
        for name in columns[0]:
            print(f"| {name} | {' | '.join(cell(column[name]) for column in columns)} |", flush=True)


if __name__ == "__main__":
    main()
