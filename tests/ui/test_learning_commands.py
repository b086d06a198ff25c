import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import pytest
from typer.testing import CliRunner

import rhirl_gym as rg
from rhirl_gym.demos.scripted import scripted_demos
from rhirl_gym.ui.cli import app

CAR, LANDER = "RHIRLMountainCar-v0", "RHIRLLunarLander-v0"
DRIVES = Path(__file__).parents[3] / "shared" / "samples" / "lets-do-irl" / "expert_demo.npy"


def rhirl(line):
    return CliRunner().invoke(app, line, catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scripted_demos(gym.make(CAR), 2).save("car.jsonl")


def test_train_then_evaluate_here_and_in_a_changed_world():
    assert "Saved car.agent" in rhirl("train car.jsonl").stdout
    here = rhirl("evaluate car.agent --json --set force=0.001")
    assert json.loads(here.stdout)["success_rate"] >= 0.95 and "transferred" not in here.stderr
    changed = rhirl("evaluate car.agent --json --set force=0.003")
    assert json.loads(changed.stdout)["median_steps"] < json.loads(here.stdout)["median_steps"]
    assert "transferred" in changed.stderr
    assert "of 2 episodes" in rhirl("evaluate car.agent --start 0.4,0.05 --start=-0.5,0").stdout


def test_train_passes_on_the_agent_and_its_options():
    report = json.loads(rhirl("train car.jsonl --out a --horizon 3 --no-rehearse --option max_memory=1 --json").stdout)
    agent = rg.load_agent("a")
    assert (agent.horizon, agent.rehearse, agent.max_memory, report["episodes"]) == (3, False, 1, 2)
    rhirl("train car.jsonl --out a --agent tree")
    assert rg.load_agent("a").classifier == "tree"


def test_compare_pools_the_seeds_of_an_automatic_horizon():
    shown = rhirl("compare car.jsonl --agents rhirl --horizon 1,auto --no-rehearse --seeds 2 --episodes 2").stdout
    assert [line.split()[1] for line in shown.splitlines() if line.startswith("rhirl")] == ["h=1", "h=auto"]


def test_train_can_choose_the_horizon():
    rhirl("train car.jsonl --horizon auto --no-rehearse")
    agent = rg.load_agent("car.agent")
    assert agent.settings.horizon == "auto" and agent.horizon >= 1


def test_the_task_is_passed_on():
    rhirl("train car.jsonl --task survive --no-rehearse")
    assert rg.load_agent("car.agent").task == "survive"
    with pytest.raises(ValueError, match="option task"):
        rhirl("compare car.jsonl --agents tree --task reach")


@pytest.mark.skipif(not DRIVES.exists(), reason="needs lets-do-irl's recording, which is not ours to ship")
def test_a_persons_drives_teach_the_stock_car_as_they_were_logged():
    said = rhirl(["train", str(DRIVES), "--env", "MountainCar-v0", "--out", "a"]).stdout
    assert "realigned" in said and "past the ending" in said
    assert json.loads(rhirl("evaluate a --json").stdout)["mean_return"] >= -125


def test_the_main_job():
    lines = rhirl(f"compare {LANDER} --plot table.png --out rows.csv").stdout.splitlines()
    rates = {line.split()[0]: int(line.split("%")[0].split()[-1]) for line in lines[5:9]}
    assert list(rates) == ["rhirl", "tree", "logistic", "mlp"] and rates["rhirl"] >= 95
    assert "scripted" in lines[0] and max(map(len, lines)) <= 80
    assert os.path.getsize("table.png") and os.path.getsize("rows.csv")


def test_compare_on_a_file():
    rows = json.loads(rhirl("compare car.jsonl --agents tree --demos 1,2 --seeds 2 --seed 5 --json").stdout)
    assert [(row["demos"], row["seed"]) for row in rows] == [(1, 5), (1, 6), (2, 5), (2, 6)]


@pytest.mark.skipif(os.name != "posix", reason="signals a process group, as a terminal does")
def test_ctrl_c_keeps_the_finished_rows():
    arguments = f"compare {CAR} --agents tree --seeds 5000 --jobs 2 --out rows.json --json".split()
    program = "import signal as s, rhirl_gym.ui.cli as c; s.signal(s.SIGINT, s.default_int_handler); c.main()"
    with subprocess.Popen([sys.executable, "-c", program, *arguments], stdout=-1, start_new_session=True) as process:
        while process.poll() is None and not os.path.exists("rows.json"):
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        printed = json.loads(process.communicate(timeout=60)[0])
    with open("rows.json") as file:
        saved = json.load(file)
    assert process.returncode == 130 and saved and all(row in printed and not row["error"] for row in saved)


def test_without_sb3_one_line_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(ImportError, match=r"rhirl_gym\[sb3\]"):
        rhirl(f"compare {CAR} --agents tree,ppo")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train car.jsonl --out car.jsonl", "left alone"),
        ("train car.jsonl --agent tree --hurry", "no option hurry"),
        ("train car.jsonl --option seed=3", "no option seed"),
        ("train car.jsonl --horizon -1", "from 0, or auto"),
        ("train car.jsonl --horizon far", "from 0, or auto"),
        ("evaluate", "either a saved agent"),
        ("evaluate car.jsonl", "not a saved agent"),
        ("compare Lander", "one of RHIRLLunarLander-v0"),
        (f"compare {CAR} --horizons 1-4", "between commas"),
        (f"compare {CAR} --out rows.txt", "json"),
        (f"compare {CAR} --plot table.doc", "png"),
        ("compare car.jsonl --out car.jsonl", "json"),
        (f"compare {CAR} --agents rhirl --horizons 40 --option max_memory=0.01", "1 of 1 rows failed"),
    ],
)
def test_mistakes(line, message):
    with pytest.raises(ValueError, match=message):
        rhirl(line)
    assert len(rg.load_demos("car.jsonl")) == 2
