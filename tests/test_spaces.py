"""Observations and actions of any form reach the learners as vectors and indices."""

import json
import re
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from hypothesis import example, given
from hypothesis import strategies as st

import rhirl_gym as rg
from rhirl_gym.demos.checking import check_spaces
from rhirl_gym.spaces import AbsentEnv, Spaces, bounds, stacked

sizes, firsts = st.integers(1, 3), st.integers(-2, 2)
shapes = st.lists(sizes, max_size=3).map(tuple)
choices = st.one_of(
    st.builds(Discrete, sizes, start=firsts),
    st.builds(
        lambda counts, first: MultiDiscrete(counts, start=[first] * len(counts)),
        st.lists(sizes, min_size=1, max_size=3),
        firsts,
    ),
    st.builds(MultiBinary, sizes | st.just([2, 2])),
)
observables = st.recursive(
    choices | shapes.map(lambda shape: Box(-1, 1, shape)),
    lambda parts: (
        st.lists(parts, min_size=1, max_size=3).map(Tuple)
        | st.dictionaries(st.sampled_from("cab"), parts, min_size=1).map(lambda named: Dict(list(named.items())))
    ),
    max_leaves=4,
)


class Noise(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        return self.observation_space.sample(), 0, False, False, {}


@given(observables, choices)
@example(Dict(a=Tuple([Discrete(9), Discrete(9)])), Discrete(2))
def test_every_way_in_gives_the_same_states(seen, done):
    spaces = Spaces.between(seen, done)
    seen.seed(0)
    observations = [seen.sample() for _ in range(4)]
    states = spaces.encode(observations)
    low, high = bounds(seen)
    assert (
        states.shape == (4, spaces.size)
        and ((low <= states + spaces.first_state) & (states + spaces.first_state <= high)).all()
    )
    for given_as, expected, single in [
        (observations[0], states[:1], True),
        (observations, states, False),
        (stacked(observations), states, False),
    ]:
        np.testing.assert_equal(spaces.batch(given_as), (expected, single))
    np.testing.assert_array_equal(rg.Episode(observations, [0] * 3).observations, states + spaces.first_state)
    assert Spaces.from_header(json.loads(json.dumps(spaces.header()))) == spaces == Spaces.of(AbsentEnv(spaces))


@given(observables, choices)
def test_collected_episodes_are_put_in_the_learners_terms_once(seen, done):
    env = Noise(seen, done)
    spaces = Spaces.of(env)
    every = spaces.decode_actions(np.arange(spaces.n_actions))
    assert all(action in done for action in every) and len(np.unique(every, axis=0)) == spaces.n_actions
    demos = rg.collect(lambda _: every[-1], env, noise=0.5, max_steps=4)
    checked = check_spaces(demos, env)
    np.testing.assert_array_equal(every[checked.actions].ravel(), demos.actions.ravel())
    assert checked == check_spaces([replace(episode) for episode in checked], env)


def test_the_order_of_parts():
    spaces = Spaces.between(Dict([("b", Discrete(9)), ("a", Box(0, 9, (2, 2)))]), MultiBinary(2))
    assert spaces.batch({"b": 5, "a": [[1, 2], [3, 4]]})[0].tolist() == [[1, 2, 3, 4, 5]]
    assert spaces.decode_actions([1, 2]).tolist() == [[0, 1], [1, 0]]
    for wrong in {"b": 5}, {"b": 5, "a": [1, 2, 3, 4]}, {"c": 5, "a": np.eye(2)}, ({"b": 5, "a": np.eye(2)}, {}):
        with pytest.raises(ValueError, match="expected an observation"):
            spaces.batch(wrong)


def test_version_1_headers_and_damaged_ones():
    header = {"size": 1, "n_actions": 4, "n_states": 16}
    assert Spaces.from_header(header) == Spaces.of(gym.make("FrozenLake-v1")) and Spaces(**header).header() == header
    for damage in {"size": "1"}, {"parts": 3}, {"choices": {"counts": [5], "firsts": [0]}}, {"colour": 1}:
        with pytest.raises(ValueError, match="expected a description"):
            Spaces.from_header(header | damage)


def test_masks_for_actions_with_parts():
    spaces = Spaces.between(Discrete(2), MultiDiscrete([2, 3]))
    for mask in ([0, 1], [1, 0, 1]), [0, 1, 1, 0, 1], [0, 0, 0, 1, 0, 1]:
        assert np.flatnonzero(spaces.action_mask({"action_mask": mask})).tolist() == [3, 5]
    assert spaces.action_mask({}) is spaces.action_mask({"action_mask": [0] * 6}) is None
    with pytest.raises(ValueError, match="a flag for each of 6"):
        spaces.action_mask({"action_mask": [1, 1]})


def minigrid():
    pytest.importorskip("minigrid")
    return gym.make("MiniGrid-Empty-5x5-v0")


@pytest.mark.parametrize(
    "make",
    [
        minigrid,
        lambda: Noise(Box(0, 255, (8, 8, 3), np.uint8), Discrete(2)),
        lambda: Noise(Dict(order=Text(5), camera=Box(0, 1, (84, 84)), speed=Box(0, 1)), Discrete(2)),
    ],
)
def test_a_refusal_names_a_remedy_that_works(make):
    env = make()
    with pytest.raises(ValueError, match="not images or text") as refusal:
        rg.collect(lambda _: 0, env)
    remedy = re.search(r"use (gym\..*?\))(, or|$)", str(refusal.value))[1]
    env = eval(remedy, {"gym": gym, "env": env})
    demos = rg.collect(lambda _: 1, env, max_steps=5)
    assert rg.BehaviorCloning(env).fit(demos).predict(env.reset(seed=0)[0])[0] == 1


def test_what_has_no_simple_remedy():
    with pytest.raises(ValueError, match=r"images of shape \(96, 96, 3\); describe the state in a few numbers"):
        Spaces.between(Box(0, 255, (96, 96, 3), np.uint8), Discrete(2))
    with pytest.raises(ValueError, match="at most 4,096 ways"):
        Spaces.between(Discrete(2), MultiBinary(100))
