"""RHIRL with its defaults on stock Gymnasium environments, beside the cloning baselines, from scripted demonstrations.

    python benchmarks/gymnasium_envs.py [--rows CartPole,Taxi] [--sets 5] [--starts 30] [--seed 1000]

Every set has its own demonstrations, learner seed and starts. The defaults were chosen on seeds below 1000.
The LunarLander rows need Box2D, and others flappy-bird-gymnasium, highway-env, minigrid, ale-py,
gymnasium-robotics, minatar or mo-gymnasium.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

import rhirl_gym as rg

CLONERS = "tree", "logistic", "mlp"
TAXI = max(name for name in gym.registry if name.startswith("Taxi-"))


def balance(state):
    position, speed, angle, spin = state
    return int(0.1 * position + 0.3 * speed + 3 * angle + spin > 0)


def swing(state):
    return 2 * int(state[5] > state[4])


def rock(state):
    return 2 * int(state[1] > 0)


def five_torques():
    torques = np.linspace(-2, 2, 5, dtype=np.float32)[:, None]
    return gym.wrappers.TransformAction(gym.make("Pendulum-v1"), torques.__getitem__, gym.spaces.Discrete(5))


def swing_up(state):
    """Pump energy until the pendulum can be caught, then balance it."""
    cos, sin, spin = state
    lack = 15 * (1 - cos) - spin**2 / 2
    torque = -10 * np.arctan2(sin, cos) - 2 * spin if cos > 0.85 else np.sign(spin or 1) * lack
    return int(np.clip(np.round(torque), -2, 2)) + 2


def flappy_bird():
    return gym.make("flappy_bird_gymnasium:FlappyBird-v0", use_lidar=False, max_episode_steps=1000)


def flap(state):
    """Keep just above the bottom of the next gap."""
    pipes = state[:9].reshape(3, 3)
    return int(state[9] > pipes[np.argmax(pipes[:, 0] > 0.02), 2] - 0.085)


def fast_highway():
    return gym.make("highway_env:highway-fast-v0")


def overtake(cars):
    """Speed up on a clear lane, change to a clearer one, or brake. Rows are this car, then others relative to it."""
    lane, others = round(cars[0, 2] * 3), cars[1:][cars[1:, 0] > 0]

    def room(shift):
        there = others[(np.abs(others[:, 2] * 3 - shift) < 0.6) & (others[:, 1] > -0.04)]
        return there[:, 1].min(initial=1) if 0 <= lane + shift <= 2 else -1

    side = max((-1, 1), key=room)
    return 3 if room(0) > 0.25 else 1 + side if room(side) > max(room(0) + 0.05, 0.12) else 4


def empty_room():
    """The agent's own view of 7 x 7 cells, each of three numbers."""
    from minigrid.wrappers import ImgObsWrapper

    return gym.wrappers.FlattenObservation(ImgObsWrapper(gym.make("minigrid:MiniGrid-Empty-Random-6x6-v0")))


def to_the_green_cell(view):
    """Ahead is up, from cell (3, 6). Draw level with the goal, then turn to it; turn right to look for it."""
    for x, y in np.argwhere(view[::3].reshape(7, 7) == 8):
        return 2 if y < 6 else int(x > 3)
    return 1


def pong():
    return gym.make("ale_py:ALE/Pong-v5", obs_type="ram", max_episode_steps=1000)


def follow_the_ball(ram):
    lack = int(ram[54]) - int(ram[51]) - 5
    return 0 if abs(lack) < 5 or not ram[54] else 2 + (lack > 0)


def point_maze():
    return gym.make("gymnasium_robotics:PointMaze_Open-v3", continuing_task=False)


def to_the_goal(seen):
    return np.clip(10 * (seen["desired_goal"] - seen["achieved_goal"]) - seen["observation"][2:], -1, 1)


