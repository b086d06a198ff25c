"""Learning where actions are continuous."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import rhirl_gym as rg
from benchmarks.continuous import trial
from rhirl_gym.rollouts.exploration import noisy
from rhirl_gym.rollouts.record import at_random
from rhirl_gym.spaces.ranges import Ranges

LANDER, CAR = "RHIRLLunarLander-v0", "RHIRLMountainCar-v0"


@pytest.fixture(scope="module")
def car():
    env = gym.make(CAR, continuous=True)
    return env, rg.scripted_demos(env)


@pytest.fixture(scope="module")
def driver(car):
    return rg.RHIRL(car[0]).fit(car[1])


@pytest.mark.filterwarnings("ignore:.*symmetric")
@pytest.mark.parametrize("name", [LANDER, CAR])
def test_a_continuous_domain_does_what_the_discrete_one_does_and_clips(name):
    discrete, env = gym.make(name).unwrapped.model, gym.make(name, continuous=True).unwrapped
    check_env(env)
    states = np.random.default_rng(0).uniform(discrete.low, discrete.high, (200, len(discrete.low)))
    for action, vector in enumerate(env.model.controls.values()):
        assert np.allclose(discrete.step(states, [action] * 200)[0], env.model.step(states, [vector] * 200)[0])
    most = np.tile(env.action_space.high, (200, 1))
    assert np.array_equal(env.model.step(states, 5 * most)[0], env.model.step(states, most)[0])
    lanes = gym.make_vec(name, 3, continuous=True)
    assert (lanes.reset(seed=0)[0] != lanes.step(most[:3])[0]).any()
    with pytest.raises(ValueError, match="expected an action from"):
        env.step([np.nan] * most.shape[1])
    with pytest.raises(ValueError, match="True or False"):
        gym.make(name, continuous="no")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(arrays(float, st.tuples(st.integers(1, 30), st.integers(1, 4)), elements=st.floats(-2, 3, width=32)))
def test_candidates_are_distinct_and_hold_the_corners(actions):
    size = actions.shape[1]
    ranges = Ranges.of(gym.spaces.Box(-2, 3, (size,))).fitted_to(actions)
    assert len(np.unique(ranges.candidates, axis=0)) == ranges.n
    assert np.isin(ranges.candidates, (-2, 3)).all(axis=1).sum() >= min(2**size, 8)
    assert np.linalg.matrix_rank(ranges.candidates[np.isin(ranges.candidates, (-2, 3)).all(axis=1)] - 0.5) == size
    assert np.allclose(ranges.decode(ranges.encode(ranges.candidates)), ranges.candidates)


@pytest.mark.parametrize("bound", [100, np.inf])
def test_candidates_lie_where_the_demonstrator_acts(bound):
    actions = np.random.default_rng(0).normal(np.tile([-0.5, 0.1, 0.6], 50), 0.01)[:, None]
    ranges = Ranges.of(gym.spaces.Box(-bound, bound, (1,))).fitted_to(actions)
    assert np.abs(ranges.decode(ranges.encode(actions)) - actions).max() < 0.05


def test_exploration_pushes_both_ways_though_the_candidates_lie_to_one_side():
    ranges = Ranges.of(gym.spaces.Box(-2, 2, (1,))).fitted_to(np.array([[0.6], [0.9], [1.4]]))
    fumbler = noisy(at_random(5, rng := np.random.default_rng(0)), rng, ranges.odds)
    scores, _ = fumbler(np.zeros((4000, 1)), np.ones(4000, int), np.zeros(4000, int))
    assert abs(ranges.decode(scores.argmax(axis=1)).mean()) < 0.2 < 0.5 < ranges.candidates.mean()


def test_the_lander_lands_from_two_flights_and_after_a_transfer():
    row = trial(LANDER, "rhirl", None, seed=1)
    assert row["score"] >= 95 and row["transferred"] >= 90 and not row["warned"]


def test_the_candidates_go_with_the_agent(car, driver, tmp_path):
    env, demos = car
    actions = driver.predict(demos.states)[0]
    assert all(action in env.action_space for action in actions) and driver.predict(demos.states[0])[0].shape == (1,)
    assert np.isin(driver.spaces.ranges.candidates, [*demos.actions, -1, 1]).all()
    driver.save(tmp_path / "car.agent")
    for again in (
        rg.load_agent(tmp_path / "car.agent"),
        pickle.loads(pickle.dumps(driver)),
        driver.transfer(env, rehearse=False),
    ):
        assert np.array_equal(again.spaces.ranges.candidates, driver.spaces.ranges.candidates)
        assert np.array_equal(again.predict(demos.states)[0], actions)
    assert driver.log_likelihood(demos) == pytest.approx(driver.report.log_likelihood)


def test_a_refused_fit_keeps_the_candidates_and_the_recorded_actions_are_what_is_checked(car, driver):
    (episode,), before = car[1], driver.spaces.ranges.candidates
    with pytest.raises(ValueError, match="does not lead to the next recorded state"):
        driver.fit([rg.Episode(episode.observations, episode.actions * 0.95, True)])
    assert np.array_equal(driver.spaces.ranges.candidates, before)


def test_a_users_model_and_action_features_are_given_vectors(car):
    env, demos = car

    class Model:
        def step(self, states, actions):
            assert actions.shape == (len(states), 1)
            return env.unwrapped.model.step(states, actions)

    agent = rg.RHIRL(env, model=Model(), action_features=lambda _, actions: actions**2, rehearse=False, check=False)
    assert agent.fit(demos).report.model_error < 1e-9


@pytest.mark.parametrize(
    "make",
    [
        rg.Apprenticeship,
        lambda env: rg.RHIRL(env, model="learned", practice_steps=30_000),
        *(lambda env, kind=kind: rg.BehaviorCloning(env, kind) for kind in ("tree", "logistic", "mlp")),
    ],
)
def test_other_learners_drive_and_are_saved(car, make, tmp_path):
    env, demos = car
    agent = make(env).fit(demos)
    agent.save(tmp_path / "car.agent")
    loaded = rg.load_agent(tmp_path / "car.agent")
    assert rg.evaluate(loaded, env, 20).success_rate >= 0.9
    assert np.array_equal(loaded.predict(demos.states)[0], agent.predict(demos.states)[0])


def test_intentions_share_their_candidates(car):
    env, _ = car
    demos = [*rg.scripted_demos(env, 1), *rg.scripted_demos(env, 1, style="bad")]
    agent = rg.Intentions(env, restarts=1, rehearse=False, check=False).fit(demos)
    assert {member.spaces.ranges.chosen for member in agent.agents} == {agent.spaces.ranges.chosen}
    assert np.allclose(agent.classify(demos), agent.responsibilities, atol=0.05)


def test_many_parts_are_refused_by_candidates_and_cloned(car):
    space = gym.spaces.Box(-1, 1, (2, 3))
    env = gym.wrappers.TransformAction(car[0], lambda action: action[0, :1], space)
    for make in (rg.Apprenticeship, rg.Intentions, lambda env: rg.RHIRL(env, features=np.square)):
        with pytest.raises(ValueError, match="at most 4 parts, but these have 6; use RHIRL with its default"):
            make(env)
    demos = rg.collect(lambda state: np.full((2, 3), np.tanh(500 * state[1] + 0.5)), env, 1)
    clone = rg.BehaviorCloning(env).fit(demos)
    assert rg.evaluate(clone, env, 10).success_rate == 1
    drawn = clone.predict(demos.states, deterministic=False)[0]
    assert all(action in space for action in drawn) and (drawn != clone.predict(demos.states)[0]).any()
    assert clone.log_likelihood(demos) > clone.log_likelihood([rg.Episode(demos.states, -demos.actions)])


def test_the_highway_has_no_measure_of_success():
    env = gym.make("RHIRLHighway-v0")
    assert rg.evaluate(lambda _: 2, env, 2, max_steps=5).summary()["success_rate"] is None
    clone = rg.BehaviorCloning(env, "tree").fit(rg.scripted_demos(env, 1))
    assert rg.evaluate(clone, env, 2, max_steps=5).summary()["success_rate"] is None
