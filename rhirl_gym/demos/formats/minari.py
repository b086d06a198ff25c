"""Minari datasets, read and written by Minari's own storage classes."""

import io
import json
import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.demos.formats.errors import data_extra, reading
from rhirl_gym.demos.formats.limits import within_limits
from rhirl_gym.demos.formats.origin import Origin
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.files import scratch_folder
from rhirl_gym.spaces import Spaces, bounds, flattened

_KIND = "Minari datasets"
_NOTES = "rhirl_gym"
"""The key in a dataset's metadata for what Minari has no field for."""
_PASSIVE_WRAPPERS = {"DataCollector", "Monitor", "RecordEpisodeStatistics", "RecordVideo", "TimeLimit"}


def store() -> Path:
    """Where Minari keeps datasets by id. Its own function would create the folder, which a typo should not."""
    return Path(os.environ.get("MINARI_DATASETS_PATH", Path.home() / ".minari" / "datasets"))


def data_folder(path: Path) -> Path | None:
    return next((folder for folder in (path / "data", path) if (folder / "metadata.json").is_file()), None)


def read(path: Path, given: Origin) -> Demos:
    folder = data_folder(path) or path
    with data_extra(_KIND):
        from minari.dataset.minari_storage import MinariStorage

        with reading("a Minari dataset"):
            metadata = dict(MinariStorage.read_raw_metadata(folder))
        if not (metadata.get("observation_space") and metadata.get("action_space")):
            raise ValueError("its metadata lacks the spaces, so Minari would run the code that it names to find them")
        with reading("a Minari dataset"):
            storage, notes = MinariStorage.read(folder), metadata.get(_NOTES, {})
            fragments, failed, padded = (set(notes.get(name, ())) for name in ("fragments", "failed", "padded"))
            named, steps = _named_env(metadata.get("env_spec")), int(metadata["total_steps"])
    spaces = Spaces.between(storage.observation_space, storage.action_space)
    within_limits(steps=steps, values=steps * spaces.size)
    origin = given.unless_named(named)
    origin = replace(origin, spaces=origin.spaces or spaces)
    with reading("a Minari dataset"):
        parts = [
            (_rows(episode["observations"]), episode["actions"], episode["terminations"][-1:].any())
            for episode in storage.get_episodes(range(storage.total_episodes))
        ]
    episodes = [
        origin.episode(n, rows[:-1] if n in padded else rows, *rest, fragment=n in fragments, failed=n in failed)
        for n, (rows, *rest) in enumerate(parts)
    ]
    if (found := sum(map(len, episodes))) != steps:
        raise ValueError(f"its metadata promises {steps} steps, but its episodes hold {found}")
    return Demos(episodes, origin.config)


def _rows(observations: Any) -> np.ndarray:
    """Minari's batch, with an array [T, ...] for each part of a dict or tuple, as rows [T, D]."""
    if isinstance(observations, dict):
        return flattened({key: _rows(part) for key, part in observations.items()})
    return np.hstack(list(map(_rows, observations))) if isinstance(observations, tuple) else flattened(observations)


def _named_env(spec_json: str | None) -> EnvConfig | None:
    """Only the id and the settings of a spec are taken, never its entry point."""
    if spec_json is None:
        return None
    spec = json.loads(spec_json)
    if {wrapper["name"] for wrapper in spec.get("additional_wrappers", ())} - _PASSIVE_WRAPPERS:
        return None  # What was recorded may not be what the bare environment gives.
    settings = {key: value for key, value in spec["kwargs"].items() if key != "render_mode"}
    if limit := spec.get("max_episode_steps"):
        settings["max_episode_steps"] = limit
    return EnvConfig(spec["id"], settings)


