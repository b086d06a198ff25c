"""The figures in docs/rewards.md, over fresh scripted demonstrations.

python benchmarks/rewards.py [full-horizon] [neural] [domains] [intentions] [--sets 20] [--first-seed 1000]
"""

import argparse
import warnings

import gymnasium as gym
import numpy as np

import rhirl_gym as rg
from rhirl_gym.learning.report import PoorFitWarning

NAVIGATION = "RHIRLNavigation-v0"


def show(title, **columns):
    """One line: the mean of each column over the sets, and its range."""
    cells = [f"{name} {np.mean(values):.3f} [{min(values):.2f}, {max(values):.2f}]" for name, values in columns.items()]
    print(f"{title:<44}", *cells, sep="  ", flush=True)


def show_trips(title, trips):
    """`trips` holds an agent and its evaluation for each set."""
    show(
        title,
        success=[result.success_rate for _, result in trips],
        obstacles=[result.mean_obstacles for _, result in trips],
        cpu=[agent.report.cpu_seconds for agent, _ in trips],
    )


def full_horizon(seeds):
    """Is blue above empty, and empty above red, green and purple?"""
    env = gym.make(NAVIGATION)
    for episodes in (4, 10):
        agents = [rg.FullHorizonIRL(env).fit(rg.scripted_demos(env, episodes, seed=seed)) for seed in seeds]
        rewards = [dict(zip(agent.feature_names, agent.weights, strict=True)) for agent in agents]
        ranked = sum(r["blue"] > 0 > max(r["red"], r["green"], r["purple"]) for r in rewards)
        trips = [(agent, rg.evaluate(agent, env, seed=seed)) for agent, seed in zip(agents, seeds, strict=True)]
        show_trips(f"{episodes} walks: ranked rightly in {ranked} of {len(seeds)}", trips)


def lit_world(seed):
    """Red and green cells hurt, but yellow ones, where both lights shine, do not. The features are the two lights."""
    cells = np.random.default_rng(seed).choice(list(".YRG"), (20, 20), p=[0.38, 0.38, 0.12, 0.12])
    cells[9:12, 9:12], cells[10, 10] = ".", "B"
    env = gym.make(NAVIGATION, layout=["".join(row) for row in cells], avoid="RG")
    colours = env.unwrapped.model.feature_sets()["default"]

    def lights(states):
        _, red, green, yellow, _, distance = colours(states).T
        return np.column_stack([red + yellow, green + yellow, distance])

    return env, lights


def neural(seeds):
    """Ten walks on one map, then trips on another. A clean one reaches the goal with no avoidable obstacle."""
    for learner in (rg.RHIRL, rg.NeuralRHIRL):
        for rehearse in (False, True):
            clean, extra, seconds = [], [], []
            for seed in seeds:
                (env, lights), (new, new_lights) = lit_world([seed, 0]), lit_world([seed, 1])
                agent = learner(env, features=lights, rehearse=rehearse, seed=seed)
                agent.fit(rg.scripted_demos(env, 10, seed=seed))
                result = rg.evaluate(agent.transfer(new, features=new_lights), new, seed=seed)
                model = new.unwrapped.model
                best = rg.scripted_demos(new, starts=result.starts)
                avoidable = result.obstacles - [model.move(walk.states, walk.actions)[2].sum() for walk in best]
                clean.append(np.mean(result.successes & (avoidable == 0)))
                extra.append(avoidable[result.successes].mean())
                seconds.append(agent.report.cpu_seconds)
            show(f"{learner.__name__}, rehearse={rehearse}", clean=clean, avoidable=extra, cpu=seconds)


def domains(seeds):
    """The neural reward, with its defaults, where a linear one is enough."""
    for env in map(gym.make, (NAVIGATION, "RHIRLMountainCar-v0", "RHIRLLunarLander-v0")):
        agents = {seed: rg.NeuralRHIRL(env, seed=seed).fit(rg.scripted_demos(env, seed=seed)) for seed in seeds}
        show_trips(env.spec.id, [(agent, rg.evaluate(agent, env, seed=seed)) for seed, agent in agents.items()])


def intentions(seeds):
    """Twenty shuffled walks from random starts, ten of each taste."""
    for tastes in (("RG", "YP"), ("RGP", "Y")):
        worlds = [gym.make(NAVIGATION, avoid=taste) for taste in tastes]
        right, telling, obstacles, seconds = [], [], [], []
        for seed in seeds:
            walks = [walk for n in (0, 1) for walk in rg.scripted_demos(worlds[n], 10, seed=2 * seed + n)]
            order = np.random.default_rng(seed).permutation(20)
            walks, truth = [walks[n] for n in order], order // 10
            agent = rg.Intentions(worlds[0], seed=seed).fit(walks)
            swapped = np.mean(agent.assignments == truth) < 0.5
            hits = agent.assignments ^ swapped == truth
            right.append(hits.mean())
            telling.append(hits[[not suits(walk, worlds[1 - n]) for walk, n in zip(walks, truth, strict=True)]].mean())
            trips = [rg.evaluate(each, worlds[n ^ swapped], seed=seed) for n, each in enumerate(agent.agents)]
            obstacles.append(np.mean([result.mean_obstacles for result in trips]))
            seconds.append(agent.report.cpu_seconds)
        show(f"avoiding {' or '.join(tastes)}", right=right, of_telling=telling, obstacles=obstacles, cpu=seconds)


def suits(walk, world):
    """Whether a walk is also a best one under another taste, so that nothing in it can give its own away."""
    (best,) = rg.scripted_demos(world, starts=walk.states[:1])
    ours, theirs = ((world.unwrapped.model.move(w.states, w.actions)[2].sum(), len(w)) for w in (walk, best))
    return ours == theirs


PARTS = {"full-horizon": full_horizon, "neural": neural, "domains": domains, "intentions": intentions}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--sets", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PoorFitWarning)
    for part in arguments.parts:
        PARTS[part](range(arguments.first_seed, arguments.first_seed + arguments.sets))
