"""How demonstrations that never reached an ending were meant to finish: by getting somewhere, staying, or lasting."""

from dataclasses import replace

import numpy as np

from rhirl_gym.arrays import spread_of, subsample
from rhirl_gym.demos.episodes import Episode
from rhirl_gym.learning.objective import endings
from rhirl_gym.learning.objective.cleaning import LONG_STAY, last_quarter
from rhirl_gym.learning.objective.cost import Objective
from rhirl_gym.learning.objective.distances import ALIKE, FAR, NEAR, nearest
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.learning.world import World
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.rollouts.record import Rollouts

LASTING = 0.75
"""The share of the demonstrations' length for which random actions may last, before lasting is no feat."""


def finale_of(
    whole: list[Episode], extents: np.ndarray, loop: Route | None, chance: Rollouts | None, timed_out: bool
) -> str | None:
    """One of `FINALES`; None if they come to rest in different places."""
    units = NEAR * extents
    starts, stops = (np.array([episode.observations[end] for episode in whole]) for end in (0, -1))
    rests = [last_quarter(episode) for episode in whole]
    rested = np.mean([len(rest) > LONG_STAY / 2 and _scatter(rest, units) < 1 for rest in rests]) > 0.5
    perilous = chance is not None and endings.perilous(whole, chance)
    if chance and perilous:
        gone = np.linalg.norm((stops - starts) / np.where(np.isfinite(units), units, spread_of(chance.visits)), axis=1)
        if np.median(gone) < 2.5 or (not rested and endings.in_the_midst(whole).mean() >= 0.5):
            return "survive"  # they went nowhere, where lasting is a feat
    if _scatter(stops, loop.strides / 4 if loop and not rested else 2 * units) < 1:
        return "stay" if rested else "reach" if len(whole) > 1 and not timed_out else "survive"
    return None if rested and not perilous else "survive"


def finishing(
    objective: Objective,
    world: World,
    whole: list[Episode],
    features: FeatureSet,
    extents: np.ndarray,
    chance: Rollouts | None,
    task: str | None,
) -> Objective:
    """The objective, with what its finale implies."""
    if objective.finale == "survive":  # if chance lasts too, that is no feat, and a gait is all that there is to learn
        lasts = chance is not None and chance.steps.mean() > LASTING * min(objective.lengths[1], endings.LONGEST)
        easy = bool(lasts) and not (world.exact or world.finite)
        return replace(objective, by_chance=easy, spread=loose_spread(objective))
    if chance and not world.finite and (good := endings.among_approaches(whole, features, chance)[0]):
        stops, ends = np.array([episode.observations[-1] for episode in whole]), chance.visits[chance.lasts]
        if task == "stay" or np.median(nearest(stops, ends[chance.terminated], NEAR * extents)) >= ALIKE:
            return replace(objective, endings=good)  # it may end where they were stopped
        closings = features(subsample(np.concatenate([episode.observations[-3:] for episode in whole])))
        good = replace(good, closings=closings, calm=True)  # they were stopped just short of it, as after a touchdown
        return replace(objective, finale="reach", ends=True, endings=good)
    if objective.finale == "reach":
        return objective
    rests = [np.median(features(last_quarter(episode))[:, : len(objective.spread)], axis=0) for episode in whole]
    return replace(objective, finals=subsample(np.array(rests)))


def loose_spread(objective: Objective) -> np.ndarray:
    """Units [C] that are wide enough for one half of the demonstrated states to pass easily for the other.

    Among many variables, such as those of other cars, no state is near another.
    """
    earlier, later = np.array_split(objective.visited, 2)
    if not len(later):
        return objective.spread
    gaps = np.linalg.norm((later[:, None] - earlier) / objective.spread, axis=2).min(axis=1)
    return objective.spread * max(1.0, float(np.median(gaps)) / (ALIKE * FAR / 2))


def _scatter(rows: np.ndarray, units: np.ndarray) -> float:
    """How far most of the rows [N, D] lie from their middle."""
    return float(np.quantile(np.linalg.norm((rows - np.median(rows, axis=0)) / units, axis=1), 0.75))
