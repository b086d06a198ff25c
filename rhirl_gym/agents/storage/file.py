"""The agent file: a NumPy .npz archive of plain arrays, one of which is a JSON header. Nothing in it is pickled."""

import json
import math
import os
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rhirl_gym.agents.storage import v1
from rhirl_gym.arrays import Arrays
from rhirl_gym.files import check_replaceable, replacing

FORMAT, VERSION = "rhirl_gym agent", 2
_HEADER = "rhirl_gym_agent"
MAX_BYTES = 2**31


@dataclass(frozen=True)
class Header:
    kind: str
    options: dict[str, Any]
    """The constructor's keywords."""
    own_parts: list[str]
    """The keywords that held a user's own code, which no file can keep."""
    env: dict[str, Any] | None
    spaces: dict[str, Any]
    report: dict[str, Any]


def write_agent(path: str | os.PathLike[str], header: Header, arrays: Arrays) -> None:
    if Path(path).suffix.lower() in (".jsonl", ".csv", ".tsv"):
        raise ValueError(f"{path} is a name for demonstrations; save an agent under one such as lander.agent")
    check_replaceable(path, "a saved agent", is_agent_file)
    text = json.dumps({"format": FORMAT, "version": VERSION} | asdict(header))
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **{_HEADER: np.array(text)}, **arrays)  # type: ignore[arg-type]


def read_agent(path: str | os.PathLike[str]) -> tuple[Header, Arrays]:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"expected the path of a saved agent, got {path!r}")
    if not is_agent_file(path):
        raise ValueError(f"{path} is not a saved agent, or is cut short; agent.save and `rhirl train` write them")
    try:
        with open(path, "rb") as file, np.load(file, allow_pickle=False) as archive:
            if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES >> 30} GB")
            _check_claimed_sizes(archive.zip)
            arrays = dict(archive)
        fields = json.loads(arrays.pop(_HEADER).item())
        if (version := fields.pop("version")) not in (1, VERSION) or fields.pop("format") != FORMAT:
            raise ValueError(
                f"its format version is {version!r} and this release reads 1 to {VERSION}; upgrade rhirl_gym"
            )
        return Header(**fields), v1.upgraded(fields["kind"], fields["options"], arrays) if version == 1 else arrays
    except (ValueError, TypeError, KeyError, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"cannot read the agent in {path}: {error}") from error


def _check_claimed_sizes(archive: zipfile.ZipFile) -> None:
    """NumPy allocates what an array's own header claims before it reads the data."""
    for entry in archive.infolist():
        with archive.open(entry) as file:
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if math.prod(shape) * dtype.itemsize > entry.file_size:
            raise ValueError(f"{entry.filename} claims more values than it holds")


def is_agent_file(path: str | os.PathLike[str]) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{_HEADER}.npy" in archive.namelist()
    except (zipfile.BadZipFile, IsADirectoryError, NotImplementedError):
        return False
