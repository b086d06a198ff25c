"""From presses and releases to one action a step. Keys are known by name, so nothing here needs pygame."""

from collections import deque
from collections.abc import Mapping

REPEAT_DELAY = 0.35
"""Seconds that a key must be held before it repeats, where the world waits for each move."""
MAX_BACKLOG = 3
"""Taps that may wait their turn in real time; more would make the controls lag."""


class Keys:
    """`idle` is the action while no key is down. If it is None, the world waits and a press is one step."""

    def __init__(self, actions: Mapping[str, int], idle: int | None) -> None:
        self.actions, self.idle = dict(actions), idle
        self._held: dict[str, float] = {}  # when each went down, oldest first
        self._depths: dict[str, float] = {}  # of those that a stick presses
        self._unseen: set[str] = set()  # held, but not yet at any step
        self._taps: deque[str] = deque(maxlen=None if idle is None else MAX_BACKLOG)

    def press(self, key: str, now: float) -> None:
        if key in self._held:  # the system's own key repeat
            return
        self._held[key] = now
        if self.idle is None:
            self._taps.append(key)
        else:
            self._unseen.add(key)

    def lean(self, key: str, depth: float) -> None:
        self._depths[key] = depth

    def release(self, key: str) -> None:
        self._held.pop(key, None)
        depth = self._depths.pop(key, 1.0)
        if key in self._unseen:
            self._unseen.remove(key)
            if depth == 1:  # a stick that only brushed past is no tap
                self._taps.append(key)

    @property
    def held(self) -> dict[int, float]:
        """How far each held key's action is pressed, oldest first."""
        return {self.actions[key]: self._depths.get(key, 1.0) for key in self._held}

    def release_all(self) -> None:
        """For when the releases will not be heard. A press that no step has seen still counts."""
        for key in list(self._held):
            self.release(key)

    @property
    def waiting(self) -> bool:
        """Whether a tap has yet to become a step."""
        return bool(self._taps)

    @property
    def at_rest(self) -> bool:
        """Whether no step will come without another press."""
        return self.idle is None and not self._taps and not self._held

    def forget(self) -> None:
        """Ignore every key until it is pressed again."""
        self._held.clear()
        self._unseen.clear()
        self._taps.clear()

    def take_action(self, now: float) -> int | None:
        """The action for one step: the oldest waiting tap, else the newest held key, else `idle`."""
        if self._taps:
            return self.actions[self._taps.popleft()]
        self._unseen.clear()
        if not self._held:
            return self.idle
        key, since = next(reversed(self._held.items()))
        return None if self.idle is None and now - since < REPEAT_DELAY else self.actions[key]
