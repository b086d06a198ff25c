import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import rhirl_gym as rg
from rhirl_gym.envs import ENV_IDS
from rhirl_gym.evaluation.scoring import wilson_interval
from rhirl_gym.rollouts.actors import Actor

CAR = "RHIRLMountainCar-v0"


class Batched:
    def __init__(self, rule):
        self.rule, self.calls = rule, 0

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        self.calls += 1
        return self.rule(np.asarray(observation)), None


def rock(observation):
    return 2 * (observation[..., 1] >= 0)


def balance(observation):
    return int(observation @ [0.1, 0.5, 10, 2] > 0)


def scribble(observation):
    return (observation @ np.arange(7, 7 + observation.shape[-1]) * 0.37).astype(int) % 3


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_lockstep_gives_what_stepping_the_environment_gives(env_id):
    env = gym.make(env_id)
    fast, stepped, singly = (
        rg.evaluate(agent, chosen, 20, seed=3, max_steps=150)
        for agent, chosen in [(Batched(scribble), env), (Batched(scribble), gym.Wrapper(env)), (scribble, env)]
    )
    for name in ("successes", "steps", "returns", "obstacles", "terminated", "starts", "ends"):
        np.testing.assert_array_equal(getattr(fast, name), getattr(stepped, name))
        np.testing.assert_array_equal(getattr(fast, name), getattr(singly, name))


def test_all_episodes_share_each_call():
    agent = Batched(rock)
    result = rg.evaluate(agent, gym.make(CAR), 200)
    assert result.success_rate == 1 and result.mean_return == -result.steps.mean()
    assert agent.calls < result.steps.max() + 25
    assert result.decision_seconds > 0 and "200 of 200" in str(result)


def test_starts_depend_on_the_seed_alone_and_are_not_the_demonstrations():
    env = gym.make(CAR)
    starts = rg.evaluate(Batched(rock), env, 10).starts
    np.testing.assert_array_equal(rg.evaluate(lambda _: 1, env, 4, max_steps=1).starts, starts[:4])
    others = [rg.evaluate(rock, env, 1, seed=1).starts[0], rg.collect(rock, env, 1)[0].states[0], env.reset(seed=0)[0]]
    assert len(np.unique([*starts, *others], axis=0)) == 13


@pytest.mark.parametrize("env_id", [CAR, "CartPole-v1", "LunarLander-v3", "FrozenLake-v1"])
def test_the_users_environment_is_untouched(env_id):
    env, twin = gym.make(env_id), gym.make(env_id)
    env.reset(seed=5), twin.reset(seed=5)
    rg.evaluate(lambda _: 0, env, 2, max_steps=5)
    np.testing.assert_array_equal(env.step(1)[0], twin.step(1)[0])
    np.testing.assert_array_equal(env.reset()[0], twin.reset()[0])


def test_wrappers_and_changed_attributes_count():
    class Doubled(gym.RewardWrapper):
        def reward(self, reward):
            return 2 * reward

    result = rg.evaluate(Batched(rock), Doubled(gym.make(CAR)), 3)
    np.testing.assert_array_equal(result.returns, -2 * result.steps)
    weak = gym.make("MountainCar-v0")
    weak.unwrapped.force = 1e-5
    assert rg.evaluate(Batched(rock), weak, 3).success_rate == 0


def test_an_open_window_or_a_lock_does_not_stop_the_copy():
    shown, locked = gym.make("CartPole-v1", render_mode="human"), gym.make("CartPole-v1")
    shown.reset()
    locked.unwrapped.lock = threading.Lock()
    assert rg.evaluate(balance, shown, 1).success_rate == rg.evaluate(balance, locked, 1).success_rate == 1
    shown.render(), shown.close()


FIRM = {"is_slippery": False}


@pytest.mark.parametrize(
    ("env_id", "settings", "policy", "rate"),
    [
        ("CartPole-v1", {}, balance, 1),
        ("CartPole-v1", {}, lambda _: 0, 0),
        ("CartPole-v1", {"sutton_barto_reward": True}, lambda _: 0, 0),
        ("MountainCar-v0", {}, rock, 1),
        ("MountainCar-v0", {}, lambda _: 1, 0),
        ("Acrobot-v1", {}, lambda observation: 2 * int(observation[5] > 0), 1),
        ("FrozenLake-v1", FIRM, {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}.get, 1),
        ("FrozenLake-v1", FIRM, lambda _: 1, 0),
        ("FrozenLake-v1", FIRM, lambda _: 0, 0),
        ("FrozenLake-v1", FIRM | {"reward_schedule": (10, 0, -1)}, lambda _: 1, 0),
        ("FrozenLake-v1", FIRM | {"reward_schedule": (1, 0, 0.01)}, lambda _: 0, 0),
        ("FrozenLake-v1", FIRM | {"reward_schedule": (0, -1, 0)}, {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}.get, 1),
        ("CartPole-v1", {"sutton_barto_reward": True}, balance, 1),
        ("CliffWalking-v1", {}, lambda cell: {36: 0, 35: 2}.get(cell, 1), 1),
        ("LunarLander-v3", {}, lambda _: 0, 0),
    ],
)
def test_success_without_a_flag(env_id, settings, policy, rate):
    assert rg.evaluate(policy, gym.make(env_id, **settings), 3).success_rate == rate


