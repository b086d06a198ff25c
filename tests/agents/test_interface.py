"""What every agent in the catalog promises: predict, save, load, and clear errors."""

import json
import pickle
import subprocess
import sys
import zipfile
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rhirl_gym as rg
from benchmarks.toys import Puck, PuckEnv, puck_demos, puck_features
from rhirl_gym.agents import catalog
from rhirl_gym.agents.catalog import make_agent

LAYOUT = ["..R...B", ".Y..G..", "...P...", "G....R."]
AGENTS = [name for name in catalog.AGENTS if name != "tracker"]  # it takes only continuous actions
every_agent = pytest.mark.parametrize("name", AGENTS)


def small_map():
    return gym.make("RHIRLNavigation-v0", layout=LAYOUT)


STATES = small_map().unwrapped.model.states


def brief(name, steps=2048):
    return {"practice_steps": steps} if name in ("gail", "airl") else {}


@cache
def fitted(name):
    return make_agent(name, small_map(), **brief(name)).fit(rg.scripted_demos(small_map()))


@every_agent
def test_predict_takes_one_observation_or_a_batch(name):
    agent = fitted(name)
    actions, state = agent.predict(STATES)
    assert state is None and actions.shape == (len(STATES),)
    assert actions.tolist() == [agent.predict(observation.tolist())[0] for observation in STATES]
    for wrong in ([1, 2, 3], [np.nan, 0], "here", np.zeros((2, 2, 2)), small_map().reset()):
        with pytest.raises(ValueError, match="expected a"):
            agent.predict(wrong)
    with pytest.raises(ValueError, match="call fit"):
        make_agent(name, small_map()).predict(STATES)


@every_agent
def test_sb3_evaluates_it_on_four_environments(name):
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    lanes = make_vec_env(lambda: small_map(), 4)
    lanes.set_options([{"state": start} for start in STATES[:4]])
    _, lengths = evaluate_policy(fitted(name), lanes, 4, return_episode_rewards=True)
    assert sorted(lengths) == sorted(rg.evaluate(fitted(name), small_map(), starts=STATES[:4]).steps)


@pytest.mark.parametrize("name", ["paper", "logistic"])
def test_drawn_actions_follow_the_likelihood(name):
    agent, cell = fitted(name), [3.0, 0.0]
    odds = np.exp([agent.log_likelihood([rg.Episode([cell], [action])]) for action in range(4)])
    drawn = np.bincount(agent.predict([cell] * 4000, deterministic=False)[0], minlength=4) / 4000
    assert odds.sum() == pytest.approx(1) and odds.max() > 0.26 and drawn == pytest.approx(odds, abs=0.03)
    assert odds.argmax() == agent.predict(cell)[0]


@every_agent
def test_a_masked_action_is_never_taken(name):
    best = fitted(name).predict(STATES)[0]
    for deterministic in (True, False):
        taken = fitted(name).predict(STATES, deterministic=deterministic, action_masks=np.arange(4) != best[:, None])[0]
        assert (taken != best).all()


@every_agent
def test_a_pickled_agent_acts_the_same(name):
    twin = pickle.loads(pickle.dumps(fitted(name)))
    assert twin.predict(STATES)[0].tolist() == fitted(name).predict(STATES)[0].tolist()
    assert twin.report == fitted(name).report and not pickle.loads(pickle.dumps(make_agent(name, small_map()))).fitted


@every_agent
def test_an_interrupted_refit_leaves_the_agent_as_it_was(name):
    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    agent = pickle.loads(pickle.dumps(fitted(name)))
    pacing = rg.Episode([[0, 1], [0, 2]] * 20 + [[0, 1]], [0, 1] * 20)
    with pytest.raises(KeyboardInterrupt):
        agent.fit([pacing, pacing], progress=interrupt)
    assert agent.report == fitted(name).report
    assert agent.predict(STATES)[0].tolist() == fitted(name).predict(STATES)[0].tolist()


def test_settings_cannot_be_changed_behind_the_agents_back():
    for name, setting in ("rhirl", "horizon"), ("rhirl", "hurry"), ("apprenticeship", "gamma"), ("mlp", "classifier"):
        with pytest.raises(AttributeError):
            setattr(fitted(name), setting, 1)
    with pytest.raises(TypeError, match="featurs"):
        fitted("tree").transfer(small_map(), featurs="default")
    assert fitted("tree").transfer(small_map()).report is not fitted("tree").report


def test_weights_that_are_set_take_effect_and_void_the_match():
    for name in ("rhirl", "intentions"):
        agent = pickle.loads(pickle.dumps(fitted(name)))
        agent.weights = np.zeros(len(agent.weights))
        assert not agent.q_values(STATES).any()
    agent.agents[0].weights = fitted("rhirl").weights
    assert agent.agents[0].report.match is None


