"""The network that does the lookahead's work, for RHIRL and for Tracker."""

import pickle
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.agents import amortised
from rhirl_gym.demos.checking import check_spaces
from rhirl_gym.learning.amortised import policy, reward, training, trials
from rhirl_gym.learning.amortised.judging import Verdict, judge
from rhirl_gym.learning.amortised.lanes import Steps
from rhirl_gym.learning.amortised.track import Track
from rhirl_gym.learning.report import Report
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
NAMES = "abcd"


def track_of(path, ends, least_spread=0.0):
    demos = check_spaces([rg.Episode(path, np.zeros((len(path) - 1, 4)), ends)], Poles())
    return Track.of(demos, Spaces.of(ENV).ranges, least_spread)


def fault(track, path, terminated):
    return judge(track, track.standard(path), terminated, 400, NAMES).fault


def stride(steps=200, rate=0.3, speed=1.0):
    phase = rate * np.arange(steps)
    return np.column_stack([np.sin(phase), np.cos(phase), np.sin(2 * phase), speed + 0.1 * np.cos(2 * phase)])


@pytest.fixture(scope="module")
def holder():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "LEAST_ROUNDS", 3)
        return rg.RHIRL(ENV, practice_steps=4000).fit(SHOWN)


@pytest.fixture
def unpractised(holder, monkeypatch):
    """Practice gives the holder's network at once. The list has the reward's weights at each call."""
    calls = []

    def practised(lanes, track, weights, *_):
        calls.append(weights)
        return [holder._learned]

    monkeypatch.setattr(training, "_practised", practised)
    return calls


def test_it_learns_to_hold_what_one_demonstration_cannot_teach_a_clone(holder):
    assert rg.evaluate(rg.BehaviorCloning(ENV).fit(SHOWN), ENV, 20).terminated.mean() > 0.5
    assert rg.evaluate(holder, ENV, 20).terminated.mean() <= 0.1
    assert holder.report.match >= 0.8 and holder.report.env_steps <= 4000
    assert holder.log_likelihood(SHOWN) == pytest.approx(holder.report.log_likelihood)


def test_its_reward_can_be_read(holder):
    assert holder.horizon == 5 and holder.feature_names[0] == "route: s0 offset^2"
    assert holder.weights.sum() == pytest.approx(1)
    assert holder.reward(np.zeros(4)) > holder.reward([0.4, -0.4, 0.4, 0.4])
    assert {each.name: each.weight for each in holder.explain().influences}["s2"] == holder.weights[2]
    assert "follows the demonstrated s2" in str(holder.explain())
    paid = rg.LearnedReward(ENV, holder)
    paid.reset(seed=0)
    assert paid.step(np.full(4, 2.0))[1] > 0
    with pytest.raises(ValueError, match="acts by a network"):
        holder.weights = np.ones(4)
    assert holder.acts_by_network and holder.task is None and holder.route is None


@pytest.mark.parametrize(
    "ask",
    [
        lambda agent: agent.q_values(np.zeros(4)),
        lambda agent: agent.weight_intervals(),
        lambda agent: agent.posterior_samples(3),
        lambda agent: agent.planner,
        lambda agent: agent.model,
    ],
)
def test_it_refuses_what_only_a_planner_has(holder, ask):
    with pytest.raises(ValueError, match="acts by a network, which does not plan as it acts, so it has no"):
        ask(holder)


def test_it_suggests_starts_from_which_it_fails(holder):
    weak = gym.wrappers.TransformAction(ENV, lambda action: action.clip(1.53, 2.47), None)  # holds only within 0.47
    starts = holder.transfer(weak, rehearse=False).suggest_starts(3)
    assert starts.shape == (3, 4) and all(episode.terminated for episode in rg.collect(holder, weak, starts=starts))
    assert rg.evaluate(holder, weak, 20).terminated.mean() < 0.7


def test_four_parts_are_planned_over_in_a_model_of_your_own():
    class Model:
        def step(self, states, actions):
            states = 1.2 * states + 0.2 * (actions - 2)
            return states, np.abs(states).max(axis=1) > 1

    agent = rg.RHIRL(ENV, 1, model=Model(), rehearse=False, check=False).fit(SHOWN)
    assert not agent.acts_by_network and agent.q_values(np.zeros(4)).shape == (17,)
    assert rg.evaluate(agent, ENV, 20).terminated.mean() <= 0.1


