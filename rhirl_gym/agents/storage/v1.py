"""Version 1 of the agent file, read by renaming its arrays to the present ones. Every key is spelt out here."""

from typing import Any

import numpy as np

from rhirl_gym.arrays import Arrays, nested, within

_SHARED = {
    "weights": "weights",
    "standardisation": "basis.standardisation",
    "example": "basis.example",
    "landmarks": "basis.landmarks",
    "prices_actions": "basis.prices_actions",
    "model.arrivals": "model.next_states",
    "model.ended": "model.terminated",
    "model.chances": "model.probs",
    "model.frame": "model.frame",
    "model.drift": "model.drift",
    "model.effects": "model.effects",
    "model.ending": "model.ending",
}
_RHIRL = {
    "scales": "scales",
    "round_horizon": "round_horizon",
    "taken": "habits",
    "combinations": "combinations",
    "ends": "objective.ends",
    "lengths": "objective.lengths",
    "visited": "objective.visited",
    "finals": "objective.finals",
    "spread": "objective.spread",
    "aversions": "objective.aversions",
    "closings": "objective.endings.closings",
    "closing_units": "objective.endings.units",
    "closing_steps": "objective.endings.steps",
}
_HISTORY = "weights", "expectations", "expert", "scales", "margins", "mixture"
_APPRENTICESHIP = {"seen": "seen", "samples": "samples"} | {f"history.{name}": f"history.{name}" for name in _HISTORY}


def upgraded(kind: str, options: dict[str, Any], arrays: Arrays) -> Arrays:
    if kind == "cloning":
        return arrays
    if kind == "apprenticeship":
        return _apprenticeship(options, arrays)
    if kind != "intentions":
        return _rhirl(options, arrays)
    parts = _carried(arrays, "mixture")
    for name in ["judge", *(f"agent{number}" for number in range(len(arrays["mixture.shares"])))]:
        parts |= nested(name, _rhirl(options, within(name, arrays)))
    return parts


def _rhirl(options: dict[str, Any], arrays: Arrays) -> Arrays:
    ends = bool(arrays.get("ends", True))
    parts = _renamed(options, arrays, _RHIRL, "default" if ends else "open_ended") | _carried(arrays, "network")
    if "ends" in arrays:  # a state passed for a final one within 1.5 standard deviations
        parts |= {
            "objective.finale": np.array("reach" if ends else "stay"),
            "objective.tolerance": 1.5 * arrays["spread"],
        }
    return parts


def _apprenticeship(options: dict[str, Any], arrays: Arrays) -> Arrays:
    parts = _renamed(options, arrays, _APPRENTICESHIP, "default") | _carried(arrays, "solved", "policy")
    if len(arrays["ends"]):  # it kept only whether the demonstrations ended
        ends, none = bool(arrays["ends"][0]), np.empty((1, 0))
        objective = {"finale": "reach" if ends else "survive", "ends": ends, "lengths": [100, 100], "visited": none}
        objective |= {"finals": none, "spread": none[0], "tolerance": none[0], "aversions": none[0]}
        parts |= nested("objective", {name: np.array(value) for name, value in objective.items()})
    return parts


def _renamed(options: dict[str, Any], arrays: Arrays, names: dict[str, str], features: str) -> Arrays:
    parts = {new: arrays[old] for old, new in (_SHARED | names).items() if old in arrays}
    return parts | {"basis.name": np.array(options.get("features", features)), "trusted": np.array(True)}


def _carried(arrays: Arrays, *parts: str) -> Arrays:
    return {key: array for key, array in arrays.items() if key.split(".")[0] in parts}
