import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.envs.vocabulary import plain_names
from rhirl_gym.learning.explaining import Decisions, Influence, influences, ranked
from rhirl_gym.learning.posterior import Posterior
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
    ("weights", "words"), [([2, -1], "x near 12"), ([-2, 1], "x far from 12"), ([20, -1], "high x"), ([-1, 0], "low x")]
)
def test_a_variable_is_worded_by_its_parabola_over_the_values_that_it_takes(weights, words):
    features, arrivals = FeatureSet(np.asarray, ("x",), coordinates=1), np.linspace(5, 15, 50).reshape(25, 2, 1)
    parts = ["x", "x^2"], np.array(weights), features, np.array([[10], [2]]), arrivals, np.zeros(50, bool), {}
    assert [each.words for each in influences(*parts)] == [f"wants {words}"]


def test_in_a_product_the_variable_that_actions_sway_less_sets_what_is_wanted_of_the_other():
    features, unit = FeatureSet(np.asarray, ("x", "v"), coordinates=2), np.array([[0, 0], [1, 1]])
    arrivals = np.random.default_rng(0).normal(size=(50, 1, 2)) + np.array([[-0.01, -0.5], [0.01, 0.5]])
    reward = features.quadratic(unit).names, np.array([0, 0, 0, -2, -1]), features, unit
    x, v = influences(*reward, arrivals, np.zeros(100, bool), {"v": "speed"})
    assert (x.words, x.columns, v.words, v.columns) == (
        "wants less speed as x grows",
        [0, 2, 3],
        "wants speed near 0",
        [1, 3, 4],
    )


@pytest.mark.parametrize(("weights", "sure"), [([1, 1], True), ([-1, -1], False)])
def test_terms_that_stand_in_for_each_other_are_sure_together_unless_the_agent_reverses_them(weights, sure):
    posterior = Posterior(np.ones(2), np.array([[4, -3.99], [-3.99, 4]]))
    assert (posterior.intervals[:, 0] < 0).all()
    parts, decisions = [Influence("x", "", [0, 1], 1.0)], Decisions(np.zeros((1, 1)), np.zeros(1))
    (found,) = ranked(parts, np.array(weights), posterior, lambda w: lambda *_: (w[None], None), decisions)
    assert found.sure is sure


def test_the_lander_is_explained_in_everyday_words():
    env = gym.make("RHIRLLunarLander-v0")
    explanation = rg.RHIRL(env, rehearse=False, check=False).fit(rg.scripted_demos(env)).explain()
    assert len(explanation.influences) == 8 and "upward speed" in str(explanation) and "climb" not in str(explanation)


def test_everyday_words_are_not_given_to_observations_that_a_wrapper_changed():
    env = gym.make("CartPole-v1")
    assert plain_names(env)["s2"] == "pole angle"
    assert not plain_names(gym.wrappers.TransformObservation(env, lambda state: state[::-1], env.observation_space))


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
