"""`rg.record` and its real loop, driven by synthetic pygame events on a simulated clock."""

import threading
import time

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.demos.scripted import scripted_demos
from rhirl_gym.envs.sdl import pygame
from rhirl_gym.ui.interactive.pupil import Pupil
from rhirl_gym.ui.window import loop

LANDER, CAR, GRID = "RHIRLLunarLander-v0", "RHIRLMountainCar-v0", "RHIRLNavigation-v0"
COAST, THRUST = 2, 3
MID_AIR = [20, 40, 0, 0, 0]


def down(key):
    pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.key.key_code(key)))


def up(key):
    pygame.event.post(pygame.Event(pygame.KEYUP, key=pygame.key.key_code(key)))


def tap(key):
    down(key), up(key)


def frames(count):
    yield from range(count)


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        yield


def steps(session, count):
    yield from until(lambda: len(session.flight.actions) >= count)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "demos.jsonl"


@pytest.fixture
def record(monkeypatch, path):
    """Runs `user(session)`, a generator that yields to let a tenth of a second pass; then presses Esc."""
    real_run = loop.run

    def record(env, user, **options):
        def run(session, title, spare_lines):
            script = user(session)

            class Clock:
                def tick(self, rate):
                    if next(script, "finished") == "finished":
                        tap("escape")
                    return 100

            monkeypatch.setattr(pygame.time, "Clock", Clock)
            pygame.event.clear()
            real_run(session, title, spare_lines)

        monkeypatch.setattr(loop, "run", run)
        monkeypatch.setattr(loop, "require_display", lambda advice: pygame.display.init())
        return rg.record(env, path, **options)

    return record


def keep_steps(session, count, key="up"):
    down(key)
    yield from steps(session, count)
    up(key), tap("return")
    yield


def test_it_waits_for_the_first_key_then_coasts_and_pauses(record, path):
    def user(session):
        yield from frames(10)
        assert not session.flight.actions
        tap("w")
        yield from steps(session, 3)
        tap("space")
        yield from frames(10)
        assert len(session.flight.actions) == 3 and session.caption().status == "Paused"
        tap("space")
        yield from steps(session, 4)
        tap("return")
        yield
        assert len(rg.load_demos(path)) == 1

    (episode,) = record(LANDER, user, start=MID_AIR)
    assert episode.actions.tolist() == [THRUST, COAST, COAST, COAST]
    assert not episode.terminated and not episode.fragment
    assert episode.observations[0].tolist() == MID_AIR
    following, _ = gym.make(LANDER).unwrapped.model.step(episode.states, episode.actions)
    assert np.array_equal(following, episode.observations[1:])


def test_it_keeps_the_pace_and_draws_between_steps(record):
    shown = []

    def user(session):
        tap("up")
        for _ in range(20):
            yield
            shown.append(len(session.flight.actions) - 1 + session.share)

    record(LANDER, user, start=MID_AIR, fps=2.5)
    assert np.diff(shown) == pytest.approx(0.25)


def test_the_grid_takes_turns_and_an_ending_is_kept_by_itself(record):
    def user(session):
        tap("right")
        yield from frames(10)
        assert len(session.flight.actions) == 1
        tap("a"), tap("d"), tap("d"), tap("d")
        yield from frames(30)
        assert not session.flight.actions  # the surplus tap did not begin another episode

    (episode,) = record(gym.make(GRID, layout=["..B"]), user, start=(0, 0))
    assert episode.actions.tolist() == [2, 3, 2, 2] and episode.terminated


def test_the_time_limit_is_no_ending(record):
    def user(session):
        down("left")
        yield from frames(50)
        pytest.fail("the window should have closed after one episode")

    (episode,) = record(gym.make(CAR, max_episode_steps=7), user, episodes=1)
    assert len(episode) == 7 and not episode.terminated


def test_discarded_and_empty_episodes_leave_no_file(record, path):
    def user(session):
        tap("return"), tap("f"), tap("tab"), tap("up")
        yield from steps(session, 3)
        tap("backspace"), tap("return")
        yield

    assert not record(LANDER, user) and not path.exists()


@pytest.mark.parametrize("way_out", ["escape", "close", "interrupt"])
def test_leaving_in_episode_three_keeps_the_first_two(record, path, way_out):
    def user(session):
        for _ in range(2):
            yield from keep_steps(session, 2)
        down("up")
        yield from steps(session, 17)
        if way_out == "interrupt":
            raise KeyboardInterrupt
        tap("escape") if way_out == "escape" else pygame.event.post(pygame.Event(pygame.QUIT))
        yield
        pytest.fail("the window is still open")

    assert record(LANDER, user, fps=10) == rg.load_demos(path)
    assert list(map(len, rg.load_demos(path))) == [2, 2]


def test_a_seed_repeats_no_start_even_when_appending(record, path):
    def user(session):
        for _ in range(2):
            yield from keep_steps(session, 1)

    first = record(LANDER, user, seed=3)
    assert len({episode.observations[0, 0] for episode in record(LANDER, user, seed=3)}) == 4
    path.unlink()
    assert record(LANDER, user, seed=3) == first


def test_a_file_of_other_settings_is_refused_untouched(record, path):
    record(LANDER, lambda session: keep_steps(session, 1))
    before = path.read_bytes()
    with pytest.raises(ValueError, match="gravity"):
        record(gym.make(LANDER, gravity=-0.1), None)
    assert path.read_bytes() == before


