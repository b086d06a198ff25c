"""Leaf values, learned simulators, the cloned hypothesis, budgets of time, the posterior and the choice of horizon."""

import time
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from benchmarks.gymnasium_envs import five_torques, rock, stand_on_17, swing_up
from benchmarks.toys import GustyPuck, Puck, PuckEnv, puck_demos, puck_features
from rhirl_gym.learning.cem import Search
from rhirl_gym.learning.posterior import PRECISION
from rhirl_gym.planning.likelihood import Likelihood

pytestmark = pytest.mark.filterwarnings("error::rhirl_gym.PoorFitWarning")


def test_a_leaf_value_is_what_the_last_states_are_worth():
    states, model = np.array([[0.0, 0.1], [1.9, 0.1]]), Puck()
    agent = rg.RHIRL(PuckEnv(), 1, model=model, features=puck_features, gamma=0.5, leaf_value=lambda s: 7 * s[:, 1])
    agent.weights = np.zeros(4)
    arrived, terminated = model.step(states.repeat(3, axis=0), np.tile(range(3), 2))
    assert terminated.any() and agent.q_values(states).ravel() == pytest.approx(0.5 * 7 * arrived[:, 1] * ~terminated)


@pytest.mark.parametrize("endings", ["absorb", "stop", "continue"])
@pytest.mark.parametrize("model", [Puck(), GustyPuck()])
def test_the_gradient_through_a_leaf_value_agrees_with_central_differences(model, endings):
    agent = rg.RHIRL(PuckEnv(), 3, model=model, features=puck_features, gamma=0.9, endings=endings, leaf_value=np.sin)
    agent.weights = weights = np.random.default_rng(0).normal(size=6)
    likelihood = Likelihood(agent.planner, puck_demos().states, puck_demos().actions)
    numeric = [(likelihood(weights + step)[0] - likelihood(weights - step)[0]) / 2e-6 for step in 1e-6 * np.eye(6)]
    np.testing.assert_allclose(likelihood(weights)[1], numeric, atol=1e-5)


def test_a_pendulum_is_swung_up_by_a_learned_leaf_value(tmp_path):
    env = five_torques()
    agent = rg.RHIRL(env).fit(rg.collect(swing_up, env, 3))
    assert "value for where its lookahead stops" in str(agent.report) and agent.report.env_steps <= 30_000
    agent.save(tmp_path / "a.agent")
    loaded, demonstrated = rg.load_agent(tmp_path / "a.agent", env), rg.evaluate(swing_up, env, 10).mean_return
    assert rg.evaluate(loaded, env, 10).mean_return > 1.25 * demonstrated


def test_it_rehearses_in_the_model_that_it_learned():
    env = gym.make("MountainCar-v0")
    agent = rg.RHIRL(env).fit(rg.collect(rock, env, 1, noise=0.2))
    assert agent.report.env_steps <= 30_000 and rg.evaluate(agent, env, 10).mean_return > -150


def test_where_trying_says_nothing_it_may_clone():
    env = gym.make("Blackjack-v1")
    agent = rg.RHIRL(env, explore_steps=2000).fit(rg.collect(stand_on_17, env, 100))
    fresh = rg.collect(stand_on_17, env, 200, seed=1)
    assert "cloned policy" in str(agent.report) and np.mean(agent.predict(fresh.states)[0] == fresh.actions) > 0.9


def test_among_many_variables_a_clone_goes_first_and_the_reward_takes_over_where_it_fails():
    def padded(pushes):
        env = gym.wrappers.TransformAction(gym.wrappers.TimeLimit(PuckEnv(), 60), pushes.__getitem__, None)
        space = gym.spaces.Box(-np.inf, np.inf, (17,), float)
        return gym.wrappers.TransformObservation(env, lambda state: np.append(state, np.zeros(15)), space)

    usual, mirrored = padded([0, 1, 2]), padded([2, 1, 0])
    demos = [replace(shown, observations=np.pad(shown.observations, [(0, 0), (0, 15)])) for shown in puck_demos()]
    agent = rg.RHIRL(usual, explore_steps=1500).fit(demos)
    assert "cloned policy" in str(agent.report) and agent.report.match == 1
    moved = agent.transfer(mirrored)
    assert "cloned policy" not in str(moved.report) and rg.evaluate(moved, mirrored, 20).terminated.all()


