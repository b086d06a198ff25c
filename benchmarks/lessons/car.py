"""Mountain car lessons, each from two drives that never reach the flag."""

from collections import deque
from collections.abc import Callable

import gymnasium as gym
import numpy as np

import rhirl_gym as rg
from benchmarks.lessons.trials import STARTS, Judge, Lesson, ModelTrial, Policy, draw, passing, perform, scripted

CAR = "RHIRLMountainCar-v0"
BACKWARD, COAST, FORWARD = range(3)
WALL, FLOOR = -1.2, -np.pi / 6


def _energy(env: gym.Env, x: float, v: float) -> float:
    return v**2 / 2 + env.unwrapped.model.gravity / 3 * (np.sin(3 * x) + 1)


def driver(env: gym.Env, reach: float, style: str, rng: np.random.Generator) -> Callable[[np.ndarray], int | None]:
    """Pumps or brakes until the car would swing back as far as `reach`, and stops the recording at the wall."""
    wanted = _energy(env, reach, 0)
    seen: deque[np.ndarray] = deque(maxlen=int(rng.integers(3, 6)) if style == "keyboard" else 1)
    held = deque([COAST] * (rng.integers(3, 15) if style == "keyboard" else 0))

    def drive(state: np.ndarray) -> int | None:
        seen.append(state)
        if state[0] <= WALL:
            return None
        if style == "noisy" and rng.random() < 0.15:
            return int(rng.integers(3))
        if not held:
            x, v = seen[0]
            lack, heading = 1 - _energy(env, x, v) / wanted, np.sign(v or FLOOR - x)
            action = COAST + int(heading * np.sign(lack) * (abs(lack) > 0.08))
            held.extend([action] * (rng.integers(2, 7) if style == "keyboard" else 1))
        return held.popleft()

    return drive


def _lesson(env: gym.Env, teacher: Callable[[], Policy], judge: Judge, about: str, rng: np.random.Generator) -> Lesson:
    def drive() -> rg.Episode:
        return perform(env, teacher(), rng.integers(350, 500), seed=int(rng.integers(2**31)))

    trials = {
        "near": ModelTrial(env, 0.98, env.unwrapped.model.starts(rng, STARTS), judge),
        "anywhere": ModelTrial(env, 0.98, rng.uniform((-0.95, -0.02), (-0.1, 0.02), (STARTS, 2)), judge),
    }
    return Lesson(env, scripted(env, [passing(drive, judge) for _ in range(2)]), trials, about)


def _world(rng: np.random.Generator) -> gym.Env:
    return gym.make(CAR, force=rng.uniform(0.0008, 0.0012), gravity=rng.uniform(0.0022, 0.0028))


def reached_the_wall(episode: rg.Episode) -> bool:
    """The slope is too steep to rest against the wall, so touching it is enough, if the flag never follows."""
    return not episode.terminated and episode.observations[:, 0].min() <= WALL + 0.02


def wall(seed: int) -> Lesson:
    rng, style = draw("wall", seed)
    env, reach = _world(rng), WALL - rng.uniform(0.08, 0.2)
    return _lesson(env, lambda: driver(env, reach, style, rng), reached_the_wall, style, rng)


def swing(seed: int) -> Lesson:
    rng, style = draw("swing", seed)
    env, amplitude = _world(rng), rng.uniform(0.3, 0.52)

    def judge(episode: rg.Episode) -> bool:
        """Each of the last two stretches of 100 steps swings both ways, about as far as the teacher meant to."""
        if episode.terminated or len(episode) < 200:
            return False
        stretches = episode.observations[-200:, 0].reshape(2, 100) - FLOOR
        return bool((np.abs(np.array([stretches.max(axis=1), -stretches.min(axis=1)]) / amplitude - 1) < 0.25).all())

    return _lesson(
        env, lambda: driver(env, FLOOR - amplitude, style, rng), judge, f"{style}: {amplitude:.2f} each way", rng
    )


LESSONS = {"car-wall": wall, "car-swing": swing}
