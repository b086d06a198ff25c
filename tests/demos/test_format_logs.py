import pytest

from rhirl_gym import Demos, Episode, load_demos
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