def test_another_environment_is_recorded_with_a_key_map(record):
    def user(session):
        tap("space")
        yield from steps(session, 3)
        tap("return")
        yield

    demos = record("MountainCar-v0", user, keys={"LEFT": 0, "space": 2}, idle=1, fps=10)
    assert demos.env.id == "MountainCar-v0" and demos.actions.tolist() == [2, 1, 1]


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("CartPole-v1", {"idle": 2}, "idle must be from 0 to 1"),
        (LANDER, {"agent": "oracle"}, "the agent"),
        (LANDER, {"agent": "tree", "horizon": 2}, "no option horizon"),
        (LANDER, {"task": "win"}, "task"),
        (LANDER, {"out": __file__}, "left alone"),
        ("CartPole-v1", {"keys": {"left": 2}}, "from 0 to 1"),
        ("CartPole-v1", {"keys": {"lefty": 0}}, "key's name"),
        ("CartPole-v1", {"keys": {"F": 0}}, "for itself"),
        ("CartPole-v1", {"keys": {"a": 0}, "start": [0, 0, 0, 0]}, "own environments"),
        ("Pendulum-v1", {"keys": {"a": [0, 1]}}, r"key 'a' must be from \[-2\] to \[2\]"),
        (LANDER, {"start": [1, 2]}, "a state is"),
        (LANDER, {"fps": 0}, "fps"),
        ("Nothing-v0", {}, "not a registered"),
    ],
)
def test_mistakes_are_refused_before_the_window_opens(record, env, options, message):
    with pytest.raises(ValueError, match=message):
        record(env, None, **options)


def test_keys_combine_into_a_continuous_action_and_a_stick_presses_them_part_way(record, tmp_path):
    def stick(axis, value):
        pygame.event.post(pygame.Event(pygame.JOYAXISMOTION, axis=axis, value=value))

    def user(session):
        down("up")
        yield from steps(session, 1)
        down("left")
        yield from steps(session, 2)
        up("up"), up("left"), stick(0, 0.6), stick(1, -0.4)
        yield from steps(session, 3)
        stick(0, 0.1), stick(1, 0)
        yield from steps(session, 4)
        pygame.event.post(pygame.Event(pygame.JOYBUTTONDOWN, button=0))
        yield

    demos = record(gym.make(LANDER, continuous=True), user, start=MID_AIR, fps=4)
    assert demos.actions.tolist() == [[1, 0], [1, -1], [0.25, 0.5], [0, 0]]
    rg.watch(demos, gif=tmp_path / "flight.gif")
    assert (tmp_path / "flight.gif").stat().st_size


@pytest.mark.parametrize(("options", "torques"), [({}, [-2, 0]), ({"keys": {"a": -0.5}, "idle": 0.25}, [-0.5, 0.25])])
def test_any_environment_with_continuous_actions_is_recorded(record, options, torques):
    def user(session):
        tap("a")
        yield from steps(session, 2)
        tap("return")
        yield

    assert record("Pendulum-v1", user, fps=4, **options).actions.tolist() == torques


def test_no_display_is_said_at_once(path, monkeypatch):
    monkeypatch.setattr(pygame.display, "get_driver", lambda: "dummy")
    with pytest.raises(rg.NoDisplayError, match="no display"):
        rg.record(LANDER, path)


def test_fit_fly_correct_and_fit_again(record, path, monkeypatch):
    env = gym.make(GRID, layout=["......B", "..R....", ".......", "......."])
    scripted_demos(env, 3).save(path)
    fitted_on, go_on, real_fit = [], threading.Event(), Pupil._fit

    def held_fit(self, request, progress):
        fitted_on.append(request.demos)
        assert go_on.wait(60)
        return real_fit(self, request, progress)

    monkeypatch.setattr(Pupil, "_fit", held_fit)

    def user(session):
        tap("f")
        yield
        assert session.caption().status.startswith("Learning")
        tap("up")
        yield from steps(session, 1)  # the window answers during the fit
        tap("backspace"), go_on.set()
        yield from until(lambda: session.pilot)
        assert session.stage.reward_map.values.shape == (7, 4)
        yield from steps(session, 2)
        tap("left"), tap("down")
        yield from steps(session, 4)
        tap("return")
        yield from until(lambda: session.flight.over)
        assert session.flight.terminated  # the agent took over again and finished
        tap("f")
        yield from until(lambda: len(fitted_on) == 2)
        yield from until(lambda: not session.pupil.busy and session.pilot and not session.flight.actions)
        tap("up")
        yield from steps(session, 1)  # and Esc keeps this correction

    demos = record(env, user, start=(0, 0), fps=5)
    assert [episode.fragment for episode in demos] == [False] * 3 + [True] * 2
    assert demos[3].actions.tolist() == [3, 1] and demos[3].observations[0].sum() == 2
    assert fitted_on == [demos[:3], demos[:4]]


def test_a_failed_fit_leaves_the_window_open(record, monkeypatch):
    def refuse(*arguments):
        raise ValueError("no model")

    monkeypatch.setattr(Pupil, "_fit", refuse)

    def user(session):
        yield from keep_steps(session, 1)
        tap("f")
        yield from until(lambda: session.caption().warnings == ["Cannot fit: no model"])
        yield from keep_steps(session, 1)

    assert len(record(LANDER, user)) == 2
