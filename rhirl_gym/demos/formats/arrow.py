"""imitation's saved trajectories: a folder of Arrow streams, one row an episode. `infos` are never decoded."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats.errors import data_extra, reading
from rhirl_gym.demos.formats.origin import Origin
from rhirl_gym.spaces import flattened

_COLUMNS = ("obs", "acts", "terminal")


def read(path: Path, given: Origin) -> Demos:
    with data_extra("imitation's Arrow files"):
        import pyarrow as pa

    parts: list[tuple] = []
    with reading("imitation's trajectories"):
        for shard in _shards(path):
            with pa.ipc.open_stream(shard.read_bytes()) as stream:
                table = stream.read_all().select(_COLUMNS)
            table.validate(full=True)
            for observations, actions, done in zip(*table.columns, strict=True):
                parts.append((_rows(observations.values), _rows(actions.values), done.as_py()))
    return Demos(given.from_done(parts), given.config)


def _shards(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [
        path / Path(file["filename"]).name for file in json.loads((path / "state.json").read_bytes())["_data_files"]
    ]


def _rows(values: Any) -> np.ndarray:
    """An Arrow array of T numbers, nested lists or dicts, as [T, D]."""
    count = len(values)
    if values.type.num_fields and not hasattr(values.type, "value_type"):
        return flattened({field.name: _rows(part) for field, part in zip(values.type, values.flatten(), strict=True)})
    while hasattr(values.type, "value_type"):
        if np.ptp(values.value_lengths().to_numpy()):
            raise ValueError("the rows of an episode differ in length")
        values = values.flatten()
    return values.to_numpy(zero_copy_only=False).reshape(count, -1)
