"""Each rule by which demonstrations are read, on the smallest input that needs it."""

from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rhirl_gym as rg
from rhirl_gym.learning.objective import endings
from rhirl_gym.learning.objective.consensus import common_loop, common_way, corners
from rhirl_gym.learning.objective.distances import FAR, chamfer, place_units
from rhirl_gym.models.arrays import Transitions
from rhirl_gym.models.regression import RegressionModel
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.rollouts.record import Rollouts
from rhirl_gym.spaces import Spaces

AS_IS, UNIT_SQUARE = FeatureSet(np.asarray, ("height", "speed")), np.ones(2)
SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], float)


def along(points, steps=20):
    legs = [np.linspace(a, b, steps, endpoint=False) for a, b in pairwise(points)]
    return np.vstack([*legs, points[-1]])


def descent(first_speed, last_speed, steps):
    """From a height of about 10 to just below the ground."""
    speeds = np.linspace(first_speed, last_speed, steps)
    heights = np.append(speeds[::-1].cumsum()[::-1], 0) - 0.01
    return rg.Episode(np.column_stack([heights, np.append(0, speeds)]), [0] * steps, terminated=True)


def rollouts(*paths):
    return Rollouts.of(rg.Episode(path, [0] * (len(path) - 1)) for path in paths)


CRASHES = Rollouts.of(descent(0, speed, 12) for speed in np.linspace(1.5, 1.8, 8))


def test_a_landing_is_no_fall_but_a_crash_that_was_put_off_is():
    assert endings.falls([descent(0.4, 0.05, 50)], CRASHES) == 0
    assert endings.falls([descent(0.2, 0.2, 50)], CRASHES) == 0
    assert endings.falls([descent(0.0, 0.7, 30)], CRASHES) == 1


def test_an_ending_in_the_midst_of_going_on_is_a_fall():
    bobbing = np.column_stack([5 + np.sin(np.arange(201) / 3), np.cos(np.arange(201) / 3)])
    assert endings.falls([rg.Episode(bobbing, [0] * 200, terminated=True)], CRASHES) == 1
    bobbing[-5:] = 5, 0
    assert endings.falls([rg.Episode(bobbing, [0] * 200, terminated=True)], CRASHES) == 0


def test_a_corner_that_each_flight_takes_at_its_own_speed_is_kept():
    places = along(SQUARE[:4])
    walks = [np.column_stack([places, sign * np.ones(len(places))]) for sign in (1, -1)]
    walks[1][::2, 2] = -1.1
    route = common_way(walks, np.array([1, 1, np.inf]), exact=False, ends=True)
    np.testing.assert_allclose(route.path[route.waypoints, :2], SQUARE[1:3], atol=0.06)


def test_a_crash_where_a_touchdown_was_stopped_is_no_calm_ending():
    good = endings.GoodEndings(np.array([[0.0, 0.0], [0.1, 1.0]]), np.ones(2), 3, calm=True)
    rested, crashed = good.mismatch(rollouts([[0, 0]] * 4, [[0.2, 1], [0.1, 1], [0.1, 1], [0, 0]]), AS_IS)
    assert rested == 0 and crashed >= 0.5


def test_a_few_landings_outweigh_more_crashes():
    tries = [descent(0, 1.6, 12)] * 3 + [descent(0.4, 0.05, 50)] * 2
    good, well = endings.among_approaches(tries, AS_IS, CRASHES)
    assert well.tolist() == [False] * 3 + [True] * 2 and not good.found(CRASHES, AS_IS)


def test_positions_make_a_place_and_speeds_do_not():
    model = gym.make("RHIRLLunarLander-v0").unwrapped.model
    states = rg.scripted_demos(gym.make("RHIRLLunarLander-v0")).states
    after = model.step(states.repeat(5, axis=0), np.tile(range(5), len(states)))[0].reshape(-1, 5, 5)
    assert np.isfinite(place_units(states, after, np.ones(5))).tolist() == [True, True, False, False, False]


def test_what_only_one_walk_does_is_no_waypoint():
    first, second = along([[0, 0], [0.2, 0.9], [0.8, 0.8], [1, 0]]), along([[0.4, 0], [0.8, 0.8], [1, 0]])
    route = common_way([first, second], UNIT_SQUARE, exact=False, ends=True)
    assert route.path[route.waypoints] == pytest.approx(np.array([[0.8, 0.8]]), abs=0.05)


def test_a_loop_is_followed_in_order_and_in_its_own_direction():
    laps = along([*SQUARE[:4], *SQUARE[:4], *SQUARE])
    route = common_loop([laps, laps[30:]], UNIT_SQUARE, exact=False)
    assert route.lap_steps == pytest.approx(80, abs=3) and len(route.waypoints) == 4
    progress = route.measure(rollouts(laps, laps[::-1], np.vstack([laps[:60], [laps[60]] * 180])))[0]
    assert progress[0] == 1 and progress[1:].max() < 0.8


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=2, max_size=6))
def test_the_phase_never_goes_back_nor_past_a_waypoint_that_was_missed(points):
    route = common_way([along(SQUARE[:4])] * 2, UNIT_SQUARE, exact=False, ends=True)
    path = along(np.array(points))
    phases, first = route.phases(path), route.waypoints[0]
    assert (np.diff(phases) >= 0).all() and phases.max() <= route.done
    assert phases.max() <= first or np.linalg.norm(path - route.path[first], axis=1).min() <= 0.05


def test_a_straight_way_has_no_corners():
    assert not len(corners(along([[0, 0], [1, 1]]), np.zeros(21)))


@given(st.integers(0, 99))
def test_the_chamfer_distance_is_that_of_the_nearest_neighbours(seed):
    rng = np.random.default_rng(seed)
    points, known, lanes = rng.normal(size=(12, 3)), rng.normal(size=(5, 3)), np.arange(12) // 4
    apart = np.minimum(np.linalg.norm(points[:, None] - known, axis=2) / FAR, 1)
    to_known, from_known = chamfer(points, lanes, 3, known, np.ones(3))
    assert to_known == pytest.approx(apart.min(axis=1), abs=1e-5)
    assert from_known == pytest.approx(apart.reshape(3, 4, 5).min(axis=1), abs=1e-5)


def test_a_few_collisions_do_not_bend_a_learned_model():
    rng, model = np.random.default_rng(0), RegressionModel(Spaces(1, 2))
    states, actions = rng.random((500, 1)), rng.integers(2, size=500)
    next_states = np.where(np.arange(500)[:, None] % 25, states + 0.01 * actions[:, None], 5.0)
    model.learn(Transitions(states, actions, next_states, np.zeros(500, bool)))
    assert model.step(np.array([[0.5]]), np.array([1]))[0][0, 0] == pytest.approx(0.51, abs=0.002)
