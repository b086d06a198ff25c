"""What every registered environment promises."""

import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

import rhirl_gym as rg
from rhirl_gym.envs import ENV_IDS
from rhirl_gym.envs.config import EnvConfig

LANDER, CAR, NAVIGATION, HIGHWAY = ENV_IDS
VARIANTS = [
    *((env_id, {}) for env_id in ENV_IDS),
    (NAVIGATION, {"slip": 0.3}),
    (NAVIGATION, {"layout": ["..B"]}),
    (HIGHWAY, {"density": 0}),
]
every_env = pytest.mark.parametrize("env_id", ENV_IDS)


@pytest.mark.parametrize(("env_id", "settings"), VARIANTS)
def test_gymnasium_and_sb3_checkers_pass_without_a_warning(env_id, settings):
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    with warnings.catch_warnings(action="error"):
        check_env(gym.make(env_id, **settings).unwrapped)
        sb3_check_env(gym.make(env_id, **settings).unwrapped)


@every_env
@given(seed=st.integers(0, 2**31))
def test_the_model_predicts_every_step_and_disturbs_nothing(env_id, seed):
    env = gym.make(env_id)
    state, _ = env.reset(seed=seed)
    generator = copy.deepcopy(env.np_random.bit_generator.state)
    for action in np.random.default_rng(seed).integers(env.action_space.n, size=12).repeat(5):
        before = state[None].copy()
        predicted, ended = env.unwrapped.model.step(before, [action])
        np.testing.assert_array_equal(before[0], state)
        state, _, terminated, _, _ = env.step(action)
        assert (state == predicted[0]).all() and terminated == ended[0] and state in env.observation_space
    assert env.np_random.bit_generator.state == generator


@every_env
def test_vector_env_steps_as_single_ones_do(env_id):
    lanes = gym.make_vec(env_id, 3, max_episode_steps=300)
    demos = rg.scripted_demos(gym.make(env_id, max_episode_steps=300), 3, noise=0.2)
    assert type(lanes).__name__.startswith(env_id[5:-3])
    lanes.reset(seed=0, options={"state": [episode.states[0] for episode in demos]})
    plan = np.array([np.resize(episode.actions, 301) for episode in demos])
    steps = [lanes.step(actions) for actions in plan.T]
    for lane, episode in enumerate(demos):
        env = gym.make(env_id)
        env.reset(options={"state": episode.states[0]})
        for action, (states, rewards, ended, _, info) in zip(episode.actions, steps, strict=False):
            state, reward, terminated, _, single_info = env.step(action)
            assert (states[lane] == state).all() and (rewards[lane], ended[lane]) == (reward, terminated)
            assert info["obstacle"][lane] == single_info["obstacle"]
        _, rewards, ended, truncated, _ = steps[len(episode)]
        assert terminated == (env_id != HIGHWAY) and (rewards[lane], ended[lane], truncated[lane]) == (0, False, False)


def test_vector_env_truncates_at_the_step_limit():
    lanes = gym.make_vec(CAR, 2)
    lanes.reset(seed=0)
    assert [step for step in range(1, 1002) if lanes.step(np.ones(2, int))[3].all()] == [500, 1001]


@every_env
def test_copies_go_on_alike(env_id):
    env = gym.make(env_id)
    env.reset(seed=1)
    env.unwrapped.model.feature_sets()
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env
    assert len({twin.step(0)[0].tobytes() for twin in twins}) == 1


@pytest.mark.parametrize(("env_id", "settings"), [*VARIANTS, (LANDER, {"pad": (1, 9, 0, 4), "max_episode_steps": 7})])
def test_a_config_rebuilds_its_environment(env_id, settings):
    config = EnvConfig.of(gym.make(env_id, **settings))
    assert EnvConfig.of(config.make()) == config
    assert (config == EnvConfig.of(gym.make(env_id))) == (not settings)


