import csv
import json
import os

import gymnasium as gym
import pytest

import rhirl_gym as rg
from rhirl_gym.demos.scripted import scripted_demos
from rhirl_gym.evaluation.results import pooled

CAR = "RHIRLMountainCar-v0"


def sweep(env=None, **changes):
    keywords = {"horizons": [1, 2], "demo_counts": [1, 2], "seeds": [0, 1], "options": {"rehearse": False}}
    return rg.Comparison(env or gym.make(CAR), agents=["rhirl", "tree"], episodes=5, **keywords | changes)


def untimed(comparison):
    return [{name: value for name, value in row.items() if "seconds" not in name} for row in comparison.rows]


@pytest.fixture(scope="module")
def serial():
    return sweep().run()


def test_a_row_for_each_combination_that_applies(serial):
    cells = [(row["agent"], row["horizon"], row["demos"], row["seed"]) for row in serial.rows]
    agents = ("rhirl", 1), ("rhirl", 2), ("tree", None)
    assert cells == [(*agent, demos, seed) for agent in agents for demos in (1, 2) for seed in (0, 1)]
    assert all((row["model_steps"] > 0) == (row["agent"] == "rhirl") for row in serial.rows)
    assert max(map(len, str(serial).splitlines())) <= 80 and "worst to best of 2 seeds" in str(serial)


def test_a_row_is_what_fitting_and_evaluating_by_hand_give(serial):
    env = gym.make(CAR)
    agent = rg.BehaviorCloning(env, "tree", seed=1).fit(scripted_demos(env, 2, seed=1))
    assert serial.rows[-1]["mean_return"] == rg.evaluate(agent, env, 5, seed=1).mean_return


def test_pooling_gives_the_mean_and_the_extremes(serial):
    rows = [serial.rows[0] | {"success_rate": rate} for rate in (0.2, 0.4, 0.9)]
    (mean,) = pooled([*rows, rows[0] | {"error": "no"}])
    assert [mean[f"success_{part}"] for part in ("low", "rate", "high")] == pytest.approx([0.2, 0.5, 0.9])


def test_processes_give_the_same_rows(serial):
    assert untimed(sweep().run(jobs=2)) == untimed(serial)


def test_a_cluster_gives_the_same_rows(serial):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp", "processes": False}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **local) as cluster:
        assert untimed(sweep().run(scheduler=cluster.scheduler_address)) == untimed(serial)


def test_a_worker_that_dies_loses_only_its_row():
    parent = os.getpid()

    class Fatal(gym.Wrapper):
        def step(self, action):
            if action == 0 and os.getpid() != parent:
                os._exit(1)
            return self.env.step(action)

    episodes = [rg.Episode([[0, 0, 0, 0]] * 3, [action] * 2) for action in (0, 1)]
    comparison = rg.Comparison(
        Fatal(gym.make("CartPole-v1")), rg.Demos(episodes), ["tree"], demo_counts=[1], seeds=[0, 3], episodes=1
    )
    errors = sorted(row["error"] or "" for row in comparison.run(jobs=2).rows)
    assert errors[0] == "" and "died" in errors[1]


def test_a_failing_row_loses_no_others():
    comparison = sweep(horizons=[40, 1], demo_counts=[], seeds=[0], options={"max_memory": 0.01}).run()
    assert [row["error"] is None for row in comparison.rows] == [False, True, True]
    assert "Error in rhirl h=40" in str(comparison)


def test_finished_rows_survive_an_interrupt_and_the_rest_can_follow(serial, tmp_path):
    def interrupt(stage, done, total):
        if (stage, done) == ("comparing", 3):
            raise KeyboardInterrupt

    comparison = sweep()
    with pytest.raises(KeyboardInterrupt):
        comparison.run(out=tmp_path / "rows.json", progress=interrupt)
    assert len(comparison.rows) == 3 and json.loads((tmp_path / "rows.json").read_text()) == comparison.rows
    assert untimed(comparison.run()) == untimed(serial)


def test_labels_stay_text_in_a_csv_and_a_figure(tmp_path):
    policies = {"=1+1": lambda _: 1, r"$\nope$": lambda _: 1}
    comparison = rg.Comparison(gym.make(CAR), agents=[], policies=policies, episodes=1).run(out=tmp_path / "rows.csv")
    row, _ = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())
    assert (row["agent"], row["mean_return"], row["true_reward"]) == ("'=1+1", "-500.0", "")
    rg.plot_comparison(comparison.rows, r"$\nope$").savefig(tmp_path / "rows.png")


def test_the_figure_draws_the_table(serial):
    success = rg.plot_comparison(serial.rows).axes[0]
    assert [bar.get_width() for bar in success.patches] == [100 * row["success_rate"] for row in pooled(serial.rows)]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"agents": "rhirl"}, "must be a list"),
        ({"agents": ["gail"]}, "one of"),
        ({"agents": []}, "at least one"),
        ({"agents": ["tree"], "horizons": [2]}, "option horizon"),
        ({"options": {"hury": True}}, "option hury"),
        ({"seeds": range(5000)}, "at most"),
        ({"demos": rg.Demos([rg.Episode([[0, 0]], [1])]), "demo_counts": [2]}, "from 1 to 1"),
        ({"env": gym.make("CartPole-v1")}, "no scripted demonstrator"),
    ],
)
def test_bad_input_is_refused_before_any_row(keywords, message):
    with pytest.raises(ValueError, match=message):
        rg.Comparison(**{"env": gym.make(CAR)} | keywords)
