"""Reading the text of a cell."""

from collections.abc import Callable

import numpy as np

Parser = Callable[[str], float]
"""Raises ValueError at text that it cannot read."""

_FLAG_WORDS = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
_FLAG_WORDS |= dict.fromkeys(("wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), 1.0)
_FLAG_WORDS |= dict.fromkeys(("falsch", "faux", "falso", "onwaar"), 0.0)
"""A spreadsheet saves True and False in its own language."""


def number(text: str) -> float:
    return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def is_number(text: str) -> bool:
    try:
        number(text)
    except ValueError:
        return False
    return True


def flag(text: str) -> float:
    value = _FLAG_WORDS[text.casefold()] if text.casefold() in _FLAG_WORDS else number(text)
    if value not in (0, 1):
        raise ValueError(text)
    return value


def labeller(codes: dict[str, float]) -> Parser:
    """Numbers each new label, and keeps it in `codes`. 1 and 1.0 are one label."""
    return lambda text: codes.setdefault(repr(number(text)) if is_number(text) and len(text) < 16 else text, len(codes))


def parsed(cells: np.ndarray, parse: Parser) -> tuple[np.ndarray, tuple[int, str] | None]:
    """The values [N] of cells, NaN where blank or unreadable, and the index and text of the first unreadable one.

    Each distinct cell is parsed once. Cells are text, Latin-1 bytes or numbers.
    """
    keys = cells.view(np.uint64) if cells.dtype == "S8" else cells
    changes = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    _, firsts, inverse = np.unique(keys[changes], return_index=True, return_inverse=True)
    distinct = cells[changes[firsts]]
    values, faults = np.full(len(distinct), np.nan), []
    for index, cell in enumerate(distinct.tolist()):
        text = cell.decode("latin-1") if isinstance(cell, bytes) else "" if cell != cell else str(cell)
        try:
            values[index] = parse(text.strip()) if text.strip() else np.nan
        except ValueError:
            faults.append((int(changes[firsts[index]]), text))
    return values[inverse].repeat(np.diff(changes, append=len(cells))), min(faults, default=None)
