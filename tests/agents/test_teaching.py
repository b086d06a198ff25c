import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.agents.teaching import dagger
from rhirl_gym.learning.queries import most_telling

LAYOUT = [".......", ".R.R.R.", "...R..B", ".R...R."]


def test_failures_come_first_then_what_earlier_choices_leave_unsettled():
    starts, failed = np.array([[0], [1], [2], [3], [3]]), np.array([0, 0, 0, 1, 1], bool)
    deviations = np.array([[9.0, 8, 0, 0, 0], [0, 0, 5, 0, 0]])[..., None]
    assert most_telling(starts, np.arange(5), deviations, failed, 4) == [4, 0, 2, 1]


def test_it_suggests_a_start_behind_a_colour_that_it_has_not_met():
    env = gym.make("RHIRLNavigation-v0", layout=["............", "..R.....B.G.", "............"])
    agent = rg.FullHorizonIRL(env).fit(rg.scripted_demos(env, starts=[(0, 1), (1, 1), (0, 0), (0, 2)] * 2))
    assert agent.suggest_starts(1)[0, 0] >= 10


def test_it_suggests_where_it_fails():
    env = gym.make("RHIRLNavigation-v0", layout=[".....", "..RRR", "..R..", "B.R.."], max_episode_steps=20)
    agent = rg.RHIRL(env, 1, rehearse=False, check=False).fit(rg.scripted_demos(env, starts=[(0, 3), (1, 3)]))
    agent.weights = [{"red": -50, "distance to blue": -1}.get(name, 0) for name in agent.feature_names]
    starts = agent.suggest_starts(4)
    assert len(np.unique(starts, axis=0)) == 4 and not rg.evaluate(agent, env, starts=starts).successes.any()
    assert rg.evaluate(agent, env).success_rate > 0.4 and np.array_equal(starts, agent.suggest_starts(4))
    with pytest.raises(ValueError, match="n must"):
        agent.suggest_starts(0)


@pytest.mark.parametrize("learner", [rg.RHIRL, rg.Apprenticeship])
def test_a_reward_learner_asks_for_whole_episodes(learner):
    env = gym.make("RHIRLNavigation-v0", layout=LAYOUT)
    agent = learner(env)
    demos = dagger(agent, lambda state: rg.scripted_demos(env, starts=[state])[0].actions[0], rounds=3)
    assert len(demos) == 4 and all(episode.terminated for episode in demos)
    assert rg.evaluate(agent, env).success_rate == 1


def test_a_clone_has_its_own_states_labelled():
    def expert(state):
        return int(state[2] + 0.5 * state[3] + 0.02 * state[0] + 0.05 * state[1] > 0)

    env = gym.make("CartPole-v1", max_episode_steps=150)
    clone, first = rg.BehaviorCloning(env, "tree"), rg.collect(expert, env, 1, max_steps=4)
    before = rg.evaluate(clone.fit(first), env, 10).mean_return
    demos = dagger(clone, expert, first, rounds=5)
    assert all(each.fragment and each.actions[0] == expert(each.states[0]) for each in demos[1:])
    assert rg.evaluate(clone, env, 10).mean_return > 2 * before
