"""Structured observations, actions with parts and failed episodes, through every format."""

import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from rhirl_gym import Demos, Episode, load_demos

SPACES = {
    "Dict": (Dict([("time", Box(0, 9, (1,))), ("agent", Box(-1, 1, (2,))), ("key", Discrete(2))]), Discrete(3)),
    "Tuple": (Tuple([Discrete(5), Dict(a=MultiBinary(2)), Box(0, 1, (2,))]), Discrete(3, start=-1)),
    "Matrix": (Box(-1, 1, (4, 2)), MultiDiscrete([3, 2], start=[-1, 0])),
    "Offset": (Discrete(4, start=-2), MultiBinary(3)),
}


class Shaped(gym.Env):
    def __init__(self, kind):
        self.observation_space, self.action_space = SPACES[kind]


@pytest.fixture(params=SPACES)
def drawn(request):
    """An environment's id, and four observations and three actions from its spaces."""
    gym.register(env_id := f"Shaped{request.param}-v0", Shaped, kwargs={"kind": request.param})
    seen, done = SPACES[request.param]
    seen.seed(0), done.seed(0)
    yield env_id, [seen.sample() for _ in range(4)], [done.sample() for _ in range(3)]
    del gym.registry[env_id]


@pytest.mark.filterwarnings("ignore:.*needs a last observation")
@pytest.mark.parametrize("format", ["jsonl", "csv", "minari", "minari-arrow", "minari-parquet"])
def test_round_trip(tmp_path, drawn, format):
    env_id, seen, done = drawn
    if format.startswith("minari"):
        pytest.importorskip("minari")
        gym.registry[env_id].entry_point = f"{__name__}:Shaped"  # Minari stores it as text
    demos = Demos([Episode(seen, done, True), Episode(seen[:3], done, failed=True)], env_id)
    demos.save(path := tmp_path / "a-v0" if format.startswith("minari") else tmp_path / f"a.{format}", format)
    assert load_demos(path) == demos


@pytest.mark.parametrize("with_env", [True, False])
def test_json_as_people_would_dump_it(tmp_path, drawn, with_env):
    env_id, seen, done = drawn
    steps = [{"obs": s, "action": a, "next_obs": after} for s, a, after in zip(seen, done, seen[1:], strict=False)]
    for content in steps, [{"observations": seen, "actions": done}]:
        (path := tmp_path / "a.json").write_text(json.dumps(content, default=lambda array: array.tolist()))
        assert list(load_demos(path, env_id if with_env else None)) == [Episode(seen, done)]


def test_arrays_with_a_matrix_a_step(tmp_path):
    seen, done = np.arange(18).reshape(3, 2, 3) / 20, np.array([[1, 0, 1, 1]] * 3)
    np.savez(tmp_path / "a.npz", observations=seen, actions=done)
    assert list(load_demos(tmp_path / "a.npz")) == [Episode(seen, done)]


def test_imitations_dicts(tmp_path):
    pa = pytest.importorskip("pyarrow")
    seen = [{"b": [1.0, 2.0], "a": 3}, {"b": [4.0, 5.0], "a": 6}]
    table = pa.Table.from_pylist([{"obs": seen, "acts": [[1, 0]], "terminal": True}])
    with pa.ipc.new_stream(tmp_path / "a.arrow", table.schema) as stream:
        stream.write_table(table)
    assert list(load_demos(tmp_path / "a.arrow")) == [Episode(seen, [[1, 0]], True)]
