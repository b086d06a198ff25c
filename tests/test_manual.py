"""The examples, and the code in the README and the docs, run as written."""

import re
import runpy
from pathlib import Path

import pytest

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
