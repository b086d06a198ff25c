"""`RecorderWidget` with no browser: these tests send the messages that one would."""

import signal
from io import BytesIO

import gymnasium as gym
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import rhirl_gym as rg
from rhirl_gym.ui.interactive.flight import LiveFlight

pytest.importorskip("anywidget")
CAR, GRID = "RHIRLMountainCar-v0", "RHIRLNavigation-v0"


class Browser:
    def __init__(self, *arguments, **options):
        self.widget, self.events = rg.RecorderWidget(*arguments, **options), []
        self.widget.send = lambda state, pictures: vars(self).update(state=state, pictures=pictures)

    def note(self, kind, *details, after=0.0):
        self.events.append([len(self.events) + 1, after, kind, *details])

    def send(self, events):
        self.widget._handle_custom_msg({"client": "one", "events": events}, [])

    def tell(self, *event, **when):
        self.note(*event, **when)
        self.send(self.events[-1:])

    def tap(self, *keys):
        for key in keys:
            self.tell("press", key), self.tell("release", key)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "demos.jsonl"


@settings(max_examples=10)
@given(st.sets(st.integers(1, 20)))
def test_the_episode_is_the_same_however_messages_are_bunched_or_repeated(tmp_path_factory, cuts):
    browser = Browser(CAR, tmp_path_factory.mktemp("car") / "demos.jsonl")
    for key in ["left", "right"] * 5:
        browser.note("press", key, after=0.09 if browser.events else 0)
        browser.note("release", key, after=0.01)
    browser.note("press", "return", after=0.07)
    for cut in [*sorted(cuts), 21]:
        browser.send(browser.events[:cut])
    actions = browser.widget.demos.actions
    assert len(actions) == 20 and actions[actions != 1].tolist() == [0, 2] * 5  # 0.98 seconds of them
    assert browser.state["heard"] == 21


def test_a_picture_is_sent_only_when_it_changes_and_the_clock_runs_only_when_needed(path):
    browser = Browser(CAR, path)
    browser.tell("hello")
    assert Image.open(BytesIO(browser.pictures[0])).width == 848 and not browser.state["moving"]
    browser.tell("tick", after=0.5)
    assert not browser.pictures
    browser.tap("left")
    assert browser.state["moving"]
    browser.tell("blur")
    browser.tell("tick", after=0.5)
    assert not browser.pictures and not browser.state["moving"] and browser.state["words"].startswith("Paused")


def test_two_widgets_share_an_environment_and_a_file(path, monkeypatch):
    env = gym.make(GRID, layout=["...B"])
    monkeypatch.chdir(path.parent)
    one, two = (Browser(env, path.name, start=(0, 0)) for _ in range(2))
    monkeypatch.chdir(path.parent.parent)
    one.tap("right")
    two.tap("right", "left", "return")
    env.reset()
    one.tap("right", "right", "return")
    assert [episode.observations[:, 0].tolist() for episode in two.widget.demos] == [[0, 1, 0], [0, 1, 2, 3]]
    assert one.widget.demos == rg.load_demos(path) == rg.RecorderWidget(env, path).demos


def test_the_agent_is_handed_over_and_closing_keeps_a_correction(path):
    env = gym.make(GRID, layout=["....B", "....."])
    rg.scripted_demos(env, 2).save(path)
    browser = Browser(env, path, start=(0, 0))
    assert browser.widget.agent is None
    browser.tap("f")
    browser.widget._session.pupil._job.result(120)
    assert rg.evaluate(browser.widget.agent, env, 5).success_rate == 1
    browser.tell("tick")
    browser.tap("up")
    browser.widget.close()
    assert rg.load_demos(path)[-1].fragment


def test_an_interrupt_cannot_part_a_step_from_its_record_and_an_error_is_shown(path, monkeypatch):
    browser, real_step = Browser(CAR, path), LiveFlight.step
    monkeypatch.setattr(LiveFlight, "step", lambda *given: (real_step(*given), signal.raise_signal(signal.SIGINT)))
    browser.tap("left", "return")
    assert len(rg.load_demos(path)) == 1 and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    monkeypatch.setattr(LiveFlight, "step", lambda *given: 1 / 0)
    browser.tell("press", "left")
    browser.tell("tick", after=0.1)
    assert "ZeroDivisionError" in browser.state["trouble"] and not browser.state["moving"]


def test_a_mistake_is_refused_in_the_cell(path):
    with pytest.raises(ValueError, match="a file each"):
        rg.RecorderWidget(CAR, path, out=path)
