"""What a release computed, it still computes: saved agents, and the weights fitted to seeded demonstrations."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg

HERE = Path(__file__).parent
SEEDED = json.loads((HERE / "seeded_weights.json").read_text())


def assert_acts_as(agent, states, expected):
    assert agent.predict(states)[0].tolist() == expected["actions"]
    if "q_values" in expected:  # not after a transfer that explores, and so learns another model
        np.testing.assert_allclose(agent.q_values(states), expected["q_values"], rtol=1e-6, atol=1e-6)


@pytest.mark.filterwarnings("ignore::rhirl_gym.PoorFitWarning")
@pytest.mark.parametrize("path", sorted(HERE.glob("version_*/*.agent")), ids=lambda path: "-".join(path.parts[-2:]))
def test_released_files_open_whole(path):
    if "neural" in path.stem:
        pytest.importorskip("torch")
    expected = json.loads(path.with_name("expected.json").read_text())[path.stem]
    agent = rg.load_agent(path)
    assert_acts_as(agent, expected["states"], expected)
    if moved := expected.get("transfer"):
        np.testing.assert_allclose(agent.weights, expected["weights"], atol=1e-11)
        world = gym.make(agent.env.spec.id, **agent.env.spec.kwargs | moved["changes"])
        assert_acts_as(agent.transfer(world, rehearse=False), expected["states"], moved)


@pytest.mark.filterwarnings("ignore::rhirl_gym.PoorFitWarning")
@pytest.mark.parametrize("env_id", SEEDED)
def test_seeded_demonstrations_give_the_same_weights(env_id):
    env = gym.make(env_id)
    demos = rg.scripted_demos(env, 2, seed=0)
    np.testing.assert_allclose(rg.RHIRL.paper(env, 2).fit(demos).weights, SEEDED[env_id]["paper"], atol=1e-4)
    found, expected = rg.RHIRL(env, rehearse=False).fit(demos).weights, np.array(SEEDED[env_id]["map"])
    np.testing.assert_allclose(found, expected, atol=0.02 * np.abs(expected).max())  # L-BFGS stops within a tolerance
