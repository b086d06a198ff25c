"""Comparing two rewards: up to shaping and scale (STARC), and by what planning on the one loses of the other."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.learning.world import World
from rhirl_gym.models.dynamics import SAMPLES
from rhirl_gym.planning.meshes import Listing
from rhirl_gym.rollouts.record import at_random
from rhirl_gym.spaces import Spaces

Pay = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""States [N, D], actions [N], next states [N, D] and terminated [N] give rewards [N]."""

MOST_GAMMA = 0.999
STARTS, PROBES, TRIES = 500, 100, 4
TAIL = 1e-3
"""A sampled return is cut where the discount has fallen to this."""


class ValueDifference(NamedTuple):
    """Expected discounted returns under the true reward, from the environment's starts."""

    optimal: float
    achieved: float
    """By the policy that is optimal for the learned reward."""

    @property
    def loss(self) -> float:
        """The expected value difference."""
        return self.optimal - self.achieved

    @property
    def share(self) -> float:
        """The loss, as a share of the optimal value's size."""
        return self.loss / abs(self.optimal) if self.optimal else math.inf if self.loss else 0.0


def reward_distance(
    first: Any, second: Any, env: gym.Env | None = None, *, gamma: float = 0.99, seed: int = 0
) -> float:
    """From 0, for rewards that differ only in potential shaping and scale, to 1, for opposite ones.

    This is STARC (Skalse et al., 2024): half the distance between the rewards' advantages under random actions,
    each scaled to unit length. It is exact on a finite model, and otherwise estimated from rollouts in the model.

    Each reward is an agent, or a function of a batch of states, actions, next states and terminated. Two functions
    need `env`. A function's ending stops the reward, whereas an agent's is paid for ever, as in its lookahead.
    """
    world, pays = _posed((first, second), env, gamma, seed)
    if world.finite:
        table = _Table(world, gamma)
        q = [table.q_values(table.expected(pay), lambda q: q.mean(axis=1))[table.acted_in] for pay in pays]
    else:
        q = list(_sampled_q_values(world, pays, gamma, seed))
    a, b = (_unit(each - each.mean(axis=1, keepdims=True), float(np.linalg.norm(each))) for each in q)
    return float(np.linalg.norm(a - b) / 2)


def value_difference(
    learned: Any, true: Any, env: gym.Env | None = None, *, gamma: float = 0.99, seed: int = 0
) -> ValueDifference:
    """What a full planner loses of the `true` reward by planning on the `learned` one. The model must be finite.

    The rewards are as for `reward_distance`. Actions that tie under the learned reward are taken equally often.
    """
    world, pays = _posed((learned, true), env, gamma, seed)
    if not world.finite:
        raise ValueError("the value difference needs a model that lists its states; reward_distance takes any")
    table = _Table(world, gamma)
    planned, paid = map(table.expected, pays)
    q = table.q_values(planned, lambda q: q.max(axis=1))
    best = q >= q.max(axis=1, keepdims=True) - 1e-10 * np.abs(q).max()
    policy = best / best.sum(axis=1, keepdims=True)
    starts = table.listing.numbers(world.in_model(np.random.default_rng(seed)).starts(STARTS))
    backups = (lambda q: q.max(axis=1)), (lambda q: (policy * q).sum(axis=1))
    return ValueDifference(*(float(backup(table.q_values(paid, backup))[starts].mean()) for backup in backups))