def space_invaders():
    """10 x 10 cells, each saying whether it holds the cannon, an alien, its heading, or a shot of either side."""
    from minatar.gym import BaseEnv

    spec = EnvSpec("SpaceInvaders", BaseEnv, max_episode_steps=200)
    return gym.make(spec, game="space_invaders", use_minimal_action_set=True)


def dodge_and_fire(cells):
    """The actions are wait, left, right and fire."""
    cannon = cells[9, :, 0].argmax()
    return (1 if cannon > 4 else 2) if cells[4:, cannon, 5].any() else 3


def reach(state):
    """Pull the fingertip toward the target, through the transposed Jacobian, and damp the joints."""
    first, second = np.arctan2(state[2:4], state[:2]).cumsum()
    outer = 0.11 * np.array([-np.sin(second), np.cos(second)])
    jacobian = np.array([outer + 0.1 * np.array([-np.sin(first), np.cos(first)]), outer])
    return np.clip(-25 * jacobian @ state[8:10] - 0.03 * state[6:8], -1, 1)


def gathering():
    """Gold and a gem pay once they are brought home, and enemies may kill."""
    from mo_gymnasium import make, wrappers

    return wrappers.LinearReward(make("resource-gathering-v0"), np.ones(3))


def fetch_gold(state):
    """Round by the left, where there is no enemy. The actions are up, down, left and right."""
    row, column, has_gold = state[:3]
    if column == 2:
        return 2
    return 3 if row == (4 if has_gold else 0) else int(has_gold)


def stand_on_17(hand):
    return int(hand[0] < (18 if hand[2] else 17 if hand[1] > 6 or hand[1] == 1 else 13))


def best_by_table(env):
    """Value iteration on the table's own rewards, which only a demonstrator may read."""
    table, values = env.unwrapped.P, np.zeros(env.observation_space.n)
    rows = [(s, a, *outcome) for s in table for a in table[s] for outcome in table[s][a]]
    states, actions, chances, arrivals, rewards, ended = map(np.array, zip(*rows, strict=True))
    for _ in range(1000):
        q = np.zeros((len(values), env.action_space.n))
        np.add.at(q, (states, actions), chances * (rewards + 0.99 * values[arrivals] * ~ended))
        values = q.max(axis=1)
    return lambda state: q[state].argmax()


def lunar_heuristic(env):
    from gymnasium.envs.box2d.lunar_lander import heuristic

    return partial(heuristic, env)


class Row(NamedTuple):
    env_id: str | Callable
    """Or a function that makes the environment."""
    demonstrator: Callable
    """Gives the policy for an environment."""
    episodes: int = 1
    noise: float = 0.0
    figure: str = "mean_return"
    settings: Mapping = {}
    options: Mapping = {}
    starts: int | None = None
    ends: bool | None = None
    """If given, demonstrations are redone until all do the task: reach an ending, or never do."""


