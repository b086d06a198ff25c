"""Maximum-likelihood IRL at the far end of the horizon."""

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg

ENV = gym.make("RHIRLNavigation-v0")


@pytest.mark.parametrize("seed", range(6))
def test_it_ranks_the_colours_and_arrives_with_no_shaping(seed):
    agent = rg.FullHorizonIRL(ENV).fit(rg.scripted_demos(ENV, seed=seed))
    reward = dict(zip(agent.feature_names, agent.weights, strict=True))
    assert reward["blue"] > 0 > max(reward["red"], reward["green"], reward["purple"])
    assert not any("distance" in name for name in reward)
    assert rg.evaluate(agent, ENV, seed=seed).success_rate >= 0.95


def test_it_is_rhirl_with_a_horizon_as_long_as_an_episode():
    demos = rg.scripted_demos(ENV)
    rhirl = rg.RHIRL(ENV, 200, features="colours", gamma=0.99, rehearse=False).fit(demos)
    np.testing.assert_array_equal(
        rg.FullHorizonIRL(ENV).fit(demos).weight_intervals()[:, 1], rhirl.weight_intervals()[:, 1]
    )


def test_what_was_never_entered_is_worth_any_detour_on_a_new_map():
    new = gym.make("RHIRLNavigation-v0", layout=rg.random_layout(seed=3))
    agent = rg.FullHorizonIRL(ENV).fit(rg.scripted_demos(ENV, 10)).transfer(new)

    def true(states, actions, next_states, terminated):
        return terminated - 10.0 * new.unwrapped.model.move(states, actions)[2]

    assert rg.value_difference(agent, true).share < 0.02


def test_it_finds_its_way_round_a_wall_in_a_new_world(tmp_path):
    wall = ["B.........", *["RRRRRRRRR."], *["." * 10] * 3]
    world = gym.make("RHIRLNavigation-v0", layout=wall, max_episode_steps=60)
    rg.FullHorizonIRL(ENV).fit(rg.scripted_demos(ENV, 20)).transfer(world).save(tmp_path / "moved.agent")
    moved = rg.load_agent(tmp_path / "moved.agent")
    result = rg.evaluate(moved, world, starts=[(8, 0)])
    assert (moved.horizon, result.success_rate, result.mean_obstacles) == (60, 1, 0)


def test_it_learns_from_a_transition_table():
    lake, route = gym.make("FrozenLake-v1", is_slippery=False), {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}
    agent = rg.FullHorizonIRL(lake).fit(rg.collect(lambda cell: route[int(cell)], lake, 1))
    assert rg.evaluate(agent, lake, 3).success_rate == 1


@pytest.mark.parametrize("name", ["RHIRLLunarLander-v0", "CartPole-v1"])
def test_it_refuses_a_model_that_is_not_finite(name):
    with pytest.raises(ValueError, match="needs a finite model"):
        rg.FullHorizonIRL(gym.make(name))


def test_it_has_no_horizon_to_set():
    with pytest.raises(ValueError, match="use RHIRL"):
        rg.FullHorizonIRL(ENV, horizon=5)


def test_a_state_that_was_merely_not_visited_is_not_forbidden():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    demos = rg.collect(lambda cell: {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}[int(cell)], env, 3)
    assert rg.FullHorizonIRL(env, features="default").fit(demos).weights.min() > -20
