"""Reading, checking and teaching a reward, and the other kinds of reward, over fresh scripted demonstrations.

python -m benchmarks.rewards [PART ...] [--sets 20] [--first-seed 1000]
"""

import argparse
import warnings
from functools import partial

import gymnasium as gym
import numpy as np

import rhirl_gym as rg
from benchmarks.lessons import lander
from benchmarks.lessons.trials import ModelTrial, draw, perform
from rhirl_gym.learning.report import PoorFitWarning

NAVIGATION, LANDER = "RHIRLNavigation-v0", "RHIRLLunarLander-v0"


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
    for env in map(gym.make, (NAVIGATION, "RHIRLMountainCar-v0", LANDER)):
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


def random_map(seed):
    return gym.make(NAVIGATION, layout=rg.random_layout(seed=seed))


def rare_colours(seed):
    """An empty map with one small patch of each colour, which few walks come near."""
    rng, cells = np.random.default_rng([seed, 1]), np.full((30, 30), ".")
    for colour, (x, y) in zip("RGYP", 3 + 3 * rng.permutation(list(np.ndindex(8, 8)))[:4], strict=True):
        cells[x : x + 3, y : y + 3] = colour
    cells[tuple(rng.choice(np.argwhere(cells == ".")))] = "B"
    return gym.make(NAVIGATION, layout=["".join(row) for row in cells])


def much_yellow(seed):
    """A random map on which a third of the empty cells are yellow, which is harmless but dear to walk around."""
    cells = np.array([list(row) for row in rg.random_layout(seed=seed)])
    cells[(cells == ".") & (np.random.default_rng([seed, 1]).random(cells.shape) < 1 / 3)] = "Y"
    return gym.make(NAVIGATION, layout=["".join(row) for row in cells])


def known_reward(env, costs):
    """1 for the goal, and `costs` [4] for entering red, green, yellow and purple."""
    colours = env.unwrapped.model.feature_sets()["colours"]
    return lambda states, actions, next_states, terminated: colours(next_states) @ [1, *-costs]


def optimal_walker(env, reward, rng):
    """Plain value iteration at a discount of 0.99, with ties drawn at random."""
    model = env.unwrapped.model
    states, actions = model.states.repeat(4, axis=0), np.tile(np.arange(4), len(model.states))
    next_states, terminated, _ = model.move(states, actions)
    rows = {tuple(state): row for row, state in enumerate(model.states.tolist())}
    following, paid = (
        np.array([rows[tuple(s)] for s in next_states.tolist()]),
        reward(states, actions, next_states, terminated),
    )
    q = np.zeros((len(rows), 4))
    for _ in range(300):
        q = (paid + 0.99 * ~terminated * q.max(axis=1)[following]).reshape(-1, 4)
    return lambda state: int(rng.choice(np.flatnonzero((row := q[rows[tuple(state.tolist())]]) > row.max() - 1e-12)))


def value(seeds):
    """Ten optimal walks on one random map; then what a full planner loses on another, with that very reward."""
    for name in ("graded", "forbidding"):
        for learner in (rg.FullHorizonIRL, rg.RHIRL):
            losses, distances = [], []
            for seed in seeds:
                rng, env, new = np.random.default_rng(seed), random_map(2 * seed), random_map(2 * seed + 1)
                costs = rng.uniform(0, 0.1, 4) if name == "graded" else np.array([10.0, 10, 0, 10])
                walks = rg.collect(optimal_walker(env, known_reward(env, costs), rng), env, 10, seed)
                agent = learner(env, seed=seed, task="reach").fit(walks).transfer(new, rehearse=False)
                losses.append(100 * rg.value_difference(agent, known_reward(new, costs)).share)
                distances.append(rg.reward_distance(agent, known_reward(new, costs)))
            title = (
                f"{name}, {learner.__name__}: under 2% in {np.sum(np.less(losses, 2))}, median {np.median(losses):.1f}%"
            )
            show(title, percent_lost=losses, distance=distances)


def coverage(seeds):
    """How often the 95% bounds hold a known weight. The teacher draws its actions under a reward that is typical of the
    domain, in the states of scripted demonstrations."""
    for env in map(gym.make, (NAVIGATION, "RHIRLMountainCar-v0", LANDER)):
        covered, plain = [], partial(rg.RHIRL, env, rehearse=False, check=False)
        for seed in seeds:
            demos = rg.scripted_demos(env, seed=seed)
            steps = [rg.Episode([s], [a], fragment=True) for s, a in zip(demos.states, demos.actions, strict=True)]
            teacher = plain(seed=seed).fit(steps)
            drawn = teacher.predict(demos.states, deterministic=False)[0]
            steps = [rg.Episode([s], [a], fragment=True) for s, a in zip(demos.states, drawn, strict=True)]
            low, high = plain(seed=seed).fit(steps).weight_intervals().T
            covered.append(np.mean((low <= teacher.weights) & (teacher.weights <= high)))
        show(env.spec.id, covered=covered)


