"""A growing set of distinct states, numbered in order of arrival."""

import numpy as np

from rhirl_gym.compiled import kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _number(
    slots: np.ndarray,
    states: np.ndarray,
    tags: np.ndarray,
    count: int,
    arrivals: np.ndarray,
    arrival_tags: np.ndarray,
    numbers: np.ndarray,
    add: bool,
) -> int:
    """Write each arrival's node to `numbers`, and return the new count of nodes. Unless `add`, a stranger gets -1.

    `slots` is an open-addressed hash table of node numbers plus one, whose length is a power of two.
    """
    size, mask = states.shape[1], np.uint64(len(slots) - 1)
    for i in range(len(arrivals)):
        key = np.uint64(arrival_tags[i])
        for d in range(size):
            if not np.isfinite(arrivals[i, d]):
                raise ValueError("the model gave a state that is not finite")
            key = (key ^ np.float64(arrivals[i, d] + 0.0).view(np.uint64)) * _MIXER  # adding 0.0 turns -0.0 into 0.0
            key ^= key >> np.uint64(32)
        slot = (key * _MIXER >> np.uint64(32)) & mask
        node = slots[slot] - 1
        while node >= 0:
            same = tags[node] == arrival_tags[i]
            for d in range(size):
                same &= states[node, d] == arrivals[i, d]
            if same:
                break
            slot = (slot + np.uint64(1)) & mask
            node = slots[slot] - 1
        if node < 0 and add:
            node, count = count, count + 1
            slots[slot], tags[node] = count, arrival_tags[i]
            for d in range(size):
                states[node, d] = arrivals[i, d]
        numbers[i] = node
    return count


class Nodes:
    """Two arrivals are one node if both their states and their tags are equal."""

    def __init__(self, size: int, capacity: int) -> None:
        self._allocate(size, capacity)

    def add(self, states: np.ndarray, tags: np.ndarray) -> np.ndarray:
        """The node numbers [N] of states [N, D] with tags [N], new or old."""
        if (needed := self.count + len(states)) > len(self.tags):
            kept = self.states[: self.count], self.tags[: self.count]
            self._allocate(states.shape[1], max(needed, 2 * len(self.tags)))
            self.add(*kept)
        numbers = np.empty(len(states), np.int32)
        self.count: int = _number(self._slots, self.states, self.tags, self.count, states, tags, numbers, True)
        return numbers

    def find(self, states: np.ndarray) -> np.ndarray:
        """The node numbers [N] of states [N, D] with tag 0; -1 where there is none."""
        numbers, tags = np.empty(len(states), np.int32), np.zeros(len(states), np.int32)
        _number(self._slots, self.states, self.tags, self.count, states, tags, numbers, False)
        return numbers

    def _allocate(self, size: int, capacity: int) -> None:
        self.states, self.tags, self.count = np.empty((capacity, size)), np.empty(capacity, np.int32), 0
        self._slots = np.zeros(2 << capacity.bit_length(), np.int32)
