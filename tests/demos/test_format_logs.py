import warnings
from unittest import mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rhirl_gym import Demos, Episode, load_demos
from rhirl_gym.demos.formats.logs.table import TextTable
from rhirl_gym.envs.config import EnvConfig

CAR = "RHIRLMountainCar-v0"
CLEAN = """\
,episode,t,position,velocity,action,reward,done
0,0,0,-0.5,0.0,2,-1.0,False
1,0,1,-0.25,0.01,0,-1.0,True
2,1,0,0.125,0.02,1,-1.0,False
"""
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
EXPECTED = [Episode([[-0.5, 0], [-0.25, 0.01]], [2, 0], True), Episode([[0.125, 0.02]], [1])]


@pytest.fixture
def load(tmp_path):
    def load(text, env=CAR, encoding="utf-8"):
        (tmp_path / "log.csv").write_bytes(text.encode(encoding))
        return list(load_demos(tmp_path / "log.csv", env))

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace("\n", "\n\n,,,\n"),
        "Driving, action by action\n\n" + CLEAN,
        HEADER + ",,,m,m/s,,,\n" + "".join(ROWS),
        HEADER + ROWS[1] + ROWS[2] + HEADER + ROWS[0],
        "V (m/s),X,speed,action,done\n0,-0.5,9,Forward,0\n0.01,-0.25,9,backward,1\n0.02,0.125,9,coast,0\n",
        "time,obs_10,obs_9,who,action,done\n.1,0,-0.5,me,2,no\n.2,0.01,-0.25,me,0,yes\n.3,0.02,0.125,me,1,no\n",
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(load, text):
    assert load(text) == EXPECTED


