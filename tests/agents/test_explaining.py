import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.learning.explaining import influences
from rhirl_gym.rewards.features import FeatureSet


def test_a_huge_weight_on_what_is_never_met_ranks_last():
    env = gym.make("RHIRLNavigation-v0", layout=[".......", ".R.R.R.", "...R..B", ".R...R."])
    agent = rg.RHIRL(env, 3)
    wanted = {"green": -1000, "red": -20, "distance to blue": -1}
    agent.weights = [wanted.get(name, 0) for name in agent.feature_names]
    before = agent.weights.copy()
    explanation = agent.explain()
    effects = {each.name: each.effect for each in explanation.influences}
    assert effects["distance to blue"] > effects["red"] > 0.02 and effects["green"] == 0
    assert 'avoids "red"' in str(explanation) and "green" not in str(explanation)
    assert sorted(column for each in explanation.influences for column in each.columns) == list(range(len(before)))
    assert np.array_equal(agent.weights, before)


@pytest.mark.parametrize(
    ("weights", "words"), [([2, -1], "near 12"), ([-2, 1], "far from 12"), ([20, -1], "high"), ([-1, 0], "low")]
)
def test_a_variable_is_worded_by_its_parabola_over_the_values_that_it_takes(weights, words):
    features, states = FeatureSet(np.asarray, ("x",), coordinates=1), np.linspace(5, 15, 50)[:, None]
    parts = ["x", "x^2"], np.array(weights), features, np.array([[10], [2]]), states, np.zeros(50, bool)
    assert [each.words for each in influences(*parts)] == [f"wants x {words}"]


@pytest.mark.parametrize("learner", [rg.Apprenticeship, rg.Intentions, lambda env: rg.RHIRL(env, 0, rehearse=False)])
def test_every_reward_learner_explains_itself_and_stays_as_it_was(learner):
    env = gym.make("RHIRLNavigation-v0", layout=[".......", ".R.R.R.", "...R..B", ".R...R."])
    agent = learner(env).fit(rg.scripted_demos(env, 6))
    before = agent._arrays().keys()
    assert agent.explain().influences[0].effect > 0.1
    assert agent._arrays().keys() == before


def test_what_the_demonstrations_never_bore_on_is_unsure():
    env = gym.make("RHIRLNavigation-v0", layout=[".......", ".R.R.R.", "...R..B", ".R...R."])
    agent = rg.RHIRL(env, 3, rehearse=False, check=False).fit(rg.scripted_demos(env, 12))
    sure = {each.name: each.sure for each in agent.explain().influences}
    assert sure["red"] and sure["green"] is False
