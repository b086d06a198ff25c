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
    with pytest.raises(ValueError, match="discrete actions"):
        rg.collect(lambda _: 0, gym.make("Pendulum-v1"))
    with pytest.raises(ValueError, match="noise"):
        rg.collect(lambda _: 0, gym.make("CartPole-v1"), noise=20)
