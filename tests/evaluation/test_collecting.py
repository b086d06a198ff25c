import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rhirl_gym as rg
from rhirl_gym.envs import ENV_IDS


class Still:
    def predict(self, observation, deterministic=True):
        return np.zeros(np.shape(observation)[:-1], int), None


@settings(max_examples=15)
@given(st.sampled_from(ENV_IDS), st.integers(0, 999), st.floats(0, 1), st.sampled_from([Still(), lambda _: 1]))
def test_episodes_repeat_and_obey_the_model(env_id, seed, noise, policy):
    env = gym.make(env_id)
    demos = rg.collect(policy, env, 3, seed, noise, max_steps=20)
    assert len(demos) == 3 and demos.env.id == env_id
    assert demos == rg.collect(policy, env, 3, seed, noise, max_steps=20)
    for episode in demos:
        arrivals, ended = env.unwrapped.model.step(episode.states, episode.actions)
        np.testing.assert_array_equal(arrivals, episode.observations[1:])
        assert episode.terminated == ended[-1]


def test_noise_is_the_share_of_random_actions():
    actions = rg.collect(Still(), gym.make("RHIRLLunarLander-v0"), 10, noise=0.5).actions
    assert (actions != 0).mean() == pytest.approx(0.5 * 4 / 5, abs=0.03)


def test_discrete_observations():
    (episode,) = rg.collect(lambda _: 1, gym.make("FrozenLake-v1", is_slippery=False), 1)
    assert episode.observations.ravel().tolist() == [0, 4, 8, 12] and episode.terminated


def test_bad_input():
    with pytest.raises(ValueError, match="or a Box of floats"):
        rg.collect(lambda _: 0, gym.wrappers.TransformAction(gym.make("CartPole-v1"), int, gym.spaces.Text(1)))
    with pytest.raises(ValueError, match="noise"):
        rg.collect(lambda _: 0, gym.make("CartPole-v1"), noise=20)


def test_a_policy_that_edits_its_input_changes_no_record():
    def spoil(observation):
        observation *= 100
        return np.zeros(np.shape(observation)[:-1], int)

    class Spoiler:
        def predict(self, observation):
            return spoil(observation), None

    for env in gym.make("RHIRLMountainCar-v0"), gym.make("MountainCar-v0"):
        for policy in spoil, Spoiler():
            assert rg.collect(policy, env, max_steps=5) == rg.collect(Still(), env, max_steps=5)


def test_an_environment_that_reuses_a_list():
    class Counter(gym.Env):
        observation_space, action_space = gym.spaces.Box(0, 3, (1,)), gym.spaces.Discrete(1)

        def reset(self, **_):
            self.count = [0]
            return self.count, {}

        def step(self, action):
            self.count[0] += 1
            return self.count, 0, self.count == [3], False, {}

    assert rg.collect(lambda _: 0, Counter(), 1)[0].observations.ravel().tolist() == [0, 1, 2, 3]


def test_masks_reach_the_policy_and_bound_the_noise():
    class Last:
        def predict(self, observation, action_masks=None):
            flags = np.ones((*np.shape(observation), 6), bool) if action_masks is None else action_masks
            return 5 - flags[..., ::-1].argmax(axis=-1), None

    env = gym.make("Taxi-v4")
    for policy in Last(), lambda _, action_masks: action_masks.argmax():
        demos = rg.collect(policy, env, 3, noise=0.5, max_steps=40)
        assert all(env.unwrapped.action_mask(int(s))[a] for (s,), a in zip(demos.states, demos.actions, strict=True))
        assert len(set(demos.actions)) >= 4
