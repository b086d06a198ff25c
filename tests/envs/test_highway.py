"""The highway's rules, features, picture and scripted drivers."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rhirl_gym as rg
from rhirl_gym.envs.canvas import Canvas, as_array
from rhirl_gym.envs.highway.dynamics import GAP, HEADWAY, MIDDLE, OFF_LEFT, OFF_RIGHT, RING, Highway, X, Y, lanes_of
from rhirl_gym.envs.scene import WHITE

HIGHWAY = "RHIRLHighway-v0"


def behind_a_car(lengths, **options):
    """In the middle lane of a nearly empty road."""
    env = gym.make(HIGHWAY, density=0.5, **options)
    road = env.unwrapped.model
    env.reset(options={"state": road.state_at(road.cars[1, 0] - lengths, 0)})
    return env


def test_driving_through_a_car_is_one_collision_and_ends_nothing():
    env = behind_a_car(9)
    states, rewards, ended, _, infos = zip(*(env.step(MIDDLE) for _ in range(50)), strict=True)
    assert [state[GAP] for state in states] == [*[-8] * 3, *np.arange(-8, 3, 0.25), *[-8] * 3]
    assert np.flatnonzero([info["obstacle"] for info in infos]).tolist() == [32] and states[32][GAP] == -0.75
    assert sum(rewards) == -1 and not any(ended)

    features = env.unwrapped.model.feature_sets()["default"]
    steps = dict(zip(features.names, features(states).sum(axis=0), strict=True))
    assert len(steps) == 15 and (steps["middle lane"], steps["collision"]) == (50, 7)
    assert {count for name, count in steps.items() if name.startswith("car")} == {4}
    assert features.names[5 + features(states)[31, 5:].argmax()] == "car 1 ahead"


def test_a_change_of_lane_is_smooth_and_once_begun_is_finished():
    env = behind_a_car(100)
    ys = [env.step(action)[0][Y] for action in [OFF_LEFT, *[OFF_RIGHT] * 13]]
    assert ys == [1, 2, 3, 2, 1, 0, -1, -2, -3, -4, -5, -6, -6, -6]


@settings(max_examples=8)
@given(st.floats(0, 30), st.integers(0, 2**32), st.integers(0, 4))
def test_the_listed_states_are_closed_and_agree_with_the_cars(density, seed, action):
    road = Highway(density, seed)
    arrivals, _ = road.step(road.states[::7], np.full(len(road.states[::7]), action))
    assert {state.tobytes() for state in arrivals} <= {state.tobytes() for state in road.states}
    assert road.cars.shape == (3, round(2 * density))
    assert (np.diff(np.sort(np.hstack([road.cars, road.cars + RING]))) >= HEADWAY).all()
    on_road = arrivals[np.abs(arrivals[:, Y]) < 4.5]
    apart = np.abs((on_road[:, X, None] - road.cars[lanes_of(on_road) - 1] + RING / 2) % RING - RING / 2)
    np.testing.assert_array_equal((apart < 1).any(axis=1), np.abs(on_road[:, GAP]) < 1)
    assert (np.abs(road.starts(np.random.default_rng(seed), 50)[:, GAP]) >= 1).all()


def test_a_chosen_start_gets_its_gaps_and_must_be_on_its_way_to_a_lane():
    env = gym.make(HIGHWAY)
    x = env.unwrapped.model.cars[2, 0] - 2
    assert env.reset(options={"state": [0, -3, 0, 0, 0, 0, x % RING]})[0][GAP] == -2
    for y, vy in (1, 0), (3, 1):
        with pytest.raises(ValueError, match="vy must be 0 in the centre of a lane"):
            env.reset(options={"state": [0, y, vy, 0, 0, 0, 10]})


def test_the_picture_shows_a_collision():
    clear, crash = ((behind_a_car(n, render_mode="rgb_array").render() == (0xD5, 0x5E, 0)).all(axis=2) for n in (2, 0))
    assert crash.any() and not clear.any()


def test_a_path_is_not_drawn_through_a_car_that_was_avoided():
    env = gym.make(HIGHWAY)
    scene = env.unwrapped.model.scene()
    for style, hits in ("right_lane_nice", False), ("middle_lane", True):
        canvas = Canvas.of(scene)
        canvas.line(scene.path(rg.scripted_demos(env, style=style)[0].observations[20:]), WHITE, bold=True)
        left, right, bottom, top = scene.area
        at_the_cars = as_array(canvas.surface)[top:bottom, round(left + (right - left) * 8 / 11)]
        assert (at_the_cars.min(axis=1) > 200).any() == hits


def habits(road, episodes):
    """The share of steps in each lane [5], and the collisions in a drive."""
    demos = rg.Demos(episodes)
    hits = road.move(demos.states, demos.actions)[2].sum()
    return np.bincount(lanes_of(demos.states), minlength=5) / len(demos.states), hits / len(demos)


@pytest.mark.parametrize(
    ("style", "favourite", "least_share", "collisions"),
    [
        ("nice", 3, 0.7, (0, 0)),
        ("nasty", 2, 0.4, (30, 40)),
        ("right_lane_nice", 3, 0.7, (0, 0)),
        ("right_lane_nasty", 4, 0.7, (9, 16)),
        ("middle_lane", 2, 0.99, (9, 16)),
    ],
)
def test_each_style_is_as_described_and_is_learned_from_one_drive(style, favourite, least_share, collisions):
    env = gym.make(HIGHWAY)
    road, demos = env.unwrapped.model, rg.scripted_demos(env, style=style, seed=1)
    assert [len(drive) for drive in demos] == [1200] and demos == rg.scripted_demos(env, style=style, seed=1)
    shares, hits = habits(road, demos)
    assert shares[favourite] >= least_share and collisions[0] <= hits <= collisions[1]

    agent = rg.RHIRL(env, rehearse=False).fit(demos)
    learned_shares, learned_hits = habits(road, rg.collect(agent, env, starts=demos.states[:1]))
    assert np.abs(learned_shares - shares).max() <= 0.1 and abs(learned_hits - hits) <= max(0.2 * hits, 1)
