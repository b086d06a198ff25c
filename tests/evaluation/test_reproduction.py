"""`rhirl reproduce`, on fewer learners than it really runs."""

import json

import gymnasium as gym
import numpy as np
import pytest
from typer.testing import CliRunner

from rhirl_gym.evaluation.paper import experiments, reproduction
from rhirl_gym.evaluation.paper.objective import Objective
from rhirl_gym.ui.cli import app

BURLAP = [
    {"h=1": [2, 3, 2], "h=6": [2, 3, 4], "h=45": [0, 0, 0]},
    {"h=1": [158, 119], "h=4": [154, 118]},
    {"h=5": [58, 72]},
]
"""What the paper's own implementation scores on the fixed demonstrations."""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("paper") / "new"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reproduction, "RANDOM_STARTS", 2)
        patch.setattr(experiments.Experiment, "rows", property(lambda self: list(self.published)))
        patch.setattr(experiments.Experiment, "learners", experiments.Experiment.rows)
        options = "--paper", "rhirl", "--sets", "2", "--workers", "1", "--json"
        result = CliRunner().invoke(app, ["reproduce", "--out", str(out), *options])
    assert result.exit_code == 0, result.exception
    return out, json.loads(result.stdout)


def test_the_scores_are_those_of_the_papers_own_implementation(run):
    for table, expected in zip(run[1]["tables"], BURLAP, strict=True):
        scores = {row["learner"]: row["scores"] for row in table["rows"]}
        assert {learner: scores[learner] for learner in expected} == expected
        assert all(len(column) == 2 for row in table["rows"] for column in row["fresh"])


def test_the_folder_holds_the_tables_and_the_figures(run):
    out, printed = run
    assert json.loads((out / "results.json").read_text()) == printed
    assert {path.stem for path in out.glob("*.png")} == {"figure1", "figure2", "figure3", "figure4", "horizons"}
    assert "RHIRL h=5 | 58 (57) | 72 (72)" in " ".join((out / "tables.md").read_text().split())


def test_every_table_has_both_of_the_papers_baselines_and_the_default_learner():
    assert list(map(str, experiments.LANDER.rows)) == ["tree", "logistic", "h=0", "h=1", "h=3", "h=5", "mlp", "rhirl"]


@pytest.mark.parametrize("experiment", experiments.EXPERIMENTS, ids=lambda experiment: experiment.env_id)
def test_every_demonstration_reaches_the_goal_and_fresh_sets_differ(experiment):
    env = gym.make(experiment.env_id)
    for lesson in experiment.lessons:
        sets = [lesson.fixed(env), *(lesson.fresh(env, seed) for seed in range(3))]
        assert all(env.unwrapped.model.step(e.states[-1:], e.actions[-1:])[1][0] for demos in sets for e in demos)
        assert sets[1] != sets[2]


def test_the_objective_value_is_the_discounted_prize():
    grid = gym.make("RHIRLNavigation-v0", layout=["BR.", "..."]).unwrapped.model
    np.testing.assert_allclose(Objective(grid).value(np.array([[0.0, 0], [2, 1]])), [1, 0.99**3])


def test_mistakes_are_refused_before_any_work(tmp_path):
    (file := tmp_path / "notes").write_text("mine")
    for arguments, message in [
        (["--out", str(file)], "must be a folder"),
        (["--sets", "0"], "sets must be"),
        (["--paper", "other"], "--paper must be"),
    ]:
        assert message in str(CliRunner().invoke(app, ["reproduce", *arguments]).exception)
    assert file.read_text() == "mine"
