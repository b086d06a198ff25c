"""Our own format, JSON Lines: a versioned header, then one episode a line."""

import json
import os
import tempfile
import warnings
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.demos.formats.errors import naming
from rhirl_gym.demos.formats.origin import Origin, config_from, difference
from rhirl_gym.envs.config import EnvConfig

FORMAT, VERSION = "rhirl-demos", 1
_REQUIRED, _OPTIONAL = {"observations", "actions", "terminated"}, {"fragment", "checksum"}


def read(path: Path, given: Origin) -> Demos:
    return _parse(path, path.read_bytes(), given)[0]


def write(demos: Demos, path: Path) -> None:
    with path.open("wb") as file:
        file.write(_header(demos.env))
        file.writelines(map(_line, demos))


class Recording:
    """Appends episodes to a file, which comes into being with the first of them. Nothing kept is ever overwritten."""

    _size: int
    """Of the file, when last seen."""
    _whole: int
    """The bytes before a torn last line."""
    _lead: bytes
    """What must precede the next line: the header, a missing newline, or nothing."""

    def __init__(self, path: str | os.PathLike[str], env: EnvConfig) -> None:
        self.path = Path(path)
        if self.path.is_dir() or self.path.suffix.lower() in (".csv", ".tsv", ".npz"):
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
        if (self.path.stat().st_size if self.path.exists() else 0) != self._size:
            self._read()  # Another recorder wrote, or our last write failed part way.
        with naming(self.path):
            Demos([*self._episodes[:1], episode])
            self._origin.check(len(self), episode)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            if self._whole < self._size:
                file.truncate(self._whole)
            file.write(self._lead + _line(episode))
            file.flush()
            os.fsync(file.fileno())
            self._size = self._whole = file.tell()
        self._lead = b""
        self._episodes.append(episode)

    def demos(self) -> Demos:
        """Every episode in the file, earlier recordings included."""
        return Demos(self._episodes, self.env, str(self.path))

    def __len__(self) -> int:
        return len(self._episodes)

    def _read(self) -> None:
        data = self.path.read_bytes() if self.path.exists() else b""
        episodes: list[Episode] = []
        whole, lead = 0, _header(self.env)
        if not lead.startswith(data):
            with naming(self.path):
                demos, whole = _parse(self.path, data, Origin())
                if other := difference(demos.env, self.env):
                    raise ValueError(f"it holds demonstrations of {other}; record to another file")
            episodes, lead = list(demos), b"" if data.endswith(b"\n", 0, whole) else b"\n"
        self._episodes, self._size, self._whole, self._lead = episodes, len(data), whole, lead


def _header(env: EnvConfig | None) -> bytes:
    header = {"format": FORMAT, "version": VERSION, "env": env and asdict(env)}
    return json.dumps(header, default=lambda array: array.tolist()).encode() + b"\n"


def _line(episode: Episode) -> bytes:
    record = {
        "terminated": episode.terminated,
        "fragment": episode.fragment,
        "checksum": _checksum(episode),
        "actions": episode.actions.tolist(),
        "observations": episode.observations.tolist(),
    }
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def _checksum(episode: Episode) -> int:
    """Of the values and not their spelling, so that it survives other JSON tools. Adding 0.0 turns -0.0 into 0.0."""
    numbers = (episode.observations + 0.0).astype("<f8").tobytes() + episode.actions.astype("<i8").tobytes()
    return zlib.crc32(numbers + bytes([episode.terminated, episode.fragment]))


def _parse(path: Path, data: bytes, given: Origin) -> tuple[Demos, int]:
    """The episodes, and the number of bytes before a torn last line."""
    lines = [line for line in data.splitlines(keepends=True) if not line.isspace()]
    origin = given.unless_named(_named_env(lines[0] if lines else b""))
    episodes, whole = [], len(data)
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
            whole -= len(line)
        else:
            episodes.append(_episode(number, record, origin))
    return Demos(episodes, origin.config), whole


def _named_env(line: bytes) -> EnvConfig | None:
    try:
        header = json.loads(line)
    except (ValueError, RecursionError):
        header = None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        expected = f'{{"format": "{FORMAT}", "version": {VERSION}, "env": ...}}'
        raise ValueError(f"expected the first line to be the header {expected} in UTF-8, got {line[:60]!r}")
    if (version := header.get("version")) != VERSION:
        advice = "; a newer rhirl_gym may open it" if isinstance(version, int) else ""
        raise ValueError(f"expected the format's version to be the number {VERSION}, got {version!r}{advice}")
    if unknown := set(header) - {"format", "version", "env"}:
        raise ValueError(f"expected format, version and env in the header, got {min(unknown)!r}")
    return config_from(header.get("env"))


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
