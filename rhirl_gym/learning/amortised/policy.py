"""Training the network in rounds, choosing it by its own match, and running it without torch."""

from contextlib import closing
from functools import partial

import gymnasium as gym
import numpy as np

from rhirl_gym.arrays import Arrays
from rhirl_gym.envs.config import step_limit
from rhirl_gym.learning.amortised.lanes import LANES, Lanes
from rhirl_gym.learning.amortised.track import Track
from rhirl_gym.learning.report import Report
from rhirl_gym.progress import Progress
from rhirl_gym.threads import one_torch_thread

ROUND_STEPS, LEAST_ROUNDS = 4000, 20
"""A small budget gets shorter rounds, not fewer."""
SNAPSHOTS, TRIAL_EPISODES = 3, 4
GOOD_MATCH = 0.8


def act(layers: Arrays, states: np.ndarray) -> np.ndarray:
    """Actions [N, K] that span -1 to 1, in standardised states [N, D], whose far values are drawn in."""
    signal = 4 * np.arcsinh(states / 4)
    for depth in range(len(layers)):
        signal = signal * (1 + np.tanh(signal / 2)) / 2 if depth else signal  # SiLU
        signal = signal @ layers[f"layer{depth}"][:-1] + layers[f"layer{depth}"][-1]
    return np.tanh(signal)


def trial_length(env: gym.Env, track: Track) -> int:
    return min(step_limit(env) or 2**31, 2 * int(track.lengths.max()))


def train(env: gym.Env, track: Track, budget: int, seed: int, report: Report, progress: Progress) -> Arrays:
    """The best of the clone that it starts from and a few late snapshots, in at most `budget` steps."""
    import torch

    from rhirl_gym.learning.amortised.networks import Networks, layers

    rng, length = np.random.default_rng(seed), trial_length(env, track)
    trying = ((SNAPSHOTS + 1) * TRIAL_EPISODES + LANES) * length
    if budget < (least := trying + 10 * LANES * LEAST_ROUNDS):
        raise ValueError(
            f"with episodes of {length:,} steps, practice_steps must be at least {least:,}; got {budget:,}"
        )
    rounds = max((budget - trying) // ROUND_STEPS, LEAST_ROUNDS)
    kept = {rounds - 1 - rounds * number // 8 for number in range(SNAPSHOTS)}
    with one_torch_thread(), torch.random.fork_rng(), closing(Lanes(env, track, rng)) as lanes:
        torch.manual_seed(seed)
        networks = Networks(track)
        finalists = [layers(networks.policy)]
        for number in range(rounds):
            progress("practising", number, rounds)
            explorer = layers(networks.steady if number % 2 else networks.policy)
            networks.learn(lanes.explore(partial(act, explorer), (budget - trying) // rounds), number / rounds)
            if number in kept:
                finalists.append(layers(networks.steady))
        seeds = rng.integers(2**31, size=TRIAL_EPISODES + LANES).tolist()
        costs = [
            np.mean(lanes.trial(partial(act, one), seeds[:TRIAL_EPISODES], length), axis=0)[0] for one in finalists
        ]
        best = finalists[int(np.argmin(costs))]
        report.match = float(np.mean(lanes.trial(partial(act, best), seeds[TRIAL_EPISODES:], length), axis=0)[1])
    progress("practising", rounds, rounds)
    report.env_steps += lanes.steps_taken
    report.notes += ["Practice did not improve on cloning, so it is the clone."] * (best is finalists[0])
    report.notes.append(f"It follows the demonstrations from {report.match:.0%} of {LANES} fresh starts.")
    if report.match < GOOD_MATCH:
        report.warnings.append(
            f"the match is poor: it follows the demonstrations from only {report.match:.0%} of fresh starts. Add "
            "demonstrations from other starts, or raise practice_steps."
        )
    return best
