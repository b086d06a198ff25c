"""Goals that the observation gives."""

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.rewards.goals import goals_in


class Errand(gym.Env):
    """A state is a place and then a goal, both drawn afresh."""

    observation_space, action_space = gym.spaces.Box(-9, 9, (4,), float), gym.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-3, 3, 4)
        return self.state, {}

    def step(self, action):
        (self.state,), (arrived,) = Walk().step(self.state[None], np.array([action]))
        return self.state, np.nan, bool(arrived), False, {}


class Walk:
    def step(self, states, actions):
        states = states + np.hstack([0.2 * actions, 0 * actions])
        return states, np.abs(states[:, :2] - states[:, 2:]).max(axis=1) < 0.3


def found(*trips):
    goals = goals_in([np.linspace(first, last, 5) for first, last in trips])
    return None if goals is None else goals.tolist()


def test_a_goal_is_found_even_in_a_part_where_the_demonstrations_agree():
    assert found(([0, 0, 3, 2], [2.8, 1.8, 3, 2]), ([1, -1, -2, 2.1], [-1.9, 1.7, -2, 2.1])) == [2, 3, -1, -1]


@pytest.mark.parametrize(
    "trips",
    [
        [([0, 3], [3, 3])],  # one episode cannot show that it moves
        [([5, 0.1], [0, 0.1]), ([4, 0.2], [0, 0.2])],  # a wind, on the way to a fixed place
        [([1, 1], [1.1, 1]), ([5, 5], [5.1, 5])],  # where it began
        [([1, 2], [1, 2]), ([3, 4], [3, 4])],
    ],
)
def test_other_variables_that_hold_still_are_no_goal(trips):
    assert found(*trips) is None


def test_it_goes_to_new_goals_and_keeps_them_in_its_file(tmp_path):
    env = gym.wrappers.TimeLimit(Errand(), 60)
    demos = rg.collect(lambda state: np.clip(state[2:] - state[:2], -1, 1), env, 3)
    agent = rg.RHIRL(env, 1, model=Walk(), rehearse=False, check=False).fit(demos)
    assert agent.feature_names[:2] == ["(s0 - s2)", "(s1 - s3)"] and "(s0 - s2)" in str(agent.explain())
    assert rg.evaluate(agent, env, 20).terminated.mean() >= 0.9
    agent.save(tmp_path / "errand.agent")
    loaded = rg.load_agent(tmp_path / "errand.agent", env, model=Walk())
    assert np.array_equal(loaded.reward(demos.states), agent.reward(demos.states))
