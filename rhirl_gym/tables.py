"""Tables for a notebook to show. Every cell is escaped, so users' text stays text."""

from collections.abc import Iterable
from html import escape

_LEFT = 'style="text-align:left;vertical-align:top"'


def html_table(rows: Iterable[tuple[str, object]]) -> str:
    """Named values, one a row. A value of None is left out."""
    cells = (
        f"<tr><th {_LEFT}>{escape(name)}</th><td {_LEFT}>{escape(str(value))}</td></tr>"
        for name, value in rows
        if value is not None
    )
    # The classes keep MathJax, old and new, from reading dollar signs as formulas.
    return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(cells)}</table>'
