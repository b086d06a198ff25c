"""CSV and TSV logs, one row a step."""

from pathlib import Path

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats.logs.table import TextTable
from rhirl_gym.demos.formats.logs.writer import write
from rhirl_gym.demos.formats.origin import Origin
from rhirl_gym.demos.formats.steps.assembling import assemble

__all__ = ["is_log", "read", "write"]


def read(path: Path, given: Origin) -> Demos:
    # Only titles and notes are not ASCII, so a byte of another encoding harms nothing.
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return assemble(path, TextTable(file), given)


def is_log(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            TextTable(file)
        except ValueError:
            return False
    return True
