"""The network that follows demonstrations with many continuous actions."""

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.demos.checking import check_spaces
from rhirl_gym.learning.amortised import policy
from rhirl_gym.learning.amortised.lanes import Steps
from rhirl_gym.learning.amortised.track import Track
from rhirl_gym.spaces import Spaces

torch = pytest.importorskip("torch")


class Poles(gym.Env):
    """Four things that tip over unless each is held. What it pays is nonsense."""

    observation_space, action_space = gym.spaces.Box(-9, 9, (4,), float), gym.spaces.Box(0, 4, (4,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-0.5, 0.5, 4) if options is None else options["state"]
        return self.state, {}

    def step(self, action):
        self.state = 1.2 * self.state + 0.2 * (action - 2)
        return self.state, np.nan, bool(np.abs(self.state).max() > 1), False, {}


ENV = gym.wrappers.TimeLimit(Poles(), 40)
SHOWN = rg.collect(lambda state: 2 - 3 * state, ENV, starts=[[0.4, 0.4, -0.4, 0.4]])


def test_it_learns_to_hold_what_one_demonstration_cannot_teach_a_clone(tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "LEAST_ROUNDS", 3)
    agent = rg.Tracker(ENV, practice_steps=4000).fit(SHOWN)
    assert rg.evaluate(rg.BehaviorCloning(ENV).fit(SHOWN), ENV, 20).terminated.mean() > 0.5
    assert rg.evaluate(agent, ENV, 20).terminated.mean() <= 0.1
    assert agent.report.match >= 0.8 and agent.report.env_steps <= 4000
    agent.save(tmp_path / "poles.agent")
    kept = rg.load_agent(tmp_path / "poles.agent").transfer(ENV, rehearse=False)
    assert np.array_equal(kept.predict(SHOWN.states)[0], agent.predict(SHOWN.states)[0])

    monkeypatch.setattr(policy, "LEAST_ROUNDS", 1)
    with pytest.warns(rg.PoorFitWarning, match="only 0%"):
        kept.transfer(gym.wrappers.TransformAction(ENV, lambda action: 0 * action, None))


def test_an_episode_is_judged_by_where_it_goes_and_how_it_ends():
    line = np.linspace(0, 1, 50)[:, None].repeat(4, axis=1)
    for ends in (True, False):
        track = Track.of(check_spaces([rg.Episode(line[:40], np.zeros((39, 4)), ends)], ENV), Spaces.of(ENV).ranges)
        path = track.standard(line[:40])
        assert track.judge(path, ends, 80)[1] and not track.judge(path[:25], True, 80)[1]
        assert not track.judge(path[[0] * 80], False, 80)[1] and not track.judge(path * [1, -1, 1, -1], ends, 80)[1]
        assert track.judge(path, False, 80)[1] != ends


def test_returns_stop_at_endings_and_restarts_and_numpy_acts_as_torch_does():
    from rhirl_gym.learning.amortised import networks

    afterwards, restarted = np.array([[2, np.nan], [np.nan] * 2]), np.array([[True, True], [False, False]])
    returns = networks._returns(
        Steps(None, None, None, np.zeros((2, 2)), afterwards, restarted), np.array([[1.0, 1], [5, 5]])
    )
    assert returns / networks.GAMMA == pytest.approx(np.array([[2, 1], [5, 5]]))
    network, states = networks._mlp(3, 8, 2), 9 * torch.randn(5, 3)
    expected = network(networks._tamed(states)).tanh().detach().numpy()
    assert policy.act(networks.layers(network), states.numpy()) == pytest.approx(expected, abs=1e-5)


def test_refusals():
    with pytest.raises(ValueError, match="needs continuous actions"):
        rg.Tracker(gym.make("CartPole-v1"))
    with pytest.raises(ValueError, match="practice_steps must be at least 3,040"):
        rg.Tracker(ENV, practice_steps=100).fit(SHOWN)
