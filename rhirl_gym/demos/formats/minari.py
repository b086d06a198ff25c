"""Minari datasets, read and written by Minari's own storage classes."""

import json
import os
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.demos.formats.errors import data_extra, reading, within_limit
from rhirl_gym.demos.formats.origin import Origin, as_rows
from rhirl_gym.envs.config import EnvConfig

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
            fragments, padded = set(notes.get("fragments", ())), set(notes.get("padded", ()))
            named, steps = _named_env(metadata.get("env_spec")), int(metadata["total_steps"])
    stored = Origin(observation_space=storage.observation_space)
    if not isinstance(storage.action_space, gym.spaces.Discrete) or stored.size is None:
        spaces = f"{storage.action_space} and {storage.observation_space}"
        raise ValueError(f"expected discrete actions and observations that are numbers or vectors, got {spaces:.300}")
    within_limit(8 * steps * stored.size)
    origin = given.unless_named(named)
    if origin.action_space is None:
        origin = replace(origin, action_space=storage.action_space)
    with reading("a Minari dataset"):
        parts = [
            (as_rows(episode["observations"]), episode["actions"], episode["terminations"][-1:].any())
            for episode in storage.get_episodes(range(storage.total_episodes))
        ]
    episodes = [
        origin.episode(number, rows[:-1] if number in padded else rows, actions, terminated, number in fragments)
        for number, (rows, actions, terminated) in enumerate(parts)
    ]
    if (found := sum(map(len, episodes))) != steps:
        raise ValueError(f"its metadata promises {steps} steps, but its episodes hold {found}")
    return Demos(episodes, origin.config)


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
    if origin.config is None or origin.observation_space is None:
        raise ValueError("a Minari dataset needs a registered environment; give it with --env, or env= in Python")
    padded = [number for number, episode in enumerate(demos) if len(episode.observations) == len(episode)]
    if padded and not hasattr(origin.model, "step"):
        warnings.warn(
            f"{path}: Minari needs a last observation; {len(padded)} episodes lack it and repeat the one before",
            stacklevel=2,
        )
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset_id = path.relative_to(store().resolve()).as_posix() if store().resolve() in path.parents else path.name
    with data_extra(_KIND), tempfile.TemporaryDirectory(dir=path.parent, prefix=".saving-") as scratch:
        import minari
        from minari.data_collector import EpisodeBuffer
        from minari.dataset.minari_dataset import parse_dataset_id
        from minari.dataset.minari_storage import MinariStorage

        try:
            parse_dataset_id(dataset_id)
        except (TypeError, ValueError):
            raise ValueError(f"expected a Minari name such as flights-v0, got {dataset_id}") from None
        (folder := Path(scratch, path.name)).mkdir()
        space = _exact_space(origin.observation_space, demos)
        with origin.config.make() as env:
            storage = MinariStorage.new(folder / "data", space, origin.action_space, env.spec, storage_format)
        storage.get_size = lambda: 0.0  # Else Arrow lists every file after each episode.
        storage.update_episodes(EpisodeBuffer(**_buffer(episode, space, origin.model)) for episode in demos)
        del storage.get_size
        storage.update_metadata({"dataset_size": storage.get_size()})
        notes = {"fragments": [number for number, episode in enumerate(demos) if episode.fragment], "padded": padded}
        storage.update_metadata({"dataset_id": dataset_id, "minari_version": minari.__version__, _NOTES: notes})
        folder.rename(path)


def _exact_space(space: gym.Space, demos: Demos) -> gym.Space:
    """The environment's space, widened to float64 if its own type would round the observations."""
    if not isinstance(space, gym.spaces.Box | gym.spaces.Discrete | gym.spaces.MultiDiscrete):
        return gym.spaces.Box(-np.inf, np.inf, demos[0].observations.shape[1:], np.float64)
    if all((episode.observations.astype(space.dtype) == episode.observations).all() for episode in demos):
        return space
    if isinstance(space, gym.spaces.Box):
        return gym.spaces.Box(space.low.astype(float), space.high.astype(float), dtype=np.float64)
    return gym.spaces.Box(-np.inf, np.inf, space.shape or (1,), np.float64)


def _buffer(episode: Episode, space: gym.Space, model: Any) -> dict[str, Any]:
    rows, last = episode.observations, np.arange(len(episode)) == len(episode) - 1
    if len(rows) == len(episode):
        after = model.step(rows[-1:], episode.actions[-1:])[0] if hasattr(model, "step") else rows[-1:]
        rows = np.concatenate([rows, after])
    return {
        "observations": rows.astype(space.dtype).reshape(len(rows), *space.shape or ()),
        "actions": episode.actions,
        "rewards": np.full(len(episode), np.nan),  # Demonstrations hold none, and a zero would pass for a real one.
        "terminations": last & episode.terminated,
        "truncations": last & (not episode.terminated),
    }
