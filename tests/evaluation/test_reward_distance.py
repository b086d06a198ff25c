import gymnasium as gym
import numpy as np
import pytest

from rhirl_gym import RHIRL, FullHorizonIRL, scripted_demos
from rhirl_gym.evaluation.rewards import reward_distance, value_difference

GAMMA = 0.9


def northward(states, actions, next_states, terminated):
    return next_states[:, 1] - 3.0 * (actions == 0)


def eastward(states, actions, next_states, terminated):
    return next_states[:, 0]


def shaped(states, actions, next_states, terminated):
    before, after = (20 * np.sin(each[:, 0]) + each[:, 1] for each in (states, next_states))
    return 7 * northward(states, actions, next_states, terminated) + GAMMA * after * ~terminated - before


@pytest.mark.parametrize(
    ("name", "settings", "error"),
    [("Navigation", {"layout": ["....", ".R.B", "...."], "slip": 0.2}, 1e-9), ("LunarLander", {}, 0.01)],
)
def test_shaping_and_scale_are_no_distance_and_the_opposite_is_the_greatest(name, settings, error):
    def distance(other):
        return reward_distance(northward, other, gym.make(f"RHIRL{name}-v0", **settings), gamma=GAMMA)

    assert distance(shaped) < error
    assert distance(lambda *step: -shaped(*step)) == pytest.approx(1, abs=error)
    assert 0.3 < distance(eastward) < 0.95


def test_the_value_difference_by_hand():
    env = gym.make("FrozenLake-v1", desc=["HSFG"], is_slippery=False)

    def reaching(cell):
        return lambda states, actions, next_states, terminated: 1.0 * (next_states[:, 0] == cell)

    assert value_difference(reaching(3), reaching(3), env, gamma=GAMMA) == pytest.approx((GAMMA, GAMMA))
    lost = value_difference(reaching(0), reaching(3), env, gamma=GAMMA)
    assert (lost.loss, lost.share) == pytest.approx((GAMMA, 1))


def test_an_agent_is_a_reward():
    env = gym.make("RHIRLNavigation-v0", layout=[".......", ".R.R.R.", "...R..B", ".R...R."])
    agent = FullHorizonIRL(env).fit(scripted_demos(env, 10))

    def true(states, actions, next_states, terminated):
        return terminated - 10.0 * env.unwrapped.model.move(states, actions)[2]

    assert value_difference(agent, true).share < 0.02
    assert reward_distance(agent, agent) == 0 < reward_distance(agent, true) < reward_distance(agent, northward)


def test_mistakes():
    lander = gym.make("RHIRLLunarLander-v0")
    for call, message in [
        (lambda: reward_distance(northward, eastward), "env="),
        (lambda: reward_distance(northward, 3, lander), "or a function"),
        (lambda: reward_distance(northward, lambda *step: 1.0, lander), "one finite number"),
        (lambda: reward_distance(northward, eastward, lander, gamma=1), "gamma"),
        (lambda: reward_distance(northward, eastward, gym.make("CartPole-v1")), "no model"),
        (lambda: reward_distance(RHIRL(gym.make("RHIRLMountainCar-v0")), eastward, lander), "this one has"),
        (lambda: value_difference(northward, eastward, lander), "lists its states"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