def sureness(seeds):
    """On the lander: how much it is sure of, and whether a sure sign flips under another seed."""
    env, weights, lines, flipped = gym.make(LANDER), [], [], []
    for seed in seeds:
        demos = rg.scripted_demos(env, seed=seed)
        agent, other = (rg.RHIRL(env, seed=each).fit(demos) for each in (seed, seed + 10_000))
        sure = agent.weight_intervals().prod(axis=1) > 0
        weights.append(sure.mean())
        lines.append(np.mean([each.sure for each in agent.explain().main]))
        flipped.append(np.sum(sure & (agent.weights * other.weights < 0)))
    show(LANDER, sure_weights=weights, sure_lines=lines, flipped=flipped)


def ppo(seeds):
    """PPO on the lander's learned reward alone."""
    env = gym.make(LANDER)
    for seed in seeds:
        agent = rg.RHIRL(env, seed=seed).fit(rg.scripted_demos(env, seed=seed))
        policy = rg.train_sb3("ppo", rg.LearnedReward(env, agent), seed, steps=600_000)
        result = rg.evaluate(policy, env, 200, seed)
        show(f"seed {seed}", success=[result.success_rate], obstacles=[result.mean_obstacles], cpu=[policy.cpu_seconds])


def demonstrations_needed(title, learner, lesson, seeds, most):
    """Until an agent scores 95%, with each further start drawn at random or suggested.

    A lesson gives an environment, a first demonstration, a teacher from a start, and a judge of an agent.
    """
    needed = {"random": [], "suggested": []}
    for seed in seeds:
        env, first, teach, judge = lesson(seed)
        begun = learner(env, seed=seed).fit([first])
        for way, counts in needed.items():
            rng, demos, agent = np.random.default_rng([seed, 7]), [first], begun
            while not (done := judge(agent) >= 0.95) and len(demos) < most:
                drawn = env.unwrapped.model.starts(rng, 1) if way == "random" else agent.suggest_starts(seed=len(demos))
                demos.append(teach(drawn[0]))
                agent = learner(env, seed=seed).fit(demos)
            counts.append(len(demos) + (not done))
    for way, counts in needed.items():
        figures = f"mean {np.mean(counts):.1f}, median {np.median(counts):g}, {counts}"
        print(f"{title}, {learner.__name__}, {way} starts ({most + 1} is never): {figures}", flush=True)


def maps(seeds):
    """From one walk on a map. The score is the share of trips on another map that hit no avoidable obstacle, and take
    at most a tenth and two steps longer than the best."""

    def lesson(make, seed):
        env, new = make(seed), much_yellow(seed + 10_000)
        best = rg.scripted_demos(new, starts=new.unwrapped.model.starts(np.random.default_rng([seed, 8]), 60))
        least = [new.unwrapped.model.move(walk.states, walk.actions)[2].sum() for walk in best]

        def judge(agent):
            result = rg.evaluate(agent.transfer(new), new, starts=[walk.states[0] for walk in best])
            return np.mean(
                result.successes
                & (result.obstacles <= least)
                & (result.steps <= [1.1 * len(walk) + 2 for walk in best])
            )

        def teach(start):
            return rg.scripted_demos(env, seed=seed + int(start @ [1000, 100_000]), starts=[start])[0]

        return env, teach(env.unwrapped.model.starts(np.random.default_rng([seed, 9]), 1)[0]), teach, judge

    for learner in (rg.FullHorizonIRL, rg.RHIRL):
        for make in (rare_colours, random_map):
            demonstrations_needed(make.__name__, learner, partial(lesson, make), seeds, 19)


def routes(seeds):
    """From one flight by waypoints to the pad. The score is the share of starts, anywhere, that fly it."""

    def lesson(seed):
        rng, style = draw("lander-waypoints", seed)
        env, route = lander.plan("lander-waypoints", rng)

        def teach(start):
            return perform(env, lander.Pilot(env, route, style, 1.5, rng), options={"state": start})

        trial = ModelTrial(env, 0.95, env.unwrapped.model.starts(rng, 100), route.judge)
        return env, lander.fly(env, route, route.takeoffs[0], style, 1.5, rng), teach, trial.score

    demonstrations_needed("waypoints", rg.RHIRL, lesson, seeds, 4)


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (coverage, sureness, value, ppo, maps, routes, full_horizon, neural, domains, intentions)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--sets", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PoorFitWarning)
    for part in arguments.parts:
        PARTS[part](range(arguments.first_seed, arguments.first_seed + arguments.sets))