def test_a_reshaped_reward_does_not_make_a_fall_a_success():
    env = gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: -reward)
    assert rg.evaluate(lambda _: 0, env, 3).success_rate == 0


def test_a_wrapper_may_sum_a_vector_of_rewards():
    class TwoRewards(CartPoleEnv):
        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, np.array([reward, 2]), *rest

    summed = gym.wrappers.TransformReward(TwoRewards(), np.sum)
    assert rg.evaluate(lambda _: 0, summed, 2, max_steps=4).mean_return == 12


def test_success_is_never_guessed():
    class Strict(gym.Wrapper):
        def step(self, action):
            observation, reward, _, truncated, info = self.env.step(action)
            return observation, reward, observation[0] > -0.2, truncated, info

    for policy, env in (lambda _: [0.0], gym.make("Pendulum-v1")), (rock, Strict(gym.make("MountainCar-v0"))):
        result = rg.evaluate(policy, env, 2)
        assert np.isnan([result.success_rate, *result.success_interval]).all() and result.mean_return < 0
        assert "no measure" in str(result) and "%" not in str(result) and result.summary()["success_rate"] is None


def test_step_limits():
    assert rg.evaluate(lambda _: 3, gym.make("CliffWalking-v1"), 1).steps.tolist() == [1000]
    for env in gym.make(CAR), gym.make("MountainCar-v0"):
        for limit in 7, 600:
            assert rg.evaluate(Batched(lambda seen: rock(seen) * 0), env, 1, max_steps=limit).steps.tolist() == [limit]


def test_chosen_starts():
    starts = [[0.49, 0.05], [-0.5, 0]]
    for agent in Batched(rock), rock:
        result = rg.evaluate(agent, gym.make(CAR), starts=starts)
        assert result.starts.tolist() == starts and result.steps[0] == 1


def test_a_policy_with_a_memory_keeps_it_through_each_episode():
    class Counting:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            state = state or 0
            return np.full(np.shape(observation)[:-1], 2 if state < 3 else 0), state + 1

    result = rg.evaluate(Counting(), gym.make("RHIRLNavigation-v0"), starts=[[0, 0]] * 2, max_steps=5)
    assert result.ends.tolist() == [[3, 2]] * 2


class Tally:
    """Rocks until it has counted more steps than its start says. Its memory has a row for each observation."""

    def __init__(self):
        self.widest = 0

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        rows = np.atleast_2d(observation)
        assert episode_start.tolist() == [state is None] * len(rows)
        self.widest = max(self.widest, 0 if state is None else len(rows))
        state = (np.round(-300 * rows[:, :1] - 60) if state is None else state) - 1
        return np.where(state[:, 0] > 0, rock(rows), 2).reshape(np.shape(observation)[:-1]), state


@pytest.mark.parametrize("env_id", [CAR, "MountainCar-v0"])
def test_a_memory_in_rows_runs_in_lockstep_and_each_episode_keeps_its_own(env_id):
    class OneAtATime(Tally):
        def predict(self, observation, state=None, episode_start=None):
            action, state = super().predict(observation, state and state[0], episode_start)
            return action, [state]

    together, alone = Tally(), OneAtATime()
    results = [rg.evaluate(agent, gym.make(env_id), 20, max_steps=150) for agent in (together, alone)]
    np.testing.assert_array_equal(results[0].ends, results[1].ends)
    assert len(set(results[0].steps)) > 3 and together.widest >= 16 and alone.widest == 1


def test_a_preview_does_not_advance_the_memory():
    start = np.array([-0.21, -0.01])
    actor = Actor(Tally(), gym.make(CAR), start)
    actor([start])
    ahead = actor.preview()
    assert [ahead([start])[0] for _ in range(3)] == [actor([start])[0] for _ in range(3)] == [0, 2, 2]


def test_continuous_actions():
    agent = Batched(lambda seen: np.zeros((*seen.shape[:-1], 1), np.float32))
    assert rg.evaluate(agent, gym.make("Pendulum-v1"), 3, max_steps=9).steps.tolist() == [9] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"episodes": 0}, "episodes"),
        ({"seed": -1}, "seed"),
        ({"max_steps": 0}, "max_steps"),
        ({"starts": []}, "starts"),
        ({"starts": [[9, 0]]}, "x must be"),
        ({"agent": "car.agent"}, "predict"),
        ({"agent": lambda _: 0.5}, "whole number"),
        ({"agent": lambda _: 7}, "0 to 2"),
        ({"env": CAR}, "gym.make"),
        ({"env": gym.make("MountainCar-v0"), "starts": [[0, 0]]}, "honours"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        rg.evaluate(**{"agent": rock, "env": gym.make(CAR)} | arguments)


@given(st.integers(1, 1000), st.floats(0, 1))
def test_the_interval_is_scipys(count, share):
    successes = round(share * count)
    expected = binomtest(successes, count).proportion_ci(method="wilson")
    assert wilson_interval(successes / count, count) == pytest.approx(tuple(expected))
