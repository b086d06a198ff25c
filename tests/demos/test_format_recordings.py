"""People's own NumPy and JSON files."""

import json
import warnings
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from rhirl_gym import Episode, load_demos

CAR = "MountainCar-v0"
ROWS = np.array([[-0.5, 0.0], [-0.4, 0.01], [-0.3, 0.02], [-0.2, 0.03], [-0.1, 0.04]])
ACTIONS, DONES = np.array([2, 0, 1, 1, 2]), np.array([0, 0, 1, 0, 1])
EXPECTED = [Episode(ROWS[:3], ACTIONS[:3], True), Episode(ROWS[3:], ACTIONS[3:], True)]
TABLE = np.column_stack([ROWS, ACTIONS, DONES])
STEPS = [
    {"state": [x, v], "action": int(action), "reward": -1, "done": bool(done), "info": {"lives": 1}}
    for x, v, action, done in TABLE.tolist()
]
EPISODES = [{"observations": e.observations.tolist(), "actions": e.actions.tolist(), "done": True} for e in EXPECTED]


def padded(values, fill):
    """The two episodes as [2, 4, ...]."""
    out = np.full((2, 4, *values.shape[1:]), fill, float)
    out[0, :3], out[1, :2] = values[:3], values[3:]
    return out


@pytest.fixture
def load(tmp_path):
    """Saves an array as .npy, a dict of arrays as .npz, text as .jsonl and anything else as .json, and opens it."""

    def load(content, env=CAR):
        if isinstance(content, np.ndarray):
            np.save(path := tmp_path / "a.npy", content)
        elif isinstance(content, dict) and isinstance(next(iter(content.values())), np.ndarray):
            np.savez_compressed(path := tmp_path / "a.npz", **content)
        elif isinstance(content, str):
            (path := tmp_path / "a.jsonl").write_text(content)
        else:
            (path := tmp_path / "a.json").write_text(json.dumps(content, indent=1))
        return list(load_demos(path, env))

    return load


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env", [CAR, None])
@pytest.mark.parametrize(
    "content",
    [
        {"observations": ROWS, "actions": ACTIONS, "dones": DONES, "infos": np.array([{}] * 5), "values": ROWS[:, 0]},
        {"states": ROWS, "actions": ACTIONS[:, None], "terminals": DONES.astype(bool), "timeouts": 0 * DONES},
        {"x": ROWS[:, 0], "v": ROWS[:, 1], "action": ACTIONS, "done": DONES},
        {"obs": padded(ROWS, np.nan), "acts": padded(ACTIONS, np.nan), "dones": padded(DONES, np.nan)},
        {"obs": padded(ROWS, 9), "acts": padded(ACTIONS, 9), "done": padded(DONES, 0), "lengths": np.array([3, 2])},
        np.rec.fromarrays([*ROWS.T, ACTIONS, DONES], names="x,v,action,done"),
        STEPS,
        [STEPS[:3], STEPS[3:]],
        {"game": "car", "episodes": [{"steps": STEPS[:3]}, {"steps": STEPS[3:]}]},
        EPISODES,
        {"observations": ROWS.tolist(), "actions": ACTIONS.tolist(), "dones": DONES.tolist()},
        {name: [episode[name] for episode in EPISODES] for name in ("observations", "actions", "done")},
        [step | {"state": {"position": step["state"][0], "velocity": step["state"][1]}} for step in STEPS],
        "\n".join(map(json.dumps, STEPS)),
        "\n".join(map(json.dumps, EPISODES)),
    ],
)
def test_named_values_read_the_same_however_they_were_saved(load, content, env):
    assert load(content, env) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        {"arr_0": TABLE},
        padded(TABLE, np.nan),
        padded(TABLE, 0),
        np.column_stack([ROWS, ACTIONS, -np.ones(5), DONES]),
        TABLE.tolist(),
        [TABLE[:3].tolist(), TABLE[3:].tolist()],
        [[step["state"], step["action"], -1, step["done"]] for step in STEPS],
    ],
)
def test_unnamed_rows_are_read_by_the_environment_and_the_reading_is_named(load, content):
    with pytest.warns(UserWarning) as caught:
        assert load(content) == EXPECTED
    assert "read each row as state, action" in str(caught[0].message)


