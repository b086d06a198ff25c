"""The file that a comparison's rows are written to."""

import csv
import json
import os
import warnings
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from rhirl_gym import checks
from rhirl_gym.evaluation.results import COLUMNS, Row
from rhirl_gym.files import check_replaceable, replacing

_OPENINGS = {"json": '[{"agent":', "csv": "agent,horizon,demos,"}
"""How a file of rows begins, white space aside."""


class RowsFile:
    """Keeps rows in a .json or .csv file as they finish, without risking the results that it already holds.

    Until a run is complete they go to rows.partial.csv, if rows.csv has earlier rows or cannot be written.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._kind = checks.one_of(f"the ending of {path}", self.path.suffix[1:].lower(), _OPENINGS)
        check_replaceable(path, "a comparison's rows", self._holds_rows)
        names = (self.path.with_suffix(f".partial{'' if n == 1 else n}{self.path.suffix}") for n in count(1))
        self._partial = next(name for name in names if not name.exists())
        self._spared = "holds earlier rows" if self.path.exists() and self.path.stat().st_size else None
        self._aside = False

    def save(self, rows: Sequence[Row], complete: bool) -> None:
        """`complete` says that every row has finished, and none has failed."""
        if complete or not self._spared:
            try:
                self._write(rows, self.path)
            except PermissionError:
                self._spared = "could not be written (is it open in a spreadsheet?)"
            else:
                if self._aside:
                    self._partial.unlink(missing_ok=True)
                self._aside = False
                return
        self._write(rows, self._partial)
        self._aside = True

    def close(self) -> None:
        if self._aside:
            warnings.warn(f"{self.path} {self._spared}, so this run's rows are in {self._partial}", stacklevel=3)

    def _holds_rows(self, path: Path) -> bool:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return "".join(file.read(100).split()).startswith(_OPENINGS[self._kind])

    def _write(self, rows: Sequence[Row], path: Path) -> None:
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            if self._kind == "json":
                json.dump(rows, file, indent=2)
            else:
                csv.writer(file).writerows([COLUMNS, *([_inert(row[name]) for name in COLUMNS] for row in rows)])


def _inert(value: Any) -> Any:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
