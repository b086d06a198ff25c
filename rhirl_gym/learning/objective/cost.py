"""The lesson, as a cost that any rollout can be given."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rhirl_gym.learning.objective.distances import ALIKE, FAR, chamfer, nearest
from rhirl_gym.learning.objective.endings import LONGEST, GoodEndings
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.rollouts.playing import OWN_STEP_LIMIT
from rhirl_gym.rollouts.record import Rollouts

FINALES = "reach", "stay", "survive"
TASKS = *FINALES, "route"

# The most that a rollout pays, where taking as long as the demonstrations costs 1:
FAILURE = 5.0  # for not finishing as they did, and again for skipping the route
STRAYING = 2.0  # for visiting states unlike theirs
MISSING = 3.0  # for not passing where they did, and again for closing unlike them
AVOIDED = 2.0  # for triggering what they avoided
LONE = 0.3
"""What the style of a single way to an ending counts for, since much of it is noise."""


class Verdict(NamedTuple):
    """On L rollouts."""

    costs: np.ndarray
    finished: np.ndarray
    """[L] Whether each finished as the demonstrations did."""
    progress: np.ndarray
    """[L] The share of the route that it passed; 1 where there is none."""

    @property
    def matches(self) -> np.ndarray:
        return self.finished & (self.progress == 1)


@dataclass(frozen=True)
class Objective:
    """What the demonstrations were for. All but the route is in the features' terms, so it follows a changed world."""

    finale: str
    """How an episode should finish: "reach" an ending or a place, "stay" at a place, or "survive"."""
    ends: bool
    """Whether the demonstrations reached an ending."""
    lengths: np.ndarray
    """[2] The mean and the greatest number of steps."""
    visited: np.ndarray
    """[V, C] The coordinates of demonstrated states. Features that have no coordinates stand in for them."""
    spread: np.ndarray
    """[C] Their standard deviations."""
    finals: np.ndarray
    """[W, C] Where the demonstrations stopped, or stayed."""
    tolerance: np.ndarray
    """[C] How near to those counts as there; infinity for a coordinate that does not make a place."""
    aversions: np.ndarray
    """[F] For each feature that is 0 or 1, how strongly the demonstrator avoided it."""
    fell: bool = False
    """Whether the demonstrations were failed tries to survive, which are to be outdone and not copied."""
    by_chance: bool = False
    """Whether random actions do the lesson as well, so that trying a policy says nothing of it."""
    endings: GoodEndings | None = None
    """If None, any ending will do if `ends`, and otherwise none will."""
    route: Route | None = None

    @property
    def task(self) -> str:
        return "route" if self.route else self.finale

    @property
    def paced(self) -> bool:
        """Whether it is better to finish sooner."""
        return self.finale == "reach" or self.endings is not None

    def within(self, dynamics: Dynamics) -> "Objective":
        """For a changed world. In a finite one, a waypoint that can no longer be walked through is dropped."""
        if not (route := self.route) or dynamics.states is None:
            return self
        next_states, terminated, _ = dynamics.outcomes(*dynamics.every_action(dynamics.states))
        passable = set(map(tuple, next_states[~terminated].tolist()))
        kept = np.array([tuple(point) in passable for point in route.path.tolist()])
        if not (count := kept[route.waypoints].sum()):
            return self
        return replace(self, route=replace(route, path=route.path[kept], waypoints=np.arange(count), done=int(count)))

    def whole_episode(self, env_limit: int | None) -> int:
        """The most steps that any rollout is given."""
        return min(env_limit or OWN_STEP_LIMIT, max(OWN_STEP_LIMIT, 3 * int(self.lengths[1])))

    def step_limits(self, env_limit: int | None) -> tuple[int, int]:
        """How long a rollout of rehearsal may last at first, and at most."""
        (mean, longest), most = self.lengths.astype(int).tolist(), self.whole_episode(env_limit)
        if self.ends:
            return min(max(mean * (2 if self.route else 1), 100), most), most
        wanted = LONGEST if self.fell else 3 * longest if self.paced else longest
        wanted = 2 * int(self.route.lap_steps) if self.route and self.route.lap_steps else wanted
        return (min(max(wanted, 100), most),) * 2

    def step_costs(self, columns: np.ndarray, terminated: np.ndarray) -> np.ndarray:
        """From 0 to 1, for arriving at features [N, F]: how far that is from where the demonstrations finished."""
        well = self.endings.holds(columns) if self.endings else self.ends
        away = 1.0 if self.ends else nearest(columns, self.finals, FAR * self.tolerance)
        return np.where(terminated, np.where(well, 0.0, 1.0), away)

    def judge(self, features: FeatureSet, hurry: bool, rollouts: Rollouts) -> Verdict:
        """cost = aversions + style (a Chamfer distance) + the route + the finale + time."""
        columns, steps, times = features(rollouts.visits), rollouts.steps, rollouts.times
        costs = np.minimum(AVOIDED, rollouts.totals(columns[:, : len(self.aversions)] @ self.aversions))
        route, progress, in_style = self.route, np.ones(len(steps)), np.ones(len(steps), bool)
        if route:
            progress, strayed, missed = route.measure(rollouts)
            costs += FAILURE * (1 - progress) + STRAYING * strayed + MISSING * missed
        elif len(self.spread) and not (hurry and self.ends):
            strayed, missed = chamfer(columns, rollouts.lanes, len(steps), self.visited, self.spread)
            strayed = rollouts.totals(strayed) / steps
            style = STRAYING * strayed + MISSING * missed.mean(axis=1) * (not self.fell)
            costs += style * (LONE if len(self.finals) == 1 and self.ends else 1)
            in_style = strayed < ALIKE

        well = np.full(len(steps), self.ends)  # whether an ending, should there be one, is a good one
        if self.endings:
            mismatch = self.endings.mismatch(rollouts, features)
            roughly = self.endings.mismatch(rollouts, features, FAR)  # tells a near miss from a crash
            costs, well = costs + MISSING * (mismatch + 2 * roughly), mismatch < ALIKE
        ended_well, ended_badly = rollouts.terminated & well, rollouts.terminated & ~well
        if self.ends:
            finished, shortfall = ended_well, 1.0 * ~ended_well
            if route and len(self.spread):  # no style shows the way on from the route's end
                shortfall *= 1 + nearest(columns[rollouts.lasts], self.finals, FAR * self.tolerance)
        elif self.finale == "survive":
            finished = ~ended_badly & in_style
            shortfall = ended_badly * (1 - steps / steps.max() / 2)
        else:
            away = nearest(columns, self.finals, self.tolerance)
            if self.finale == "reach":  # at any time after the start, which an outing may share with its finish
                late = times >= (steps[rollouts.lanes] // 2 if route else 0)
                away = np.minimum.reduceat(np.where(late, away, 1), rollouts.lasts + 1 - steps)
            else:
                late = times >= steps[rollouts.lanes] * 3 // 4
                away = rollouts.totals(away * late) / rollouts.totals(late)
            away[ended_well] = 0
            finished, shortfall = ~ended_badly & (away * FAR < 1), np.where(ended_badly, 2 - steps / steps.max(), away)
        if self.paced:
            pace = (
                np.where(ended_well & (progress == 1), steps, steps.max()) / self.lengths[0]
            )  # a bad ending saves no time
            costs += pace + (0 if hurry else np.maximum(0, pace - 1))
        return Verdict(costs + FAILURE * shortfall, finished, progress)
