"""The neural reward."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rhirl_gym as rg
from benchmarks.rewards import lit_world
from rhirl_gym.planning.likelihood import Likelihood

torch = pytest.importorskip("torch")
LAYOUT = ["B.R.", ".G..", "Y..P"]
SMALL = gym.make("RHIRLNavigation-v0", layout=LAYOUT)
CELLS = SMALL.unwrapped.model.states


def effort(states, actions):
    return np.column_stack([actions == 0, actions * states[:, 0] / 5])


def with_random_weights(seed, slip=0.0, **options):
    env = gym.make("RHIRLNavigation-v0", layout=LAYOUT, slip=slip)
    agent = rg.NeuralRHIRL(env, hidden=(4, 3), gamma=0.9, **options)
    agent.weights = np.random.default_rng(seed).normal(0, 0.5, agent.planner.reward.size)
    return agent


@settings(max_examples=25)
@given(
    seed=st.integers(0, 99),
    horizon=st.integers(0, 4),
    slip=st.sampled_from([0, 0.3]),
    endings=st.sampled_from(["absorb", "stop", "continue"]),
    action_features=st.sampled_from([None, effort]),
)
def test_the_gradient_agrees_with_central_differences(seed, **options):
    agent, rng = with_random_weights(seed, **options), np.random.default_rng(seed)
    likelihood = Likelihood(agent.planner, CELLS, rng.integers(4, size=len(CELLS)))
    gradient = likelihood(agent.weights)[1]
    for nudge in 1e-6 * rng.standard_normal((3, len(gradient))):
        difference = likelihood(agent.weights + nudge)[0] - likelihood(agent.weights - nudge)[0]
        assert gradient @ nudge == pytest.approx(difference / 2, rel=1e-5, abs=1e-12)


def test_q_at_horizon_one_is_the_expected_reward_of_state_and_action_together():
    agent = with_random_weights(0, slip=0.3, horizon=1, action_features=effort)
    states, actions = CELLS.repeat(4, axis=0), np.tile(np.arange(4), len(CELLS))
    arrivals, ended, chances = agent.model.outcomes(states, actions)
    rewards = [agent.transition_reward(states, actions, arrivals[:, k], ended[:, k]) for k in range(3)]
    np.testing.assert_allclose(agent.q_values(CELLS).ravel(), (chances * np.transpose(rewards)).sum(axis=1))


def test_it_learns_a_taste_that_a_linear_reward_cannot_hold():
    (env, lights), (new, new_lights) = lit_world(0), lit_world(1)
    demos = rg.scripted_demos(env, 10)
    linear, neural = (
        rg.evaluate(learner(env, features=lights).fit(demos).transfer(new, features=new_lights), new)
        for learner in (rg.RHIRL, rg.NeuralRHIRL)
    )
    assert neural.success_rate >= 0.95
    assert neural.mean_obstacles < linear.mean_obstacles / 3


class Own(torch.nn.Module):
    """Its random projection is not trained, but must be saved."""

    def __init__(self, width=5):
        super().__init__()
        self.register_buffer("projection", torch.randn(7, width))
        self.output = torch.nn.LazyLinear(1)

    def forward(self, features):
        return self.output(torch.sin(features @ self.projection))


def test_a_module_of_your_own_is_copied_saved_and_transferred(tmp_path):
    own, demos, path = Own(), rg.scripted_demos(SMALL), tmp_path / "own.agent"
    generator = torch.get_rng_state()
    agent = rg.NeuralRHIRL(SMALL, 3, network=own, rehearse=False).fit(demos)
    assert own.output.has_uninitialized_params() and torch.equal(generator, torch.get_rng_state())
    q = agent.q_values(CELLS)
    np.testing.assert_array_equal(agent.fit(demos).q_values(CELLS), q)
    np.testing.assert_array_equal(agent.transfer(SMALL).q_values(CELLS), q)
    agent.save(path)
    np.testing.assert_array_equal(rg.load_agent(path, network=Own()).q_values(CELLS), q)
    with pytest.raises(ValueError, match="pass network= again"):
        rg.load_agent(path)
    with pytest.raises(ValueError, match=r"not shaped like|finite weights"):
        rg.load_agent(path, network=Own(6))

    features = agent.planner.reward.columns(CELLS, None, CELLS, np.zeros(len(CELLS)))
    by_hand = features @ agent.weights[:7] + agent.network(torch.tensor(features)).detach().numpy()
    np.testing.assert_allclose(agent.reward(CELLS), by_hand)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": np.tanh}, "must be a torch.nn.Module"),
        ({"network": torch.nn.Linear(3, 1)}, r"features \[N, 7\]"),
        ({"network": torch.nn.Linear(7, 2)}, r"gave \[3, 2\]"),
        ({"network": torch.nn.Linear(7, 1).requires_grad_(False)}, "a parameter to train"),
        ({"hidden": ()}, "number of hidden layers"),
        ({"hidden": (8, 10**6)}, "hidden layer's size"),
    ],
)
def test_a_wrong_network_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        rg.NeuralRHIRL(SMALL, **options).fit(rg.scripted_demos(SMALL))


def test_without_torch_one_line_says_what_to_install():
    code = "import sys; sys.modules['torch'] = None; import gymnasium, rhirl_gym as rg\n"
    code += "rg.NeuralRHIRL(gymnasium.make('RHIRLNavigation-v0'))"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.splitlines()[-1]
    assert said == 'ImportError: a neural reward needs PyTorch: pip install "rhirl_gym[neural]"'
