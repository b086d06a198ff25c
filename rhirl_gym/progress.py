"""How long work reports its progress, without knowing who shows it."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the units of it that are done, and its total."""


def silent(stage: str, done: int, total: int) -> None:
    """Show nothing."""
