"""Navigation maps as text: rows north first, one letter a cell."""

from collections.abc import Sequence
from importlib.resources import files

import numpy as np

from rhirl_gym import checks

LETTERS = ".BRGYP"
COLOURS = ("empty", "blue", "red", "green", "yellow", "purple")
EMPTY, BLUE = 0, 1
MAX_CELLS = 1_000_000


def paper_layout() -> list[str]:
    """The 30 x 30 map of MacGlashan and Littman's experiment."""
    return files(__package__).joinpath("paper_layout.txt").read_text().split()


def random_layout(width: int = 30, height: int = 30, seed: int | None = None, avoid: str = "RGP") -> list[str]:
    """A map as crowded as the paper's, with one goal that the colours in `avoid` do not wall in."""
    from scipy import ndimage

    checks.whole("width x height", checks.whole("width", width, 2) * checks.whole("height", height, 2), 4, MAX_CELLS)
    rng = np.random.default_rng(seed)
    while True:
        cells = rng.choice(len(LETTERS), (width, height), p=[0.76, 0, 0.06, 0.06, 0.06, 0.06])
        goal = rng.integers(width), rng.integers(height)
        cells[goal] = BLUE
        regions, _ = ndimage.label(~np.isin(cells, colour_codes(avoid)))
        if np.mean(regions == regions[goal]) > 0.4:
            return write_layout(cells)


def read_layout(layout: str | Sequence[str]) -> np.ndarray:
    """Cell codes [width, height], indexed by (x, y) from the south-west corner."""
    lines = layout.splitlines() if isinstance(layout, str) else layout
    if not np.iterable(lines) or not all(isinstance(line, str) for line in lines):
        raise ValueError(f"layout must be rows of text, got {layout!r}")
    rows = [row for line in lines if (row := line.strip().upper())]
    if not rows:
        raise ValueError("layout must have at least one row, got none")
    checks.whole("the number of cells in a layout", sum(map(len, rows)), 1, MAX_CELLS)
    for number, row in enumerate(rows, 1):
        if unknown := set(row) - set(LETTERS):
            raise ValueError(f"layout row {number} has {min(unknown)!r}; a cell is one of {' '.join(LETTERS)}")
        if len(row) != len(rows[0]):
            raise ValueError(f"layout row {number} has {len(row)} cells, but row 1 has {len(rows[0])}")
    return np.array([[LETTERS.index(letter) for letter in row] for row in reversed(rows)], np.int8).T.copy()


def write_layout(cells: np.ndarray) -> list[str]:
    return ["".join(row) for row in np.array(list(LETTERS))[cells.T[::-1]].tolist()]


def colour_codes(letters: str) -> list[int]:
    """The cell codes of obstacle colours such as "RGP"."""
    if not isinstance(letters, str) or set(letters.upper()) - set(LETTERS[2:]):
        raise ValueError(f"avoid must be letters among {LETTERS[2:]}, got {letters!r}")
    return sorted(map(LETTERS.index, set(letters.upper())))
