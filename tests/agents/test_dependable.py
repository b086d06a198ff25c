"""A quick, seeded slice of benchmarks/dependability.py, and what the default fit promises besides."""

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from benchmarks import dependability as rows
from benchmarks.dependability import CAR, LANDER, NAVIGATION
from benchmarks.toys import GustyPuck, Puck, PuckEnv, SampledPuck, puck_demos, puck_features
from rhirl_gym.envs.domain import Payoffs
from rhirl_gym.envs.navigation.dynamics import Grid
from rhirl_gym.learning import posterior

pytestmark = pytest.mark.filterwarnings("error::rhirl_gym.PoorFitWarning")


def test_two_flights_land_from_anywhere_and_in_a_changed_world():
    sets = [list(dict(rows.lander(rg.RHIRL, seed)).values()) for seed in (501, 503, 504)]  # noisy, free fall, keyboard
    landed, pace, _, _, transferred = np.transpose(sets)
    assert landed.min() >= 0.95 and pace.mean() <= 1.1 and transferred.min() >= 0.98


def test_the_cruising_height_is_kept():
    high, high_landed, low, low_landed = dict(rows.cruise(rg.RHIRL, 500)).values()
    assert high >= 30 and low <= 18 and min(high_landed, low_landed) >= 0.95


def test_hurrying():
    landed, steps, easy, hard = dict(rows.hurry(rg.RHIRL, 502)).values()
    assert landed >= 0.99 and steps <= 42 and easy <= 40 and hard <= 58


def test_hovering_is_learned_even_if_one_flight_landed():
    assert min(dict(rows.hover(rg.RHIRL, 500)).values()) >= 0.9


def test_the_car_escapes_after_a_good_or_a_bad_demonstration():
    for name, value in rows.car(rg.RHIRL, 500):
        assert value <= 115 if name.endswith("steps") else value >= 0.99, name


def test_navigation_avoids_what_was_avoided():
    for name, value in rows.navigation(rg.RHIRL, 501):
        assert value <= 0.3 if name.endswith("obstacles") else value >= 0.99, name


def test_navigation_on_a_slippery_map():
    env = gym.make(NAVIGATION, slip=0.2)
    agent = rg.RHIRL(env).fit(rg.scripted_demos(env, 8))
    assert rg.evaluate(agent, env).success_rate >= 0.98


def test_the_seed_decides_the_weights_and_the_reward_does_not(monkeypatch):
    env = gym.make(NAVIGATION)
    demos = rg.scripted_demos(env)
    first, other_seed = (rg.RHIRL(env, 6, seed=seed).fit(demos).weights for seed in (3, 4))
    monkeypatch.setattr(Grid, "payoffs", Payoffs(ending=-5.0, obstacle=7.0, otherwise=np.nan))
    scrambled = gym.wrappers.TransformReward(gym.make(NAVIGATION, avoid="Y"), lambda reward: -reward)
    np.testing.assert_array_equal(rg.RHIRL(scrambled, 6, seed=3).fit(demos).weights, first)
    assert not np.array_equal(first, other_seed)


def test_fitting_leaves_the_environment_alone():
    env, twin = gym.make(CAR), gym.make(CAR)
    for each in (env, twin):
        each.reset(seed=5)
    rg.RHIRL(env).fit(rg.scripted_demos(env))
    np.testing.assert_array_equal(env.step(0)[0], twin.step(0)[0])
    np.testing.assert_array_equal(env.reset()[0], twin.reset()[0])


def test_idle_steps_and_an_abandoned_flight_change_nothing_but_the_report():
    env = gym.make(LANDER)
    first, second, third = rg.scripted_demos(env, 3)
    idle = rg.Episode([first.states[0]] * 9 + list(first.observations), [2] * 9 + list(first.actions), terminated=True)
    abandoned = rg.Episode(third.observations[:16], third.actions[:15])
    tidy, messy = (rg.RHIRL(env, rehearse=False).fit(demos) for demos in ([first, second], [idle, abandoned, second]))
    np.testing.assert_array_equal(tidy.weights, messy.weights)
    assert "9 idle steps at the start of episode 0" in str(messy.report)
    assert "episode 1, which was abandoned" in str(messy.report)