def test_states_and_actions_alone(load):
    block = np.stack([TABLE[:2, :3], TABLE[2:4, :3]])
    expected = [Episode(ROWS[:2], ACTIONS[:2]), Episode(ROWS[2:4], ACTIONS[2:4])]
    with warnings.catch_warnings(action="error"):
        assert load(block) == expected
        assert load({"obs": ROWS[:4], "actions": ACTIONS[:4], "episode_lengths": np.array([2, 2])}) == expected
    with pytest.warns(UserWarning, match="took the last column for the action"):
        assert load(block, None) == expected


def test_the_last_observation_is_kept(load):
    expected = [Episode(ROWS, ACTIONS[:4], True)]
    done = np.arange(4) == 3
    assert load({"obs": ROWS, "actions": ACTIONS[:4], "dones": done}) == expected
    assert load({"obs": ROWS[:4], "actions": ACTIONS[:4], "next_obs": ROWS[1:], "dones": done}) == expected
    assert load([{"states": ROWS.tolist(), "actions": ACTIONS[:4].tolist(), "terminated": True}]) == expected
    with pytest.warns(UserWarning, match="next_state, done"):
        assert load(np.column_stack([ROWS[:4], ACTIONS[:4], -np.ones(4), ROWS[1:], done])) == expected


def test_a_dicts_keys_are_matched_to_the_environments_variables(load):
    state = {"theta": 0.1, "theta_dot": 0.2, "x": 1, "x_dot": 2}
    assert load([{"obs": state, "action": 1}], "CartPole-v1") == [Episode([[1, 2, 0.1, 0.2]], [1])]


def test_actions_by_name_and_discrete_states(load):
    assert load([{"x": 0, "v": 0, "action": "Forward"}], "RHIRLMountainCar-v0") == [Episode([[0, 0]], [2])]
    walks = {"states": np.array([[4, 0, 0], [1, 2, 3]]), "actions": np.array([[3, 0, 0], [2, 2, 2]])}
    assert load(walks, "FrozenLake-v1") == list(map(Episode, *walks.values()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (np.zeros(5), "episodes, steps, columns"),
        (ROWS, "the 2 values of a state of MountainCar-v0, then an action from 0 to 2; got 2 columns"),
        (np.array([{"a": 1}]), "pickle"),
        ({"obs": ROWS, "rewards": DONES}, "expected actions"),
        ({"obs": ROWS, "actions": ACTIONS[:3]}, "3 actions need 3 or 4 of obs, got 5"),
        (
            {"obs": ROWS, "actions": ACTIONS + 0.5},
            "episode 0, step 0: the actions of MountainCar-v0 are 0 to 2, got 2.5",
        ),
        ([*STEPS[:4], {"state": [0, None], "action": 1}], r"episode 1, step 1 \(row 5\): obs_1 must be a number"),
        ([*STEPS[:4], {"state": [0], "action": 1}], "row 5"),
        ([EPISODES[0], {"observations": [], "actions": []}], "episode 1: expected a list of actions"),
        ([], "a list of episodes or of steps"),
        ([1, 2], "an episode"),
        ('{"obs": [1', "not valid JSON"),
    ],
)
def test_what_is_wrong_is_named(load, content, message):
    with pytest.raises(ValueError, match=message):
        load(content)


def test_a_small_file_that_claims_a_huge_array_is_refused_unread(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.npz", "w") as archive:
        for name in "obs", "actions", "episode_starts":
            with archive.open(f"{name}.npy", "w") as file:
                np.lib.format.write_array_header_1_0(file, {"descr": "|i1", "fortran_order": False, "shape": (10**8,)})
    with pytest.raises(ValueError, match="at most 20,000,000 steps"):
        load_demos(path)


NAMES = st.sampled_from(
    ["obs", "action", "actions", "action_0", "done", "next_obs", "lengths", "episode_ends", "x", "t"]
)
VALUES = st.recursive(
    st.sampled_from([0, 1, 2, 0.5, True, None, "a", 10**400]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=12,
)
RECORDS = st.fixed_dictionaries({"obs": VALUES, "action": VALUES}, optional={"done": VALUES, "lengths": VALUES})
ARRAYS = arrays(st.sampled_from([int, bool, float]), array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3))
ARCHIVES = st.fixed_dictionaries(
    {"obs": ARRAYS, "actions": ARRAYS}, optional=dict.fromkeys(["episode_starts", "lengths", "episode_ends"], ARRAYS)
)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(VALUES | RECORDS, max_size=3) | RECORDS | ARRAYS | ARCHIVES, st.sampled_from([None, "FrozenLake-v1"]))
def test_any_file_opens_or_is_refused_by_name(load, tmp_path, content, env):
    try:
        assert load(content, env)
    except ValueError as error:
        assert str(error).startswith(str(tmp_path))
