"""The tutorial runs in a real kernel with nobody at the keys, and shows what its text says that it will."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TUTORIAL = ROOT / "docs" / "tutorial.ipynb"
SHORTER_FILMS_AND_EAGER_BARS = """
import rhirl_gym.progress, rhirl_gym.ui.watch
rhirl_gym.ui.watch.GIF_FRAME, rhirl_gym.progress.PATIENCE = 1.0, 0.0
"""


def test_it_stores_no_outputs():
    assert not any(cell.get("outputs") for cell in json.loads(TUTORIAL.read_text())["cells"])


def test_it_runs_on_scripted_demonstrations(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.delenv("MPLBACKEND")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    book = nbformat.read(TUTORIAL, 4)
    book.cells.insert(0, nbformat.v4.new_code_cell(SHORTER_FILMS_AND_EAGER_BARS))
    nbclient.NotebookClient(book, startup_timeout=300, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in book.cells for output in cell.get("outputs", ())]
    printed = "".join(output.get("text", "") for output in outputs)
    pages = [output.data["text/html"] for output in outputs if "text/html" in output.get("data", ())]
    assert sum("image/gif" in page for page in pages) == 5 and sum("<table" in page for page in pages) == 3
    assert "" in pages and not any("<progress" in page for page in pages)  # bars came, and went
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 4

    def figure(label):
        return float(re.search(rf"{label}\D*([\d.]+)", printed)[1])

    clone, agent = (int(landed) for page in pages for landed in re.findall(r"(\d+) of 100 episodes", page))
    assert clone < 90 <= agent
    assert figure("horizon  0: arrives") < 50 and figure("horizon  1: arrives") > 90
    assert figure("clone  ") < 50 and figure("RHIRL  ") > 90
    assert figure("nice:") < 3 and figure("nasty:") > 20
