"""Tables for a notebook to show. Every cell is escaped, so users' text stays text."""

from collections.abc import Mapping
from html import escape

_LEFT = 'style="text-align:left;vertical-align:top"'


def html_table(values: Mapping[str, object]) -> str:
    """A row for each named value that is not None or empty. A list has a line for each of its items."""
    rows = (
        f"<tr><th {_LEFT}>{escape(name.replace('_', ' '))}</th><td {_LEFT}>{cell}</td></tr>"
        for name, value in values.items()
        if (cell := _cell(value))
    )
    # The classes keep MathJax, old and new, from reading dollar signs as formulas.
    return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case list():
            return "<br>".join(map(_cell, value))
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return escape(str(value))
