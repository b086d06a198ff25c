"""Training the network in rounds, within a budget of steps."""

import importlib.util
import math
from contextlib import closing
from functools import partial

import gymnasium as gym
import numpy as np

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.config import step_limit
from rhirl_gym.envs.offered import model_of
from rhirl_gym.envs.vocabulary import plain_names
from rhirl_gym.learning.amortised import reward
from rhirl_gym.learning.amortised.lanes import LANES, Lanes, scatter
from rhirl_gym.learning.amortised.policy import Network, act
from rhirl_gym.learning.amortised.track import Track
from rhirl_gym.learning.amortised.trials import Trials
from rhirl_gym.learning.report import Report
from rhirl_gym.progress import Progress
from rhirl_gym.rewards.basis import state_names
from rhirl_gym.spaces import Spaces
from rhirl_gym.threads import one_torch_thread

ROUND_STEPS, LEAST_ROUNDS = 3400, 20
"""A small budget gets shorter rounds, not fewer."""
FINALISTS = 6
"""The clone that it starts from, and late snapshots."""
TRIALS_SHARE = 0.2
"""Of the budget, at least, for choosing among the finalists and checking the winner."""
OPENING = 30
"""The most steps over which the environment's starts are seen to scatter."""


class TooFewSteps(ValueError):
    """The budget does not pay for the rounds and the trials."""


def has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


def track_of(env: gym.Env, demos: Demos, seed: int, report: Report) -> Track:
    """A trip to an ending passes each place once, so it understates a variable's spread; other starts make that up."""
    ranges = Spaces.of(env).ranges
    assert ranges
    if not (track := Track.of(demos, ranges)).ends:
        return track
    actions = max(demos, key=len).actions
    spread, steps = scatter(env, actions[: min(OPENING, len(actions) // 10)], np.random.default_rng([seed, 1]))
    report.env_steps += steps
    return Track.of(demos, ranges, spread)


def lesson(track: Track) -> str:
    return f"The lesson is to move as the demonstrations do{', and to end as they do' * track.ends}."


def variables(env: gym.Env) -> dict[str, str]:
    """Each state variable's name, with everyday words for it."""
    plain = plain_names(env)
    return {name: plain.get(name, name) for name in state_names(model_of(env), Spaces.of(env))}


def train(
    env: gym.Env,
    track: Track,
    weights: np.ndarray | None,
    budget: int,
    seed: int,
    report: Report,
    progress: Progress,
    most_practice: float = math.inf,
) -> Network:
    """The best of the finalists, by the time `report` counts `budget` steps.

    Without the reward's `weights` [D], it infers them.
    """
    if not has_torch():
        raise ImportError('this needs torch: pip install "rhirl_gym[neural]"')
    length, episodes = _length(env, track), 6 if track.ends else 3  # crashes are rare, and trips short
    for_trials = (FINALISTS * episodes + LANES) * length
    if budget < (least := report.env_steps + for_trials + 10 * LANES * LEAST_ROUNDS):
        raise TooFewSteps(
            f"with episodes of {length:,} steps, practice_steps must be at least {least:,}; got {budget:,}"
        )
    rng, budget = np.random.default_rng(seed), budget - report.env_steps
    with closing(Lanes(env, track, length, rng)) as lanes:
        practice = int(min(budget - for_trials, (1 - TRIALS_SHARE) * budget, most_practice))
        finalists = _practised(lanes, track, weights, practice, seed, progress)
        trials, left = Trials(lanes, list(variables(env).values())), budget - lanes.steps_taken
        starts = min(left // length - FINALISTS * episodes, 2 * LANES)
        best = trials.race(finalists, episodes, left - starts * length, rng)
        report.notes += ["Practice did not improve on cloning, so it is the clone."] * (best is finalists[0])
        trials.conclude(best, rng.integers(2**31, size=starts).tolist(), report)
    report.env_steps += lanes.steps_taken
    return best


def worst_starts(env: gym.Env, network: Network, count: int, seed: int) -> np.ndarray:
    """The environment's own starts [count, D] from which the network does worst."""
    rng = np.random.default_rng([seed, 4])
    with closing(Lanes(env, network.track, _length(env, network.track), rng)) as lanes:
        return Trials(lanes, list(variables(env).values())).worst_starts(network, count, rng)


def _length(env: gym.Env, track: Track) -> int:
    """The most steps of an episode."""
    return min(step_limit(env) or 2**31, (3 if track.ends else 2) * int(track.lengths.max()))


def _practised(
    lanes: Lanes, track: Track, weights: np.ndarray | None, steps: int, seed: int, progress: Progress
) -> list[Network]:
    """The clone, and then the snapshots."""
    import torch

    from rhirl_gym.learning.amortised.networks import Networks, layers

    rounds = max(steps // ROUND_STEPS, LEAST_ROUNDS)
    kept = {rounds - 1 - rounds * number // (8 if track.ends else 16) for number in range(FINALISTS - 1)}
    with one_torch_thread(), torch.random.fork_rng():
        torch.manual_seed(seed)
        networks = Networks(track, reward.prior(track) if weights is None else weights)
        policies = [layers(networks.policy)]
        for number in range(rounds):
            progress("practising", number, rounds)
            explorer = layers(networks.steady if number % 2 else networks.policy)
            networks.fit_model(lanes.explore(partial(act, explorer), steps // rounds), number / rounds)
            if weights is None and number % 4 == 0 and number <= min(kept):  # the snapshots serve one reward
                networks.weights = reward.likeliest(reward.prior(track), networks.about_demonstrations())
            networks.fit_policy(number / rounds)
            if number in kept:
                policies.append(layers(networks.steady))
        effects = reward.effects(networks.weights, networks.about_policy()[:, 1:])  # the policy's own mostly wins
    progress("practising", rounds, rounds)
    return [Network(track, policy, networks.weights, effects) for policy in policies]
