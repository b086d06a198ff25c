"""A trained network and the reward that it serves, as plain arrays that act without torch."""

from dataclasses import dataclass

import numpy as np

from rhirl_gym.arrays import Arrays
from rhirl_gym.learning.amortised import reward
from rhirl_gym.learning.amortised.lanes import NOISES
from rhirl_gym.learning.amortised.track import Track
from rhirl_gym.learning.explaining import Influence
from rhirl_gym.spaces import Spaces


@dataclass(frozen=True)
class Network:
    """Its field names are part of the file format. Tracker's first files hold only the first two."""

    track: Track
    layers: Arrays
    weights: np.ndarray | None = None
    """[D] Of the reward."""
    effects: np.ndarray | None = None
    """[D] The share of the lookahead's choices that change without each weight."""

    def gaussian(self, spaces: Spaces, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean action [N, K] in states [N, D], and as its spread the noise that it practised under."""
        assert spaces.ranges
        middle, reach = spaces.ranges.frame
        return middle + reach * act(self.layers, self.track.standard(states)), reach * NOISES.mean()

    def rewards(self, states: np.ndarray) -> np.ndarray:
        """[N] for arriving in states [N, D], each measured from the demonstrated state that is nearest to it."""
        parts = np.array_split(arrivals := self.track.standard(states), len(arrivals) // 1000 + 1)
        nearest = np.concatenate([self.track.nearest(part) for part in parts])
        return -reward.costs(self.weights, arrivals - self.track.states[nearest, 0])

    def influences(self, variables: dict[str, str]) -> list[Influence]:
        """Of the state's `variables`, which are names with their everyday words. The greatest effect comes first."""
        assert self.weights is not None and self.effects is not None
        parts = zip(variables.items(), self.weights.tolist(), self.effects.tolist(), strict=True)
        found = [
            Influence(name, f"follows the demonstrated {words}", [column], weight, effect)
            for column, ((name, words), weight, effect) in enumerate(parts)
        ]
        return sorted(found, key=lambda each: -each.effect)

    def checked(self, spaces: Spaces) -> "Network":
        if not spaces.ranges or self.gaussian(spaces, np.zeros((1, spaces.size)))[0].shape != (1, spaces.ranges.size):
            raise ValueError("its network does not fit this environment")
        return self


def act(layers: Arrays, states: np.ndarray) -> np.ndarray:
    """Actions [N, K] that span -1 to 1, in standardised states [N, D], whose far values are drawn in."""
    signal = 4 * np.arcsinh(states / 4)
    for depth in range(len(layers)):
        signal = signal * (1 + np.tanh(signal / 2)) / 2 if depth else signal  # SiLU
        signal = signal @ layers[f"layer{depth}"][:-1] + layers[f"layer{depth}"][-1]
    return np.tanh(signal)
