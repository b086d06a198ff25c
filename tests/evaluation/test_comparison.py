import csv
import json
import os
from pathlib import Path

import gymnasium as gym
import pytest
from scipy.stats import ttest_1samp

import rhirl_gym as rg
from rhirl_gym.demos.scripted import scripted_demos
from rhirl_gym.evaluation.results import pooled, table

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
    assert max(map(len, str(serial).splitlines())) <= 80 and "intervals over 2 seeds" in str(serial)


def test_a_row_is_what_fitting_and_evaluating_by_hand_give(serial):
    env = gym.make(CAR)
    agent = rg.BehaviorCloning(env, "tree", seed=1).fit(scripted_demos(env, 2, seed=1))
    assert serial.rows[-1]["mean_return"] == rg.evaluate(agent, env, 5, seed=1).mean_return


def test_pooling_gives_intervals_over_seeds(serial):
    rates, returns = [0.4, 0.5, 0.7, 0.6], [-120, -100, -170, -150]
    rows = [
        serial.rows[0] | {"success_rate": a, "mean_return": b, "episodes": 100}
        for a, b in zip(rates, returns, strict=True)
    ]
    (mean,) = pooled([*rows, rows[0] | {"error": "no"}])
    for name, values in ("success", rates), ("return", returns):
        assert (mean[f"{name}_low"], mean[f"{name}_high"]) == pytest.approx(
            ttest_1samp(values, 0).confidence_interval()
        )
    (sure,) = pooled([row | {"success_rate": 1.0} for row in rows])
    assert (sure["success_low"], sure["success_high"]) == pytest.approx((0.9905, 1), abs=1e-4)


def pump(env, demos, seed, horizon=1, practice_steps=0):
    """A user's learner, which gets to the goal only with a long horizon and some practice."""

    def policy(state):
        return 2 * int(state[1] >= 0) if horizon > 1 and practice_steps else 1

    policy.env_steps = practice_steps
    return policy


def test_a_users_learner_joins_every_sweep_and_is_drawn_as_curves():
    sweeps = {"horizons": [1, 2], "demo_counts": [1, 2], "step_budgets": [0, 50], "seeds": [0, 1]}
    rows = rg.Comparison(gym.make(CAR), agents=["tree"], learners={"mine": pump}, episodes=2, **sweeps).run().rows
    mine = [row for row in rows if row["agent"] == "mine"]
    assert len(mine) == 16 and all(row["env_steps"] == row["budget"] and row["demos"] in (1, 2) for row in mine)
    assert all(row["success_rate"] == (row["horizon"] == 2 and row["budget"] == 50) for row in mine)
    for against, name, points in [
        ("horizon", "mine <=50, demos: 1", [[1, 0], [2, 100]]),
        ("steps", "mine h=2, demos: 2", [[0, 0], [50, 100]]),
        ("demos", "mine h=2 <=50", [[1, 100], [2, 100]]),
    ]:
        curves = {bars.get_label(): bars for bars in rg.plot_comparison(rows, against=against).axes[0].containers}
        assert curves[name].lines[0].get_xydata().tolist() == points


def test_a_comparison_without_a_measure_of_success_shows_the_return(serial):
    rows = [row | dict.fromkeys(("success_rate", "success_low", "success_high")) for row in serial.rows]
    assert "no measure" in table(rows) and "%" not in table(rows).splitlines()[3]
    assert rg.plot_comparison(rows).axes[0].get_xlabel().startswith("mean return")


def test_earlier_rows_give_way_only_to_a_complete_run(tmp_path):
    def run(**learners):
        return rg.Comparison(gym.make(CAR), agents=[], learners=learners, episodes=1).run(out=out).rows

    out, partial = tmp_path / "rows.json", tmp_path / "rows.partial.json"
    first = run(a=pump)
    with pytest.warns(UserWarning, match=r"holds earlier rows.*rows\.partial\.json"):
        second = run(b=pump, broken=lambda env, demos, seed: 1 / 0)
    assert (json.loads(out.read_text()), json.loads(partial.read_text())) == (first, second)
    assert run(c=pump, d=pump) == json.loads(out.read_text())
    assert sorted(tmp_path.iterdir()) == [out, partial] and json.loads(partial.read_text()) == second


def test_a_file_that_a_spreadsheet_holds_open_costs_no_row(tmp_path, monkeypatch):
    def locked(scratch, target, replace=Path.replace):
        if target.name == "rows.csv":
            raise PermissionError(13, "in use", str(scratch))
        return replace(scratch, target)

    monkeypatch.setattr(Path, "replace", locked)
    comparison = rg.Comparison(gym.make(CAR), agents=[], learners={"a": pump}, seeds=[0, 1], episodes=1)
    with pytest.warns(UserWarning, match=r"rows\.csv could not be written"):
        comparison.run(out=tmp_path / "rows.csv")
    assert len((tmp_path / "rows.partial.csv").read_text().splitlines()) == 3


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
        ({"agents": ["oracle"]}, "one of"),
        ({"agents": []}, "at least one"),
        ({"agents": ["tree"], "horizons": [2]}, "option horizon"),
        ({"options": {"hury": True}}, "option hury"),
        ({"learners": {"tree": pump}}, "a label of its own"),
        ({"learners": {"mine": len}}, "function of"),
        ({"agents": ["tree"], "step_budgets": [10]}, "option practice_steps"),
        ({"seeds": range(5000)}, "at most"),
        ({"demos": rg.Demos([rg.Episode([[0, 0]], [1])]), "demo_counts": [2]}, "from 1 to 1"),
        ({"env": gym.make("CartPole-v1")}, "no scripted demonstrator"),
    ],
)
def test_bad_input_is_refused_before_any_row(keywords, message):
    with pytest.raises(ValueError, match=message):
        rg.Comparison(**{"env": gym.make(CAR)} | keywords)
