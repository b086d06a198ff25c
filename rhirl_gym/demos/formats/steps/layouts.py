"""Rows of numbers with no names: which columns are the state, the action and the rest."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats.origin import Origin
from rhirl_gym.demos.formats.steps.fields import from_episodes, from_fields

_LAYOUTS = (
    "state action",
    "action state",
    "state action done",
    "state action reward",
    "state action next_state",
    "state action reward done",
    "state action reward next_state",
    "state action next_state done",
    "state action reward next_state done",
    "state action next_state reward done",
    "state action reward next_state terminated truncated",
)
"""The first whose width and values fit is taken."""


def from_rows(path: Path, episodes: Sequence[np.ndarray], given: Origin) -> Demos:
    """From rows [T, C] for each episode. A single array may hold several episodes, if it has a done flag."""
    if len({rows.shape[1:] for rows in episodes}) != 1 or episodes[0].ndim != 2 or episodes[0].shape[1] < 2:
        shapes = ", ".join(str(list(rows.shape)) for rows in episodes[:3])
        raise ValueError(f"expected rows of one length that each hold a state and an action, got shapes {shapes}")
    places = _layout(path, np.concatenate(episodes), given)
    fields = [{name: rows[:, place] for name, place in places.items()} for rows in episodes]
    return from_fields(path, fields[0], given) if len(fields) == 1 else from_episodes(path, fields, given)


def _layout(path: Path, rows: np.ndarray, origin: Origin) -> dict[str, slice]:
    width = rows.shape[1]
    if origin.spaces is None:
        doubt = "took the last column for the action and the others for the state; give the environment to check that"
        warnings.warn(f"{path}: {doubt}", stacklevel=2)
        return {"state": slice(width - 1), "action": slice(width - 1, width)}
    sizes = {"state": origin.spaces.size, "next_state": origin.spaces.size, "action": origin.spaces.choices.size}
    for layout in _LAYOUTS:
        names = layout.split()
        stops = np.cumsum([sizes.get(name, 1) for name in names]).tolist()
        places = {name: slice(stop - sizes.get(name, 1), stop) for name, stop in zip(names, stops, strict=True)}
        if stops[-1] == width and _fits({name: rows[:, place] for name, place in places.items()}, origin):
            if layout != _LAYOUTS[0]:
                warnings.warn(f"{path}: read each row as {', '.join(names)}", stacklevel=2)
            return places
    raise ValueError(
        f"expected each row to hold the {sizes['state']} values of a state of {origin.name}, then an action "
        f"{origin.spaces.choices}; got {width} columns, such as {rows[:1].round(4).tolist()!s:.120}. "
        "For another layout, save named arrays: np.savez(path, observations=..., actions=..., dones=...)"
    )


def _fits(fields: dict[str, np.ndarray], origin: Origin) -> bool:
    assert origin.spaces is not None
    actions = fields["action"][~np.isnan(fields["action"]).all(axis=1)]
    if not len(actions) or not origin.spaces.choices.holds(actions).all():
        return False
    if (ranges := origin.spaces.ranges) and (ranges.clipped(actions) == actions).mean() < 0.25:
        return False
    for flags in (fields[name] for name in ("done", "terminated", "truncated") if name in fields):
        if not np.isin(flags[~np.isnan(flags)], (0, 1)).all() or (flags == 1).mean() > 0.5:
            return False
    after = fields.get("next_state")
    return after is None or (after[:-1] == fields["state"][1:]).all(axis=1).sum() >= (len(after) - 1) / 4