def test_two_abandoned_flights_do_not_outvote_a_landing():
    env = gym.make(LANDER)
    landing, *others = rg.scripted_demos(env, 3)
    abandoned = [rg.Episode(episode.observations[:26], episode.actions[:25]) for episode in others]
    assert rg.RHIRL(env, rehearse=False).fit([*abandoned, landing]).report.steps == len(landing)


def test_walks_cut_by_the_time_limit_do_not_outvote_those_that_arrived():
    env = gym.make(NAVIGATION, max_episode_steps=20)
    demos = rg.scripted_demos(env, starts=[[0, 0], [29, 0], [1, 2], [18, 10]])
    assert [episode.terminated for episode in demos] == [False, False, False, True]
    assert rg.RHIRL(env, rehearse=False).fit(demos).report.steps == len(demos[3])


def test_a_long_horizon_rehearses_with_a_shorter_one():
    env = gym.make(CAR)
    agent = rg.RHIRL(env, horizon=7).fit(rg.scripted_demos(env))
    assert (
        agent.planner.horizon == 7 and agent.report.model_steps < 2e8 and rg.evaluate(agent, env, 10).success_rate == 1
    )


def test_a_fragment_counts_in_the_likelihood_but_not_as_an_outcome():
    env = gym.make(CAR)
    whole, other = rg.scripted_demos(env, 2)
    fragment = rg.Episode(other.observations[20:41], other.actions[20:40], fragment=True)
    agent = rg.RHIRL(env).fit([fragment, fragment, whole])
    assert agent.report.steps == len(whole) + 40 and not agent.report.left_out and agent.report.match == 1
    assert "did not rehearse" in str(rg.RHIRL(env).fit([fragment]).report)


def test_transfer_without_rehearsal_keeps_the_reward_and_the_original():
    env = gym.make(NAVIGATION)
    agent = rg.RHIRL(env, 6).fit(rg.scripted_demos(env))
    before, moved = agent.weights.copy(), agent.transfer(gym.make(NAVIGATION, goal=(12, 14)), rehearse=False)
    np.testing.assert_array_equal(moved.weights, before)
    assert moved.reward([12, 14], ended=True) == pytest.approx(agent.reward([20, 20], ended=True))
    moved.weights[:] = 0
    np.testing.assert_array_equal(agent.weights, before)
    with pytest.raises(ValueError, match="learned in an environment with"):
        agent.transfer(gym.make(CAR))


def test_a_poor_match_is_said_plainly():
    env = gym.make(CAR)
    agent = rg.RHIRL(env, rehearse=False).fit(rg.scripted_demos(env))
    with pytest.warns(rg.PoorFitWarning, match="the match is poor: only 0%"):
        stuck = agent.transfer(gym.make(CAR, force=1e-6, max_episode_steps=100), rehearse=True)
    assert "Warning: the match is poor" in str(stuck.report)


def test_an_unconverged_fit_says_so(monkeypatch):
    env = gym.make(LANDER)
    assert rg.RHIRL(env, rehearse=False).fit(rg.scripted_demos(env)).report.converged
    monkeypatch.setattr(posterior, "MAX_ITERATIONS", 2)
    assert "did not converge" in str(rg.RHIRL(env, rehearse=False).fit(rg.scripted_demos(env)).report)


@pytest.mark.parametrize(
    "parts",
    [
        {"model": Puck()},
        {"model": Puck(), "horizon": 0},
        {"model": GustyPuck(), "features": puck_features, "horizon": 1},
        {"model": SampledPuck(), "action_features": lambda states, actions: np.eye(3)[actions], "horizon": 1},
    ],
)
def test_a_users_own_model_and_features(parts):
    agent = rg.RHIRL(PuckEnv(), **parts).fit(puck_demos())
    assert rg.evaluate(agent, PuckEnv(), 20).success_rate == 1


def test_a_rehearsed_agent_explains_the_demonstrations_better_than_chance():
    env = gym.make("RHIRLLunarLander-v0")
    agent = rg.RHIRL(env).fit(demos := rg.scripted_demos(env))
    assert agent.log_likelihood(demos) > -len(demos.actions) * np.log(env.action_space.n)