def test_every_kind_acts_the_same_in_a_new_process(tmp_path):
    for name in AGENTS:
        fitted(name).save(tmp_path / name)
    script = (
        "import json, pathlib, sys, rhirl_gym as rg\n"
        "agents = {path.name: rg.load_agent(path) for path in pathlib.Path(sys.argv[1]).iterdir()}\n"
        "print(json.dumps({n: a.predict(a.env.unwrapped.model.states)[0].tolist() for n, a in agents.items()}))"
    )
    printed = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, check=True).stdout
    assert json.loads(printed) == {name: fitted(name).predict(STATES)[0].tolist() for name in AGENTS}


def test_a_loaded_agent_transfers_as_the_original_does(tmp_path):
    fitted("rhirl").save(tmp_path / "a")
    loaded, world = rg.load_agent(tmp_path / "a"), gym.make("RHIRLNavigation-v0", layout=LAYOUT, goal=(0, 3))
    assert loaded.report == fitted("rhirl").report and loaded.feature_names == fitted("rhirl").feature_names
    np.testing.assert_array_equal(loaded.transfer(world).weights, fitted("rhirl").transfer(world).weights)


def test_own_parts_are_asked_for_by_name(tmp_path):
    agent = rg.RHIRL(PuckEnv(), model=Puck(), features=puck_features, rehearse=False).fit(puck_demos())
    agent.save(path := tmp_path / "puck.agent")
    with pytest.raises(ValueError, match="pass model= and features= again"):
        rg.load_agent(path)
    with pytest.raises(ValueError, match="pass features= again"):
        agent.transfer(PuckEnv(), model=Puck())
    with pytest.raises(ValueError, match="expected 3 finite weights"):
        rg.load_agent(path, model=Puck(), features=lambda states: states)
    loaded = rg.load_agent(path, model=Puck(), features=puck_features)
    np.testing.assert_array_equal(loaded.q_values([0.5, 0.1]), agent.q_values([0.5, 0.1]))


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError("no space left")

    fitted("tree").save(path := tmp_path / "a.agent")
    before = path.read_bytes()
    monkeypatch.setattr(np, "savez_compressed", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        fitted("rhirl").save(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_an_agent_is_not_saved_over_demonstrations(tmp_path):
    demos = rg.scripted_demos(small_map())
    demos.save(path := tmp_path / "walks.jsonl")
    with pytest.raises(ValueError, match="a name for demonstrations"):
        fitted("tree").save(path)
    demos.save(other := tmp_path / "walks.dat", format="jsonl")
    with pytest.raises(ValueError, match="is not a saved agent, so it is left alone"):
        fitted("tree").save(other)
    assert rg.load_demos(path) == demos


def test_a_file_that_claims_a_huge_array_is_refused(tmp_path):
    fitted("tree").save(path := tmp_path / "a.agent")
    with zipfile.ZipFile(path, "a") as archive, archive.open("huge.npy", "w") as entry:
        np.lib.format.write_array_header_1_0(entry, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with pytest.raises(ValueError, match="claims more values than it holds"):
        rg.load_agent(path)


def rewritten(path, **changes):
    arrays = dict(np.load(path))
    header = json.loads(arrays["rhirl_gym_agent"].item())
    with path.open("wb") as file:
        np.savez(file, **arrays | {"rhirl_gym_agent": json.dumps(header | changes)})
    return path


def test_a_wrong_file_gets_a_clear_error_and_runs_nothing(tmp_path, monkeypatch):
    (tmp_path / "harmless_module.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    path = tmp_path / "a.agent"
    for content in (b"", pickle.dumps({}), b'{"format": "demos"}\n'):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="is not a saved agent"):
            rg.load_agent(path)
    for changes, message in [
        ({"version": 99}, "upgrade rhirl_gym"),
        ({"env": {"id": "GymV26Environment-v0", "settings": {"env_id": "harmless_module:Env-v0"}}}, "name code"),
        ({"kind": "harmless_module:Agent"}, "kind of agent"),
        ({"env": {"id": "harmless_module:Env-v0"}}, "not a registered environment"),
    ]:
        path.unlink()
        fitted("rhirl").save(path)
        with pytest.raises(ValueError, match=message):
            rg.load_agent(rewritten(path, **changes))
    assert "harmless_module" not in sys.modules


@given(place=st.floats(0, 1, exclude_max=True), byte=st.integers(0, 255), cut=st.booleans())
def test_a_damaged_file_gives_the_same_agent_or_a_clear_error(tmp_path_factory, place, byte, cut):
    fitted("rhirl").save(path := tmp_path_factory.mktemp("damaged") / "a.agent")
    content = path.read_bytes()
    at = int(place * len(content))
    path.write_bytes(content[:at] + (b"" if cut else bytes([byte]) + content[at + 1 :]))
    try:
        np.testing.assert_array_equal(rg.load_agent(path).q_values(STATES), fitted("rhirl").q_values(STATES))
    except ValueError as error:
        assert str(path) in str(error)


@pytest.mark.filterwarnings("ignore::rhirl_gym.PoorFitWarning")
@every_agent
def test_awkward_demonstrations_fit(name):
    """Lengths 1, 20 and 122; one action only; a constant variable; T and T + 1 observations; absent colours."""
    env = gym.make("RHIRLNavigation-v0", layout=["." * 122 + "B"], max_episode_steps=130)
    walk = np.column_stack([np.arange(123), np.zeros(123)])
    demos = [rg.Episode(walk[:2], [2]), rg.Episode(walk[:20], [2] * 20), rg.Episode(walk, [2] * 122)]
    agent = make_agent(name, env, **brief(name, 10_240)).fit(demos)
    assert np.isfinite(getattr(agent, "weights", 0)).all() and np.isfinite(agent.log_likelihood(demos))
    assert agent.predict([10, 0])[0] == 2 or name == "airl"  # its reward of states alone is nearly flat along this walk


@pytest.mark.parametrize("classifier", ["tree", "logistic", "mlp"])
@pytest.mark.parametrize("env_id", ["RHIRLLunarLander-v0", "RHIRLMountainCar-v0"])
def test_clones_act_as_scikit_learn_does(env_id, classifier, monkeypatch):
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.tree import DecisionTreeClassifier

    kind = {"tree": DecisionTreeClassifier, "logistic": LogisticRegression, "mlp": MLPClassifier}[classifier]
    fitters, fit = [], kind.fit
    monkeypatch.setattr(kind, "fit", lambda self, *data: fitters.append(self) or fit(self, *data))
    env = gym.make(env_id)
    demos = rg.scripted_demos(env)
    agent, fresh = rg.BehaviorCloning(env, classifier).fit(demos), rg.scripted_demos(env, seed=1, noise=0.3).states
    standardised = (fresh - demos.states.mean(axis=0)) / demos.states.std(axis=0)
    if classifier == "mlp":  # the mean of several networks' logits
        odds = np.prod([fitter.predict_proba(standardised) for fitter in fitters[-3:]], axis=0)
        np.testing.assert_array_equal(agent.predict(fresh)[0], fitters[-1].classes_[odds.argmax(axis=1)])
    else:
        np.testing.assert_array_equal(agent.predict(fresh)[0], fitters[-1].predict(standardised))


def test_a_wrapper_that_changes_the_world_sets_the_model_aside():
    env = gym.wrappers.TransformAction(small_map(), lambda action: action ^ 1, None)
    assert rg.RHIRL(env).learns_model
    with pytest.raises(ValueError, match="a wrapper changes what it does"):
        fitted("rhirl").transfer(env)
    assert rg.RHIRL(env, model=env.unwrapped.model).model is env.unwrapped.model


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": -1}, "horizon must be a whole number"),
        ({"horizon": 1.5}, "horizon must be a whole number"),
        ({"endings": "halt"}, "'absorb', 'stop', 'continue'"),
        ({"features": "best"}, "'default'.*'paper'"),
        ({"features": lambda states: states[:, 0]}, r"must return an array \[1, F\]"),
        ({"features": lambda states: states * np.nan}, "must be finite"),
        ({"model": Puck()}, "3 actions"),
        ({"hurry": True, "rehearse": False}, "needs rehearse=True"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        rg.RHIRL(small_map(), **options).fit(rg.scripted_demos(small_map()))


@pytest.mark.filterwarnings("ignore::rhirl_gym.PoorFitWarning")
@pytest.mark.parametrize("layout", [["....", ".R.."], ["B..B", ".R.."]], ids=["no goal", "two goals"])
def test_a_map_with_no_goal_or_two_works(layout):
    env = gym.make("RHIRLNavigation-v0", layout=layout, max_episode_steps=20)
    assert all(np.isfinite(features([[1, 1]])).all() for features in env.unwrapped.model.feature_sets().values())
    agent = rg.RHIRL(env).fit([rg.Episode([[3, 0], [2, 0], [2, 1], [1, 1], [0, 1]], [3, 0, 3, 3])])
    assert np.isfinite(agent.q_values(env.unwrapped.model.states)).all() and agent.reward([1, 0]) < agent.reward([1, 1])


def test_ctrl_c_stops_a_network_from_being_half_trained(monkeypatch):
    from sklearn.neural_network import MLPClassifier

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    agent = rg.BehaviorCloning(small_map(), "mlp")
    with pytest.raises(KeyboardInterrupt):
        agent.fit(list(rg.scripted_demos(small_map())) * 200)
    assert not agent.fitted
