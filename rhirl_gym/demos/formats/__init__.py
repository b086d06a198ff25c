"""Opening and saving demonstrations. Each format is a module with `read`, and `write` if we export it."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from rhirl_gym import checks
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats import jsonl
from rhirl_gym.demos.formats.errors import naming
from rhirl_gym.demos.formats.origin import AnyEnv, Origin
from rhirl_gym.files import replacing


def load_demos(path: str | os.PathLike[str], env: AnyEnv = None) -> Demos:
    given = Origin.of(env)
    with naming(path):
        demos = jsonl.read(Path(path), given)
        if not demos:
            raise ValueError("expected at least one episode, got none")
    demos.source = str(path)
    return demos


def save_demos(demos: Demos, path: str | os.PathLike[str], format: str | None = None) -> None:
    with replacing(path) as scratch:
        jsonl.write(demos, scratch)
