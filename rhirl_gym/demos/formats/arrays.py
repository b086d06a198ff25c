"""NumPy's .npy and .npz files, among them Stable Baselines 2's and imitation's. Pickled arrays are never read."""

import math
import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats.errors import reading
from rhirl_gym.demos.formats.limits import within_limits
from rhirl_gym.demos.formats.origin import Origin
from rhirl_gym.demos.formats.steps import columns
from rhirl_gym.demos.formats.steps.fields import from_fields, wanted
from rhirl_gym.demos.formats.steps.layouts import from_rows

PICKLE_ADVICE = (
    "If you trust it, unpickle it yourself and save "
    "rg.Demos([rg.Episode(observations, actions, terminated), ...]).save('demos.jsonl')"
)
_IMITATION = ("obs", "acts", "indices", "terminal")
_OTHER_ARCHIVES = {
    "rhirl_gym_agent": "a saved agent; `rhirl evaluate` and load_agent open those",
    "policy.pth": "a Stable-Baselines3 policy; --sb3 and load_sb3 open those",
    **dict.fromkeys(("xl/workbook.xml", "content.xml"), "a spreadsheet's workbook; save the sheet as CSV"),
}
"""What a zip file is, by an entry that gives it away."""


def read_npy(path: Path, given: Origin) -> Demos:
    with path.open("rb") as file:
        _check_size([_shape(file, "its values")])
        return _from_array(path, _array(file), given)


def read_npz(path: Path, given: Origin) -> Demos:
    with reading("an .npz archive"):
        archive = zipfile.ZipFile(path)
    with archive:
        entries = {name.removesuffix(".npy"): name for name in archive.namelist()}
        if signs := _OTHER_ARCHIVES.keys() & entries:
            raise ValueError(f"expected demonstrations, got {_OTHER_ARCHIVES[min(signs)]}")
        imitations = set(_IMITATION) <= entries.keys()
        names = list(_IMITATION if imitations else entries if len(entries) == 1 else wanted(tuple(entries)))
        with reading("an .npz archive"):
            files = {name: archive.open(entries[name]) for name in names}
        _check_size([_shape(file, f"its {name}") for name, file in files.items()])
        arrays = {name: _array(file) for name, file in files.items()}
    if imitations:
        return Demos(given.from_done(_split_imitation(*arrays.values())), given.config)
    if len(entries) == 1:
        return _from_array(path, arrays[names[0]], given)
    ends = {"done", "terminated", "truncated"} & set(map(columns.role, arrays))
    if not ends and (starts := arrays.get("episode_starts")) is not None:
        arrays["done"] = np.append(starts.ravel()[1:], True)  # Stable Baselines 2 records only whole episodes
    return from_fields(path, arrays, given)


def _from_array(path: Path, array: np.ndarray, given: Origin) -> Demos:
    if array.dtype.names:
        return from_fields(path, {name: array[name] for name in array.dtype.names}, given)
    if array.dtype.kind not in "biuf" or array.ndim not in (2, 3) or not array.size:
        expected = "numbers of shape [episodes, steps, columns] or [steps, columns]"
        raise ValueError(f"expected {expected}, got {array.dtype} of shape {list(array.shape)}")
    within_limits(steps=array.size // array.shape[-1], episodes=len(array) if array.ndim == 3 else 1)
    return from_rows(path, list(array.astype(np.float64).reshape(-1, *array.shape[-2:])), given)


def _shape(file: IO[bytes], name: str) -> tuple[int, ...]:
    """From the array's header alone. An entry larger than a float counts as several values."""
    with reading("a NumPy array"):
        first = np.lib.format.read_magic(file) == (1, 0)
        shape, _, dtype = (np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0)(file)
        file.seek(0)
    if dtype.hasobject:
        raise ValueError(f"{name} are a pickle, and opening one can run code. {PICKLE_ADVICE}")
    if dtype.kind not in "biufU" and not dtype.names:
        raise ValueError(f"expected {name} to be numbers, got {dtype}")
    return *shape, math.ceil(dtype.itemsize / 8)


def _check_size(shapes: list[tuple[int, ...]]) -> None:
    within_limits(steps=max(map(max, shapes)), values=sum(map(math.prod, shapes)))


def _array(file: IO[bytes]) -> np.ndarray:
    with reading("a NumPy array"):
        return np.lib.format.read_array(file, allow_pickle=False)


def _split_imitation(observations: np.ndarray, actions: np.ndarray, cuts: np.ndarray, done: np.ndarray) -> list[tuple]:
    """`cuts` split the actions; each episode has one observation more."""
    if any(not part.ndim or part.dtype.kind not in "biuf" for part in (observations, actions, cuts, done)):
        raise ValueError("expected obs, acts, indices and terminal to be arrays of numbers")
    within_limits(episodes=done.size)
    if cuts.ndim != 1 or done.shape != (len(cuts) + 1,) or len(observations) != len(actions) + len(done):
        shapes = f"{observations.shape}, {actions.shape}, {cuts.shape} and {done.shape}"
        raise ValueError(f"expected obs, acts, indices and terminal with N + E, N, E - 1 and E rows, got {shapes}")
    if (cuts != np.floor(cuts)).any() or (np.diff(cuts, prepend=0, append=len(actions)) <= 0).any():
        raise ValueError(f"expected indices that rise from 1 to at most {len(actions) - 1}, got {cuts}")
    cuts = cuts.astype(np.int64)
    rows = np.split(observations, cuts + np.arange(1, len(done)))
    return list(zip(rows, np.split(actions, cuts), done.tolist(), strict=True))
