"""Several intentions by EM."""

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg

TASTES = "RG", "YP"
WORLDS = [gym.make("RHIRLNavigation-v0", avoid=taste) for taste in TASTES]
CELLS = WORLDS[0].unwrapped.model.states


def walks(counts, seed):
    """Shuffled walks, and the taste of each."""
    episodes = [walk for n, count in enumerate(counts) for walk in rg.scripted_demos(WORLDS[n], count, seed=seed + n)]
    order = np.random.default_rng(seed).permutation(len(episodes))
    return [episodes[n] for n in order], (order >= counts[0]).astype(int)


EPISODES, TRUTH = walks((13, 7), 0)


@pytest.fixture(scope="module")
def agent():
    return rg.Intentions(WORLDS[0]).fit(EPISODES)


def test_it_sorts_the_episodes_commonest_taste_first(agent):
    assert np.mean(agent.assignments == TRUTH) >= 0.9
    assert agent.report.converged
    np.testing.assert_allclose(agent.shares, (0.65, 0.35), atol=0.1)
    np.testing.assert_allclose(agent.responsibilities.sum(axis=1), 1)
    np.testing.assert_allclose(agent.classify(EPISODES), agent.responsibilities)


def test_95_percent_of_twenty_shuffled_walks_are_assigned_rightly():
    rights = []
    for seed in (2, 4, 6, 8):
        episodes, truth = walks((10, 10), seed)
        agreement = np.mean(rg.Intentions(WORLDS[0], rehearse=False).fit(episodes).assignments == truth)
        rights.append(max(agreement, 1 - agreement))
    assert np.mean(rights) >= 0.95


def test_it_sorts_new_episodes(agent):
    episodes, truth = walks((20, 20), 10)
    assert np.mean(agent.classify(episodes).argmax(axis=1) == truth) >= 0.9


def test_each_agent_keeps_its_own_taste_in_a_new_world(agent):
    layout = rg.random_layout(seed=1)
    moved = agent.transfer(gym.make("RHIRLNavigation-v0", layout=layout))
    for number, taste in enumerate(TASTES):
        world = gym.make("RHIRLNavigation-v0", layout=layout, avoid=taste)
        own, other = (rg.evaluate(moved.agents[n], world) for n in (number, 1 - number))
        assert own.success_rate >= 0.95
        assert own.mean_obstacles < other.mean_obstacles / 3


def test_a_file_holds_every_intention_and_which_one_is_followed(agent, tmp_path):
    agent.save(path := tmp_path / "two.agent")
    loaded = rg.load_agent(path)
    np.testing.assert_array_equal(loaded.classify(EPISODES), agent.classify(EPISODES))
    loaded.follow = 1
    loaded.save(path)
    loaded = rg.load_agent(path)
    np.testing.assert_array_equal(loaded.predict(CELLS)[0], agent.agents[1].predict(CELLS)[0])
    np.testing.assert_array_equal(loaded.reward(CELLS), agent.agents[1].reward(CELLS))
    with pytest.raises(ValueError, match="follow must be a whole number from 0 to 1"):
        loaded.follow = 2


def test_one_intention_is_plain_rhirl():
    one = rg.Intentions(WORLDS[0], 1, restarts=1, rehearse=False).fit(EPISODES)
    np.testing.assert_array_equal(one.weights, rg.RHIRL(WORLDS[0], rehearse=False).fit(EPISODES).weights)


def test_an_intention_that_explains_nothing_is_dropped():
    agent = rg.Intentions(WORLDS[0], 3, restarts=1, rehearse=False).fit(EPISODES[:1] * 3)
    assert (len(agent.agents), agent.shares.tolist()) == (1, [1])
    assert "dropped" in str(agent.report)


def test_it_tells_landing_from_hovering():
    env = gym.make("RHIRLLunarLander-v0")
    flights = [*rg.scripted_demos(env, 3), *rg.scripted_demos(env, 2, style="hover", point=(40, 30))]
    assert rg.Intentions(env, restarts=2, rehearse=False).fit(flights).assignments.tolist() == [0, 0, 0, 1, 1]


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="3 intentions need at least as many episodes, got 2"):
        rg.Intentions(WORLDS[0], 3).fit(EPISODES[:2])
    with pytest.raises(ValueError, match="intentions must be a whole number"):
        rg.Intentions(WORLDS[0], 0)
    with pytest.raises(ValueError, match="has not learned yet"):
        rg.Intentions(WORLDS[0]).classify(EPISODES)
