"""Training the network in rounds, choosing it by its own match, and telling the truth about it."""

import importlib.util
from collections import Counter
from contextlib import closing
from functools import partial

import gymnasium as gym
import numpy as np

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.config import step_limit
from rhirl_gym.envs.offered import model_of
from rhirl_gym.envs.vocabulary import plain_names
from rhirl_gym.learning.amortised import reward
from rhirl_gym.learning.amortised.judging import Verdict, judge
from rhirl_gym.learning.amortised.lanes import LANES, Lanes, scatter
from rhirl_gym.learning.amortised.policy import Network, act
from rhirl_gym.learning.amortised.track import Track
from rhirl_gym.learning.report import Report
from rhirl_gym.progress import Progress
from rhirl_gym.rewards.basis import state_names
from rhirl_gym.spaces import Spaces
from rhirl_gym.threads import one_torch_thread

ROUND_STEPS, LEAST_ROUNDS = 3400, 20
"""A small budget gets shorter rounds, not fewer."""
SNAPSHOTS, TRIAL_EPISODES = 3, 5
GOOD_MATCH = 0.8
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
    env: gym.Env, track: Track, weights: np.ndarray | None, budget: int, seed: int, report: Report, progress: Progress
) -> Network:
    """The best of the clone that it starts from and a few late snapshots, by the time `report` counts `budget` steps.

    Without the reward's `weights` [D], it infers them.
    """
    if not has_torch():
        raise ImportError('this needs torch: pip install "rhirl_gym[neural]"')
    length = min(step_limit(env) or 2**31, (3 if track.ends else 2) * int(track.lengths.max()))
    episodes = LANES if track.ends else TRIAL_EPISODES  # crashes are rare, and these episodes short
    spent = report.env_steps + ((SNAPSHOTS + 1) * episodes + LANES) * length
    if budget < (least := spent + 10 * LANES * LEAST_ROUNDS):
        raise TooFewSteps(
            f"with episodes of {length:,} steps, practice_steps must be at least {least:,}; got {budget:,}"
        )
    rng, names = np.random.default_rng(seed), list(variables(env).values())
    with closing(Lanes(env, track, length, rng)) as lanes:

        def tried(network: Network, seeds: list[int]) -> list[Verdict]:
            return [
                judge(track, *episode, length, names) for episode in lanes.trial(partial(act, network.layers), seeds)
            ]

        finalists = _practised(lanes, track, weights, budget - spent, seed, progress)
        seeds = rng.integers(2**31, size=episodes + LANES).tolist()
        best = min(finalists, key=lambda network: sum(cost for cost, _ in tried(network, seeds[:episodes])))
        report.notes += ["Practice did not improve on cloning, so it is the clone."] * (best is finalists[0])
        _conclude(tried(best, seeds[episodes:]), report)
    report.env_steps += lanes.steps_taken
    return best


def _practised(
    lanes: Lanes, track: Track, weights: np.ndarray | None, steps: int, seed: int, progress: Progress
) -> list[Network]:
    """The clone, and then the snapshots."""
    import torch

    from rhirl_gym.learning.amortised.networks import Networks, layers

    rounds = max(steps // ROUND_STEPS, LEAST_ROUNDS)
    kept = {rounds - 1 - rounds * number // (4 if track.ends else 8) for number in range(SNAPSHOTS)}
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


def _conclude(verdicts: list[Verdict], report: Report) -> None:
    faults = Counter(fault for _, fault in verdicts if fault)
    report.match = (len(verdicts) - faults.total()) / len(verdicts)
    report.notes.append(f"It follows the demonstrations from {report.match:.0%} of {len(verdicts)} fresh starts.")
    if report.match < GOOD_MATCH:
        report.warnings.append(
            f"the match is poor: it follows the demonstrations from only {report.match:.0%} of fresh starts; most "
            f"often, {faults.most_common(1)[0][0]}. Add demonstrations from other starts, or try another seed."
        )
