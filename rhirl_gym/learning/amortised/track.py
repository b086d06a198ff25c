"""The demonstrations as a track to follow, and how far an episode strays from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rhirl_gym.arrays import spread_of, subsample
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.spaces.ranges import Ranges

HORIZON = 5
FAR = 2.0
"""The distance at which the track is lost. Two demonstrated states, drawn at random, are about 1.4 apart."""
MOST_ANCHORS = 3000


@dataclass(frozen=True)
class Track:
    """Its states are standardised, and its actions span -1 to 1."""

    frame: np.ndarray
    """[2, D] The mean and the spread of the demonstrated states."""
    strides: np.ndarray
    """[D] The spread of a step."""
    states: np.ndarray
    """[M, H + 1, D] M anchors, each with the states that followed it."""
    actions: np.ndarray
    """[M, H, K]"""
    endings: np.ndarray
    """[E, D] Where demonstrations ended, if any did."""
    lengths: np.ndarray
    """[L] Of each demonstration."""

    @classmethod
    def of(cls, demos: Demos, ranges: Ranges) -> "Track":
        frame = np.array([demos.states.mean(axis=0), spread_of(demos.states)])
        states, actions, endings = [], [], []
        for episode in (episode for episode in demos if len(episode.observations) > 1):
            path, (middle, reach) = (episode.observations - frame[0]) / frame[1], ranges.frame
            anchors = len(path) - 1 if episode.terminated else max(len(path) - HORIZON, 1)
            times = np.add.outer(np.arange(anchors), np.arange(HORIZON + 1))
            states.append(path[times.clip(max=len(path) - 1)])
            actions.append((episode.actions[times[:, :-1].clip(max=len(path) - 2)] - middle) / reach)
            endings += [path[-1]] * episode.terminated
        if not states:
            raise ValueError("expected at least one step with the observation that followed it")
        ahead, taken = (np.float32(subsample(np.concatenate(part), MOST_ANCHORS)) for part in (states, actions))
        strides = spread_of(ahead[:, 1] - ahead[:, 0]).clip(1e-3)  # type: ignore[index]
        lengths = np.array([len(episode) for episode in demos])
        return cls(frame, strides, ahead, taken, np.reshape(endings, (-1, len(strides))), lengths)  # type: ignore[arg-type]

    @cached_property
    def weights(self) -> np.ndarray:
        """[D] Of each variable in a distance. A smooth one, such as a position, counts for more than a rough one."""
        return np.sqrt((1 / self.strides) / (1 / self.strides).sum()).astype(np.float32)

    def standard(self, states: np.ndarray) -> np.ndarray:
        return ((states - self.frame[0]) / self.frame[1]).astype(np.float32)

    def distances(self, states: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
        """From each of states [N, D] to each of `others` [M, D], which are by default the anchors: [N, M]."""
        first, second = states * self.weights, (self.states[:, 0] if others is None else others) * self.weights
        return np.sqrt(np.maximum((first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T, 0))

    def ending_costs(self, states: np.ndarray) -> np.ndarray:
        """[N] The cost of every step after an ending in states [N, D]: how unlike a demonstrated one it is."""
        return self.distances(states, self.endings).min(axis=1, initial=FAR)

    def judge(self, path: np.ndarray, terminated: bool, length: int) -> tuple[float, bool]:
        """The cost of an episode [T, D] that had `length` steps to run, and whether it did what was demonstrated.

        It must stay near the track, go where most of the track goes, and end only as the demonstrations do.
        """
        distances, ending = self.distances(subsample(path, 1000)), float(self.ending_costs(path[-1:])[0])
        straying, coverage = float(np.median(distances.min(axis=1))), float(np.median(distances.min(axis=0)))
        finished = ending < FAR / 2 if terminated else 2 * len(self.endings) <= len(self.lengths)
        unlived = (1 - len(path) / length) * terminated
        cost = straying + coverage + (0 if finished else 1 + unlived * FAR)
        return cost, finished and max(straying, coverage) < FAR / 3
