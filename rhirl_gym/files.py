"""Writing a file so that a failure leaves the old one whole, and no file of another kind is lost."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


def check_replaceable(path: str | os.PathLike[str], kind: str, is_kind: Callable[[Path], bool]) -> None:
    """Refuse a `path` that is write-protected, or holds anything but `kind`, such as "a saved agent".

    Call it before `replacing`, and before long work whose result is to go there.
    """
    _check_writable(path)
    if (target := Path(path)).exists() and target.stat().st_size and not is_kind(target):
        raise ValueError(f"{path} exists and is not {kind}, so it is left alone; choose another name")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same file name; it replaces `path` only if the block succeeds."""
    _check_writable(path)
    target = Path(path).resolve()
    with scratch_folder(path) as folder:
        scratch = folder / Path(path).name
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)


@contextmanager
def scratch_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A folder beside `path` that is gone afterwards. An error about it, or about no file, names `path` instead."""
    # Not mkdtemp: on Windows, a file that is moved out of its folders stays private to its owner.
    folder = Path(path).resolve().parent / f".saving-{secrets.token_hex(6)}"
    try:
        folder.mkdir(parents=True)
        yield folder
    except OSError as error:
        if error.errno and (error.filename is None or folder.name in str(error.filename)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _check_writable(path: str | os.PathLike[str]) -> None:
    """Renaming over a file asks only its folder's permission, so the file's own is asked here."""
    if not (target := Path(path)).exists():
        return
    if not target.is_file():
        raise ValueError(f"{path} is a {'folder' if target.is_dir() else 'device or pipe'}; expected a file name")
    if not (target.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "it is write-protected, so it is left alone", str(path))
