"""Episodes as a log that reads back exactly."""

import csv
import json
from dataclasses import asdict
from pathlib import Path

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats.origin import Origin
from rhirl_gym.demos.formats.steps import columns


def write(demos: Demos, path: Path, origin: Origin, delimiter: str) -> None:
    """One row a step. The first row also names the environment; an episode's last has the state after it."""
    size = demos[0].observations.shape[1]
    names = origin.state_names
    if not hasattr(origin.model, "state_names"):
        names = [f"obs_{name}" for name in names]
    if len(names) != size or not columns.writable(names):
        names = [f"obs_{index}" for index in range(size)]
    parts = demos[0].actions[0].size
    actions = ["action"] if parts == 1 else [f"action_{part}" for part in range(parts)]
    kinds = ["fragment", *["failed"] * any(episode.failed for episode in demos)]
    env = json.dumps(asdict(origin.config)) if origin.config else ""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        nexts = [f"next_{name}" for name in names]
        flags = *kinds, "truncated", "terminated"
        writer.writerow(["episode", "step", *names, *actions, *nexts, columns.ENV_COLUMN, *flags])
        for number, episode in enumerate(demos):
            rows, blank = episode.observations.tolist(), [""] * size
            kind = [int(getattr(episode, name)) for name in kinds]
            for step, action in enumerate(episode.actions.reshape(-1, parts).tolist()):
                last = step == len(episode) - 1
                after = rows[-1] if last and len(rows) > len(episode) else blank
                ends = int(last and not episode.terminated), int(last and episode.terminated)
                writer.writerow([number, step, *rows[step], *action, *after, env, *kind, *ends])
                env = ""
