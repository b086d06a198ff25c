"""Files as Minari, imitation and Stable Baselines 2 lay them out."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from rhirl_gym import Demos, Episode, load_demos
from rhirl_gym.envs.config import EnvConfig

minari, pa = pytest.importorskip("minari"), pytest.importorskip("pyarrow")

ROWS = np.linspace(-0.05, 0.05, 14, dtype=np.float32).reshape(7, 2)
EPISODES = [Episode(ROWS[:3], [2, 0], True), Episode(ROWS[3:], [0, 0, 2])]
DEMOS = Demos(EPISODES, EnvConfig("MountainCar-v0"))


class Trap:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_imitations_npz_opens_with_its_infos_unread(tmp_path):
    infos = np.array([Trap(tmp_path / "ran")])
    np.savez(tmp_path / "a.npz", obs=ROWS, acts=DEMOS.actions, indices=[2], terminal=[True, False], infos=infos)
    assert load_demos(tmp_path / "a.npz") == DEMOS
    assert not (tmp_path / "ran").exists()


def test_imitations_arrow_folder(tmp_path):
    for number, episode in enumerate(EPISODES):
        row = {"obs": episode.observations.tolist(), "acts": episode.actions.tolist(), "terminal": episode.terminated}
        table = pa.Table.from_pylist([row])
        with pa.ipc.new_stream(tmp_path / f"{number}.arrow", table.schema) as stream:
            stream.write_table(table)
    (tmp_path / "state.json").write_text(json.dumps({"_data_files": [{"filename": f"{n}.arrow"} for n in (0, 1)]}))
    assert load_demos(tmp_path) == DEMOS
    (tmp_path / "1.arrow").write_bytes(b"damaged")
    with pytest.raises(ValueError, match="cannot read it as imitation's"):
        load_demos(tmp_path)


def test_sb2s_episodes_at_a_time_limit_are_truncated(tmp_path):
    starts = np.isin(np.arange(430), [0, 200, 400])
    np.savez(path := tmp_path / "a.npz", obs=np.zeros((430, 4)), actions=np.ones((430, 1)), episode_starts=starts)
    with pytest.warns(UserWarning, match="200 steps"):
        demos = load_demos(path)
    assert [(len(episode), episode.terminated) for episode in demos] == [(200, False), (200, False), (30, True)]


def test_pickles_are_refused_unread(tmp_path):
    trap = Trap(tmp_path / "ran")
    for name in "a.pkl", "a.jsonl":
        (tmp_path / name).write_bytes(pickle.dumps(trap))
    np.savez(tmp_path / "a.npz", obs=np.array([trap]), actions=[0], episode_starts=[True])
    for name in "a.pkl", "a.jsonl", "a.npz":
        with pytest.raises(ValueError, match=r"pickle.*rg\.Demos"):
            load_demos(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("format", ["minari", "minari-arrow", "minari-parquet"])
def test_minari_loads_what_we_write_and_so_do_we(tmp_path, monkeypatch, format):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    DEMOS.save(tmp_path / "car" / "drives-v0", format)
    dataset = minari.load_dataset("car/drives-v0")
    assert (dataset.id, dataset.total_steps) == ("car/drives-v0", 5)
    assert dataset.recover_environment().spec.id == "MountainCar-v0"
    assert dataset[1].observations.tolist() == ROWS[3:].tolist()
    assert (dataset[0].terminations.tolist(), dataset[1].truncations.tolist()) == ([0, 1], [0, 0, 1])
    loaded = load_demos("car/drives-v0")
    assert (loaded, loaded.env) == (DEMOS, DEMOS.env)
    with pytest.raises(ValueError, match="never replaced"):
        DEMOS[:1].save(tmp_path / "car" / "drives-v0", format)


def test_minari_keeps_discrete_observations(tmp_path):
    demos = Demos([Episode([0, 4, 8], [1, 1])], EnvConfig.of(gym.make("FrozenLake-v1")))
    demos.save(tmp_path / "lake-v0")
    assert load_demos(tmp_path / "lake-v0") == demos


def test_minaris_entry_point_is_never_called(tmp_path, monkeypatch):
    (tmp_path / "harmless.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    DEMOS.save(path := tmp_path / "drives-v0")
    metadata = json.loads((file := path / "data" / "metadata.json").read_text())
    metadata["env_spec"] = json.dumps(json.loads(metadata["env_spec"]) | {"entry_point": "harmless:make"})
    file.write_text(json.dumps(metadata))
    assert load_demos(path).env.make().spec.id == "MountainCar-v0"
    del metadata["action_space"]
    file.write_text(json.dumps(metadata))
    with pytest.raises(ValueError, match="lacks the spaces"):
        load_demos(path)
    assert "harmless" not in sys.modules


def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(ImportError, match=r"rhirl_gym\[data\]"):
        DEMOS.save(tmp_path / "drives-v0")
    assert not list(tmp_path.iterdir())


def test_minari_past_a_limit_on_file_size_gives_one_line_and_leaves_nothing(tmp_path):
    pytest.importorskip("resource")
    program = """
import resource, numpy as np, rhirl_gym as rg
demos = rg.Demos([rg.Episode(np.zeros((200, 2)), np.ones(200))] * 20, "MountainCar-v0")
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
try:
    demos.save("drives-v0")
except OSError as error:
    print(error)
"""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run(
        [sys.executable, "-Bc", program], cwd=tmp_path, env=environment, text=True, capture_output=True
    )
    assert done.returncode == 0 and "too large" in done.stdout and "drives-v0" in done.stdout
    assert not list(tmp_path.iterdir())