def test_a_slow_environment_is_budgeted_by_time_and_the_user_is_told(monkeypatch):
    clock = [0.0]

    class Slow(PuckEnv):
        def step(self, action):
            clock[0] += 0.05
            return super().step(action)

    monkeypatch.setattr(time, "process_time", lambda: clock[0])
    with pytest.warns(UserWarning, match="50 ms a step"):
        agent = rg.RHIRL(gym.wrappers.TimeLimit(Slow(), 60), practice_seconds=400).fit(puck_demos())
    assert 100 < clock[0] <= 400 and agent.report.match == 1


def test_cem_narrows_on_a_minimum_and_keeps_signs():
    search, rng = Search(np.array([1.0, 1, 1]), np.array([4.0, 4, 0]), np.array([0, 1, 0])), np.random.default_rng(0)
    for _ in range(30):
        candidates = search.ask(32, rng)
        search = search.tell(candidates[((candidates + 2) ** 2).sum(axis=1).argsort()[:8]])
    assert search.mean == pytest.approx([-2, 0, 1], abs=0.1) and search.mean[1] >= 0 and search.variance.max() < 0.05


def test_the_intervals_cover_known_rewards():
    env, rng, covered = gym.wrappers.TimeLimit(PuckEnv(), 40), np.random.default_rng(0), []
    options = {"model": Puck(), "features": puck_features, "rehearse": False, "check": False, "task": "reach"}
    scales = rg.RHIRL(env, **options).fit(puck_demos())._learned.fit.scales
    for seed in range(25):
        teacher = rg.RHIRL(env, seed=seed, **options)
        teacher.weights = rng.normal(size=4) / scales / PRECISION**0.5
        states = rng.uniform([-2, -0.3], [1.9, 0.3], (150, 2))
        steps = [
            rg.Episode([s], [a], fragment=True)
            for s, a in zip(states, teacher.predict(states, deterministic=False)[0], strict=True)
        ]
        low, high = rg.RHIRL(env, **options).fit(steps).weight_intervals().T
        covered += list((low <= teacher.weights) & (teacher.weights <= high))
    assert 0.88 <= np.mean(covered) < 1


def test_sure_signs_hold_across_seeds_and_unseen_features_stay_at_zero():
    env = gym.make("RHIRLNavigation-v0", layout=["..R...B", ".R.....", "...R...", "......."])
    demos = rg.scripted_demos(env)
    agents = [rg.RHIRL(env, seed=seed).fit(demos) for seed in range(3)]
    bounds, absent = agents[0].weight_intervals(), agents[0].feature_names.index("green")
    sure = bounds.prod(axis=1) > 0
    assert sure.any() and bounds[absent, 0] == -bounds[absent, 1] < -1
    assert 1.96 * agents[0].posterior_samples(2000)[:, absent].std() == pytest.approx(bounds[absent, 1], rel=0.1)
    for agent in agents:
        assert agent.weights[absent] == 0 and (np.sign(agent.weights) == np.sign(bounds[:, 0]))[sure].all()


def test_the_horizon_can_be_chosen(tmp_path):
    env, chosen = gym.make("RHIRLNavigation-v0"), []
    for horizon in 1, 40:
        teacher = rg.RHIRL(env, horizon, check=False)
        teacher.weights = [
            -8 if name in ("red", "green", "purple") else -0.4 * ("distance" in name) for name in teacher.feature_names
        ]
        cells = env.unwrapped.model.states
        steps = [
            rg.Episode([s], [a], fragment=True)
            for s, a in zip(cells, teacher.predict(cells, deterministic=False)[0], strict=True)
        ]
        rg.RHIRL(env, "auto").fit(steps).save(tmp_path / "a.agent")
        chosen.append(rg.load_agent(tmp_path / "a.agent").horizon)
    assert chosen[0] == 5 and chosen[1] >= 20
