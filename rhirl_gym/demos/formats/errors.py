"""Turning whatever goes wrong with a file into one line that names it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put the file's name before a ValueError's message, as `Demos.place` does."""
    try:
        yield
    except ValueError as error:
        joint = ", " if str(error).startswith(("episode ", "row ")) else ": "
        raise ValueError(f"{path}{joint}{printable(' '.join(str(error).splitlines()))}") from error.__cause__


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Around another library's reader, which may raise nearly anything at a damaged file."""
    try:
        yield
    except (ImportError, PermissionError):
        raise
    except Exception as error:
        raise ValueError(f"cannot read it as {kind}: {type(error).__name__}: {error}") from error


@contextmanager
def odd_shapes() -> Iterator[None]:
    """Around a walk through nested values, any of which may be of a kind that has no meaning there."""
    try:
        yield
    except (TypeError, LookupError, OverflowError) as error:
        raise ValueError(f"expected lists of numbers, with an entry for each step; {error!r:.200}") from error


@contextmanager
def data_extra(kind: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(f'{kind} need the data extra: pip install "rhirl_gym[data]"') from error


def printable(text: str) -> str:
    """Text that may quote a file, such that a terminal shows its control codes and does not obey them."""
    return "".join(letter if letter.isprintable() or letter == "\n" else repr(letter)[1:-1] for letter in text)
