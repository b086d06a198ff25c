"""A growing set of states, numbered in order of arrival, and the step from one level of a lookahead to the next."""

import numpy as np

from rhirl_gym.compiled import kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_NO_SLOTS = np.zeros(0, np.int32)


class Nodes:
    """Two arrivals are one node if both their states and their tags are equal, until `stop_merging`."""

    def __init__(self, size: int, capacity: int, merges: bool = True) -> None:
        self.states, self.tags, self.count = np.empty((capacity, size)), np.empty(capacity, np.int32), 0
        self._slots = np.zeros(2 << capacity.bit_length(), np.int32) if merges else _NO_SLOTS

    def stop_merging(self) -> None:
        self._slots = _NO_SLOTS

    def add(self, states: np.ndarray, tags: np.ndarray) -> np.ndarray:
        """The node numbers [N] of states [N, D] with tags [N], new or old."""
        if self.count + len(states) > len(self.tags):
            self._make_room(len(states))
        numbers = np.empty(len(states), np.int32)
        self.count = _add(self._slots, self.states, self.tags, self.count, states, tags, numbers)
        return numbers

    def find(self, states: np.ndarray) -> np.ndarray:
        """The node numbers [N] of states [N, D] with tag 0; -1 where there is none."""
        numbers, tags = np.empty(len(states), np.int32), np.zeros(len(states), np.int32)
        _look_up(self._slots, self.states, self.tags, self.count, states, tags, numbers, False)
        return numbers

    def descend(
        self, first: int, states: np.ndarray, terminated: np.ndarray, children: np.ndarray, past_endings: bool
    ) -> int:
        """Add the outcomes [M, D] of the open nodes from `first` on, and write their rows of `children` [E, A, K].

        Return how many of the new nodes are open.
        """
        if self.count + len(states) > len(self.tags):
            self._make_room(len(states))
        self.count, n_open = _descend(
            self._slots, self.states, self.tags, first, self.count, states, terminated, children, past_endings
        )
        return n_open

    def _make_room(self, more: int) -> None:
        states, tags = self.states[: self.count], self.tags[: self.count]
        Nodes.__init__(self, states.shape[1], max(self.count + more, 2 * len(self.tags)), len(self._slots) > 0)
        self.add(states, tags)


@kernel
def _descend(
    slots: np.ndarray,
    states: np.ndarray,
    tags: np.ndarray,
    first: int,
    count: int,
    arrivals: np.ndarray,
    terminated: np.ndarray,
    children: np.ndarray,
    past_endings: bool,
) -> tuple[int, int]:
    """An outcome is in its parent's group. A parent that is not open has none, and node 0 stands in for them."""
    fan, edges = np.uint64(children.shape[1] * children.shape[2]), children.reshape(-1)
    arrival_tags, numbers, row = np.empty(len(arrivals), np.int32), np.empty(len(arrivals), np.int32), np.uint64(0)
    for node in range(first, count):
        if past_endings or not tags[node] & 1:
            for i in range(row, row + fan):
                arrival_tags[i] = tags[node] & ~1 | terminated[i]
            row += fan
    total, row = _add(slots, states, tags, count, arrivals, arrival_tags, numbers), np.uint64(0)
    for node in range(first, count):
        is_open = past_endings or not tags[node] & 1
        for i in range(fan):
            edges[np.uint64(node) * fan + i] = numbers[row + i] if is_open else 0
        row += fan if is_open else np.uint64(0)
    n_open = 0
    for tag in tags[count:total]:
        n_open += past_endings | (tag & 1 == 0)
    return total, n_open


@kernel
def _add(
    slots: np.ndarray,
    states: np.ndarray,
    tags: np.ndarray,
    count: int,
    arrivals: np.ndarray,
    arrival_tags: np.ndarray,
    numbers: np.ndarray,
) -> int:
    """Write each arrival's node to `numbers`, and return the new count of nodes. Without `slots`, all are new."""
    values, spare, finite = arrivals.reshape(-1), states[count:].reshape(-1), True
    for i in range(len(values)):
        spare[i] = values[i]
        finite &= abs(values[i]) < np.inf
    if not finite:
        raise ValueError("the model gave a state that is not finite")
    if len(slots):
        return _look_up(slots, states, tags, count, arrivals, arrival_tags, numbers, True)
    for i in range(len(arrivals)):
        numbers[i], tags[np.uint64(count + i)] = count + i, arrival_tags[i]
    return count + len(arrivals)


@kernel
def _look_up(
    slots: np.ndarray,
    states: np.ndarray,
    tags: np.ndarray,
    count: int,
    arrivals: np.ndarray,
    arrival_tags: np.ndarray,
    numbers: np.ndarray,
    add: bool,
) -> int:
    """`slots` is an open-addressed hash table of node numbers plus one, whose length is a power of two.

    Unless `add`, a stranger gets -1.
    """
    size, mask = states.shape[1], np.uint64(len(slots) - 1)
    for i in range(len(arrivals)):  # every hash first, so that the look-ups do not wait for them
        key = np.uint64(arrival_tags[i])
        for d in range(size):
            key = (key ^ np.float64(arrivals[i, d] + 0.0).view(np.uint64)) * _MIXER  # adding 0.0 turns -0.0 into 0.0
            key ^= key >> np.uint64(32)
        numbers[i] = (key * _MIXER >> np.uint64(32)) & mask
    for i in range(len(arrivals)):
        slot = np.uint64(numbers[i])
        node = slots[slot] - 1
        while node >= 0:
            same = tags[node] == arrival_tags[i]
            for d in range(size):
                same = same and states[node, d] == arrivals[i, d]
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