class _Table:
    """Every outcome of every action of a finite model."""

    def __init__(self, world: World, gamma: float) -> None:
        assert world.dynamics.states is not None
        self.listing, self._gamma = Listing(world.dynamics.states), gamma
        states, actions = world.dynamics.every_action(self.listing.states)
        next_states, terminated, probs = world.dynamics.outcomes(states, actions)
        shape = len(self.listing.states), world.dynamics.n_actions, len(next_states) // len(states)
        states, actions = states.repeat(shape[2], axis=0), actions.repeat(shape[2])
        self._steps = states, actions, next_states, terminated
        self._probs = np.ones(shape) if probs is None else probs.reshape(shape)
        self._odds = gamma * self._probs * ~terminated.reshape(shape)
        self._successors = self.listing.numbers(np.where(terminated[:, None], states, next_states)).reshape(shape)
        self.acted_in = np.unique(self._successors[self._odds > 0]) if self._odds.any() else np.arange(shape[0])
        """The states in which an episode can go on."""

    def expected(self, pay: Pay) -> np.ndarray:
        """[S, A]"""
        return (self._probs * pay(*self._steps).reshape(self._probs.shape)).sum(axis=2)

    def q_values(self, rewards: np.ndarray, backup: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The fixed point [S, A] of rewards [S, A], where `backup` makes values [S] from Q."""
        q, change = rewards, np.inf
        while change > 1e-13 * np.abs(q).max():
            before, q = q, rewards + np.einsum("sak,sak->sa", self._odds, backup(q)[self._successors])
            change = np.abs(q - before).max()
        return q


def _sampled_q_values(world: World, pays: list[Pay], gamma: float, seed: int) -> np.ndarray:
    """Q [R, N, A] of random actions for each reward, in states that they reach. Every first action is followed by
    the same later ones, and every reward meets the same rollouts, so that shaping cancels and noise mostly does."""
    rng, dynamics = np.random.default_rng(seed), world.dynamics
    wandered = world.in_model(rng).run(at_random(dynamics.n_actions, rng), 1, PROBES, 50).transitions.states
    states, actions = dynamics.every_action(rng.choice(wandered, PROBES).repeat(TRIES, axis=0))
    lanes, returns = np.arange(len(states)), np.zeros((len(pays), len(states)))
    for time in range(math.ceil(math.log(TAIL, gamma)) if gamma else 1):
        next_states, terminated = dynamics.step(states, actions, rng)
        returns[:, lanes] += gamma**time * np.array([pay(states, actions, next_states, terminated) for pay in pays])
        lanes, states = lanes[~terminated], next_states[~terminated]
        actions = rng.integers(dynamics.n_actions, size=PROBES * TRIES)[lanes // dynamics.n_actions]
        if not len(lanes):
            break
    return returns.reshape(len(pays), PROBES, TRIES, -1).mean(axis=2)


def _posed(rewards: tuple, env: gym.Env | None, gamma: float, seed: int) -> tuple[World, list[Pay]]:
    """The world of `env` or else of the first agent, and the rewards in the learners' terms."""
    checks.number("gamma", gamma, 0, MOST_GAMMA)
    checks.whole("seed", seed)
    agents = [reward for reward in rewards if hasattr(reward, "transition_reward")]
    if env is None and not agents:
        raise ValueError("expected an agent that learns a reward, or two functions and env=")
    model = agents[0].dynamics.model if env is None else None
    world = World.of(env or agents[0].env, model, SAMPLES, seed)
    if world.blank:
        raise ValueError("this environment offers no model; leave env= out, to use the one that an agent learned")
    return world, [_pay(reward, world.spaces, gamma) for reward in rewards]


def _pay(reward: Any, spaces: Spaces, gamma: float) -> Pay:
    function, forever = getattr(reward, "transition_reward", reward), 1.0
    if function is not reward:
        if reward.spaces != spaces:
            raise ValueError(f"the agent learned in an environment with {reward.spaces}, but this one has {spaces}")
        if reward.route is not None or getattr(reward, "horizon", None) == 0:
            raise ValueError("an agent that follows a route, or has horizon 0, has no one reward for each transition")
        forever = 1.0 if getattr(reward, "endings", None) == "stop" else 1 / (1 - gamma)
    elif not callable(function):
        raise ValueError(f"expected an agent that learns a reward, or a function; got {type(reward).__name__}")

    def pay(states: np.ndarray, actions: np.ndarray, next_states: np.ndarray, terminated: np.ndarray) -> np.ndarray:
        first = spaces.first_state
        paid = np.asarray(
            function(states + first, spaces.decode_actions(actions), next_states + first, terminated), float
        )
        if paid.shape != terminated.shape or not np.isfinite(paid).all():
            raise ValueError(f"a reward must give one finite number for each of {len(states)} steps, got {paid}")
        return np.where(terminated, forever * paid, paid)

    return pay


def _unit(advantages: np.ndarray, size: float) -> np.ndarray:
    """Zero for a reward that prefers nothing, whose advantages are only rounding errors beside its values' `size`."""
    length = np.linalg.norm(advantages)
    return advantages / length if length > 1e-9 * size else np.zeros(advantages.shape)
