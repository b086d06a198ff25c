"""The highway's rules, after Abbeel and Ng (2004).

All the traffic keeps one speed, so seen from the traffic the road is a fixed ring with parked cars. That makes the
model finite: a planner solves all of it at once, and any lookahead stays as narrow as the road.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rhirl_gym import checks
from rhirl_gym.compiled import kernel
from rhirl_gym.envs.domain import DeterministicDomain, PaperSettings, Payoffs
from rhirl_gym.envs.scene import Scene
from rhirl_gym.rewards.features import FeatureSet

LANES = ("off road left", "left lane", "middle lane", "right lane", "off road right")
OFF_LEFT, LEFT, MIDDLE, RIGHT, OFF_RIGHT = range(5)
GAP, Y, VY, LEFT_GAP, MIDDLE_GAP, RIGHT_GAP, X = range(7)
LANE_WIDTH = 3  # metres, of which a step crosses one
CAR_METRES = 5

# Distances along the road are in car lengths.
RING = 400
GAIN = 0.25
"""On the traffic in a step, which is 25 m/s against 12.5 for a tenth of a second."""
FAR, PASSED = -8.0, 3.0
"""A car is in sight while the gap, our place less its, is between these. With none in sight the gap is FAR."""
HEADWAY = 6
"""The least distance between two cars of one lane."""
MAX_DENSITY = 30


@kernel
def _advance(
    world: np.ndarray,
    states: np.ndarray,
    actions: np.ndarray,
    next_states: np.ndarray,
    terminated: np.ndarray,
    obstacle: np.ndarray,
) -> None:
    for i in range(len(states)):
        if not OFF_LEFT <= actions[i] <= OFF_RIGHT:
            raise ValueError("the highway's actions are 0 to 4")
        y, vy = round(states[i, Y]), round(states[i, VY])
        lane, touching = _lane(y), abs(states[i, GAP]) < 1
        if y % LANE_WIDTH == 0:  # a change of lane, once begun, is finished
            vy = np.sign(lane - actions[i])
        y += vy
        place = (round(states[i, X] / GAIN) + 1) % len(world)
        gap = world[place, _lane(y)]
        next_states[i, GAP], next_states[i, Y], next_states[i, X] = gap, y, place * GAIN
        next_states[i, VY] = vy if y % LANE_WIDTH else 0
        for k in range(3):
            next_states[i, LEFT_GAP + k] = world[place, LEFT + k]
        terminated[i], obstacle[i] = False, abs(gap) < 1 and not (touching and _lane(y) == lane)


@kernel
def _lane(y: int) -> int:
    return min(max(MIDDLE - (y + LANE_WIDTH // 2) // LANE_WIDTH, OFF_LEFT), OFF_RIGHT)


def lanes_of(states: np.ndarray) -> np.ndarray:
    """Which of `LANES` [...] each of states [..., D] is nearest to."""
    return (MIDDLE - np.rint(states[..., Y] / LANE_WIDTH)).clip(OFF_LEFT, OFF_RIGHT).astype(int)


class Highway(DeterministicDomain):
    """Overtake slower traffic on three lanes. The car cannot brake, and nothing ends a drive.

    `density` is in cars a kilometre in each lane, and `traffic_seed` places them.
    """

    state_names = ("gap", "y", "vy", "left gap", "middle gap", "right gap", "x")
    action_names = LANES
    n_actions = 5
    has_goal = False
    payoffs = Payoffs(ending=0.0, obstacle=-1.0, otherwise=0.0)
    default_horizon = 12
    landmarks = ("density", "traffic_seed")
    advance = staticmethod(_advance)

    def __init__(self, density: float = 8.0, traffic_seed: int = 0) -> None:
        self.density = checks.number("density", density, 0, MAX_DENSITY)
        self.settings = {"density": self.density, "traffic_seed": checks.whole("traffic_seed", traffic_seed)}
        rng, count = np.random.default_rng(traffic_seed), round(self.density * RING * CAR_METRES / 1000)
        self.cars = np.array([_lane_of_cars(count, rng) for _ in range(3)])
        """[3, C] The x of the cars in the left, middle and right lanes."""
        self.world = np.column_stack([_gaps(cars) for cars in (np.empty(0), *self.cars, np.empty(0))])
        edge = 2 * LANE_WIDTH
        self.low = np.array([FAR, -edge, -1, FAR, FAR, FAR, 0])
        self.high = np.array([PASSED, edge, 1, PASSED, PASSED, PASSED, RING - GAIN])

    def state_at(self, x: ArrayLike, y: ArrayLike, vy: ArrayLike = 0) -> np.ndarray:
        """The states [..., D] nearest to these places, with the gaps that the traffic leaves there."""
        places = np.rint(np.divide(x, GAIN)).astype(int) % len(self.world)
        places, y, vy = np.broadcast_arrays(places, np.rint(y).astype(int), np.rint(vy).astype(int))
        states = np.empty((*places.shape, len(self.state_names)))
        states[..., X], states[..., Y], states[..., VY] = places * GAIN, y, vy
        states[..., LEFT_GAP:X] = self.world[places, LEFT:OFF_RIGHT]
        states[..., GAP] = self.world[places, lanes_of(states)]
        return states

    @cached_property
    def states(self) -> np.ndarray:
        """Every state [S, D]. The furthest come first, so that one sweep carries values all the way back."""
        ys = range(-2 * LANE_WIDTH, 2 * LANE_WIDTH + 1)
        y, vy = np.transpose([(y, vy) for y in ys for vy in ((-1, 1) if y % LANE_WIDTH else (0,))])
        return self.state_at(np.arange(0, RING, GAIN)[::-1, None], y, vy).reshape(-1, len(self.state_names))

    def starts(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Anywhere in one of the three lanes, with room to avoid the next car."""
        gaps = self.world[:, LEFT:OFF_RIGHT]
        places, lanes = rng.choice(np.argwhere((gaps <= -3) | (gaps >= 1)), count).T
        return self.state_at(places * GAIN, (MIDDLE - LEFT - lanes) * LANE_WIDTH)

    def checked_start(self, state: ArrayLike) -> np.ndarray:
        """The gaps follow from x and y, so they are filled in whatever was given."""
        start = super().checked_start(state)
        start = self.state_at(start[X], start[Y], start[VY])
        if bool(start[VY]) != bool(start[Y] % LANE_WIDTH):
            raise ValueError(
                f"the state's vy must be 0 in the centre of a lane, where y is a multiple of {LANE_WIDTH}, and 1 or -1 "
                f"between lanes; got y={start[Y]:g} and vy={start[VY]:g}"
            )
        return start

    def feature_sets(self) -> dict[str, FeatureSet]:
        from rhirl_gym.envs.highway.features import feature_sets

        return feature_sets(self)

    def scene(self) -> Scene:
        from rhirl_gym.envs.highway.drawing import HighwayScene

        return HighwayScene(self)

    def paper_settings(self, horizon: int) -> PaperSettings:
        """MacGlashan and Littman had no highway, so these settings for their recipe are ours."""
        return PaperSettings(beta=1, gamma=1, learning_rate=1e-3, steps=300)


def _lane_of_cars(count: int, rng: np.random.Generator) -> np.ndarray:
    """Random places [count] on the ring, at least `HEADWAY` apart."""
    slack = np.sort(rng.integers(int((RING - count * HEADWAY) / GAIN), size=count)) * GAIN
    return (slack + HEADWAY * np.arange(count) + rng.integers(RING)) % RING


def _gaps(cars: np.ndarray) -> np.ndarray:
    """The gap to the nearest of `cars` that is in sight, from each place on the ring."""
    gaps = (np.arange(0, RING, GAIN)[:, None] - cars - FAR) % RING + FAR
    gaps = np.column_stack([np.where(gaps < PASSED, gaps, FAR), np.full(len(gaps), FAR)])
    return gaps[np.arange(len(gaps)), np.abs(gaps).argmin(axis=1)]
