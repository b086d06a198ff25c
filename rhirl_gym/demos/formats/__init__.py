"""Opening and saving demonstrations. Each format is a module with `read`, and with `write` if we export it."""

import errno
import os
import re
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym

from rhirl_gym import checks
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats import arrays, arrow, json_logs, jsonl, logs, minari
from rhirl_gym.demos.formats.errors import naming
from rhirl_gym.demos.formats.limits import within_limits
from rhirl_gym.demos.formats.origin import Origin
from rhirl_gym.envs.config import AnyEnv
from rhirl_gym.files import check_replaceable, replacing

FORMATS = ("jsonl", "csv", "tsv", "minari", "minari-arrow", "minari-parquet")
"""Those that `save_demos` writes."""
_MINARI_ID = re.compile(r"([-\w]+/)*[-\w]+-v\d+")
_PICKLE = re.compile(rb"\x80[\x02-\x05]")


def load_demos(path: str | os.PathLike[str], env: AnyEnv = None) -> Demos:
    """Open demonstrations: JSON or JSON Lines, CSV or TSV, .npy or .npz, a Minari folder or id, or imitation's.

    `env`, an id, an EnvConfig or an environment, is for files that do not name theirs. Nothing in a file is run.
    """
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"expected the path of a file of demonstrations, got {path!r}")
    given, location = Origin.of(env), _locate(path)
    with naming(path):
        demos = _reader(location)(location, given)
        if not demos:
            raise ValueError("expected at least one episode, got none")
        if demos.env != given.config:
            for number, episode in enumerate(demos):
                given.check(number, episode)
    demos.source = str(path)
    return demos


def save_demos(demos: Demos, path: str | os.PathLike[str], format: str | None = None) -> None:
    """Write demonstrations in one of `FORMATS`, by default the one that the name shows. A failure changes nothing."""
    format = format_for(path, format)
    with naming(path):
        if not demos:
            raise ValueError("expected at least one episode to save, got none")
        origin = Origin.named(demos.env)
        for number, episode in enumerate(demos):
            origin.check(number, episode)
        if format.startswith("minari"):
            minari.write(demos, Path(path), origin, storage_format=format.partition("-")[2] or "hdf5")
            return
    check_replaceable(path, "a file of demonstrations", _holds_demos)
    with replacing(path) as scratch:
        if format == "jsonl":
            jsonl.write(demos, scratch)
        else:
            logs.write(demos, scratch, origin, delimiter="," if format == "csv" else "\t")


def format_for(path: str | os.PathLike[str], format: str | None = None) -> str:
    """The format in which to write `path`: the one asked for, or else the one that its name shows."""
    if (suffix := Path(path).suffix.lower()[1:]) in ("jsonl", "csv", "tsv"):
        return checks.one_of(f"the format of {path}", format or suffix, [suffix])
    if format is not None:
        return checks.one_of("format", format, FORMATS)
    if _MINARI_ID.fullmatch(Path(path).name):
        return "minari"
    raise ValueError(f"expected a name ending in .jsonl, .csv or .tsv, or a Minari name such as flights-v0; got {path}")


def _holds_demos(path: Path) -> bool:
    """Whether it is in a format that we write. Other files may hold more than a save would put back."""
    return jsonl.is_ours(path) or logs.is_log(path)


def _locate(path: str | os.PathLike[str]) -> Path:
    if Path(path).exists():
        return Path(path)
    if not _MINARI_ID.fullmatch(name := Path(path).as_posix()):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    if not (local := minari.store() / name).is_dir():
        if name in gym.registry:
            raise ValueError(f"expected a file of demonstrations, got the environment {name}; `rhirl record` makes one")
        raise FileNotFoundError(f"{path} is neither a file nor a Minari dataset in {minari.store()}")
    return local


def _reader(path: Path) -> Callable[[Path, Origin], Demos]:
    """Content decides before the suffix does: imitation, for one, has saved an .npz under the name .pkl."""
    if path.is_dir():
        if minari.data_folder(path):
            return minari.read
        if (path / "state.json").is_file():
            return arrow.read
        raise ValueError("expected a file, or the folder of a Minari or an imitation dataset; got another folder")
    within_limits(bytes=path.stat().st_size)
    with path.open("rb") as file:
        start = file.read(8)
    suffix = path.suffix.lower()
    if not start:
        raise ValueError("expected at least one episode, got an empty file")
    if start.startswith(b"PK\x03\x04"):
        return arrays.read_npz
    if start.startswith(b"\x93NUMPY"):
        return arrays.read_npy
    if _PICKLE.match(start) or suffix in (".pkl", ".pickle"):
        raise ValueError(f"it is a pickle, and opening one can run code. {arrays.PICKLE_ADVICE}")
    if suffix in (".hdf5", ".h5", ".parquet"):
        raise ValueError("expected the folder of a Minari dataset, got a single data file")
    if suffix in (".jsonl", ".json") or start.removeprefix(b"\xef\xbb\xbf").startswith(b"{"):
        return jsonl.read if jsonl.is_ours(path) else json_logs.read
    return {".arrow": arrow.read, ".npz": arrays.read_npz, ".npy": arrays.read_npy}.get(suffix, logs.read)
