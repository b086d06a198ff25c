"""Fitting checks demonstrations against the environment and its model."""

import warnings
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.demos.checking import DoubtfulDemosWarning, check_dynamics, check_spaces
from rhirl_gym.demos.scripted import _script
from rhirl_gym.envs import ENV_IDS
from rhirl_gym.models.dynamics import Dynamics

LANDER, CAR, NAVIGATION = ENV_IDS[:3]


def checked(episodes, env):
    return check_dynamics(rg.Demos(episodes), env, Dynamics(env.unwrapped.model))


@pytest.mark.parametrize("learner", [rg.RHIRL, rg.BehaviorCloning])
def test_demonstrations_from_another_world_are_refused(learner):
    env = gym.make(LANDER)
    good = rg.scripted_demos(env, style="free_fall")
    shifted = [replace(episode, actions=np.roll(episode.actions, 3)) for episode in good]
    wild = [good[0], replace(good[1], actions=np.where(np.arange(len(good[1])) == 7, 5, good[1].actions))]
    moved_pad = rg.scripted_demos(gym.make(LANDER, pad=(40, 55, 0, 10)))
    for demos, message in [
        (rg.scripted_demos(gym.make(LANDER, gravity=-0.19)), "episode 0, step 0: .* steps disagree"),
        (rg.Demos(shifted, source="a.jsonl"), "a.jsonl, episode 0, step [0-9]+: .*shifted by a step"),
        (wild, "episode 1, step 7: expected an action from 0 to 4, got 5"),
        (rg.scripted_demos(gym.make(CAR)), "recorded in RHIRLMountainCar-v0"),
        (list(rg.scripted_demos(gym.make(CAR))), "expected 5 values a state, got 2"),
        (moved_pad, "another pad"),
        (list(moved_pad), "marked as terminated"),
        ([], "at least one episode"),
        ("lander.jsonl", "load_demos opens a file"),
    ]:
        with pytest.raises(ValueError, match=message):
            learner(env).fit(demos)


def test_signs_of_a_faulty_recording_are_named():
    env = gym.make("CartPole-v1")
    (good,) = rg.collect(lambda seen: int(seen @ [0, 0, 10, 2] > 0), env, 1)
    with pytest.raises(ValueError, match="every observation of an episode is the same"):
        check_spaces([replace(good, observations=good.observations[[-1] * len(good)])], env)
    with pytest.warns(DoubtfulDemosWarning, match=r"value 2 of the observation .* another order"):
        check_spaces([replace(good, observations=good.observations * [1, 1, 57.3, 57.3])], env)
    with pytest.warns(DoubtfulDemosWarning, match="steps, but the environment stops after 50"):
        check_spaces([good], gym.make("CartPole-v1", max_episode_steps=50))
    with warnings.catch_warnings(action="error"):
        check_spaces([good], env)


def test_a_state_off_the_map_is_placed():
    with pytest.raises(ValueError, match=r"episode 0, step 1: .*cell of the map"):
        checked([rg.Episode([[29, 0], [30, 0], [31, 0]], [2, 2])], gym.make(NAVIGATION))


@pytest.mark.parametrize("env_id", [LANDER, CAR, NAVIGATION])
def test_float32_rounding_and_a_missing_last_observation_pass(env_id):
    env = gym.make(env_id)
    for number, episode in enumerate(rg.scripted_demos(env, 60, noise=0.2)):
        rounded = (episode.states if number % 2 else episode.observations).astype(np.float32)
        (kept,) = checked([replace(episode, observations=rounded)], env)
        assert len(kept) == len(episode) and kept.terminated == episode.terminated


def test_the_model_decides_whether_an_episode_ended():
    env = gym.make(CAR, max_episode_steps=60)
    (cut,), (finished,) = rg.scripted_demos(env), rg.scripted_demos(env, style="bad")
    mislabelled = replace(cut, terminated=True), replace(finished, terminated=False)
    assert [episode.terminated for episode in checked(mislabelled, env)] == [False, True]


@pytest.mark.parametrize("env_id", [LANDER, CAR, NAVIGATION])
def test_scripted_demonstrations_finish_and_repeat(env_id):
    env = gym.make(env_id)
    for style in _script(env).styles:
        demos = rg.scripted_demos(env, 10, style=style, seed=3)
        assert sum(episode.terminated for episode in demos) == (0 if style == "hover" else 10)
        assert demos == rg.scripted_demos(env, 10, style=style, seed=3) != rg.scripted_demos(env, 10, style=style)


def test_scripted_demonstrators_follow_the_goal():
    grid = rg.scripted_demos(gym.make(NAVIGATION, goal=(12, 14)))
    assert {tuple(episode.observations[-1]) for episode in grid} == {(12, 14)}
    env = gym.make(NAVIGATION, layout=["B.....B"])
    assert [len(episode) for episode in rg.scripted_demos(env, starts=[[2, 0], [5, 0]])] == [2, 1]
    lander = gym.make(LANDER, pad=(10, 25, 0, 15), gravity=-0.15, obstacles=[(40, 50, 0, 25)])
    assert all(episode.terminated for episode in rg.scripted_demos(lander, 10))
    with pytest.raises(ValueError, match="no blue cell"):
        rg.scripted_demos(gym.make(NAVIGATION, layout=["..."]))
