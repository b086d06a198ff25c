"""What the window and the notebook share, driven by key names and time alone."""

import threading
from contextlib import ExitStack

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.demos.formats.jsonl import Recording
from rhirl_gym.envs.canvas import as_array
from rhirl_gym.envs.scene import GREEN, PURPLE
from rhirl_gym.ui.interactive import logbook
from rhirl_gym.ui.interactive.bindings import Bindings
from rhirl_gym.ui.interactive.opening import open_session
from rhirl_gym.ui.interactive.pupil import Pupil
from rhirl_gym.ui.interactive.view import HEADER, click, frame

LANDER, GRID = "RHIRLLunarLander-v0", "RHIRLNavigation-v0"
MAP = ["......B", "..R....", ".......", "......."]


class Dials(gym.Env):
    """A dict for an observation and two parts to an action, of which the first may not be 1 twice running."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    observation_space = gym.spaces.Dict(last=gym.spaces.MultiDiscrete([2, 3]), steps=gym.spaces.Discrete(99))
    action_space = gym.spaces.MultiDiscrete([2, 3])

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return {"last": np.zeros(2, int), "steps": 0}, {}

    def step(self, action):
        self.steps += 1
        mask = np.array([1, 1 - action[0]], np.int8), np.ones(3, np.int8)
        return {"last": np.array(action), "steps": self.steps}, 0.0, False, False, {"action_mask": mask}

    def render(self):
        return np.zeros((20, 20, 3), np.uint8)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "demos.jsonl"


@pytest.fixture
def begin(path):
    with ExitStack() as stack:
        yield lambda env, **options: stack.enter_context(open_session(env, path, **options))


@pytest.fixture
def taught(begin, path):
    """A session on the grid, with scripted walks on file."""
    env = gym.make(GRID, layout=MAP)
    rg.scripted_demos(env, 3).save(path)
    return lambda **options: begin(env, **{"start": (0, 0)} | options)


def tap(session, *keys):
    for key in keys:
        session.press(key)
        session.release(key)


def settle(session, *keys):
    """Tap, and wait for the fit that follows."""
    tap(session, *keys)
    session.pupil._job.result(120)
    session.tick(0)


def fly_out(session):
    while not session.over:
        session.tick(0.05)


def shows(session, colour):
    picture = as_array(frame(session))[HEADER : HEADER + session.stage.scene.size[1]]
    return (abs(picture.astype(int) - list(bytes.fromhex(colour[1:]))) < 20).all(axis=2).any()


def test_taps_just_before_enter_are_kept(begin, path):
    tap(begin(gym.make(GRID, layout=MAP), start=(0, 0)), "up", "right", "right", "return")
    assert rg.load_demos(path).actions.tolist() == [0, 2, 2]


def test_x_keeps_an_episode_as_failed_or_marks_the_last_one(begin, path):
    def marks():
        return [episode.failed for episode in rg.load_demos(path)]

    session, other = (begin(gym.make(GRID, layout=["..B"]), start=(0, 0)) for _ in range(2))
    tap(session, "x", "right", "x")
    assert marks() == [True]
    tap(session, "right", "right")
    fly_out(session)
    tap(other, "left", "return")
    assert marks() == [True, False, False]
    tap(session, "x")
    assert marks() == [True, True, False]
    tap(other, "left", "return"), tap(session, "x")
    assert marks() == [True, False, False, False]


def test_marking_and_appending_take_turns(begin, path, monkeypatch):
    session, real_write, refused = begin(GRID), logbook.write, []
    tap(session, "up", "return")
    monkeypatch.setattr("rhirl_gym.demos.formats.jsonl._LOCK_SECONDS", 0)

    def write(demos, file):
        with pytest.raises(TimeoutError):
            Recording(path, demos.env).append(demos[0])
        refused.append(demos)
        real_write(demos, file)

    monkeypatch.setattr(logbook, "write", write)
    tap(session, "x")
    assert refused and rg.load_demos(path)[0].failed


def test_leaving_pauses_lets_go_of_the_keys_and_loses_no_press(begin):
    session = begin(LANDER, start=[20, 40, 0, 0, 0], fps=10)
    session.press("up")
    session.leave()
    session.come_back()
    session.tick(1)
    assert session.still and not session.flight.actions
    tap(session, "space")
    session.tick(0.25)
    assert session.flight.actions == [3, 2, 2]


def test_leaving_keeps_a_correction(taught, path):
    session = taught()
    settle(session, "f")
    tap(session, "up", "up")
    session.leave()
    assert rg.load_demos(path)[-1].fragment and rg.load_demos(path)[-1].actions.tolist() == [0, 0]
    session.come_back()
    fly_out(session)
    assert session.flight.terminated


def test_an_episode_that_the_disk_refuses_waits_for_another_try(begin, path, monkeypatch):
    def full(*arguments):
        raise OSError("the disk is full")

    session = begin(gym.make(GRID, layout=[".B"]), start=(0, 0))
    with monkeypatch.context() as patch:
        patch.setattr(Recording, "append", full)
        tap(session, "right")
        session.tick(10), session.tick(10)
    assert "the disk is full" in session.caption().warnings[0]
    tap(session, "return")
    assert rg.load_demos(path)[0].terminated and not session.caption().warnings


def test_the_learner_and_the_horizon_change_and_the_agent_is_saved(taught, tmp_path):
    session = taught(agent="paper", horizon=7, out=tmp_path / "walk.agent", start=None)
    settle(session, "f")
    start = session.flight.states[0]
    assert session.pilot_name == "paper, horizon 7"
    session.tick(0.3)
    settle(session, "+", "=")
    assert rg.load_agent(tmp_path / "walk.agent").horizon == 10
    assert np.array_equal(session.flight.states, [start])  # the same start again, to compare
    settle(session, "k", "-")
    assert session.pilot_name == "rhirl, horizon 8"
    settle(session, "k")
    assert isinstance(rg.load_agent(tmp_path / "walk.agent"), rg.BehaviorCloning) and session.stage.reward_map is None
    settle(session, "+", "l")
    assert session.pilot_name == "rhirl, horizon 8"


def test_the_keys_step_from_the_horizon_that_auto_chose(taught):
    session = taught(horizon="auto")
    settle(session, "f")
    chosen = session.pupil.fitted.agent.horizon
    assert (session.pupil.horizon, session.pilot_name) == ("auto", f"rhirl, horizon {chosen}")
    settle(session, "+")
    assert session.pupil.fitted.agent.horizon == session.pupil.horizon > chosen


def test_n_hands_the_user_a_suggested_start(taught, path, monkeypatch):
    monkeypatch.setattr(rg.RHIRL, "suggest_starts", lambda *_, **__: np.array([[5.0, 3]]))
    session = taught()
    tap(session, "n")
    assert session.flight.states[0].tolist() == [0, 0]  # there is no agent to ask yet
    settle(session, "f")
    tap(session, "n")
    assert session.pilot is None and "learn most from here" in session.caption().status
    tap(session, "right", "return")
    last = rg.load_demos(path)[-1]
    assert last.observations.tolist() == [[5, 3], [6, 3]] and not last.fragment


def test_a_fit_that_is_overtaken_is_dropped(taught, monkeypatch):
    go_on, finished, real_fit = threading.Event(), [], Pupil._fit

    def held_fit(self, request, progress):
        assert go_on.wait(60)
        finished.append(real_fit(self, request, progress))
        return finished[-1]

    monkeypatch.setattr(Pupil, "_fit", held_fit)
    session = taught(horizon=1)
    tap(session, "f", "+", "+")
    go_on.set()
    settle(session)
    assert [fitted.agent.horizon for fitted in finished] == [3] and not session.pupil.trouble


def test_the_goal_moves_and_the_agent_follows_it_but_the_cloner_does_not(taught, path):
    session = taught(start=(3, 0))
    tap(session, "m", "c")  # nothing to move or compare yet
    settle(session, "f")
    agent, before = session.pupil.fitted.agent, path.read_bytes()
    assert not shows(session, PURPLE)
    click(session, 424 - 3 * 72, HEADER + 40)  # the north-west corner
    settle(session, "c")
    tap(session, "left", "return")  # this world is not the file's
    fly_out(session)
    assert session.flight.terminated and session.flight.states[-1].tolist() == [0, 3]
    assert session.rival.flight.states[0].tolist() == [3, 0] and not session.rival.flight.terminated
    assert shows(session, PURPLE)
    assert session.pupil.fitted.agent is agent and path.read_bytes() == before
    settle(session, "b", "c")
    fly_out(session)
    assert session.flight.states[-1].tolist() == [6, 3] and session.rival is None


def test_a_route_is_said_drawn_and_flown_with_its_memory_through_a_correction(begin):
    session = begin(gym.make(GRID, layout=[".....", ".....", ".....", "..B.."]), start=(0, 0), task="route")
    for _ in range(2):
        tap(session, *["up"] * 3, *["right"] * 4, *["down"] * 3, "left", "left", "return")
    assert not shows(session, GREEN)
    settle(session, "f")
    assert session.caption().notes == [session.pupil.fitted.agent.report.lesson] and shows(session, GREEN)
    tap(session, *["up"] * 3, *["right"] * 4, "down", "return")
    fly_out(session)
    assert session.flight.terminated and len(session.flight.actions) <= 12  # it did not go back to the first corner


def test_the_horizon_that_is_shown_is_the_one_that_is_used(begin):
    session = begin("FrozenLake-v1")
    assert session.pupil.horizon == rg.RHIRL(gym.make("FrozenLake-v1")).horizon != 2


def test_the_pad_slides_to_a_click_and_stays_in_the_world(begin, path):
    rg.scripted_demos(gym.make(LANDER), 1).save(path)
    session = begin(LANDER, agent="tree")
    settle(session, "f")
    for x, pad in (24 + 8 * 40.5, [33, 48, 0, 10]), (25, [0, 15, 0, 10]), (3, [0, 15, 0, 10]):
        click(session, x, 300)
        settle(session)
        assert session.stage.domain.pad == pad


def test_a_cloner_flies_from_the_same_random_start_in_another_environment(begin, path):
    rg.collect(lambda hand: int(hand[0] < 17), gym.make("Blackjack-v1"), 10).save(path)
    session = begin("Blackjack-v1", agent="tree", seed=0)
    settle(session, "f")
    size = frame(session).get_size()
    settle(session, "c")
    first = session.flight.states[0]
    tap(session, "return")
    assert np.array_equal(session.flight.states, session.rival.flight.states)
    assert not np.array_equal(session.flight.states[0], first) and frame(session).get_size() == size


@pytest.mark.parametrize(
    ("env_id", "key", "moved"),
    [
        ("CartPole-v1", "left", lambda change: change[1] < 0),
        ("MountainCar-v0", "right", lambda change: change[1] > 0.0005),
        ("Acrobot-v1", "right", lambda change: change[5] > 0.2),
        ("CliffWalking-v1", "up", lambda change: change[0] == -12),
        ("LunarLander-v3", "left", lambda change: change[5] > 0.02),
        ("LunarLander-v3", "up", lambda change: change[3] > -0.01),
        ("Blackjack-v1", "up", lambda change: change[0] != 0),
    ],
)
def test_default_keys_do_what_they_say(begin, env_id, key, moved):
    if "Lunar" in env_id:
        pytest.importorskip("Box2D")
    session = begin(env_id, seed=1)
    tap(session, key)
    session.tick(0)
    assert moved(session.flight.states[1] - session.flight.states[0])


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_every_stock_environment_with_discrete_actions_has_a_key_for_each():
    stock = [
        spec.id for spec in gym.registry.values() if any(kind in str(spec.entry_point) for kind in ("classic", "toy"))
    ]
    discrete = [env for env in map(gym.make, stock) if isinstance(env.action_space, gym.spaces.Discrete)]
    assert len(discrete) >= 9
    for env in discrete:
        bindings = Bindings.of(env)
        assert {*bindings.actions.values(), bindings.idle} - {None} == set(range(env.action_space.n)), env


def test_a_command_gives_its_key_up_to_an_action(begin, path):
    session = begin("CartPole-v1", keys={"k": 0, "L": 1})
    tap(session, "k", "l", "return")
    assert rg.load_demos(path).actions.tolist() == [0, 1] and session.pupil.request.recipe.name == "rhirl"


def test_dict_observations_actions_with_parts_and_masks(begin, path, monkeypatch):
    monkeypatch.setitem(gym.registry, "Dials-v0", gym.envs.registration.EnvSpec("Dials-v0", Dials))
    with pytest.raises(ValueError, match=r"needs a key.*--key d=\[1,2\]"):
        begin("Dials-v0")
    tap(begin("Dials-v0", keys={"a": (0, 1), "d": (1, 2)}), "d", "d", "a", "return")
    (episode,) = rg.load_demos(path)
    assert episode.actions.tolist() == [[1, 2], [0, 1]]
    assert episode.observations.tolist() == [[0, 0, 0], [1, 2, 1], [0, 1, 2]]
