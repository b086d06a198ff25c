"""How long work reports its progress, without knowing who shows it."""

import sys
import time
from collections.abc import Callable
from html import escape
from typing import Any

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the units of it that are done, and its total."""

PATIENCE = 2.0
"""Seconds of work in a notebook's cell before a bar appears."""
REDRAW = 0.2
"""Seconds."""


def silent(stage: str, done: int, total: int) -> None:
    """Show nothing."""


def automatic(stage: str, done: int, total: int) -> None:
    """Show a bar once a notebook's cell has worked for some time, until the cell ends. Elsewhere, show nothing."""
    if in_notebook():
        _BAR.report(stage, done, total)


def in_notebook() -> bool:
    """Whether a Jupyter kernel runs this program. IPython is never imported to find out."""
    return hasattr(_shell(), "kernel")


def _shell() -> Any:
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


class _CellBar:
    def __init__(self) -> None:
        self._due: float | None = None  # when to draw next
        self._output: Any = None

    def report(self, stage: str, done: int, total: int) -> None:
        from IPython.display import HTML, display

        now = time.monotonic()
        if self._due is None:
            self._due = now + PATIENCE
            _shell().events.register("post_run_cell", self._clear)
        if now < self._due:
            return
        self._due = now + REDRAW
        filled = f' value="{done}" max="{total}"' if total > 1 else ""
        bar = HTML(f"<label><progress{filled}></progress> {escape(stage)}</label>")
        if self._output is None:
            self._output = display(bar, display_id=True)
        else:
            self._output.update(bar)

    def _clear(self, result: Any) -> None:
        _shell().events.unregister("post_run_cell", self._clear)
        if self._output is not None:
            self._output.update({"text/html": "", "text/plain": ""}, raw=True)
        self._due = self._output = None


_BAR = _CellBar()
