"""A delimited file as columns of numbers. Rows count from 1, as a spreadsheet shows them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import TextIO

import numpy as np

from rhirl_gym.demos.formats.logs import columns

_DELIMITERS = ",;\t|"
_TITLE_ROWS, _CHUNK_ROWS, _LONGEST_CELL = 100, 500, 2**24
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
"""A number such as 1,234, whose mark may separate thousands."""


class Table:
    def __init__(self, file: TextIO) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        top = list(islice(file, _TITLE_ROWS))
        titles, self.delimiter = _find_header(top)
        self._header_row = _cells(top[titles], self.delimiter)
        # Without `strict`, a quote that is never closed would swallow every later row.
        lines = chain(top[titles + 1 :], file)
        self._reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        self.header = [name.strip() for name in self._header_row]
        self._rows_read = titles + 1
        self._first_chunk = self._chunk()
        if self._first_chunk and len(self._first_chunk[1]) > 1 and not any(map(is_number, self._first_chunk[1][0])):
            del self._first_chunk[0][0], self._first_chunk[1][0]  # A row of units.
        self.faults: dict[int, tuple[int, str]] = {}
        """For each column, the row and the text of its first cell that could not be read."""
        self._marks: dict[str, tuple[int, str]] = {}
        self._unsure: dict[str, bool] = {}

    def sample(self, column: int) -> list[str]:
        """The filled cells near the top of a column."""
        rows = self._first_chunk[1] if self._first_chunk else []
        return [cell for row in rows if column < len(row) and (cell := row[column].strip())]

    def read(self, parsers: Mapping[int, Callable[[str], float] | None]) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """Row numbers [N], and the values [N] of each column, by its parser or else as numbers. A blank is NaN."""
        numbers: list[int] = []
        parts: dict[int, list[np.ndarray]] = {column: [] for column in parsers}
        chunk, width = self._first_chunk, len(self.header)
        while chunk is not None:
            places, rows = chunk
            if set(map(len, rows)) != {width}:
                self._check_lengths(places, rows, needed=max(parsers) + 1)
                rows = [(row + [""] * width)[:width] for row in rows]
            numbers += places
            flat = list(chain.from_iterable(rows))
            for column, parse in parsers.items():
                cells = flat[column::width]
                parts[column].append(
                    self._parsed(column, places, cells, parse) if parse else self._numbers(column, places, cells)
                )
            chunk = self._chunk()
        if not numbers:
            raise ValueError("expected at least one episode, got no row below the header")
        self._check_marks()
        return np.array(numbers), {column: np.concatenate(arrays) for column, arrays in parts.items()}

    def _chunk(self) -> tuple[list[int], list[list[str]]] | None:
        """The next rows and their numbers, without blank rows, comments and repeats of the header."""
        try:
            while rows := list(islice(self._reader, _CHUNK_ROWS)):
                first, self._rows_read = self._rows_read + 1, self._rows_read + len(rows)
                kept = [
                    index
                    for index, row in enumerate(rows)
                    if any(map(str.strip, row)) and row != self._header_row and not row[0].startswith("# ")
                ]
                if kept:
                    return [first + index for index in kept], [rows[index] for index in kept]
        except csv.Error as error:
            raise ValueError(f"row {self._rows_read + 1} or a later one is not valid CSV: {error}") from None
        return None

    def _check_lengths(self, numbers: Iterable[int], rows: Iterable[list[str]], needed: int) -> None:
        for number, row in zip(numbers, rows, strict=True):
            if len(row) < needed or any(map(str.strip, row[len(self.header) :])):
                raise ValueError(f"row {number}: expected {len(self.header)} cells, as in the header, got {len(row)}")

    def _parsed(self, column: int, rows: list[int], cells: Sequence[str], parse: Callable[[str], float]) -> np.ndarray:
        values = dict.fromkeys(cells, np.nan)
        for cell in values:
            try:
                values[cell] = parse(text) if (text := cell.strip()) else np.nan
            except ValueError:
                if column not in self.faults:
                    self.faults[column] = rows[cells.index(cell)], cell
        if len(values) == 1:
            return np.full(len(cells), values[cells[0]])
        return np.fromiter(map(values.__getitem__, cells), float, len(cells))

    def _numbers(self, column: int, rows: list[int], cells: Sequence[str]) -> np.ndarray:
        joined = "".join(cells)
        for mark in ".,":
            if mark in joined and self._unsure.get(mark, True):
                marked = [(row, cell) for row, cell in zip(rows, cells, strict=True) if mark in cell]
                self._marks.setdefault(mark, marked[0])
                self._unsure[mark] = all(_GROUPED.fullmatch(cell.strip()) for _, cell in marked)
        try:
            return np.array([cell.replace(",", ".") for cell in cells] if "," in joined else cells, float)
        except ValueError:
            return self._parsed(column, rows, cells, number)

    def _check_marks(self) -> None:
        """Refuse a file in which a point or a comma may be a thousands separator."""
        foreign = "." if self.delimiter == ";" else ","
        if len(self._marks) == 2:
            (row, cell), (other_row, other) = sorted(self._marks.values(), reverse=True)
            cause = f"{cell!r} and row {other_row}'s {other!r} mix decimal points and commas"
        elif self._unsure.get(foreign):
            row, cell = self._marks[foreign]
            cause = f"the mark in {cell!r} may be a decimal mark or a thousands separator"
        else:
            return
        raise ValueError(f"row {row}: {cause}; save the file with commas between cells and numbers such as 1234.5")


def number(text: str) -> float:
    return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def is_number(text: str) -> bool:
    try:
        number(text)
    except ValueError:
        return False
    return True


def _find_header(lines: Sequence[str]) -> tuple[int, str]:
    """The index and the delimiter of the widest line that has an action column."""
    found = [
        (len(list(filter(None, cells))), -index, delimiter)
        for index, delimiter, cells in _splits(lines)
        if len(cells) > 1 and "action" in map(columns.role, cells)
    ]
    if not found:
        start = "".join(lines).strip()[:80].partition("\n")[0]
        expected = "a header with a column called action" if "\0" not in start else "text saved as CSV in UTF-8"
        raise ValueError(f"expected {expected}, got {start!r}")
    _, index, delimiter = max(found)
    return -index, delimiter


def _splits(lines: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    for index, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            if delimiter in line and len(line) < _LONGEST_CELL:
                yield index, delimiter, _cells(line, delimiter)


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
