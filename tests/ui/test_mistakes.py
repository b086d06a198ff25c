"""Ordinary slips, through the command and through Python: each works, or gets one clear line and loses nothing."""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.figure import Figure

import rhirl_gym as rg
from rhirl_gym.ui.cli import main
from rhirl_gym.ui.commands import shared
from rhirl_gym.ui.commands.shared import chosen_env
from rhirl_gym.ui.commands.train import agent_options

CAR = "RHIRLMountainCar-v0"


@pytest.fixture(scope="module")
def demos():
    return rg.scripted_demos(gym.make(CAR), 2)


@pytest.fixture(scope="module")
def agent(demos):
    return rg.RHIRL(gym.make(CAR), rehearse=False).fit(demos)


@pytest.fixture(autouse=True)
def rhirl(tmp_path, monkeypatch, demos, agent):
    """Runs a line in a folder of examples, and gives the exit status or the error's line."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)  # main replaces it
    demos.save("car.csv")
    agent.save("car.agent")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["rhirl", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code

    return run


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train car.agent", "car.agent: expected demonstrations, got a saved agent"),
        ("train none.jsonl", "rhirl: none.jsonl: No such file"),
        (f"train {CAR}", "expected a file of demonstrations, got the environment"),
        ("train car.csv --env MountainCar", "did you mean MountainCar-v0?"),
        ("train car.csv --env ./mine.py:Mine-v0", "a module's name"),
        ("demos convert car.csv --out car.jsonl --format csv", "the format of car.jsonl must be"),
        ("evaluate car.agent --set force={[1]:2}", "force must be a finite number"),
        ("train car.csv --option hurry=nope", "hurry must be true or false, got 'nope'"),
        ("compare FrozenLake-v1 --set is_slippery=FALS", "is_slippery must be true or false"),
        ("compare MountainCar-v0 --set goal_velocity=yes", "goal_velocity must be a finite number"),
        (f"compare {CAR} --against demos", "how to draw --plot"),
        ("plot car.agent --out car.pgf", "'png', 'pdf', 'svg'"),
        ("evaluate car.agent --start 1,2,3", "got [1.0, 2.0, 3.0]"),
        ("watch car.csv --env RHIRLNavigation-v0 --gif a.gif", f"recorded in {CAR}"),
    ],
)
def test_one_line(rhirl, line, message):
    assert message in (said := rhirl(line)) and "\n" not in said


@pytest.mark.parametrize("word", ["no", "FALSE", "Off", "0"])
def test_words_for_false(word):
    assert chosen_env("FrozenLake-v1", [f"is_slippery={word}"]).settings["is_slippery"] is False
    assert agent_options([f"hurry={word}"], False, False, None)["hurry"] is False


def test_a_billion_scripted_episodes_are_refused_at_once(rhirl, capsys):
    assert rhirl(f"demos scripted {CAR} --episodes 1000000000 --out a.jsonl") and "100000" in capsys.readouterr().err


def test_the_version(rhirl, capsys):
    assert not rhirl("--version") and capsys.readouterr().out == f"rhirl {rg.__version__}\n"


def test_a_hint_is_quoted_for_the_platforms_shell(monkeypatch):
    for name, quoted in ("nt", r'rhirl "my runs\a.agent"'), ("posix", r"rhirl 'my runs\a.agent'"):
        monkeypatch.setattr(shared, "os", SimpleNamespace(name=name))
        assert shared.command_line("rhirl", r"my runs\a.agent") == quoted


def test_a_mistyped_subcommand_is_not_taken_for_a_file(rhirl, capsys):
    assert rhirl(f"demos scriptd {CAR} --out a.jsonl") and "No such command" in capsys.readouterr().err


def test_compare_replaces_earlier_rows_and_no_other_file(rhirl):
    Path("mine.json").write_text('{"mine": 1}')
    for name in "car.csv", "mine.json":
        before = Path(name).read_bytes()
        assert "choose another name" in rhirl(f"compare {CAR} --agents tree --out {name}")
        assert Path(name).read_bytes() == before
    for name in ["rows.csv", "rows.json"] * 2:
        assert not rhirl(f"compare rhirl_gym:{CAR} --agents tree --episodes 2 --out {name}")


def test_datasets_whose_names_differ_after_a_dot_get_their_own_agents(rhirl, demos):
    pytest.importorskip("minari")
    demos.save("drives-v0")
    os.rename("drives-v0", "run.1")
    assert not rhirl("train run.1 --agent tree") and Path("run.1.agent").exists()


def test_an_environment_of_ones_own_on_the_command_line(rhirl, demos):
    entry = "gymnasium.envs.classic_control:MountainCarEnv"
    Path("mine.py").write_text(f"import gymnasium\ngymnasium.register('Mine-v0', '{entry}', max_episode_steps=200)")
    rg.Demos(demos, "Mine-v0").save("mine.jsonl")

    def run(line):  # -c puts this folder on the path
        command = [sys.executable, "-c", "from rhirl_gym.ui.cli import main; main()", *line.split()]
        return subprocess.run(command, capture_output=True, text=True)

    assert "--env MODULE:ID" in rhirl("train mine.jsonl")
    assert run("train mine.jsonl --agent tree --env mine:Mine-v0").returncode == 0
    assert json.loads(run("evaluate mine.agent --env mine:Mine-v0 --episodes 2 --json").stdout)["episodes"] == 2
    assert run("compare mine.jsonl --env mine:Mine-v0 --agents tree --episodes 2 --jobs 2").returncode == 0


@pytest.mark.parametrize("env", [CAR, f"rhirl_gym:{CAR}", gym.make(CAR)])
def test_demos_take_their_environment_in_any_form(demos, env):
    rg.Demos(list(demos), env).save("built.jsonl")
    assert rg.load_demos("built.jsonl").env == demos.env


def test_numpy_integers(agent):
    one = np.int64(1)
    rg.watch(agent, gif=Path("a.gif"), episodes=one, seed=one, max_steps=one)
    assert os.path.getsize("a.gif")


def test_numpy_integers_in_sb3(monkeypatch, tmp_path):
    pytest.importorskip("stable_baselines3")
    monkeypatch.setenv("RHIRL_CACHE", str(tmp_path))
    rg.train_sb3("dqn", gym.make(CAR), np.int64(1), steps=np.int64(64))
    assert rg.train_sb3("dqn", gym.make(CAR), 1, steps=64).reused


def test_an_action_out_of_range_is_refused_where_the_environment_would_take_it():
    with pytest.raises(ValueError, match="from 0 to 2"):
        rg.evaluate(lambda observation: -1, gym.make("Acrobot-v1"), 1)


def test_a_comparison_takes_a_list_of_episodes_and_shows_itself(demos):
    comparison = rg.Comparison(gym.make(CAR), list(demos), ["tree"], demo_counts=[1], episodes=2).run()
    assert comparison.rows[0]["error"] is None and "success" in repr(comparison)


def test_plots(agent, demos):
    ax = rg.plot_weights(agent, ax=Figure().subplots())
    assert ax.get_yticklabels()[0].get_text().replace("\n", " ").startswith(agent.explain().influences[0].words)
    with pytest.raises(ValueError, match=f"recorded in {CAR}"):
        rg.plot_reward(agent, demos, env=gym.make("RHIRLNavigation-v0"))
