"""The demonstrations as a track to follow."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rhirl_gym.arrays import spread_of, subsample
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.spaces.ranges import Ranges

HORIZONS = 5, 10, 20, 50
REACH = 0.4
"""How far a trip to an ending must move within the horizon. A slow one needs a longer horizon."""
CLOSING = 5
"""The steps by which an ending is judged."""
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
    abruptness: float = math.inf
    """Of the most abrupt of those endings."""
    gaits: np.ndarray | None = None
    """[G, 3, D] The `gait` of each demonstration that carried on."""
    shares: np.ndarray | None = None
    """[D] The demonstrations' own spread as a share of the frame's, which other starts may have widened."""

    @classmethod
    def of(cls, demos: Demos, ranges: Ranges, least_spread: np.ndarray | float = 0.0) -> "Track":
        """With the shortest horizon that will do."""
        for horizon in HORIZONS:
            track = cls._with(horizon, demos, ranges, least_spread)
            if not track.ends or np.median(track.reaches) >= REACH:
                break
        return track

    @classmethod
    def _with(cls, horizon: int, demos: Demos, ranges: Ranges, least_spread: np.ndarray | float) -> "Track":
        frame = np.array([demos.states.mean(axis=0), np.maximum(spread := spread_of(demos.states), least_spread)])
        states, actions, ended, gaits = [], [], [], []
        for episode in (episode for episode in demos if len(episode.observations) > 1):
            path, (middle, reach) = (episode.observations - frame[0]) / frame[1], ranges.frame
            anchors = len(path) - 1 if episode.terminated else max(len(path) - horizon, 1)
            times = np.add.outer(np.arange(anchors), np.arange(horizon + 1))
            states.append(path.astype(np.float32)[times.clip(max=len(path) - 1)])
            actions.append((episode.actions[times[:, :-1].clip(max=len(path) - 2)] - middle) / reach)
            if episode.terminated:
                ended.append(path)
            elif len(path) > 4 * horizon and not episode.fragment:
                gaits.append(gait(path))
        if not states:
            raise ValueError("expected at least one step with the observation that followed it")
        ahead, taken = (subsample(np.concatenate(part), MOST_ANCHORS).astype(np.float32) for part in (states, actions))
        strides = spread_of(ahead[:, 1] - ahead[:, 0]).clip(1e-3)
        endings = np.reshape([path[-1] for path in ended], (-1, len(strides)))
        abruptness = max((_abruptness(path, strides) for path in ended), default=0.0)
        lengths, kept = np.array([len(episode) for episode in demos]), np.array(gaits) if gaits else None
        return cls(frame, strides, ahead, taken, endings, lengths, abruptness, kept, spread / frame[1])

    @property
    def horizon(self) -> int:
        return self.actions.shape[1]

    @property
    def ends(self) -> bool:
        """Whether the lesson is to reach an ending."""
        return 2 * len(self.endings) > len(self.lengths)

    @cached_property
    def weights(self) -> np.ndarray:
        """[D] Of each variable in a distance. A smooth one, such as a position, counts for more than a rough one."""
        smoothness = self._shares / self.strides
        return np.sqrt(smoothness / smoothness.sum()).astype(np.float32)

    @cached_property
    def reaches(self) -> np.ndarray:
        """[M] How far the track goes from each anchor within the horizon."""
        return np.linalg.norm((self.states[:, -1] - self.states[:, 0]) * self.weights, axis=1)

    @cached_property
    def switches(self) -> np.ndarray:
        """[D] Whether each variable takes just two values, as a contact does."""
        return np.array([len(np.unique(column)) == 2 for column in self.states[:, 0].T])

    @cached_property
    def aims(self) -> tuple[np.ndarray, np.ndarray]:
        """The states [M, H, D] to make for from each anchor, and the actions [M, H, K]. They wait at a switch.

        A model smooths an impact away. Aiming past one, a policy would do the ground's work itself, and hover.
        """
        modes = self.states[..., self.switches]
        unswitched = (modes == modes[:, :1]).all(axis=2).cumprod(axis=1).sum(axis=1, keepdims=True)
        rows, depths = np.arange(len(modes))[:, None], np.arange(self.horizon + 1).clip(max=unswitched - 1)
        return self.states[rows, depths[:, 1:]], self.actions[rows, depths[:, :-1]]

    @cached_property
    def _shares(self) -> np.ndarray:
        return np.ones_like(self.strides) if self.shares is None else self.shares.astype(np.float32)

    def nearest(self, states: np.ndarray) -> np.ndarray:
        """The anchor [N] of each of states [N, D]. A variable that the starts scatter says little about the phase."""
        return self.distances(states * self._shares, self.states[:, 0] * self._shares).argmin(axis=1)

    def standard(self, states: np.ndarray) -> np.ndarray:
        return ((states - self.frame[0]) / self.frame[1]).astype(np.float32)

    def distances(self, states: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
        """From each of states [N, D] to each of `others` [M, D], which are by default the anchors: [N, M]."""
        first, second = states * self.weights, (self.states[:, 0] if others is None else others) * self.weights
        return np.sqrt(np.maximum((first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T, 0))

    def other_passes(self, anchors: np.ndarray) -> np.ndarray:
        """For each of anchors [N], the nearest one on another pass, in a later stride or another demonstration.

        Where the track never comes back as near as it goes in H steps, it is the anchor itself.
        """
        distances = self.distances(self.states[anchors, 0])
        distances[np.abs(anchors[:, None] - np.arange(len(self.states))) <= 2 * self.horizon] = np.inf
        return np.where(distances.min(axis=1) < self.reaches[anchors], distances.argmin(axis=1), anchors)

    def crashes(self, path: np.ndarray) -> bool:
        """Whether a path [T, D] ends far more abruptly than the demonstrations, as a crash does beside a landing."""
        return _abruptness(path, self.strides) > 2 * self.abruptness + 0.5

    def ending_cost(self, path: np.ndarray) -> float:
        """The cost of every step after a path [T, D] ends. A good ending costs less than lingering in its place."""
        distance = float(self.distances(path[-1:], self.endings).min(initial=2 * FAR))
        return FAR if self.crashes(path) else distance / 2


def gait(path: np.ndarray) -> np.ndarray:
    """[3, D] Each variable's mean, spread and mean step, over the later half of a path [T, D]."""
    later = path[(len(path) - 1) // 2 :]
    return np.array([later.mean(axis=0), later.std(axis=0), np.abs(np.diff(later, axis=0)).mean(axis=0)])


def _abruptness(path: np.ndarray, strides: np.ndarray) -> float:
    """How fast the median variable moves in the closing steps of a path [T, D], in strides [D]."""
    return float(np.median(np.abs(np.diff(path[-CLOSING - 1 :], axis=0)).mean(axis=0) / strides))
