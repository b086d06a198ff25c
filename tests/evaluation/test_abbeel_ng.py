"""Abbeel and Ng's experiments, and `rhirl reproduce` on fewer of them than it really runs."""

import json

import numpy as np
import pytest
from scipy import sparse
from typer.testing import CliRunner

from rhirl_gym.demos.scripted.highway import HighwayScript
from rhirl_gym.evaluation.abbeel_ng import curves, gridworld, reproduction, styles
from rhirl_gym.evaluation.abbeel_ng.gridworld import BLOCKS, MOVES, SIZE
from rhirl_gym.ui.cli import app


def test_the_gridworlds_kernels_agree_with_its_transition_matrices_and_its_samples():
    rng = np.random.default_rng(0)
    weights, cells = gridworld.sparse_reward(rng), np.indices((SIZE, SIZE)).reshape(2, -1).T
    arrivals = [(cells + move).clip(0, SIZE - 1) @ (SIZE, 1) for move in MOVES]
    moves = [sparse.eye_array(SIZE**2, format="csr")[columns] for columns in arrivals]
    actions = sparse.vstack([0.7 * move + 0.3 * sum(moves) / 4 for move in moves]).tocsr()
    values = np.zeros(SIZE**2)
    for _ in range(gridworld.STEPS):
        values = weights[BLOCKS].ravel() + 0.99 * (actions @ values).reshape(4, -1).max(axis=0)

    policy = gridworld.optimal_policy(weights)
    exact = gridworld.feature_expectations(policy)
    assert weights @ exact == pytest.approx(0.01 * values.mean(), rel=1e-4)
    assert exact.sum() == pytest.approx(1 - 0.99**gridworld.STEPS)
    sampled, taken = gridworld.demonstrate(policy, 2000, rng)
    np.testing.assert_allclose(sampled, exact, atol=0.02)
    assert taken.sum() == (taken * policy).sum() == 2000 * gridworld.STEPS


def test_the_command_gives_the_table_and_both_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(HighwayScript, "styles", ("middle_lane",))
    monkeypatch.setattr(styles, "LEARNERS", {"apprenticeship": "Apprenticeship"})
    monkeypatch.setattr(curves, "ITERATIONS", 10)
    for module in curves, reproduction:
        monkeypatch.setattr(module, "DEMONSTRATIONS", (10, 100))
    options = "--paper", "apprenticeship", "--sets", "2", "--workers", "1"
    result = CliRunner().invoke(app, ["reproduce", "--out", str(tmp_path), *options])
    assert result.exit_code == 0, result.exception
    assert {path.stem for path in tmp_path.glob("*.png")} == {"gridworld_iterations", "gridworld_demonstrations"}
    assert "| middle_lane | Apprenticeship " in result.stdout

    results = json.loads((tmp_path / "results.json").read_text())
    driver, apprentice = results["highway"]
    assert apprentice["shares"]["middle lane"] > 0.9
    assert apprentice["collisions"] == pytest.approx(driver["collisions"], rel=0.2) and driver["collisions"] > 8
    first, second = results["gridworld"]["rewards"]
    assert first != second
    for found in first, second:
        for distances in found["distances"].values():
            assert (np.diff(distances) < 1e-12).all() and distances[-1] < distances[0] / 10
        values = found["values"]
        assert 1 >= values["Apprenticeship"][0] > values["Cloning, by block"][0] > values["Cloning, by cell"][0]