class Scripted(trials.Trials):
    """A "network" is the number of episodes in which it falls once."""

    def run(self, network, seeds):
        self.lanes.steps_taken += len(seeds)
        played = self.lanes.played[network] = self.lanes.played.get(network, 0) + len(seeds)
        falls = (np.arange(played - len(seeds), played) + 1) % network == 0
        return [Verdict(2.0, "it falls", True) if fall else Verdict(network / 1000, "") for fall in falls]


def scripted():
    return Scripted(SimpleNamespace(steps_taken=0, length=1, played={}), [])


def test_a_race_finds_out_a_finalist_that_falls_after_its_first_heat():
    race = scripted()
    assert race.race([1, 2, 4, 99], 3, 30, np.random.default_rng(0)) == 99
    assert race.lanes.steps_taken == 30 and race.lanes.played[1] == 3
    assert scripted().race([1, 2, 4, 99], 3, 12, np.random.default_rng(0)) == 4


@pytest.mark.parametrize(("every", "match", "warned"), [(10, 0.9, False), (6, 0.85, True)])
def test_falls_are_named_and_warned_of_sooner_than_other_faults(every, match, warned):
    scripted().conclude(every, list(range(20)), report := Report())
    assert report.match == match and bool(report.warnings) == warned and "it falls" in report.notes[0]


def test_it_is_saved_and_transferred_with_its_reward(holder, unpractised, tmp_path):
    holder.save(tmp_path / "poles.agent")
    loaded = rg.load_agent(tmp_path / "poles.agent")
    for again in (loaded, loaded.transfer(ENV, rehearse=False), pickle.loads(pickle.dumps(holder))):
        assert np.array_equal(again.predict(SHOWN.states)[0], holder.predict(SHOWN.states)[0])
        assert str(again.explain()) == str(holder.explain())
    with pytest.warns(rg.PoorFitWarning, match="only 0%.*it ends where they do not"):
        loaded.transfer(gym.wrappers.TransformAction(ENV, lambda action: 0 * action, None))
    assert np.array_equal(unpractised, [holder.weights])


@pytest.mark.parametrize(
    ("name", "action"),
    [("tracker", [0.75341, 1.02645, 3.42036, 0.48419]), ("rhirl", [0.60616, 0.58713, 3.32568, 0.69918])],
)
def test_released_files_open_whole(name, action):
    agent = rg.load_agent(Path(__file__).parent / "networks" / f"{name}.agent", ENV)
    assert agent.predict(SHOWN.states[0])[0] == pytest.approx(action, abs=1e-4)
    track = agent._learned.track
    assert not fault(track, SHOWN[0].observations, False)  # as a transfer would judge it
    assert name == "tracker" or agent.reward(np.ones(4)) == pytest.approx(-11.62417)


def test_tracker_keeps_a_fixed_reward(unpractised):
    agent = rg.Tracker(ENV, practice_steps=4000).fit(SHOWN)
    assert agent.transfer(ENV).report.match >= 0.8
    assert np.array_equal(unpractised, [reward.prior(agent._learned.track)] * 2)


@pytest.mark.filterwarnings("ignore::rhirl_gym.PoorFitWarning")
@pytest.mark.parametrize(("has_torch", "match", "kept"), [(True, 1.0, True), (True, 0.0, False), (False, 1.0, False)])
def test_the_network_is_kept_where_it_beats_candidates(holder, monkeypatch, has_torch, match, kept):
    def train(env, track, weights, budget, seed, report, *_):
        report.match, report.env_steps = match, budget
        return replace(holder._learned, layers={"layer0": np.zeros((5, 1))})

    monkeypatch.setattr(training, "train", train)
    monkeypatch.setattr(training, "has_torch", lambda: has_torch)
    monkeypatch.setattr(amortised, "STEPS_A_VARIABLE", 300)
    joined = gym.wrappers.TransformAction(ENV, lambda action: action.repeat(4), gym.spaces.Box(0, 4, (1,)))
    demos = [rg.Episode(0.4 * 0.6 ** np.arange(41)[:, None].repeat(4, 1), 2 - 1.2 * 0.6 ** np.arange(40)[:, None])]
    agent = rg.RHIRL(joined, practice_steps=2000, explore_steps=200).fit(demos)
    assert ("trained a network" in str(agent.report)) == has_torch and agent.report.env_steps <= 2200
    assert agent.acts_by_network == kept and (agent.report.match == 1) == kept
    assert agent.predict(np.zeros(4))[0] in joined.action_space


