"""A delimited file as columns of numbers. Rows count from 1, as a spreadsheet shows them."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import TextIO

import numpy as np

from rhirl_gym.demos.formats.steps import columns
from rhirl_gym.demos.formats.steps.cells import Parser, is_number, number, parsed

_DELIMITERS = ",;\t|"
_TITLE_ROWS, _CHUNK_ROWS, _LONGEST_CELL = 100, 500, 2**24
_BLOCK_CELLS = 80_000
_NARROW, _WIDE = 8, 32
"""Bytes for a cell that NumPy keeps as text. Narrow ones compare as integers."""
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
"""A number such as 1,234, whose mark may separate thousands."""

_Chunk = tuple[list[int], list[list[str]]]
"""Row numbers, and the cells of those rows."""
_Block = tuple[np.ndarray, dict[int, np.ndarray]]
"""Row numbers [N], and values [N] by column."""


class TextTable:
    """A `Table`. NumPy reads each block of plain lines, and the csv module those with quotes, blanks or faults."""

    def __init__(self, file: TextIO) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        top = list(islice(file, _TITLE_ROWS))
        titles, self.delimiter = _find_header(top)
        self._header_row = _cells(top[titles], self.delimiter)
        self.header = [name.strip() for name in self._header_row]
        self._lines = chain(top[titles + 1 :], file)
        self._block_rows = max(_CHUNK_ROWS, _BLOCK_CELLS // len(self.header))
        self._rows_read = titles + 1
        self._first: _Chunk = [], []
        while not self._first[0] and (lines := list(islice(self._lines, _CHUNK_ROWS))):
            self._first = self._chunk(lines)
        if len(self._first[1]) > 1 and not any(map(is_number, self._first[1][0])):
            del self._first[0][0], self._first[1][0]  # A row of units.
        self.faults: dict[int, tuple[int, str]] = {}
        self._foreign_mark = "." if self.delimiter == ";" else ","
        self._marks: dict[str, tuple[int, str]] = {}
        self._unsure: dict[str, bool] = {}

    def sample(self, column: int) -> list[str]:
        return [cell for row in self._first[1] if column < len(row) and (cell := row[column].strip())]

    def read(self, parsers: Mapping[int, Parser | None]) -> _Block:
        blocks = [self._careful(self._first, parsers)]
        full = {c for c, values in blocks[0][1].items() if parsers[c] in (None, number) and not np.isnan(values).any()}
        widths = {
            c: _NARROW if 0 < max(map(len, self.sample(c)), default=0) < 6 else _WIDE for c in parsers.keys() - full
        }
        while lines := list(islice(self._lines, self._block_rows)):
            blocks.append(self._quick(lines, parsers, widths) or self._careful(self._chunk(lines), parsers))
        self._check_marks()
        rows = np.concatenate([numbers for numbers, _ in blocks])
        return rows, {column: np.concatenate([values.pop(column) for _, values in blocks]) for column in parsers}

    def _quick(self, lines: list[str], parsers: Mapping[int, Parser | None], widths: dict[int, int]) -> _Block | None:
        """None unless each line is a row with nothing for `_check_marks`, and each cell a number or within `widths`."""
        text, full = "".join(lines), parsers.keys() - widths
        watched = ".," if self._foreign_mark in self._marks else self._foreign_mark
        unsettled = [mark for mark in watched if mark != self.delimiter and self._unsure.get(mark, True)]
        if not full or text.isspace() or any(sign in text for sign in ('"', "#", "\0", *unsettled)):
            return None
        kinds = [float if c in full else f"S{widths.get(c, 1)}" for c in range(len(self.header))]
        row = np.dtype([(str(column), kind) for column, kind in enumerate(kinds)])
        try:
            table = np.loadtxt(lines, row, comments=None, delimiter=self.delimiter, ndmin=1)
        except ValueError:
            return None
        letters = {column: table[str(column)].view((np.uint8, width)) for column, width in widths.items()}
        cut = [column for column in widths if letters[column][:, -1].any()]
        if cut or len(table) != len(lines):
            widths |= dict.fromkeys(cut, _WIDE)
            return None
        numbers = np.arange(len(lines)) + self._rows_read + 1
        values = {column: table[str(column)].copy() for column in full}
        for column in widths:
            values[column] = np.full(len(lines), np.nan)
            if len(filled := np.flatnonzero(letters[column][:, 0])):
                cells = table[str(column)][filled]
                values[column][filled] = self._parsed(column, numbers[filled], cells, parsers[column] or number)
        self._rows_read += len(lines)
        return numbers, values

    def _careful(self, chunk: _Chunk, parsers: Mapping[int, Parser | None]) -> _Block:
        (numbers, rows), width = chunk, len(self.header)
        if not rows:
            return np.empty(0, int), dict.fromkeys(parsers, np.empty(0))
        if set(map(len, rows)) != {width}:
            self._check_lengths(numbers, rows, needed=max(parsers) + 1)
            rows = [(row + [""] * width)[:width] for row in rows]
        flat = list(chain.from_iterable(rows))
        return np.array(numbers), {
            column: self._parsed(column, numbers, np.array(flat[column::width], object), parse)
            if parse
            else self._numbers(column, numbers, flat[column::width])
            for column, parse in parsers.items()
        }

    def _chunk(self, lines: list[str]) -> _Chunk:
        """The rows that begin in `lines` and their numbers, without blank rows, comments and repeats of the header."""
        # Without `strict`, a quote that is never closed would swallow every later row.
        reader = csv.reader(chain(lines, self._lines), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        numbers, rows = [], []
        try:
            for row in reader:
                self._rows_read += 1
                if any(map(str.strip, row)) and row != self._header_row and not row[0].startswith("# "):
                    numbers.append(self._rows_read)
                    rows.append(row)
                if reader.line_num >= len(lines):
                    break
        except csv.Error as error:
            raise ValueError(f"row {self._rows_read + 1} is not valid CSV: {error}") from None
        return numbers, rows

    def _check_lengths(self, numbers: Iterable[int], rows: Iterable[list[str]], needed: int) -> None:
        for place, row in zip(numbers, rows, strict=True):
            if len(row) < needed or any(map(str.strip, row[len(self.header) :])):
                raise ValueError(f"row {place}: expected {len(self.header)} cells, as in the header, got {len(row)}")

    def _parsed(self, column: int, rows: Sequence[int] | np.ndarray, cells: np.ndarray, parse: Parser) -> np.ndarray:
        values, fault = parsed(cells, parse)
        if fault:
            self.faults.setdefault(column, (int(rows[fault[0]]), fault[1]))
        return values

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
            return self._parsed(column, rows, np.array(cells, object), number)

    def _check_marks(self) -> None:
        """Refuse a file in which a point or a comma may be a thousands separator."""
        if len(self._marks) == 2:
            (row, cell), (other_row, other) = sorted(self._marks.values(), reverse=True)
            cause = f"{cell!r} and row {other_row}'s {other!r} mix decimal points and commas"
        elif self._unsure.get(self._foreign_mark):
            row, cell = self._marks[self._foreign_mark]
            cause = f"the mark in {cell!r} may be a decimal mark or a thousands separator"
        else:
            return
        raise ValueError(f"row {row}: {cause}; save the file with commas between cells and numbers such as 1234.5")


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
            if delimiter in line and len(line) < _LONGEST_CELL and "a" in line.lower():
                yield index, delimiter, _cells(line, delimiter)


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
