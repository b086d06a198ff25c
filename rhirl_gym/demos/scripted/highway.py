"""Scripted drivers in Abbeel and Ng's five styles."""

import numpy as np

from rhirl_gym.demos.scripted.script import Script
from rhirl_gym.envs.highway.dynamics import (
    FAR,
    LEFT,
    LEFT_GAP,
    MIDDLE,
    OFF_LEFT,
    OFF_RIGHT,
    RIGHT,
    Highway,
    X,
    lanes_of,
)


class HighwayScript(Script):
    """Follows rules of thumb about the gaps in the observation. It has no reward, and does not plan."""

    styles = ("nice", "nasty", "right_lane_nice", "right_lane_nasty", "middle_lane")
    episodes = 1

    def __init__(self, domain: Highway, style: str, rng: np.random.Generator) -> None:
        super().__init__(domain, style, rng)
        self.notice = rng.uniform(2.5, 3.5)
        """The gap, in car lengths, at which this driver reacts to a car ahead."""

    def act(self, state: np.ndarray) -> int:
        lane, gaps = int(lanes_of(state)), np.array([FAR, *state[LEFT_GAP:X], FAR])
        taken = (-self.notice < gaps) & (gaps < 1)
        match self.style:
            case "nice":
                return _first_free(lane, gaps, self.notice)
            case "nasty":
                return _next_victim(gaps)
            case "right_lane_nice":
                return OFF_RIGHT if taken[RIGHT] else RIGHT
            case "right_lane_nasty":
                return RIGHT if taken[RIGHT] else OFF_RIGHT
        return MIDDLE


def _first_free(lane: int, gaps: np.ndarray, room: float) -> int:
    """The best lane with `room` ahead that it can reach without touching a car; if boxed in, the roomiest."""
    ahead = np.where(gaps < 1, -gaps, -FAR)
    reachable = [
        wanted
        for wanted in (RIGHT, MIDDLE, LEFT, OFF_RIGHT, OFF_LEFT)
        if (ahead[min(lane, wanted) + 1 : max(lane, wanted)] > 2.5).all()
    ]
    return max(reachable, key=lambda wanted: min(ahead[wanted], room))


def _next_victim(gaps: np.ndarray) -> int:
    """The lane of the nearest car that it has not yet passed. With none in sight, it waits in the middle."""
    ahead = np.where(gaps < 0.5, gaps, FAR)
    return int(ahead.argmax()) if ahead.max() > FAR else MIDDLE
