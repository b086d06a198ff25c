"""The paper's recipe against BURLAP's numbers."""

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from benchmarks import reference
from rhirl_gym.planning.likelihood import Likelihood
from rhirl_gym.rewards.basis import Basis

VALUES = reference.load("rhirl_values")


def named(cases):
    return pytest.mark.parametrize("case", cases, ids=[f"{case['name']}-{case['h']}" for case in cases])


def env_of(case):
    if case["domain"] == "lander":
        physics = {"max_angle": case["angmax"], "angle_step": case["anginc"], "max_speed": case["vmax"]}
        return gym.make("RHIRLLunarLander-v0", pad=case["pad"], obstacles=case["obstacles"], **physics)
    if case["domain"] == "grid":
        return gym.make("RHIRLNavigation-v0", layout=case["layout"])
    return gym.make("RHIRLMountainCar-v0")


def demos_of(case):
    return rg.Demos([rg.Episode(demo["states"], demo["actions"]) for demo in case["demos"]])


def features_of(case, model):
    """The paper's built-in features where the case uses them, and otherwise its variant in plain NumPy."""
    given = case["features"]
    if case["domain"] == "grid":
        return "paper" if given["distance"] == "exact" else "colours"
    if not given["constant"] and given.get("contact", "any") == "any":
        return "paper"
    centres = np.indices((given["grid"],) * 2).reshape(2, -1).T / (given["grid"] - 1)

    def bumps(points, centres, width):
        d = np.linalg.norm(points[:, None] - centres, axis=2) / width
        return np.exp(-(d**2) if given["kernel"] == "gaussian" else -d)

    def variant(states):
        constant = np.ones((len(states), int(given["constant"])))
        if case["domain"] == "mountain_car":
            return np.hstack([bumps((states + np.array([1.2, 0.07])) / [1.7, 0.14], centres, given["width"]), constant])
        flags, (left, right, _, top) = model.feature_sets()["paper"](states)[:, :2], case["pad"]
        if given["contact"] == "ground":
            flags[:, 1] = states[:, 1] == 0
        points = states[:, :2] / [100, 50]
        pad = bumps(points, np.array([[(left + right) / 200, top / 50]]), given["pad_width"])
        return np.hstack([constant, flags, bumps(points, centres, given["width"]), pad])

    return variant


@named(VALUES["cases"])
def test_q_values_likelihood_and_gradient(case):
    env, demos = env_of(case), demos_of(case)
    agent = rg.RHIRL.paper(
        env,
        0 if case["reward"] == "state_action" else case["h"],
        features=features_of(case, env.unwrapped.model),
        beta=case["beta"],
        gamma=case["gamma"],
        endings="stop" if case["terminal_in_lookahead"] else "continue",
    )
    agent.weights = case["theta"]
    for query in case["queries"]:
        features = Basis("paper", states := np.array([query["state"]], float)).features(
            agent.model, agent.spaces, agent.features
        )
        np.testing.assert_allclose(features(states)[0], query["phi"], rtol=0, atol=1e-12)
        np.testing.assert_allclose(agent.q_values(query["state"]), query["q"], rtol=0, atol=1e-9)
    value, gradient = Likelihood(agent.planner, demos.states, demos.actions)(agent.weights)
    assert value == pytest.approx(case["log_likelihood"], abs=1e-9)
    np.testing.assert_allclose(gradient, case["gradient"], rtol=0, atol=1e-9)


@named(VALUES["training_runs"])
def test_training_runs(case):
    agent = rg.RHIRL.paper(env_of(case), case["h"], learning_rate=case["learning_rate"]).fit(demos_of(case))
    np.testing.assert_allclose(agent.weights, case["final_theta"], rtol=0, atol=1e-9)
    assert agent.report.log_likelihood == pytest.approx(case["final_log_likelihood"], abs=1e-9)
    assert not agent.report.converged
