"""CSV and TSV logs, one row a step."""

from rhirl_gym.demos.formats.logs.reader import read
from rhirl_gym.demos.formats.logs.writer import write

__all__ = ["read", "write"]
