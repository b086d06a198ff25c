"""NumPy archives from Stable Baselines 2 and from imitation before 0.4. Pickled arrays are never read."""

import zipfile
from pathlib import Path

import numpy as np

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats.errors import reading, within_limit
from rhirl_gym.demos.formats.origin import Origin, as_rows

PICKLE_ADVICE = (
    "If you trust it, unpickle it yourself and save "
    "rg.Demos([rg.Episode(observations, actions, terminated), ...]).save('demos.jsonl')"
)
_SB2, _IMITATION = ("obs", "actions", "episode_starts"), ("obs", "acts", "indices", "terminal")
_OTHER_ARCHIVES = {
    "rhirl_gym_agent": "a saved agent; `rhirl evaluate` and load_agent open those",
    "policy.pth": "a Stable-Baselines3 policy; --sb3 and load_sb3 open those",
    **dict.fromkeys(("xl/workbook.xml", "content.xml"), "a spreadsheet's workbook; save the sheet as CSV"),
}
"""What a zip file is, by an entry that gives it away."""


def read(path: Path, given: Origin) -> Demos:
    with reading("an .npz archive"), zipfile.ZipFile(path) as archive:
        sizes = {entry.filename.removesuffix(".npy"): entry.file_size for entry in archive.infolist()}
    for entry in _OTHER_ARCHIVES.keys() & sizes:
        raise ValueError(f"expected demonstrations, got {_OTHER_ARCHIVES[entry]}")
    for names, split in (_SB2, _split_sb2), (_IMITATION, _split_imitation):
        if set(names) <= set(sizes):
            within_limit(sum(sizes[name] for name in names))
            return Demos(given.from_done(split(*(_array(path, name) for name in names))), given.config)
    raise ValueError(
        f"expected the arrays of Stable Baselines 2 ({', '.join(_SB2)}) or of imitation ({', '.join(_IMITATION)}), "
        f"got {', '.join(sizes) or 'none':.200}"
    )


def _array(path: Path, name: str) -> np.ndarray:
    try:
        with reading("an .npz archive"), np.load(path, allow_pickle=False) as archive:
            array = np.asarray(archive[name])
    except ValueError as error:
        if "allow_pickle" in str(error):
            raise ValueError(f"its {name} are a pickle, and opening one can run code. {PICKLE_ADVICE}") from None
        raise
    if array.dtype.kind not in "biuf" or not array.ndim:
        raise ValueError(f"expected {name} to be an array of numbers, got {array.dtype} of shape {array.shape}")
    return array


def _split_sb2(observations: np.ndarray, actions: np.ndarray, starts: np.ndarray) -> list[tuple]:
    """One row a step, and no last observation. Stable Baselines 2 records only whole episodes."""
    if not len(observations) == len(actions) == len(starts) == starts.size:
        lengths = f"{len(observations)}, {len(actions)} and {starts.size}"
        raise ValueError(f"expected obs, actions and episode_starts of one length, got {lengths}")
    cuts = np.flatnonzero(starts.ravel()[1:]) + 1
    return [(*part, True) for part in zip(np.split(as_rows(observations), cuts), np.split(actions, cuts), strict=True)]


def _split_imitation(observations: np.ndarray, actions: np.ndarray, cuts: np.ndarray, done: np.ndarray) -> list[tuple]:
    """`cuts` split the actions; each episode has one observation more."""
    if cuts.ndim != 1 or done.shape != (len(cuts) + 1,) or len(observations) != len(actions) + len(done):
        shapes = f"{observations.shape}, {actions.shape}, {cuts.shape} and {done.shape}"
        raise ValueError(f"expected obs, acts, indices and terminal with N + E, N, E - 1 and E rows, got {shapes}")
    if (cuts != np.floor(cuts)).any() or (np.diff(cuts, prepend=0, append=len(actions)) <= 0).any():
        raise ValueError(f"expected indices that rise from 1 to at most {len(actions) - 1}, got {cuts}")
    cuts = cuts.astype(np.int64)
    rows = np.split(as_rows(observations), cuts + np.arange(1, len(done)))
    return list(zip(rows, np.split(actions, cuts), done.tolist(), strict=True))