_table = partial(Row, demonstrator=best_by_table, episodes=10, figure="success_rate")
ROWS = {
    "CartPole": Row("CartPole-v1", lambda _: balance, noise=0.2, ends=False),
    "Acrobot": Row("Acrobot-v1", lambda _: swing, noise=0.2, ends=True),
    "Acrobot hurry": Row("Acrobot-v1", lambda _: swing, noise=0.2, ends=True, options={"hurry": True}),
    "MountainCar": Row("MountainCar-v0", lambda _: rock, noise=0.2, ends=True),
    "MountainCar hurry": Row("MountainCar-v0", lambda _: rock, noise=0.2, ends=True, options={"hurry": True}),
    "Pendulum": Row(five_torques, lambda _: swing_up, 3),
    "Blackjack": Row("Blackjack-v1", lambda _: stand_on_17, 100, starts=5000),
    "Flappy Bird": Row(flappy_bird, lambda _: flap, 3),
    "highway-fast": Row(fast_highway, lambda _: overtake, 8, starts=10),
    "MiniGrid": Row(empty_room, lambda _: to_the_green_cell, 8, ends=True),
    "Pong": Row(pong, lambda _: follow_the_ball, 3, starts=8),
    "PointMaze": Row(point_maze, lambda _: to_the_goal, 3, ends=True),
    "SpaceInvaders": Row(space_invaders, lambda _: dodge_and_fire, 3),
    "Reacher": Row("Reacher-v5", lambda _: reach, 3),
    "Gathering": Row(gathering, lambda _: fetch_gold, 2, noise=0.05, ends=True),
    "FrozenLake8x8": _table("FrozenLake8x8-v1"),
    "FrozenLake8x8 firm": _table("FrozenLake8x8-v1", settings={"is_slippery": False}),
    "CliffWalking": _table("CliffWalking-v1"),
    "CliffWalking slippery": _table("CliffWalkingSlippery-v1", figure="mean_return"),
    "Taxi": _table(TAXI),
    "FrozenLake8x8 no table": _table("FrozenLake8x8-v1", options={"model": "learned"}),
    "Taxi no table": _table(TAXI, options={"model": "learned"}),
    **{f"LunarLander {n}": Row("LunarLander-v3", lunar_heuristic, n, ends=True) for n in (1, 3, 10)},
}


def fumbling(policy, noise, n_actions, seed):
    rng = np.random.default_rng(seed)
    return lambda state: int(rng.integers(n_actions)) if rng.random() < noise else policy(state)


def demonstrations(row, env, seed):
    for attempt in count(seed, 100_000):
        demos = rg.collect(row.demonstrator(env), env, row.episodes, attempt, row.noise)
        crashed = row.env_id == "LunarLander-v3" and not all(episode.observations[-1, 6:].all() for episode in demos)
        if not crashed and all(row.ends in (None, episode.terminated) for episode in demos):
            return demos


def measure(row, seeds, starts):
    """Each column's figure for each set."""
    env = row.env_id() if callable(row.env_id) else gym.make(row.env_id, **row.settings)
    columns = defaultdict(list)
    policy = row.demonstrator(env)
    for seed in seeds:
        demos = demonstrations(row, env, seed)
        with warnings.catch_warnings(action="ignore", category=rg.PoorFitWarning):
            agent = rg.RHIRL(env, seed=seed, **row.options).fit(demos)
        players = {"demonstrator": fumbling(policy, row.noise, env.action_space.n, seed) if row.noise else policy}
        players["RHIRL"] = agent
        players |= {name: rg.BehaviorCloning(env, name, seed=seed).fit(demos) for name in CLONERS}
        for name, player in players.items():
            columns[name].append(getattr(rg.evaluate(player, env, row.starts or starts, seed), row.figure))
        columns["warned"].append(bool(agent.report.warnings))
        columns["steps"].append(agent.report.env_steps)
        columns["seconds"].append(agent.report.cpu_seconds)
    return columns


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", default=",".join(ROWS))
    parser.add_argument("--sets", type=int, default=5)
    parser.add_argument("--starts", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    names = "Demonstrator", "RHIRL (range)", *CLONERS, "Environment steps", "Longest fit, CPU s", "Warned"
    print(f"| Mean of {options.sets} sets | {' | '.join(names)} |\n|---|{'---|' * len(names)}")
    for name in options.rows.split(","):
        columns = measure(ROWS[name], range(options.seed, options.seed + options.sets), options.starts)
        steps, seconds, warned = map(columns.pop, ("steps", "seconds", "warned"))
        digits = 2 if abs(np.mean(columns["demonstrator"])) <= 1 else 0
        cells = {column: f"{np.mean(values):.{digits}f}" for column, values in columns.items()}
        cells["RHIRL"] += f" ({min(columns['RHIRL']):.{digits}f} to {max(columns['RHIRL']):.{digits}f})"
        print(
            f"| {name} | {' | '.join(cells.values())} | {np.mean(steps):,.0f} | {max(seconds):.1f} | {sum(warned)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