def test_lander_starts_and_rewards():
    env = gym.make(LANDER, obstacles=[(60, 70, 0, 13)])
    x, y, vx, _, angle = env.unwrapped.model.starts(np.random.default_rng(0), 4000).T
    assert 2 <= x.min() < 3 and 74 < x.max() <= 75 and not angle.any() and np.abs(vx).max() <= 1
    assert 0.4 < np.mean(y == 0) < 0.55 and not ((x > 60) & (x < 70) & (y < 13)).any()
    for state, reward in [
        ([85, 10.05, 0, 0, 0], 1000),
        ([20, 0, 0, 0, 0], -100),
        ([79, 5, 2, 0, 0], -100),
        ([65, 13, 0, 0, 0], -100),
        ([20, 20, 0, 0, 0], -1),
    ]:
        env.reset(options={"state": state})
        assert env.step(2)[1] == reward


def test_navigation_rules():
    env = gym.make(NAVIGATION, layout="b.y\n..r\n", avoid="r")
    env.reset(options={"state": (1, 0)})
    steps = [env.step(action) for action in (1, 2, 0, 3, 3)]
    assert [step[0].tolist() for step in steps] == [[1, 0], [2, 0], [2, 1], [1, 1], [0, 1]]
    assert [step[1] for step in steps] == [0, -10, 0, 0, 1]
    assert [step[4]["obstacle"] for step in steps] == [False, True, False, False, False] and steps[-1][2]
    assert gym.make(NAVIGATION, layout=["B.", ".B"], goal=(1, 1)).unwrapped.model.settings["layout"] == [".B", ".."]


def test_slipping_happens_as_often_as_the_model_says():
    assert not hasattr(gym.make(NAVIGATION).unwrapped.model, "outcomes")
    lanes = gym.make_vec(NAVIGATION, 4000, slip=0.3)
    lanes.reset(seed=0, options={"state": (5, 5)})
    reached = lanes.step(np.zeros(4000, int))[0]
    (listed,), _, (chances,) = lanes.model.outcomes([[5, 5]], [0])
    assert listed.tolist() == [[5, 6], [6, 5], [4, 5]] and chances.tolist() == [0.7, 0.15, 0.15]
    np.testing.assert_allclose([(reached == state).all(axis=1).mean() for state in listed], chances, atol=0.025)


@pytest.mark.parametrize(
    ("env_id", "settings", "message"),
    [
        (LANDER, {"gravity": float("nan")}, "gravity"),
        (LANDER, {"gravity": 0.2}, "negative is down"),
        (LANDER, {"pad": (95, 80, 0, 10)}, "left, right, bottom, top"),
        (LANDER, {"obstacles": (60, 70, 0, 13)}, "each obstacle"),
        (LANDER, {"gravty": -1}, "'gravity'.*got 'gravty'"),
        (CAR, {"force": 0}, "force must be above 0"),
        (NAVIGATION, {"layout": ["..", "..."]}, "row 2 has 3 cells"),
        (NAVIGATION, {"layout": [".X"]}, "row 1 has 'X'"),
        (NAVIGATION, {"layout": []}, "at least one row"),
        (NAVIGATION, {"layout": ["." * 1001] * 1000}, "1000000"),
        (NAVIGATION, {"goal": (30, 0)}, "30 x 30"),
        (NAVIGATION, {"avoid": "B"}, "RGYP"),
        (NAVIGATION, {"slip": 2}, "from 0 to 1"),
        (HIGHWAY, {"density": 31}, "density must be .* from 0 to 30"),
        (HIGHWAY, {"traffic_seed": 0.5}, "traffic_seed must be a whole number"),
    ],
)
def test_bad_settings_are_named(env_id, settings, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **settings)


@every_env
def test_bad_states_and_actions_are_refused(env_id):
    env = gym.make(env_id).unwrapped
    start, _ = env.reset(seed=0)
    for state in ([1] * 9, start * np.nan, start - 1000, "here"):
        with pytest.raises(ValueError, match="state"):
            env.reset(options={"state": state})
    for action in (-1, 5, 0.5, None):
        with pytest.raises(ValueError, match="action"):
            env.step(action)
        with pytest.raises(ValueError, match="action"):
            env.model.step(start[None], [action])
    with pytest.raises(ValueError, match="shape"):
        env.model.step(start, [0])
