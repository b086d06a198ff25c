"""RHIRL in environments that offer no model: tables, learned models, budgets and endings."""

import copy
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rhirl_gym as rg
from benchmarks.gymnasium_envs import TAXI, balance, best_by_table, rock
from rhirl_gym.models.arrays import Transitions
from rhirl_gym.models.finite import CountedModel, TableModel
from rhirl_gym.rollouts.practice import RealPractice
from rhirl_gym.spaces import Spaces

WALK = rg.Episode([0, 4, 8, 9, 13, 14, 15], [1, 1, 2, 1, 2, 2], terminated=True)
QUICK = {"explore_steps": 2000, "rehearse": False}


def firm_lake(**settings):
    return gym.make("FrozenLake-v1", is_slippery=False, **settings)


class Drop(gym.Env):
    """Falls, unless action 1 brakes. Any touchdown ends the episode, and only a gentle one pays."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = gym.spaces.Discrete(2)
    steps_taken = 0

    def __init__(self, gravity=0.1):
        self.gravity = gravity

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.array([self.np_random.uniform(8, 12), 0.0])
        return self.state, {}

    def step(self, action):
        Drop.steps_taken += 1
        self.state[1] += 0.13 * action - self.gravity  # in place, as some environments do
        self.state[0] += self.state[1]
        ended = bool(self.state[0] <= 0)
        return self.state, float(ended and self.state[1] > -0.6), ended, False, {}


def gentle_drop():
    return rg.collect(lambda state: int(state[1] < -0.1 - 0.03 * state[0]), Drop(), 1)


@cache
def car():
    env = gym.make("MountainCar-v0")
    return rg.RHIRL(env, practice_steps=40_000).fit(rg.collect(rock, env, 1, noise=0.2))


@pytest.mark.parametrize("name", ["FrozenLake8x8-v1", "CliffWalking-v1", TAXI])
def test_a_table_model_gives_the_tables_chances(name):
    env = gym.make(name)
    table, model = env.unwrapped.P, rg.RHIRL(env).model
    for state in range(0, env.observation_space.n, 7):
        for action in range(env.action_space.n):
            difference = np.zeros((env.observation_space.n, 2))
            arrivals, ended, chances = model.outcomes(np.array([[state]]), np.array([action]))
            np.add.at(difference, (arrivals.ravel(), ended.ravel().astype(int)), chances.ravel())
            for chance, arrival, _, ending in table[state][action]:
                difference[arrival, int(ending)] -= chance
            assert np.abs(difference).max() < 1e-12


def test_of_actions_with_the_same_outcomes_it_takes_the_demonstrated_one(tmp_path):
    """From the start, a slip over the cliff and a bump into the wall both lead back to the start."""
    env, start, left = gym.make("CliffWalkingSlippery-v1"), 36, 3
    agent = rg.RHIRL(env, rehearse=False).fit(rg.collect(best_by_table(env), env, 10))
    agent.save(tmp_path / "cliff.agent")
    assert agent.q_values(start)[0] == pytest.approx(agent.q_values(start)[left])
    for player in (agent, rg.load_agent(tmp_path / "cliff.agent"), agent.transfer(env)):
        assert player.predict(start)[0] == left
    assert rg.evaluate(agent, env, 30).mean_return > -90


def test_the_tables_rewards_are_never_read():
    blind = firm_lake()
    for listed in (listed for actions in blind.unwrapped.P.values() for listed in actions.values()):
        listed[:] = [(chance, arrival, None, ended) for chance, arrival, _, ended in listed]
    assert np.array_equal(rg.RHIRL(blind).fit([WALK]).weights, rg.RHIRL(firm_lake()).fit([WALK]).weights)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1), st.integers(0, 2), st.booleans()), min_size=1))
def test_a_counted_model_gives_frequencies_and_leaves_the_untried_in_place(steps):
    states, actions, arrivals, ended = map(np.array, zip(*steps, strict=True))
    model = CountedModel(Spaces(1, 2, 3))
    model.learn(Transitions(states[:, None], actions, arrivals[:, None], ended))
    for state, action in np.ndindex(3, 2):
        seen = [step[2:] for step in steps if step[:2] == (state, action)] or [(state, False)]
        for arrival, ending, chance in zip(*(part[state, action] for part in model.arrays.values()), strict=True):
            assert chance == 0 or chance == pytest.approx(seen.count((arrival, ending)) / len(seen))


def test_taxi_is_solved_from_starts_that_were_never_shown():
    env = gym.make(TAXI)
    agent = rg.RHIRL(env).fit(rg.collect(best_by_table(env), env, 5))
    assert rg.evaluate(agent, env).success_rate == 1 and agent.report.env_steps == 0


@pytest.mark.parametrize(("horizon", "last_observation"), [(None, True), (None, False), (0, True)])
def test_a_demonstrators_slips_into_holes_are_not_taken_for_the_goal(horizon, last_observation):
    env = gym.make("FrozenLake-v1")
    demos = rg.collect(best_by_table(env), env, 10, seed=1)
    assert any(episode.terminated and episode.observations[-1] != 15 for episode in demos)
    if not last_observation:
        demos = [rg.Episode(episode.states, episode.actions, episode.terminated) for episode in demos]
    agent = rg.RHIRL(env, horizon, hurry=True).fit(demos)
    assert rg.evaluate(agent, env, 200).success_rate > 0.6
    assert agent.report.match < 0.9


@pytest.mark.parametrize("model", ["table", "learned"])
def test_it_crosses_another_lake(model):
    other = firm_lake(desc=["SFFF", "HHFH", "FFFH", "HFFG"])
    moved = rg.RHIRL(firm_lake(), model=model, explore_steps=5000).fit([WALK]).transfer(other)
    assert rg.evaluate(moved, other, 1).success_rate == 1


def test_no_table_and_no_step_limit():
    env = gym.make("CliffWalking-v1")
    demos = rg.collect(best_by_table(env), env, 1)
    agent = rg.RHIRL(env, model="learned", explore_steps=3000, practice_steps=10_000).fit(demos)
    assert rg.evaluate(agent, env, 1).mean_return == -13


def test_a_task_to_finish_and_a_task_to_survive():
    assert rg.evaluate(car(), car().env, 20).success_rate == 1
    env = gym.make("CartPole-v1", max_episode_steps=150)
    agent = rg.RHIRL(env, explore_steps=2000, practice_steps=30_000).fit(rg.collect(balance, env, 1, noise=0.2))
    assert rg.evaluate(agent, env, 10).mean_return == 150


def test_a_demonstrator_who_fell_in_the_end_meant_to_last():
    env = gym.make("CartPole-v1")
    demos = rg.collect(balance, env, 1, noise=0.55)
    assert demos[0].terminated
    agent = rg.RHIRL(env, explore_steps=2000).fit(demos)
    assert agent.task == "survive" and "tried and failed" in agent.report.lesson
    assert agent.report.match >= 0.9 and rg.evaluate(agent, env, 10).mean_return > 450


class DropModel:
    n_actions = 2

    def step(self, states, actions):
        speeds = states[:, 1] + (0.13 * actions - 0.1)
        return np.column_stack([states[:, 0] + speeds, speeds]), states[:, 0] + speeds <= 0


@pytest.mark.parametrize("model", [None, DropModel()])
def test_hurrying_does_not_turn_a_landing_into_a_crash(model):
    agent = rg.RHIRL(Drop(), model=model, hurry=True, explore_steps=2000).fit(gentle_drop())
    assert rg.evaluate(agent, Drop(), 30).mean_return > 0.9


def test_with_features_of_your_own_a_hover_must_stay_where_it_was_shown():
    def features(states):
        return np.column_stack([states, states**2, states.prod(axis=1)])

    demos = rg.collect(lambda state: int(state[1] < 0.05 * (5 - state[0])), Drop(), 2, max_steps=150)
    agent = rg.RHIRL(Drop(), model=DropModel(), features=features).fit(demos)
    assert np.abs(rg.evaluate(agent, Drop(), 10, max_steps=150).ends[:, 0] - 5).max() < 1


@pytest.mark.parametrize("budget", [0, 500, 5000, 20_000])
def test_budgets_hold_and_the_users_instance_is_left_alone(budget):
    env, demos = Drop(), gentle_drop()
    env.reset(seed=3)
    before, Drop.steps_taken = copy.deepcopy(env), 0
    agent = rg.RHIRL(env, explore_steps=700, practice_steps=budget).fit(demos)
    assert 700 <= agent.report.env_steps == Drop.steps_taken <= 700 + budget
    assert ("did not rehearse" in str(agent.report)) == (budget < 5000) or agent.report.match >= 0.9
    assert np.array_equal(env.state, before.state) and env.np_random.random() == before.np_random.random()


def test_the_learned_model_is_accurate_and_is_learned_again_on_transfer():
    agent = rg.RHIRL(Drop(), **QUICK).fit(gentle_drop())
    moved = agent.transfer(Drop(gravity=0.11))
    for learner, gravity in ((agent, 0.1), (moved, 0.11)):
        arrivals, ended = learner.model.step(np.array([[5, -0.3], [0.1, -0.6]]), np.array([1, 0]))
        assert arrivals[:, 1] == pytest.approx([-0.17 - gravity, -0.6 - gravity], abs=1e-3)
        assert ended.tolist() == [False, True]
    assert np.array_equal(moved.weights, agent.weights)


def test_only_a_table_may_refuse_demonstrations():
    impossible = [rg.Episode([0, 15, 3, 8, 0], [0, 0, 0, 0])]
    with pytest.raises(ValueError, match="disagree with the model"):
        rg.RHIRL(firm_lake()).fit(impossible)
    assert rg.RHIRL(firm_lake(), model="learned", **QUICK).fit(impossible).fitted
    assert rg.RHIRL(Drop(gravity=0.5), **QUICK).fit(gentle_drop()).fitted


def test_an_agent_loads_with_its_model_even_without_its_environment(tmp_path):
    unregistered = gym.envs.toy_text.FrozenLakeEnv(is_slippery=False)
    cases = [
        (car(), np.random.default_rng(0).uniform([-1.2, -0.07], [0.6, 0.07], (50, 2))),
        (rg.RHIRL(Drop(), **QUICK).fit(gentle_drop()), gentle_drop().states),
        (rg.RHIRL(unregistered).fit([WALK]), np.arange(16)),
        (rg.RHIRL(firm_lake(), model="learned", **QUICK).fit([WALK]), np.arange(16)),
    ]
    for agent, states in cases:
        agent.save(tmp_path / "a.agent")
        loaded = rg.load_agent(tmp_path / "a.agent")
        assert np.array_equal(loaded.q_values(states), agent.q_values(states))
        assert loaded.report == agent.report


@pytest.mark.parametrize("size", ["4x4", "8x8"])
def test_a_wrapper_that_contradicts_the_table_gets_a_learned_model(size):
    bare = firm_lake(map_name=size)
    env, best = gym.wrappers.FlattenObservation(bare), best_by_table(bare)  # 16 or 64 variables
    demos = rg.collect(lambda state: best(state.argmax()), env, 1)
    agent = rg.RHIRL(env, **QUICK).fit(demos)
    assert agent.learns_model and rg.evaluate(agent, env, 1).success_rate == 1
    with pytest.raises(ValueError, match="no transition table"):
        rg.RHIRL(env, model="table")


def test_truncation_is_no_ending():
    practice = RealPractice(gym.wrappers.TimeLimit(Drop(), 3), 100, np.random.default_rng(0))
    rollouts = practice.run(lambda states, groups, memory: (np.eye(2)[groups], memory), 2, 2, 50)
    assert rollouts.steps.tolist() == [3] * 4 and not rollouts.terminated.any()


def test_bad_input():
    for options, message in (
        ({"model": "guessed"}, "one of 'table', 'learned'"),
        ({"explore_steps": -1}, "explore_steps must be"),
        ({"practice_steps": 0.5}, "practice_steps must be"),
    ):
        with pytest.raises(ValueError, match=message):
            rg.RHIRL(Drop(), **options)
    with pytest.raises(ValueError, match="for every state and action"):
        TableModel(Spaces(1, 2, 2), {0: {0: [(1.0, 1, 0, True)]}})
    with pytest.raises(ValueError, match="does not fit"):
        TableModel(Spaces(1, 1, 1), [[[(1.0, 5, 0, True)]]])
    with pytest.raises(ValueError, match="not been learned yet"):
        rg.RHIRL(Drop()).model.step(np.zeros((1, 2)), np.zeros(1, int))
