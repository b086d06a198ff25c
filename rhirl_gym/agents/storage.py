"""The agent file: a NumPy .npz archive of plain arrays, one of which is a JSON header. Nothing in it is pickled."""

import json
import os
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rhirl_gym.files import replacing

FORMAT, VERSION = "rhirl_gym agent", 1
_HEADER = "rhirl_gym_agent"
MAX_BYTES = 2**31

Arrays = dict[str, np.ndarray]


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


def nested(name: str, arrays: Arrays) -> Arrays:
    """A part's arrays, named so that they can lie among others."""
    return {f"{name}.{key}": array for key, array in arrays.items()}


def within(name: str, arrays: Arrays) -> Arrays:
    """Take back what was `nested` under `name`."""
    return {key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")}


def write_agent(path: str | os.PathLike[str], header: Header, arrays: Arrays) -> None:
    if Path(path).suffix.lower() in (".jsonl", ".csv", ".tsv"):
        raise ValueError(f"{path} is a name for demonstrations; save an agent under one such as lander.agent")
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
            arrays = dict(archive)
        fields = json.loads(arrays.pop(_HEADER).item())
        if (version := fields.pop("version")) != VERSION or fields.pop("format") != FORMAT:
            raise ValueError(f"its format version is {version!r} and this release reads {VERSION}; upgrade rhirl_gym")
        return Header(**fields), arrays
    except (ValueError, TypeError, KeyError, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"cannot read the agent in {path}: {error}") from error


def is_agent_file(path: str | os.PathLike[str]) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{_HEADER}.npy" in archive.namelist()
    except (zipfile.BadZipFile, IsADirectoryError, NotImplementedError):
        return False
