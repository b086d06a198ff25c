import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.learning.classifiers import CLASSIFIERS, fit_classifier, log_probabilities


def test_the_tree_smooths_over_a_shaky_demonstrator_and_keeps_a_steady_ones_detail():
    rng = np.random.default_rng(0)
    inputs, fresh = rng.uniform(-1, 1, (2, 200, 2))

    def right(kind, rule, noise):
        actions = rule(inputs) ^ (np.random.default_rng(1).random(200) < noise)
        arrays, _ = fit_classifier(kind, inputs, actions.astype(int), 0)
        return np.mean(log_probabilities(arrays, fresh, 2).argmax(axis=1) == rule(fresh))

    assert right("tree", lambda x: x[:, 0] > 0, 0.2) > right("plain-tree", lambda x: x[:, 0] > 0, 0.2) + 0.05
    assert right("tree", lambda x: np.sin(9 * x[:, 0]) > 0, 0) > 0.9


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_too_few_steps_to_hold_any_out_are_still_learned(kind):
    inputs, actions = np.array([[0.0], [1], [5], [6]]), np.array([0, 0, 2, 2])
    assert np.array_equal(log_probabilities(fit_classifier(kind, inputs, actions, 0)[0], inputs, 3).argmax(1), actions)


def test_the_report_says_what_a_clone_is_and_that_it_is_untried():
    env = gym.make("RHIRLNavigation-v0")
    clone = rg.BehaviorCloning(env, "logistic").fit(demos := rg.scripted_demos(env))
    agreed = np.mean(clone.predict(demos.states)[0] == demos.actions)
    assert f"action at {agreed:.0%} of" in str(clone.report) and "not been tried" in str(clone.report)
    assert "Transferred" in str(clone.transfer(env).report) and "Transferred" not in str(clone.report)
