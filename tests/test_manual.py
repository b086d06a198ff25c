"""The examples, and the code in the README and the docs, run as written. The site builds."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import rhirl_gym as rg

ROOT = Path(__file__).parents[1]
SCRIPTS = sorted(path for folder in ("envs", "agents", "demos") for path in (ROOT / folder).glob("*.py"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]*-->\n+)?```python\n(.*?)```", re.DOTALL)


def label(path):
    return path.relative_to(ROOT).as_posix()


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["example"])


@pytest.mark.parametrize("script", SCRIPTS, ids=label)
def test_example_runs_and_says_something(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=label)
def test_page_runs_and_its_links_lead_somewhere(page):
    text, namespace = page.read_text(), {"__name__": "page"}
    for not_run, code in BLOCK.findall(text):
        compiled = compile(code, page.name, "exec")
        if not not_run:
            exec(compiled, namespace)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_site_builds_with_every_public_name_and_no_broken_link(tmp_path):
    pytest.importorskip("mkdocs")
    site = tmp_path / "site"
    built = subprocess.run([sys.executable, "-m", "mkdocs", "build", "-d", site], cwd=ROOT, capture_output=True)
    assert built.returncode == 0, built.stderr.decode()
    reference = (site / "reference.html").read_text("utf-8")
    assert [name for name in rg.__all__ if f'id="rhirl_gym.{name}"' not in reference] == []
    links = re.findall(r'href="([\w.-]+)[#"]', "".join(page.read_text("utf-8") for page in site.glob("*.html")))
    assert {"tutorial.ipynb", "file-CHANGELOG.md.html"} <= set(links)
    assert [link for link in set(links) if not (site / link).exists()] == []
