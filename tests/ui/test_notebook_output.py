"""What a notebook's cells show, with a stand-in for the kernel. The tutorial's test has a real one."""

import re
from base64 import b64decode
from io import BytesIO
from types import SimpleNamespace

import gymnasium as gym
import pytest
from PIL import Image

import rhirl_gym as rg
from rhirl_gym import progress
from rhirl_gym.learning.report import Report
from rhirl_gym.ui import watch

IPython = pytest.importorskip("IPython")


@pytest.fixture
def cell(monkeypatch):
    """`shown` is what the cell displays now, and `end()` ends it."""
    hooks, shown = [], []

    def display(thing, display_id=False):
        shown.append(thing.data)
        return SimpleNamespace(
            update=lambda new, raw=False: shown.__setitem__(0, new["text/html"] if raw else new.data)
        )

    events = SimpleNamespace(register=lambda _, hook: hooks.append(hook), unregister=lambda _, hook: hooks.remove(hook))
    monkeypatch.setattr(IPython, "get_ipython", lambda: SimpleNamespace(kernel=None, events=events))
    monkeypatch.setattr("IPython.display.display", display)
    monkeypatch.setattr(progress, "_BAR", progress._CellBar())
    return SimpleNamespace(shown=shown, end=lambda: hooks[0](None))


def test_a_bar_shows_only_in_a_long_cell_and_goes_with_it(cell, monkeypatch):
    clock = iter([0, 1, 3, 4, 50])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    progress.automatic("fitting", 0, 9), progress.automatic("fitting", 1, 9)
    assert not cell.shown
    progress.automatic("fitting", 2, 9), progress.automatic("<b>", 3, 9)
    assert cell.shown == ['<label><progress value="3" max="9"></progress> &lt;b&gt;</label>']
    cell.end()
    progress.automatic("fitting", 0, 9)
    assert cell.shown == [""]


def test_nothing_shows_outside_a_notebook(monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    progress.automatic("fitting", 1, 2)
    assert capsys.readouterr() == ("", "")


def test_watch_plays_inline_and_cuts_a_long_episode_short(cell, monkeypatch):
    monkeypatch.setattr(watch, "INLINE_SECONDS", 0.2)
    env = gym.make("RHIRLNavigation-v0", layout=["..B"])
    rg.watch(lambda state: 3, env, beside=lambda state: 0, episodes=1, progress=progress.silent)
    (page,) = cell.shown
    gif = Image.open(BytesIO(b64decode(re.search('base64,(.*?)"', page)[1])))
    assert 20 <= gif.n_frames <= 24 and 'alt="&lt;lambda&gt;"' in page  # a second, with the rest at its end


def test_record_points_to_the_widget(cell, tmp_path):
    with pytest.raises(rg.NoDisplayError, match="RecorderWidget"):
        rg.record("RHIRLLunarLander-v0", tmp_path / "flights.jsonl")


def test_a_table_keeps_text_as_text():
    table = Report(steps=1200, match=0.5, warnings=["<script>&", "two"], lesson="<i>")._repr_html_()
    cells = re.findall(">([^<]+)<", table)
    assert cells[:7] == ["lesson", "&lt;i&gt;", "warnings", "&lt;script&gt;&amp;", "two", "match", "50%"]
    assert "1,200" in cells and "notes" not in cells
