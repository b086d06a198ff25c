"""The package as it is installed and imported."""

import ast
import json
import os
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import rhirl_gym as rg
from rhirl_gym.compiled import kernel

ROOT = Path(__file__).parents[1]
HEAVY = {"numba", "scipy", "sklearn", "pygame", "matplotlib", "torch", "pandas", "pyarrow", "joblib", "dask"}


def python(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=True, **options)


@pytest.mark.parametrize("module", ["rhirl_gym", "rhirl_gym.ui.cli"])
def test_importing_loads_nothing_heavy(module):
    assert not HEAVY & set(python("-c", f"import sys, {module}; print(*sys.modules)").stdout.split())


def test_every_public_name_resolves():
    assert all(callable(getattr(rg, name)) for name in rg.__all__)


def imports(path):
    """The modules that a file imports when it runs, inside its functions too."""
    nodes = [node for node in ast.parse(path.read_text()).body if "TYPE_CHECKING:" not in ast.unparse(node)[:20]]
    return {node.module for top in nodes for node in ast.walk(top) if isinstance(node, ast.ImportFrom)}


def test_imports_point_one_way():
    layers = "models planning rewards envs demos rollouts learning sb3 agents evaluation ui"
    ranks = {layer: rank for rank, layer in enumerate(layers.split())}
    for layer, rank in ranks.items():
        for path in (ROOT / "rhirl_gym" / layer).rglob("*.py"):
            for module in imports(path):
                if module.startswith("rhirl_gym."):
                    _, target, *rest = module.split(".")
                    assert ranks.get(target, 0) <= rank, f"{path} imports {module}"
                    learns = layer in ("learning", "agents")
                    assert not (learns and {"lander", "car", "navigation", "highway"} & set(rest)), path
    assert not any(module.startswith("tests") for path in ROOT.glob("benchmarks/**/*.py") for module in imports(path))


def test_the_learners_modules_import_no_circle():
    folders = "models", "planning", "rewards", "rollouts", "learning", "agents"
    paths = [path for folder in folders for path in (ROOT / "rhirl_gym" / folder).rglob("*.py")]
    graph = {".".join(path.relative_to(ROOT).with_suffix("").parts): imports(path) for path in paths}
    assert len(list(TopologicalSorter(graph).static_order())) >= len(graph)


def test_a_kernel_that_cannot_be_cached_still_compiles():
    assert kernel(eval("lambda x: x + 1"))(1) == 2


def test_the_wheel_runs_the_main_job_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "rhirl_gym", source / "rhirl_gym", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    python("-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--target", site, source)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"rhirl_gym", "bin"}
    shipped = [
        {path.relative_to(top) for path in top.glob("rhirl_gym/**/*.*") if path.suffix != ".pyc"}
        for top in (source, site)
    ]
    assert shipped[0] == shipped[1]

    command = site / "bin" / "rhirl", "compare", "RHIRLLunarLander-v0", "--json"
    finished = python(*command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
    assert "compiling" in finished.stderr and list(site.rglob("*.nbi"))
    rows = json.loads(finished.stdout)
    assert {row["agent"]: row["success_rate"] for row in rows}["rhirl"] >= 0.95
