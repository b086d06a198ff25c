"""GAIL and AIRL."""

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg

pytest.importorskip("stable_baselines3")


def balance(state):
    return int(state @ [0.02, 0.1, 1, 0.5] > 0)


@pytest.mark.parametrize("kind", ["GAIL", "AIRL"])
def test_it_learns_to_balance_while_the_environment_pays_nonsense(kind):
    env = gym.make("CartPole-v1", max_episode_steps=200)
    agent = getattr(rg, kind)(gym.wrappers.TransformReward(env, lambda _: np.nan), practice_steps=17_000)
    agent.fit(rg.collect(balance, env, 1))
    assert agent.report.env_steps == 16_384 and rg.evaluate(agent, env, 20).median_steps > 100  # chance: 20
    if kind == "AIRL":
        assert agent.reward([0, 0, 0, 0]) > agent.reward([[0, 0, 0.2, 1], [0, 0, -0.2, -1]]).max()


def test_continuous_actions_are_learned_in_their_own_units_and_saved(tmp_path):
    env = gym.make("RHIRLLunarLander-v0", continuous=True, max_episode_steps=30)
    demos = rg.collect(lambda _: [0.8, -0.3], env, 4)
    agent = rg.GAIL(env, practice_steps=16_384).fit(demos)
    actions = agent.predict(demos.states)[0]
    assert actions.mean(axis=0) == pytest.approx([0.8, -0.3], abs=0.2)
    agent.save(tmp_path / "gail.agent")
    loaded = rg.load_agent(tmp_path / "gail.agent")
    assert np.array_equal(loaded.transfer(env).predict(demos.states)[0], actions)
    assert loaded.log_likelihood(demos) == pytest.approx(agent.report.log_likelihood)


def test_discrete_observations_are_taken_and_the_seed_decides_all():
    env = gym.make("FrozenLake-v1")
    demos = rg.collect(lambda _: 1, env)
    first, second = (rg.AIRL(env, practice_steps=2048).fit(demos).reward(range(16)) for _ in range(2))
    assert np.array_equal(first, second) and len(set(first)) == 16
    with pytest.raises(ValueError, match="practice_steps must be"):
        rg.GAIL(env, practice_steps=100)