def test_no_environment_is_needed_for_numbers(load):
    assert load(CLEAN, None) == EXPECTED
    assert load("row,col,action\n3,4,1\n", None) == [Episode([[3, 4]], [1])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-0.25", "n/a"), r"log\.csv, episode 0, step 1 \(row 3\): position must be a number"),
        (CLEAN.replace("0.02,1", "0.02,7"), "episode 1, step 0: the actions .* are 0 to 2"),
        (CLEAN.replace("0.0,2", "0.0,"), "episode 0, step 0 .* action must be a number or one of backward"),
        (CLEAN.replace("-0.25", "-0,25"), "row 3: expected 8 cells"),
        (CLEAN.replace("True", "maybe"), "row 3: done must be true or false"),
        (CLEAN.replace("1,0,1,", "1,0,0,"), "row 3: its step does not come after"),
        (CLEAN.replace("reward", "height").replace("position", "p").replace("velocity", "q"), "got 3: p, q, height"),
        ("t,x,v,action\n0,0,0,0\n1,0,0,0\n5,0,0,0\n", "row 4: steps are missing"),
        ("episode,x,v,action\n0,0,0,0\n1,0,0,0\n0,0,0,0\n", "row 4: an earlier episode resumes"),
        ("x;v;action\n1.234;0;1\n", "thousands separator"),
        ("x;v;action\n0.5;0,5;1\n", "mix decimal points and commas"),
        ("v,place,action\n0,0,1\n", "by name or in order"),
        ("x,x,v,action\n0,0,0,1\n", "one column called x"),
        ('x,v,action,note\n0,0,1,"open\n0,0,1,\n', "not valid CSV"),
        ("0,0,1\n", "a column called action"),
        (HEADER, "no row below the header"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(load, text, message):
    with pytest.raises(ValueError, match=message):
        load(text)


def test_utf16_is_named(load):
    with pytest.raises(ValueError, match="UTF-8"):
        load(CLEAN, encoding="utf-16")


def test_a_row_with_no_action_is_the_last_observation(load):
    episodes = load("x,v,action,done\n0,0,1,1\n0.1,0,,\n0.2,0,2,0\n0.3,0,,1\n")
    assert episodes == [Episode([[0, 0], [0.1, 0]], [1], True), Episode([[0.2, 0], [0.3, 0]], [2], True)]


def test_done_at_the_time_limit_is_not_an_ending(load):
    rows = "x,v,action,done\n" + "0,0,1,0\n" * 2 + "0,0,1,1\n" * 2
    episodes = load(rows, EnvConfig("MountainCar-v0", {"max_episode_steps": 3}))
    assert [(len(episode), episode.terminated) for episode in episodes] == [(3, False), (1, True)]


def test_with_no_flag_the_model_says_how_episodes_end(load):
    episodes = load("episode,x,v,action\na,0.49,0.05,2\nb,0,0,2\n")
    assert [episode.terminated for episode in episodes] == [True, False]


def test_an_export_holds_no_formula(tmp_path):
    Demos(EXPECTED, env := EnvConfig("=1+1")).save(path := tmp_path / "a.csv")
    assert ",=" not in path.read_text() and ',"=' not in path.read_text()
    assert load_demos(path).env == env


@pytest.mark.parametrize("label", ["run", "seed", "participant"])
def test_two_runs_at_the_same_episode_are_two_episodes(load, label):
    assert len(load(f"{label},episode,x,v,action\n1,0,0,0,1\n1,0,0,0,1\n2,0,0,0,1\n")) == 2


def test_a_doubtful_column_is_kept_where_the_environment_needs_it_and_otherwise_named(load):
    text = "r,time_left,action\n0.25,0.01,1\n"
    with pytest.warns(UserWarning, match="read the columns r, time_left as x, v"):
        assert load(text) == [Episode([[0.25, 0.01]], [1])]
    with pytest.warns(UserWarning, match="left out the columns r, time_left"):
        load("x," + text.replace("\n0", "\n0,0"), None)
    assert load("obs_r,obs_time_left,action\n0.25,0.01,1\n", None) == [Episode([[0.25, 0.01]], [1])]


def test_columns_are_matched_by_name_and_strays_are_noticed(load):
    episodes = load("angle,angular_velocity,position,velocity,action\n0.1,0.2,1,2,0\n", "CartPole-v1")
    assert episodes == [Episode([[1, 2, 0.1, 0.2]], [0])]
    with pytest.raises(ValueError, match="by name or in order"):
        load("angle,spin,place,speed,action\n0.1,0.2,1,2,0\n", "CartPole-v1")
    with pytest.warns(UserWarning, match="'obs_2' holds 1, but CartPole-v1 keeps it from"):
        load("obs_0,obs_1,obs_2,obs_3,action\n0.1,0.2,1,2,0\n", "CartPole-v1")


def test_rows_that_keep_the_done_flag_raised_are_cut(load):
    with pytest.warns(UserWarning, match="cut 2 steps"):
        episodes = load("episode,x,v,action,done\n0,0,0,1,1\n0,0.1,0,2,1\n0,0.2,0,2,1\n1,0.3,0,0,0\n")
    assert episodes == [Episode([[0, 0], [0.1, 0]], [1], True), Episode([[0.3, 0]], [0])]


def test_a_log_that_opens_with_the_reset_holds_states_after_their_action(load):
    with pytest.warns(UserWarning, match="state after their action"):
        episodes = load("x,v,action,done\n0,0,,0\n0.1,0,1,0\n0.2,0,2,1\n0.3,0,,0\n0.4,0,0,0\n")
    assert episodes == [Episode([[0, 0], [0.1, 0], [0.2, 0]], [1, 2], True), Episode([[0.3, 0], [0.4, 0]], [0])]


def test_escape_codes_stay_text(load):
    for text in "\x1b[2Jp,q,z,action\n0,0,0,1\n", "x\x1b,v,action\nn/a,0,1\n":
        with pytest.raises(ValueError, match=r"\\x1b") as raised:
            load(text)
        assert "\x1b" not in str(raised.value)


def test_a_wide_log_opens_up_to_a_limit(load):
    def wide(count):
        return ",".join(f"c{n}" for n in range(count)) + ",action\n" + "1," * count + "0\n"

    assert load(wide(10_000), None)[0].observations.shape == (1, 10_000)
    with pytest.raises(ValueError, match="at most 20,000 columns"):
        load(wide(20_000), None)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(500, 519),
    st.integers(0, 4),
    st.sampled_from(["", " ", " 1", "1,5", "é", "\N{MINUS SIGN}1", "nan", "1_0", '"1"', "# 1", "1\n", "7" * 40, "1\0"]),
    st.sampled_from(",\t;"),
)
def test_numpy_and_the_csv_module_read_later_rows_alike(load, row, column, cell, delimiter):
    rows = [[str(n // 7), f"0.{n}5", "0.01", "coast", "False"] for n in range(520)]
    rows[row][column] = cell
    text = "\r\n".join(map(delimiter.join, [["episode", "x", "v", "action", "done"], *rows]))

    def outcome():
        try:
            with warnings.catch_warnings(action="ignore"):
                return load(text)
        except ValueError as error:
            return str(error)

    with mock.patch.object(TextTable, "_quick", return_value=None):
        careful = outcome()
    assert outcome() == careful
