"""Our own format, JSON Lines: a versioned header, then one episode a line."""

import json
import os
import tempfile
import warnings
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.demos.formats.errors import naming
from rhirl_gym.demos.formats.origin import Origin, config_from, difference
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.files import replacing

FORMAT, VERSIONS = "rhirl-demos", (1, 2, 3)
"""Version 2 adds failed episodes, and actions that are negative or have parts; version 3, actions that are not whole
numbers. A file has the lowest that it needs."""
_REQUIRED, _OPTIONAL = {"observations", "actions", "terminated"}, {"fragment", "failed", "checksum"}
_LOCK_SECONDS = 30


def is_ours(path: Path) -> bool:
    """Whether a file says that it has this format, whole or not."""
    with path.open("rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(4096) + file.readline(2**24)


def read(path: Path, given: Origin) -> Demos:
    return _parse(path, path.read_bytes(), given)[0]


def write(demos: Demos, path: Path) -> None:
    with path.open("wb") as file:
        file.write(_header(demos.env, max(map(_version, demos))))
        file.writelines(map(_line, demos))


def lock(path: Path) -> BaseFileLock:
    """What a writer of the file holds while it writes. It is a hidden file beside it."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(target.with_name(f".{target.name}.lock"), timeout=_LOCK_SECONDS)


class Recording:
    """Appends episodes to a file, which comes into being with the first of them. Nothing kept is ever overwritten.

    Several recorders may share a file: they take turns, by its `lock`.
    """

    _episodes: list[Episode]
    _version: int
    _seen: tuple[int, ...] | None
    """The file's `_stamp` when it was last known to hold `_episodes` and end with a whole line."""

    def __init__(self, path: str | os.PathLike[str], env: EnvConfig) -> None:
        self.path = Path(path)
        if self.path.is_dir() or self.path.suffix.lower() in (".csv", ".tsv", ".npz", ".npy"):
            raise ValueError(f"a recording is a JSON Lines file, such as demos.jsonl; got {path}")
        self._origin = Origin.named(env)
        self.env = self._origin.config
        self._read()
        # Fail now, not after the first flight.
        if self.path.exists():
            self.path.open("ab").close()
        else:
            tempfile.TemporaryFile(dir=next(filter(Path.exists, self.path.resolve().parents))).close()

    def append(self, episode: Episode) -> None:
        """Add an episode. It is on the disk when this returns."""
        with lock(self.path):
            unchanged = self._seen is not None and self._seen == self._stamp()
            # Otherwise another recorder wrote, or a write failed part way.
            kept = None if unchanged and _version(episode) <= self._version else self._read()
            with naming(self.path):
                Demos([*self._episodes[:1], episode])
                self._origin.check(len(self), episode)
            self._seen = None
            if kept is None:
                with self.path.open("ab") as file:
                    file.write(_line(episode))
                    file.flush()
                    os.fsync(file.fileno())
            else:
                self._version = max(self._version, _version(episode))
                with replacing(self.path) as scratch:
                    scratch.write_bytes(_header(self.env, self._version) + kept + _line(episode))
            self._episodes.append(episode)
            self._seen = self._stamp()

    def demos(self) -> Demos:
        """Every episode in the file, earlier recordings included."""
        return Demos(self._episodes, self.env, str(self.path))

    def __len__(self) -> int:
        return len(self._episodes)

    def _stamp(self) -> tuple[int, ...]:
        if not self.path.exists():
            return ()
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns, status.st_ino

    def _read(self) -> bytes:
        """Take in the file's episodes, and return their lines."""
        stamp, data = self._stamp(), self.path.read_bytes() if self.path.exists() else b""
        self._episodes, self._version, self._seen = [], VERSIONS[0], None
        if _header(self.env, VERSIONS[0]).startswith(data):
            return b""
        with naming(self.path):
            demos, lines, version = _parse(self.path, data, Origin())
            if other := difference(demos.env, self.env):
                raise ValueError(f"it holds demonstrations of {other}; record to another file")
        self._episodes, self._version = list(demos), version
        self._seen = stamp if data.endswith(b"\n") else None
        return b"".join(line.rstrip() + b"\n" for line in lines)


def _version(episode: Episode) -> int:
    if episode.actions.dtype.kind == "f":
        return 3
    return 2 if episode.failed or episode.actions.ndim > 1 or episode.actions.min() < 0 else 1


def _header(env: EnvConfig | None, version: int) -> bytes:
    header = {"format": FORMAT, "version": version, "env": env and asdict(env)}
    return json.dumps(header, default=lambda array: array.tolist()).encode() + b"\n"


def _line(episode: Episode) -> bytes:
    record = {
        "terminated": episode.terminated,
        "fragment": episode.fragment,
        **({"failed": True} if episode.failed else {}),
        "checksum": _checksum(episode),
        "actions": episode.actions.tolist(),
        "observations": episode.observations.tolist(),
    }
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def _checksum(episode: Episode) -> int:
    """Of the values and not their spelling, so that it survives other JSON tools. Adding 0.0 turns -0.0 into 0.0."""
    actions = (episode.actions + 0).astype(f"<{episode.actions.dtype.kind}8")
    numbers = (episode.observations + 0.0).astype("<f8").tobytes() + actions.tobytes()
    return zlib.crc32(numbers + bytes([episode.terminated, episode.fragment]) + b"failed" * episode.failed)


def _parse(path: Path, data: bytes, given: Origin) -> tuple[Demos, list[bytes], int]:
    """The episodes, the line of each, and the file's version."""
    lines = [line for line in data.splitlines(keepends=True) if not line.isspace()]
    named, version = _parse_header(lines[0] if lines else b"")
    origin, episodes = given.unless_named(named), []
    for number, line in enumerate(lines[1:]):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            # A write that was cut short lacks its newline, and never holds a whole episode's closing brace.
            if line.endswith((b"\n", b"\r")) or b"}" in line:
                raise ValueError(f"episode {number}: its line is not valid JSON: {error}") from None
            warnings.warn(
                f"{path}, episode {number}: skipped a torn last line, left by a write cut short", stacklevel=2
            )
        else:
            episodes.append(_episode(number, record, origin))
    return Demos(episodes, origin.config), lines[1 : 1 + len(episodes)], version


def _parse_header(line: bytes) -> tuple[EnvConfig | None, int]:
    try:
        header = json.loads(line)
    except (ValueError, RecursionError):
        header = None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        expected = f'{{"format": "{FORMAT}", "version": 1, "env": ...}}'
        raise ValueError(f"expected the first line to be the header {expected} in UTF-8, got {line[:60]!r}")
    if (version := header.get("version")) not in VERSIONS:
        advice = "; a newer rhirl_gym may open it" if isinstance(version, int) else ""
        raise ValueError(f"expected the format's version to be the number 1, 2 or 3, got {version!r}{advice}")
    if unknown := set(header) - {"format", "version", "env"}:
        raise ValueError(f"expected format, version and env in the header, got {min(unknown)!r}")
    return config_from(header.get("env")), int(version)


def _episode(number: int, record: Any, origin: Origin) -> Episode:
    if not isinstance(record, dict) or set(record) - _OPTIONAL != _REQUIRED:
        found = list(record) if isinstance(record, dict) else record
        raise ValueError(f"episode {number}: expected observations, actions and terminated, got {found!r:.200}")
    checksum = record.pop("checksum", None)
    episode = origin.episode(number, **record)
    if checksum not in (None, _checksum(episode)):
        advice = 'if you edited it on purpose, delete its "checksum"'
        raise ValueError(f"episode {number}: its values have changed since they were written; {advice}")
    return episode
