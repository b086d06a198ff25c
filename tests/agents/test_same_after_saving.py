"""Over stock environments, wrappers and hand edits, a saved or pickled agent acts as the original does."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rhirl_gym as rg

WORLDS = [
    ("CartPole-v1", {}, {"length": 0.8}),
    ("MountainCar-v0", {}, {"force": 0.002}),
    ("Pendulum-v1", {}, {"g": 5.0}),
    ("Blackjack-v1", {}, {"natural": True}),
    ("FrozenLake-v1", {"map_name": None}, {}),
    ("RHIRLMountainCar-v0", {}, {}),
]
WRAPPERS = [
    lambda env: env,
    gym.wrappers.RecordEpisodeStatistics,
    gym.wrappers.FlattenObservation,
    lambda env: gym.wrappers.ClipReward(env, 0, 1),
]
LEARNERS = [
    lambda env: rg.RHIRL(env, explore_steps=300, rehearse=False, check=False),
    lambda env: rg.BehaviorCloning(env, "tree"),
]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=30, deadline=None)
@given(st.sampled_from(WORLDS), st.booleans(), st.sampled_from(WRAPPERS), st.sampled_from(LEARNERS))
def test_it_acts_the_same(tmp_path_factory, world, edited, wrap, learner):
    name, keywords, edits = world
    env = wrap(gym.make(name, max_episode_steps=30, **keywords))
    vars(env.unwrapped).update(edits if edited else {})
    env.action_space.seed(0)
    demos = rg.collect(lambda _: env.action_space.sample(), env, 3)
    agent = learner(env).fit(demos)
    agent.save(path := tmp_path_factory.mktemp("same") / "a.agent")
    for twin in rg.load_agent(path), rg.load_agent(path, env), pickle.loads(pickle.dumps(agent)):
        np.testing.assert_array_equal(twin.predict(demos.states)[0], agent.predict(demos.states)[0])