def write(demos: Demos, path: Path, origin: Origin, storage_format: str) -> None:
    """Write a new dataset folder, whole or not at all."""
    if path.exists():
        raise ValueError("it exists, and a Minari dataset is never replaced; delete it or choose another name")
    if origin.config is None or origin.observation_space is None or origin.action_space is None:
        raise ValueError("a Minari dataset needs a registered environment; give it with --env, or env= in Python")
    padded = [number for number, episode in enumerate(demos) if len(episode.observations) == len(episode)]
    if padded and not hasattr(origin.model, "step"):
        warnings.warn(
            f"{path}: Minari needs a last observation; {len(padded)} episodes lack it and repeat the one before",
            stacklevel=2,
        )
    path = path.resolve()
    dataset_id = path.relative_to(store().resolve()).as_posix() if store().resolve() in path.parents else path.name
    with data_extra(_KIND), scratch_folder(path) as scratch:
        import minari
        from minari.data_collector import EpisodeBuffer
        from minari.dataset.minari_dataset import parse_dataset_id
        from minari.dataset.minari_storage import MinariStorage

        try:
            parse_dataset_id(dataset_id)
        except (TypeError, ValueError):
            raise ValueError(f"expected a Minari name such as flights-v0, got {dataset_id}") from None
        (folder := scratch / path.name).mkdir()
        space = _exact_space(origin.observation_space, np.concatenate([episode.observations for episode in demos]))
        config, origin = origin.config, replace(origin, action_space=_exact_space(origin.action_space, demos.actions))
        with config.make() as env:
            storage = MinariStorage.new(folder / "data", space, origin.action_space, env.spec, storage_format)
        storage.get_size = lambda: 0.0  # Else Arrow lists every file after each episode.
        buffers = (EpisodeBuffer(**_buffer(episode, space, origin)) for episode in demos)
        if storage_format == "hdf5":
            _write_through_memory(storage, buffers)
        else:
            storage.update_episodes(buffers)
        del storage.get_size
        storage.update_metadata({"dataset_size": storage.get_size()})
        notes = {
            "fragments": [number for number, episode in enumerate(demos) if episode.fragment],
            "failed": [number for number, episode in enumerate(demos) if episode.failed],
            "padded": padded,
        }
        storage.update_metadata({"dataset_id": dataset_id, "minari_version": minari.__version__, _NOTES: notes})
        folder.rename(path)


def _write_through_memory(storage: Any, buffers: Iterator[Any]) -> None:
    """HDF5 crashes the process when the disk refuses a write, so it is never given the disk."""
    import h5py

    file, storage._file_path = Path(storage._file_path), io.BytesIO()
    h5py.File(storage._file_path, "w", track_order=True).close()
    storage.update_episodes(buffers)
    file.write_bytes(storage._file_path.getbuffer())


def _exact_space(space: gym.Space, rows: np.ndarray) -> gym.Space:
    """The environment's space, with each part widened to float64 if its own type would round `rows` [N, D]."""
    if isinstance(space, gym.spaces.Dict):
        return gym.spaces.Dict([(key, _exact_space(*part)) for key, part in _parts(space, rows).items()])
    if isinstance(space, gym.spaces.Tuple):
        return gym.spaces.Tuple([_exact_space(*part) for part in _parts(space, rows).values()])
    if (rows.astype(space.dtype) == rows).all():
        return space
    if isinstance(space, gym.spaces.Box):
        return gym.spaces.Box(space.low.astype(float), space.high.astype(float), dtype=np.float64)
    return gym.spaces.Box(-np.inf, np.inf, space.shape or (1,), np.float64)


def _batch(space: gym.Space, rows: np.ndarray) -> Any:
    """The inverse of `_rows`."""
    if isinstance(space, gym.spaces.Dict):
        return {key: _batch(*part) for key, part in _parts(space, rows).items()}
    if isinstance(space, gym.spaces.Tuple):
        return tuple(_batch(*part) for part in _parts(space, rows).values())
    return rows.astype(space.dtype).reshape(len(rows), *space.shape or ())


def _parts(space: gym.spaces.Dict | gym.spaces.Tuple, rows: np.ndarray) -> dict[Any, tuple[gym.Space, np.ndarray]]:
    """Each part's space, and its columns of `rows` [N, D]."""
    keys: Any = sorted(space.keys(), key=str) if isinstance(space, gym.spaces.Dict) else range(len(space))
    stops = np.cumsum([len(bounds(space[key])[0]) for key in keys])
    return {key: (space[key], part) for key, part in zip(keys, np.hsplit(rows, stops[:-1]), strict=True)}


def _buffer(episode: Episode, space: gym.Space, origin: Origin) -> dict[str, Any]:
    assert origin.action_space is not None
    rows, last = episode.observations, np.arange(len(episode)) == len(episode) - 1
    if len(rows) == len(episode):
        rows = np.concatenate([rows, step[0] if (step := origin.last_step(episode)) else rows[-1:]])
    return {
        "observations": _batch(space, rows),
        "actions": _batch(origin.action_space, episode.actions),
        "rewards": np.full(len(episode), np.nan),  # Demonstrations hold none, and a zero would pass for a real one.
        "terminations": last & episode.terminated,
        "truncations": last & (not episode.terminated),
    }
