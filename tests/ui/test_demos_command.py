import json
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rhirl_gym import Demos, load_demos
from rhirl_gym.ui.cli import app


def rhirl(line):
    result = CliRunner().invoke(app, ["demos", *line.split()], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in line else result.stdout


@pytest.fixture(autouse=True)
def drives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rhirl("scripted RHIRLMountainCar-v0 --episodes 3 --out a.jsonl")
    return load_demos("a.jsonl")


def test_a_file_alone_is_described(drives):
    assert "3 terminated" in rhirl("a.jsonl --list")
    assert [row["steps"] for row in rhirl("--json a.jsonl")["list"]] == list(map(len, drives))


def test_convert_then_merge(drives):
    rhirl("convert a.jsonl --out b.csv")
    assert rhirl("merge a.jsonl b.csv --out c.jsonl --json")["episodes"] == 6
    assert list(load_demos("c.jsonl")) == [*drives, *drives]


def test_a_file_is_replaced_only_on_request(drives):
    with pytest.raises(ValueError, match="--force"):
        rhirl("drop a.jsonl --episodes 0 --out a.jsonl")
    assert load_demos("a.jsonl") == drives
    rhirl("drop a.jsonl --episodes 0-1 --out a.jsonl --force")
    assert load_demos("a.jsonl") == drives[2:]


def test_bad_and_unfinished_episodes_are_dropped(drives):
    first = drives[0]
    cut = replace(first, observations=first.observations[:6], actions=first.actions[:5], terminated=False)
    mixed = [first, replace(first, actions=2 - first.actions), cut, replace(cut, fragment=True)]
    Demos(mixed, drives.env).save("b.jsonl")
    assert "Bad episodes  1\n" in rhirl("b.jsonl")
    assert [row["episode"] for row in rhirl("drop b.jsonl --out c.jsonl --json")["dropped"]] == [1]
    rhirl("drop b.jsonl --bad --unfinished --out d.jsonl")
    assert list(load_demos("d.jsonl")) == [mixed[0], mixed[3]]


def test_what_fitting_would_mend_is_not_bad(drives):
    Demos([replace(drive, observations=drive.observations[1:]) for drive in drives], drives.env).save("late.jsonl")
    assert "Bad episodes  none" in rhirl("late.jsonl")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("convert log.csv", "log.csv does not name its environment; give it with --env"),
        ("convert a.jsonl --env MountainCar-v0", "recorded in RHIRLMountainCar-v0, not MountainCar-v0"),
        ("merge a.jsonl strong.jsonl", "force=0.002, not 0.001"),
        ("drop a.jsonl --episodes 3", "from 0 to 2"),
        ("drop a.jsonl --episodes 0-2", "all 3 episodes"),
    ],
)
def test_mistakes_write_nothing(line, message):
    Path("log.csv").write_text("x,v,action\n0,0,1\n")
    rhirl("convert log.csv --env RHIRLMountainCar-v0 --set force=0.002 --out strong.jsonl")
    with pytest.raises(ValueError, match=message):
        rhirl(f"{line} --out out.jsonl")
    assert not Path("out.jsonl").exists()
