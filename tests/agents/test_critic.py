"""The safety critic, and what a fit finds out about an environment's own time limit."""

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.learning.classifiers import fit_classifier, fit_forest, outputs
from rhirl_gym.learning.critic import cloned_scores, fit_critic
from rhirl_gym.models.arrays import Transitions
from rhirl_gym.rollouts.practice import RealPractice
from rhirl_gym.rollouts.record import at_random


class Corridor(gym.Env):
    """Cuts episodes off by itself, after one of `lengths` steps."""

    observation_space, action_space = gym.spaces.Box(-99, 99, (1,), float), gym.spaces.Discrete(2)

    def __init__(self, lengths):
        self.lengths = lengths

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.np_random.choice(self.lengths)
        return np.zeros(1), {}

    def step(self, action):
        self.left -= 1
        return np.full(1, 1.0 * action), np.nan, False, self.left == 0, {}


def test_a_forest_gives_what_scikit_learn_does():
    from sklearn.ensemble import ExtraTreesRegressor

    inputs, targets, fresh = np.random.default_rng(0).normal(size=(3, 200, 2))
    arrays = fit_forest(inputs, targets, 1)
    own = ExtraTreesRegressor(len(arrays["roots"]), min_samples_leaf=3, max_features=0.6, random_state=1)
    own.fit((inputs - arrays["mean"]) / arrays["spread"], targets)
    np.testing.assert_allclose(outputs(arrays, fresh), own.predict((fresh - arrays["mean"]) / arrays["spread"]))
    with pytest.raises(ValueError, match="damaged"):
        outputs(arrays | {"roots": np.array([10**6])}, fresh)


def test_it_turns_back_before_a_fall_and_leaves_the_clone_alone_elsewhere():
    rng = np.random.default_rng(0)
    states, actions = rng.uniform(-2, 1, (3000, 1)), rng.integers(2, size=3000)
    arrived = states + np.where(actions, 0.1, -0.1)[:, None]
    seen = Transitions(states, actions, arrived, arrived[:, 0] > 1)
    always_on = fit_classifier("forest", states[:20], np.ones(20, int), 0)[0]
    critic, places = fit_critic(always_on, seen, seen.terminated, 2, 0), np.array([[-1.0], [0.3], [0.95]])
    assert cloned_scores(always_on, {}, places, 2).argmax(axis=1).tolist() == [1, 1, 1]
    assert cloned_scores(always_on, critic, places, 2).argmax(axis=1).tolist() == [1, 1, 0]


@pytest.mark.parametrize(("lengths", "max_steps", "limit"), [([7], 20, 7), ([7], 5, None), (range(1, 900), 999, None)])
def test_a_time_limit_is_believed_only_if_it_recurs(lengths, max_steps, limit):
    rng = np.random.default_rng(0)
    practice = RealPractice(Corridor(lengths), np.inf, rng)
    practice.run(at_random(2, rng), 1, 4, max_steps)
    assert practice.step_limit == limit


def test_a_transfer_that_may_not_explore_says_so():
    env = Corridor([7])
    agent = rg.RHIRL(env, explore_steps=0, rehearse=False, check=False).fit(rg.collect(lambda _: 1, env, 2, noise=0.5))
    with pytest.raises(ValueError, match="explore_steps"):
        agent.transfer(env)
