import tempfile
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rhirl_gym import Demos, Episode, load_demos
from rhirl_gym.envs.config import EnvConfig

CAR = EnvConfig.of(gym.make("RHIRLMountainCar-v0", force=0.002))


@st.composite
def episodes(draw):
    actions = draw(st.lists(st.integers(0, 2), min_size=1, max_size=4))
    rows = draw(arrays(float, (len(actions) + draw(st.integers(0, 1)), 2), elements=st.floats(-1e9, 1e9)))
    return Episode(rows, actions, draw(st.booleans()), fragment=draw(st.booleans()), failed=draw(st.booleans()))


any_demos = st.builds(Demos, st.lists(episodes(), min_size=1, max_size=4), st.just(CAR))


def reopened(demos, name, damage=None):
    """The demonstrations after a trip through a file; None if the damaged file is refused by name."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        demos.save(path := Path(folder, name))
        if damage is None:
            return load_demos(path)
        path.write_bytes(damage(path.read_bytes()))
        try:
            return load_demos(path)
        except ValueError as error:
            assert str(error).startswith(str(path))
            return None


def mangler(place, byte):
    return lambda data: data[: (at := place % len(data))] + byte + data[at + 1 :]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.tsv", "a-v0"])
@settings(max_examples=30)
@given(any_demos)
def test_round_trip(name, demos):
    back = reopened(demos, name)
    assert (back, back.env) == (demos, CAR)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
@settings(max_examples=100)
@given(any_demos, st.floats(0, 1))
def test_a_truncated_file_gives_its_beginning_or_an_error(name, demos, share):
    if back := reopened(demos, name, lambda data: data[: int(share * len(data))]):
        last, whole = back[-1], demos[len(back) - 1]
        assert back[:-1] == demos[: len(back) - 1]
        assert last == whole or (name == "a.csv" and not last.terminated)
        assert np.array_equal(last.observations, whole.observations[: len(last.observations)])
        assert np.array_equal(last.actions, whole.actions[: len(last)])


@settings(max_examples=200)
@given(any_demos, st.integers(0, 2000), st.binary(max_size=1))
def test_mangled_json_lines_give_the_right_episodes_or_an_error(demos, place, byte):
    assert reopened(demos, "a.jsonl", mangler(place, byte)) in (None, demos)


@settings(max_examples=200)
@given(any_demos, st.integers(0, 2000), st.sampled_from([b"\0", b"\xff", b"z", b'"', b",", b"\n"]))
def test_a_mangled_log_gives_the_right_steps_or_an_error(demos, place, byte):
    """CSV has no checksum, so one digit in place of another is beyond any reader."""
    if back := reopened(demos, "a.csv", mangler(place, byte)):
        assert np.array_equal(back.states, demos.states) and np.array_equal(back.actions, demos.actions)
