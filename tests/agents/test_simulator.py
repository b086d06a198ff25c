"""The simulator that learned models are rehearsed in, and the regulator's first guesses."""

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from benchmarks.gymnasium_envs import ROWS, demonstrations
from benchmarks.scale import route
from rhirl_gym.learning import regulator
from rhirl_gym.models.arrays import Transitions
from rhirl_gym.models.regression import RegressionModel
from rhirl_gym.models.simulator import Simulator
from rhirl_gym.spaces import Spaces


def drops(low, high, rng, count=4000):
    """A ball falls in gusts, and stops dead on a floor. Faster than 0.8, it breaks there."""
    states, actions = rng.uniform((low, -1), (high, 0), (count, 2)), rng.integers(2, size=count)
    speeds = states[:, 1] - 0.02 + 0.05 * actions + 0.01 * rng.standard_normal(count)
    arrived = np.column_stack([states[:, 0] + speeds, speeds])
    landed = arrived[:, :1] <= 0
    return Transitions(states, actions, arrived * ~landed, landed[:, 0] & (speeds < -0.8))


def simulator(seen):
    smooth = RegressionModel(Spaces.of(gym.make("MountainCar-v0")))
    smooth.learn(seen)
    return Simulator(smooth, seen)


def tried(model, state, rng):
    return model.sample(np.tile(state, (200, 1)), np.zeros(200, int), rng)


def test_it_has_the_contacts_the_endings_and_the_luck_of_the_real_steps():
    model = simulator(drops(0, 8, rng := np.random.default_rng(0)))
    (rested, gently), (_, hard) = tried(model, [0.1, -0.5], rng), tried(model, [0.1, -0.95], rng)
    assert not rested.any() and not gently.any() and hard.all()
    flown = np.concatenate([tried(model, [height, -0.5], rng)[0] for height in range(2, 7)])
    assert flown[:, 1].mean() == pytest.approx(-0.52, abs=0.01) and 0.003 < flown[:, 1].std() < 0.02


def test_it_learns_from_later_tries():
    model = simulator(drops(2, 8, rng := np.random.default_rng(0)))
    assert not tried(model, [0.1, -0.95], rng)[1].any()
    model.remember(drops(0, 1, rng))
    assert tried(model, [0.1, -0.95], rng)[1].all()


def test_one_flight_lands_gymnasiums_lander_in_few_real_steps():
    pytest.importorskip("Box2D")
    env = gym.make("LunarLander-v3")
    agent = rg.RHIRL(env, seed=1).fit(demonstrations(ROWS["LunarLander 1"], env, 1))
    assert rg.evaluate(agent, env, 10).mean_return > 200 and agent.report.env_steps < 100_000


def test_a_route_through_many_variables_is_followed():
    agent, demos = route(episodes=3, size=20)
    assert agent.fit(demos).report.match == 1


def test_a_variable_that_grows_whatever_is_done_does_not_stop_the_regulator():
    form = regulator._form(np.diag([1.0, 1.1]), np.array([[1.0, -1.0], [0.0, 0.0]]), np.ones(2), 1.0)
    np.testing.assert_array_equal(form, np.eye(2))
