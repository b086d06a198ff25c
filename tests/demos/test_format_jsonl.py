import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import pytest

from rhirl_gym import Demos, Episode, load_demos
from rhirl_gym.demos.formats import jsonl
from rhirl_gym.demos.formats.jsonl import Recording
from rhirl_gym.envs.config import EnvConfig

FIXTURE = Path(__file__).parent / "fixtures" / "version1.jsonl"
CAR = EnvConfig("RHIRLMountainCar-v0")
DRIVE = Episode([[-0.5, 0], [-0.4, 0.01], [-0.3, 0.02]], [2, 0], terminated=True)


def written(path, env, **episode):
    record = {"observations": [[0, 0], [0, 0]], "actions": [0, 0], "terminated": False} | episode
    path.write_text(json.dumps({"format": "rhirl-demos", "version": 1, "env": env}) + "\n" + json.dumps(record))
    return path


def test_version_1_keeps_opening():
    demos = load_demos(FIXTURE)
    assert list(demos) == [Episode([[0, 0], [1, 0], [2, 0]], [2, 2], True), Episode([[0, 1]], [1], fragment=True)]
    assert (demos.env.settings["layout"], demos.source) == (["...", "..B"], str(FIXTURE))


def test_loading_is_light():
    heavy = "{'pandas', 'pyarrow', 'minari', 'h5py'} & set(sys.modules)"
    code = f"import sys, rhirl_gym; rhirl_gym.load_demos({str(FIXTURE)!r}); assert not {heavy}"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("episode", "message"),
    [
        ({"actions": [0, 3]}, r"a\.jsonl, episode 0, step 1: the actions of RHIRLMountainCar-v0 are 0 to 2, got 3"),
        ({"observations": [[0, 0], [0, None]]}, r"a\.jsonl, episode 0, step 1: expected a finite"),
        ({"observations": [[0], [0]]}, "observes 2 values, got 1"),
        ({"fragmnet": True}, "fragmnet"),
        ({"checksum": 1}, "have changed"),
    ],
)
def test_errors_name_the_place(tmp_path, episode, message):
    with pytest.raises(ValueError, match=message):
        load_demos(written(tmp_path / "a.jsonl", {"id": CAR.id}, **episode))


def test_env_is_for_files_that_name_none(tmp_path):
    path = written(tmp_path / "a.jsonl", None)
    assert load_demos(path).env is None
    assert load_demos(path, gym.make(CAR.id, force=0.002)).env.settings["force"] == 0.002
    assert load_demos(FIXTURE, "RHIRLNavigation-v0").env == load_demos(FIXTURE).env
    with pytest.raises(ValueError, match="observes 5 values"):
        load_demos(FIXTURE, "RHIRLLunarLander-v0")


def test_a_file_cannot_name_code(tmp_path, monkeypatch):
    (tmp_path / "harmless.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    demos = load_demos(written(tmp_path / "a.jsonl", {"id": "harmless:Thing-v0"}))
    with pytest.raises(ValueError, match="not a registered environment"):
        demos.env.make()
    for env_id in "GymV26Environment-v0", "MountainCar-v0":
        with pytest.raises(ValueError, match="name code"):
            load_demos(written(tmp_path / "a.jsonl", {"id": env_id, "settings": {"env_id": "harmless:Thing-v0"}}))
    assert "harmless" not in sys.modules


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    Demos([DRIVE]).save(path := tmp_path / "a.jsonl")
    monkeypatch.setattr(jsonl, "_line", lambda episode: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Demos([DRIVE, DRIVE]).save(path)
    assert list(load_demos(path)) == [DRIVE]
    assert list(tmp_path.iterdir()) == [path]


def test_a_recording_of_nothing_leaves_nothing(tmp_path):
    assert len(Recording(tmp_path / "new" / "a.jsonl", CAR).demos()) == 0
    assert not list(tmp_path.iterdir())


def test_recordings_append_only_in_the_same_world(tmp_path):
    path = tmp_path / "a.jsonl"
    first, second = Recording(path, CAR), Recording(path, EnvConfig(CAR.id, {"force": 0.001}))
    for recording in first, second, first:
        recording.append(DRIVE)
    assert len(first) == 3
    with pytest.raises(ValueError, match=r"force=0\.001, not 0\.002"):
        Recording(path, EnvConfig(CAR.id, {"force": 0.002}))
    assert list(load_demos(path)) == [DRIVE] * 3


def test_a_recording_refuses_another_kind_of_file(tmp_path):
    (path := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="header"):
        Recording(path, CAR)
    assert path.read_text() == "mine"


def test_a_torn_line_is_reported_and_appending_works_again(tmp_path):
    Demos([DRIVE] * 3, CAR).save(path := tmp_path / "a.jsonl")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.warns(UserWarning, match="episode 2: skipped a torn"):
        assert len(load_demos(path)) == 2
    with pytest.warns(UserWarning, match="torn"):
        Recording(path, CAR).append(DRIVE)
    path.write_bytes(path.read_bytes().rstrip())
    Recording(path, CAR).append(DRIVE)
    assert list(load_demos(path)) == [DRIVE] * 4


def test_version_2_keeps_opening():
    demos = load_demos(FIXTURE.with_name("version2.jsonl"))
    assert list(demos) == [Episode([[0.5], [1]], [[-1, 0]], True, failed=True), Episode([[2]], [[1, 1]], fragment=True)]


def test_a_version_1_file_stays_so_until_an_episode_needs_more(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(before := FIXTURE.read_bytes())
    old = load_demos(path)
    recording, failed = Recording(path, old.env), replace(old[0], failed=True)
    recording.append(old[0])
    assert path.read_bytes().startswith(before)
    recording.append(failed)
    recording.append(old[1])
    header, _, lines = path.read_bytes().partition(b"\n")
    assert json.loads(header)["version"] == 2 and lines.startswith(before.partition(b"\n")[2])
    assert list(load_demos(path)) == [*old, old[0], failed, old[1]] and load_demos(path).env == old.env


def test_recorders_that_race_for_a_new_file_keep_every_episode(tmp_path):
    def record(recording, failed):
        start.wait()
        for _ in range(3):
            recording.append(replace(DRIVE, failed=failed))

    start = threading.Barrier(3)
    for race in range(5):
        path = tmp_path / f"{race}.jsonl"
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(record, [Recording(path, CAR) for _ in range(3)], [False, False, True]))
        assert sorted(episode.failed for episode in load_demos(path)) == [False] * 6 + [True] * 3


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_saving_replaces_only_demonstrations_that_may_be_written(tmp_path, name):
    (path := tmp_path / name).write_text("agent,horizon\n")
    with pytest.raises(ValueError, match="not a file of demonstrations"):
        Demos([DRIVE]).save(path)
    path.unlink()
    for count in 1, 2:
        Demos([DRIVE] * count).save(path)
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="write-protected"):
        Demos([DRIVE]).save(path)
    assert len(load_demos(path)) == 2