def test_the_weights_fall_on_what_the_demonstrator_minds():
    offsets = np.random.default_rng(0).normal(size=(200, 8, 2, 3))
    best = reward.costs(np.array([0.8, 0.2, 0]), offsets).sum(axis=2).argsort(axis=1)
    offsets = np.take_along_axis(offsets, best[..., None, None], axis=1)
    weights = reward.likeliest(np.full(3, 1 / 3), offsets)
    assert weights[0] > 0.55 > weights[1] > 0.12 > weights[2]
    assert (np.diff(reward.effects(weights, offsets)) < 0).all()


def test_a_demonstration_is_measured_from_another_pass_if_there_is_one():
    anchors = np.arange(0, 90, 9)
    assert (np.abs(track_of(stride(), False).other_passes(anchors) - anchors) > 10).all()
    assert np.array_equal(track_of(np.linspace(np.zeros(4), 1, 100), False).other_passes(anchors), anchors)


def test_a_slower_gait_does_not_match():
    track = track_of(stride(), False)
    assert not fault(track, stride(400)[3:], False)
    assert fault(track, stride(speed=0.95), False) == "its d is too low on average"
    assert fault(track, stride(rate=0.24), False) == "it moves more slowly than they do"
    assert fault(track, stride(100), True) == "it ends where they do not"
    assert fault(track, np.tile([3, 3, 0, 1], (200, 1)), False) == "it does not go where they go"


def test_a_crash_does_not_match_a_landing_in_the_same_place():
    landing = np.linspace(np.ones(4), 0, 200) ** 2
    track = track_of(landing, True)
    assert track.horizon > 5 and not fault(track, landing, True)
    assert fault(track, np.linspace(np.ones(4), 0, 100), True) == "it ends far more abruptly than they do"
    assert fault(track, landing, False) == "it does not reach their ending"


def test_the_aim_waits_at_a_contact():
    path = np.column_stack([np.linspace(np.ones(3), 0, 200), np.arange(200) >= 150])
    track = track_of(path, True)
    aims = track.aims[0]
    assert np.array_equal(aims[0], track.states[0, 1:]) and np.array_equal(aims[150], track.states[150, 1:])
    assert (aims[147, 1:] == track.states[149, 0]).all()


def test_a_variable_that_the_starts_scatter_does_not_set_the_phase():
    path = np.linspace([0, 1, 0, 0], [0.01, 0, 0, 0], 100)
    track = track_of(path, True, np.array([0.2, 0, 0, 0]))
    assert abs(track.nearest(track.standard(path[20:21] + np.array([0.2, 0, 0, 0])))[0] - 20) <= 1


def test_returns_stop_at_endings_and_restarts_and_numpy_acts_as_torch_does():
    from rhirl_gym.learning.amortised import networks

    afterwards, restarted = np.array([[2, np.nan], [np.nan] * 2]), np.array([[True, True], [False, False]])
    steps = Steps(None, None, None, None, afterwards, restarted)
    returns = networks._returns(steps, np.zeros((2, 2)), np.array([[1.0, 1], [5, 5]]), 0.5)
    assert returns == pytest.approx(np.array([[2, 1], [5, 5]]) / 2)
    network, states = networks._mlp(3, 2, 2), 9 * torch.randn(5, 3)
    expected = network(networks._tamed(states)).tanh().detach().numpy()
    assert policy.act(networks.layers(network), states.numpy()) == pytest.approx(expected, abs=1e-5)


def test_refusals(monkeypatch):
    with pytest.raises(ValueError, match="needs continuous actions"):
        rg.Tracker(gym.make("CartPole-v1"))
    with pytest.raises(ValueError, match="practice_steps must be at least 3,120"):
        rg.Tracker(ENV, practice_steps=100).fit(SHOWN)
    with pytest.raises(ValueError, match="all that practice_seconds pays for"):
        rg.RHIRL(ENV, practice_seconds=1e-9).fit(SHOWN)
    monkeypatch.setattr(training, "has_torch", lambda: False)
    with pytest.raises(ImportError, match="needs torch"):
        rg.RHIRL(ENV).fit(SHOWN)
