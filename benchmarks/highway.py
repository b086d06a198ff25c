"""Do the learners reproduce the highway's five driving styles, each from one scripted two-minute drive?

    python benchmarks/highway.py [--sets 3] [--learners rhirl apprenticeship] [--styles nice nasty]

The judge shares nothing with the learners. It steps the Gymnasium environment, reads the lane from the observation, and
counts `info["obstacle"]`. An agent and its scripted driver take the same fresh starts, in traffic that is new to both:
first as dense as in the demonstration, and then twice as dense, after `transfer`.
"""

import argparse
import time
import warnings
from typing import NamedTuple

import gymnasium as gym
import numpy as np

import rhirl_gym as rg
from rhirl_gym.evaluation.paper.tables import aligned

HIGHWAY, STEPS, DRIVES = "RHIRLHighway-v0", 1200, 8
STYLES = ("nice", "nasty", "right_lane_nice", "right_lane_nasty", "middle_lane")
DENSITIES = {"As dense": 8, "Denser": 16}
LEARNERS = {
    "rhirl": rg.RHIRL,
    "rhirl-unrehearsed": lambda env, seed: rg.RHIRL(env, seed=seed, rehearse=False),
    "apprenticeship": rg.Apprenticeship,
    "tree": lambda env, seed: rg.BehaviorCloning(env, "tree", seed=seed),
    "logistic": lambda env, seed: rg.BehaviorCloning(env, "logistic", seed=seed),
    "mlp": lambda env, seed: rg.BehaviorCloning(env, "mlp", seed=seed),
}


class Driving(NamedTuple):
    shares: np.ndarray
    """[5] The percentage of steps in each lane, from off the road on the left to off it on the right."""
    collisions: float
    """In a drive."""

    def lane_error(self, driver):
        return np.abs(self.shares - driver.shares).max()

    def is_like(self, driver):
        return self.lane_error(driver) <= 10 and abs(self.collisions - driver.collisions) <= max(
            0.2 * driver.collisions, 1
        )


def judged(act, traffic, starts):
    """Drive from starts [E, D]. `act` takes the step's number and observations [E, D], and gives actions [E]."""
    roads = gym.make_vec(HIGHWAY, len(starts), **traffic)
    observations, _ = roads.reset(options={"state": starts})
    steps_in, collisions = np.zeros(5), 0
    for step in range(STEPS):
        observations, _, _, _, info = roads.step(act(step, observations))
        steps_in += np.histogram(-observations[:, 1], [-7.5, -4.5, -1.5, 1.5, 4.5, 7.5])[0]
        collisions += info["obstacle"].sum()
    return Driving(100 * steps_in / steps_in.sum(), collisions / len(starts))


def driver_in(traffic, style, seed):
    """Fresh starts, and how the driver who demonstrated with this seed does from them."""
    starts, _ = gym.make_vec(HIGHWAY, DRIVES, **traffic).reset(seed=1000 + seed)
    drives = rg.scripted_demos(gym.make(HIGHWAY, **traffic), style=style, seed=seed, starts=starts)
    actions = np.array([drive.actions for drive in drives])
    return starts, judged(lambda step, _: actions[:, step], traffic, starts)


def trials(style, seed, learners):
    """For each learner and density: its name, the density's, its driving, the driver's, and the fit's CPU seconds."""
    env = gym.make(HIGHWAY, traffic_seed=seed)
    demos = rg.scripted_demos(env, style=style, seed=seed)
    roads = {name: {"density": density, "traffic_seed": 1000 + seed} for name, density in DENSITIES.items()}
    drivers = {name: driver_in(traffic, style, seed) for name, traffic in roads.items()}
    for learner in learners:
        started = time.process_time()
        agent = LEARNERS[learner](env, seed=seed).fit(demos)
        seconds = time.process_time() - started
        for name, traffic in roads.items():
            moved, (starts, driver) = agent.transfer(gym.make(HIGHWAY, **traffic)), drivers[name]
            driving = judged(lambda _, seen, moved=moved: moved.predict(seen)[0], traffic, starts)
            yield learner, name, driving, driver, seconds


def styles_table(styles, seeds, learners):
    rows = []
    for style in styles:
        results = [trial for seed in seeds for trial in trials(style, seed, learners)]
        for learner in learners:
            row = {"Style": style, "Learner": learner}
            for name in DENSITIES:
                ours, theirs, seconds = zip(*(r[2:] for r in results if r[:2] == (learner, name)), strict=True)
                collisions = (np.mean([driving.collisions for driving in side]) for side in (ours, theirs))
                row[f"{name}: alike"] = f"{sum(map(Driving.is_like, ours, theirs))} of {len(ours)}"
                row[f"{name}: worst lane, points"] = f"{max(map(Driving.lane_error, ours, theirs)):.0f}"
                row[f"{name}: collisions (driver)"] = "{:.1f} ({:.1f})".format(*collisions)
            rows.append(row | {"Fit, CPU s": f"{np.median(seconds):.1f}"})
    return aligned([list(rows[0]), *(list(row.values()) for row in rows)])


def sorting(styles, seed, each=3):
    """How `Intentions` sorts a shuffled mix of drives, each by another driver, when told the number of styles."""
    env, rng = gym.make(HIGHWAY, traffic_seed=seed), np.random.default_rng(seed)
    truth = rng.permutation(np.repeat(np.arange(len(styles)), each))
    drives = [rg.scripted_demos(env, style=styles[s], seed=100 * seed + n)[0] for n, s in enumerate(truth)]
    started = time.process_time()
    labels = rg.Intentions(env, len(styles), seed=seed, rehearse=False).fit(rg.Demos(drives)).assignments
    together, belong = labels[:, None] == labels, truth[:, None] == truth
    right = (together == belong).all(axis=1).sum()
    seconds = time.process_time() - started
    return f"Intentions, set {seed}: {right} of {len(truth)} drives are with exactly their own style ({seconds:.0f} s)"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sets", type=int, default=3, help="drivers of each style, each in their own traffic")
    parser.add_argument("--seed", type=int, default=0, help="of the first set")
    parser.add_argument("--styles", nargs="+", default=STYLES, choices=STYLES)
    parser.add_argument("--learners", nargs="+", default=[*LEARNERS, "intentions"], choices=[*LEARNERS, "intentions"])
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.sets)
    warnings.simplefilter("ignore", rg.PoorFitWarning)
    if learners := [name for name in args.learners if name in LEARNERS]:
        print(styles_table(args.styles, seeds, learners))
    if "intentions" in args.learners:
        for seed in seeds:
            print(sorting(args.styles, seed))


if __name__ == "__main__":
    main()
