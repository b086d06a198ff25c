"""A session's file, which other sessions may be adding to as well."""

import os
from dataclasses import replace

from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.demos.formats.jsonl import Recording, lock, write
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.files import replacing


class Logbook:
    """`last` is the last episode that this session kept, and `added` how many it has."""

    def __init__(self, path: str | os.PathLike[str], env: EnvConfig) -> None:
        self._recording, self._env = Recording(path, env), env
        self.path, self.added = self._recording.path, 0
        self.last: Episode | None = None

    def __len__(self) -> int:
        return len(self._recording)

    def demos(self) -> Demos:
        """All that the file holds now."""
        self._recording = Recording(self.path, self._env)
        return self._recording.demos()

    def keep(self, episode: Episode) -> None:
        self._recording.append(episode)
        self.last, self.added = episode, self.added + 1

    def mark_last(self, failed: bool) -> None:
        """The file is written anew, under the lock by which recordings take turns."""
        with lock(self.path):
            episodes = list(self.demos())
            if self.last is None or self.last not in episodes:
                raise ValueError(f"{self.path.name} no longer holds the episode")
            place = len(episodes) - 1 - episodes[::-1].index(self.last)
            episodes[place] = replace(self.last, failed=failed)
            with replacing(self.path) as scratch:
                write(Demos(episodes, self._recording.env), scratch)
        self.last = episodes[place]
