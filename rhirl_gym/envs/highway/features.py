"""The highway's features, which are Abbeel and Ng's."""

import numpy as np

from rhirl_gym.envs.highway.dynamics import FAR, GAP, LANES, PASSED, Highway, lanes_of
from rhirl_gym.rewards.features import FeatureSet

_LENGTHS = np.arange(int(FAR) + 1, int(PASSED))
"""Whole car lengths between our bumper and the other car's, rounded up: from -7 to 2, where 0 is a collision."""


def _indicators(states: np.ndarray) -> np.ndarray:
    """Five for where the car is, then ten for the gap, of which none is on while no car is in sight [N, 15]."""
    lanes, lengths = lanes_of(states)[:, None], np.trunc(states[:, GAP, None])
    return np.hstack([lanes == np.arange(len(LANES)), lengths == _LENGTHS], dtype=float)


def feature_sets(highway: Highway) -> dict[str, FeatureSet]:
    gaps = [f"car {abs(gap)} {'ahead' if gap < 0 else 'behind'}" if gap else "collision" for gap in _LENGTHS]
    return dict.fromkeys(("default", "paper"), FeatureSet(_indicators, (*LANES, *gaps), highway.as_states))
