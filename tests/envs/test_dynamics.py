import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym  # noqa: F401
from benchmarks import reference


def lander_cases():
    for case in reference.load("lander_transitions")["sets"]:
        given = case["parameters"]
        settings = {"max_angle": given["angmax"], "angle_step": given["anginc"], "max_speed": given["vmax"]}
        settings |= {"pad": given["pad"], "obstacles": given["obstacles"]}
        yield pytest.param("RHIRLLunarLander-v0", settings, case["transitions"], id=case["name"])


CAR = pytest.param("RHIRLMountainCar-v0", {}, reference.load("car_transitions")["transitions"], id="car")


@pytest.mark.parametrize(("env_id", "settings", "transitions"), [*lander_cases(), CAR])
def test_model_and_env_match_burlap(env_id, settings, transitions):
    env = gym.make(env_id, **settings)
    states, actions, expected, ended = map(np.array, zip(*transitions, strict=True))
    next_states, terminated = env.unwrapped.model.step(states, actions)
    np.testing.assert_allclose(next_states, expected, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(terminated, ended)
    for state, action, next_state, end in zip(states, actions, next_states, ended, strict=True):
        env.reset(options={"state": state})
        observation, _, terminated, _, info = env.step(action)
        np.testing.assert_array_equal(observation, next_state)
        assert terminated == info["is_success"] == end
