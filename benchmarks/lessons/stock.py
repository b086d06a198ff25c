"""Lessons in Gymnasium's own environments."""

from collections import deque
from dataclasses import dataclass
from functools import partial
from itertools import product

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import rhirl_gym as rg
from benchmarks.lessons.trials import Agent, Lesson, Policy, Result, Trial, draw, lockstep, passing, perform, scripted


@dataclass
class ReturnTrial(Trial):
    """The mean return from the environment's own starts. An episode does the lesson if it reaches the bar."""

    seeds: list[int]

    def run(self, agent: Agent) -> Result:
        lanes = [gym.make(self.env.spec) for _ in self.seeds]
        starts = np.array([lane.reset(seed=seed)[0] for lane, seed in zip(lanes, self.seeds, strict=True)])
        returns, ended = np.zeros(len(lanes)), np.zeros(len(lanes), bool)

        def step(states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            states = states.copy()
            for i in np.flatnonzero(~ended):
                states[i], reward, ended[i], _, _ = lanes[i].step(int(actions[i]))
                returns[i] += reward
            return states, ended

        lockstep(agent, starts, step, self.env.spec.max_episode_steps)
        return Result(float(returns.mean()), float(np.mean(returns >= self.bar)))


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def _by_return(env: gym.Env, tries: list[rg.Episode], bar: float, about: str, rng: np.random.Generator) -> Lesson:
    trial = ReturnTrial(env, bar, [_seed(rng) for _ in range(20)])
    return Lesson(env, scripted(env, tries), {"anywhere": trial}, f"{about}: {[len(each) for each in tries]} steps")


def _beginner(style: str, skill: float, rng: np.random.Generator) -> Policy:
    """Watches the pole and never the cart. "smooth" sees late, "noisy" errs, and "keyboard" holds keys.

    At skill 0 it holds any key until the pole falls; at skill 1 it lasts about a hundred steps.
    """
    delay, errors, hold = {"smooth": (3, 0.25, 1), "noisy": (0, 0.55, 1), "keyboard": (1, 0.12, 3)}[style]
    seen: deque[np.ndarray] = deque(maxlen=delay + 1)
    held: deque[int] = deque()
    foresight = rng.uniform(0.15, 0.4)

    def press(state: np.ndarray) -> int:
        seen.append(state)
        if not held:
            _, _, angle, spin = seen[0]
            frozen = rng.random() < (1 - skill) ** 3
            action = rng.integers(2) if frozen or rng.random() < errors else angle + foresight * spin > 0
            held.extend([int(action)] * (rng.integers(4, 12) if frozen else rng.integers(1, hold + 1)))
        return held.popleft()

    return press


def pole_falls(seed: int) -> Lesson:
    """Three to five tries of 25 to 150 steps, all of which drop the pole."""
    rng, style = draw("pole-falls", seed)
    env = gym.make("CartPole-v1")

    def attempt() -> rg.Episode:
        return perform(env, _beginner(style, rng.uniform(0.7, 1), rng), seed=_seed(rng))

    def fell(episode: rg.Episode) -> bool:
        return episode.terminated and 25 <= len(episode) <= 150 and abs(episode.observations[-1, 0]) < 2.4

    return _by_return(env, [passing(attempt, fell) for _ in range(rng.integers(3, 6))], 450, style, rng)


def pole_all_tries(seed: int) -> Lesson:
    """Every try of a beginner who starts at about ten steps and improves."""
    rng, style = draw("pole-all-tries", seed)
    env, count = gym.make("CartPole-v1"), rng.integers(20, 61)
    skills = 1 - np.exp(-np.arange(count) / (count * rng.uniform(0.2, 0.4)))
    tries = [perform(env, _beginner(style, skill, rng), seed=_seed(rng)) for skill in skills]
    return _by_return(env, tries, 450, style, rng)


def touchdown(seed: int) -> Lesson:
    """Three flights of Gymnasium's heuristic, each stopped 3 to 15 frames after both legs are down."""
    from gymnasium.envs.box2d.lunar_lander import heuristic

    rng, _ = draw("touchdown", seed)
    env, flights = gym.make("LunarLander-v3"), []
    scored = gym.wrappers.RecordEpisodeStatistics(env)
    while len(flights) < 3:
        flight = perform(scored, partial(heuristic, env), seed=_seed(rng))
        down = flight.observations[:, 6:].all(axis=1)
        stop = down.argmax() + rng.integers(3, 16)
        if scored.return_queue[-1] >= 200 and down.any() and stop < len(flight):
            flights.append(rg.Episode(flight.observations[: stop + 1], flight.actions[:stop]))
    return _by_return(env, flights, 200, "heuristic", rng)


class Lake:
    """A FrozenLake map, with its best policy and that policy's chance of the goal within the step limit."""

    def __init__(self, rows: list[str], slippery: bool) -> None:
        self.env = gym.make("FrozenLake-v1" if len(rows) == 4 else "FrozenLake8x8-v1", desc=rows, is_slippery=slippery)
        self.rows, cells = rows, "".join(rows)
        self.start, self.goal = cells.index("S"), cells.index("G")
        self.final = np.array([cell in "GH" for cell in cells])
        self.chances = np.zeros((len(cells), 4, len(cells)))
        for state, action in product(range(len(cells)), range(4)):
            for chance, arrival, _, _ in self.env.unwrapped.P[state][action]:
                self.chances[state, action, arrival] += chance
        self.policy = max(map(self._solve, (0.9, 0.97, 0.99, 0.999)), key=self.success)
        self.best = self.success(self.policy)

    def _solve(self, discount: float) -> np.ndarray:
        values = np.zeros(len(self.final))
        for _ in range(500):
            values[self.goal] = 1
            q = discount * self.chances @ values
            values = q.max(axis=1)
        return q.argmax(axis=1)

    def success(self, policy: np.ndarray) -> float:
        moves = self.chances[np.arange(len(policy)), policy]
        return float(np.linalg.matrix_power(moves, self.env.spec.max_episode_steps)[self.start, self.goal])

    def reached(self, episode: rg.Episode) -> bool:
        return episode.observations[-1, 0] == self.goal

    def walk(self, noise: float, rng: np.random.Generator) -> rg.Episode:
        def act(state: int) -> int:
            return int(rng.integers(4) if rng.random() < noise else self.policy[state])

        return perform(self.env, act, seed=_seed(rng))


@dataclass
class LakeTrial(Trial):
    """The chance of reaching the goal, as a share of the best policy's."""

    lake: Lake
    warning_suffices: bool = False

    def run(self, agent: Agent) -> Result:
        lake, rng = self.lake, np.random.default_rng(0)
        bounds = lake.chances.cumsum(axis=2)

        def step(states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            arrived = (bounds[states, actions] > rng.random((len(states), 1))).argmax(axis=1)
            return arrived, lake.final[arrived]

        starts = np.full(2000 if lake.chances[~lake.final].max(axis=2).min() < 1 else 1, lake.start)
        success = np.mean([*map(lake.reached, lockstep(agent, starts, step, self.env.spec.max_episode_steps))])
        share = min(float(success) / lake.best, 1.0) if lake.best else 0.0
        return Result(share, share)


def _moved(lake: Lake, slippery: bool, rng: np.random.Generator) -> Lake | None:
    """The goal far from the start and off the old way, if there is such a cell. The old goal is ice or a hole."""
    size = len(lake.rows)
    for cell in rng.permutation(np.flatnonzero(~lake.final)):
        cells = list("".join(lake.rows))
        cells[lake.goal], cells[cell] = rng.choice(["F", "H"]), "G"
        rows = ["".join(row) for row in np.reshape(cells, (size, size))]
        if size - 1 <= sum(divmod(cell, size)) <= 2 * size - 3:
            moved = Lake(rows, slippery)
            if moved.best >= 0.4 and moved.success(lake.policy) < 0.6 * moved.best:
                return moved
    return None


def frozen_lake(size: int, slippery: bool, seed: int) -> Lesson:
    """Two to five walks on a random map, taken as they come, of which at least one reaches the goal."""
    rng, style = draw(f"lake-{size}-{slippery}", seed)
    while True:
        lake = Lake(generate_random_map(size, 0.8, _seed(rng)), slippery)
        if lake.best >= 0.4 and lake.final.sum() >= 3 and (moved := _moved(lake, slippery, rng)):
            break
    noise, count = {"smooth": 0.0, "noisy": 0.3, "keyboard": 0.15}[style] / (3 if slippery else 1), rng.integers(2, 6)
    while not any(map(lake.reached, walks := [lake.walk(noise, rng) for _ in range(count)])):
        pass
    trials = {"anywhere": LakeTrial(lake.env, 0.9, lake), "transfer": LakeTrial(moved.env, 0.9, moved, True)}
    about = f"{noise:.0%} random: {sum(map(lake.reached, walks))} of {count} reach the goal; best {lake.best:.2f}"
    return Lesson(lake.env, scripted(lake.env, walks), trials, about)


LESSONS = {
    "pole-falls": pole_falls,
    "pole-all-tries": pole_all_tries,
    "lake-4-firm": partial(frozen_lake, 4, False),
    "lake-4-slippery": partial(frozen_lake, 4, True),
    "lake-8-firm": partial(frozen_lake, 8, False),
    "lake-8-slippery": partial(frozen_lake, 8, True),
    "box2d-touchdown": touchdown,
}
