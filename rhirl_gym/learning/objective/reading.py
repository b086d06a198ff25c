"""Reading the demonstrations: which of them teach, and what they were for. Every task rule is here or called here."""

from dataclasses import dataclass, replace

import numpy as np

from rhirl_gym.arrays import is_indicator, subsample
from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.learning.objective import endings
from rhirl_gym.learning.objective.cleaning import LONG_STAY, Tries, by_majority, last_quarter, unmarked
from rhirl_gym.learning.objective.consensus import common_route
from rhirl_gym.learning.objective.cost import Objective
from rhirl_gym.learning.objective.distances import NEAR, place_units
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import RewardSettings
from rhirl_gym.learning.world import World
from rhirl_gym.rewards.basis import Basis
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.rollouts.record import Rollouts, at_random

CAUTION = 0.5
"""The least aversion to a feature that the demonstrator never triggered."""
CHANCE_EPISODES = 32


@dataclass(frozen=True)
class Reading:
    demos: Demos
    """The episodes, or the parts of them, that teach."""
    basis: Basis
    objective: Objective | None
    """None if there are only fragments, which say nothing of how episodes should turn out. It has no route yet."""
    way: Route | None
    """What the demonstrations have in common. It is the lesson only if a simpler one does not explain it."""


def read(
    world: World, demos: Demos, settings: RewardSettings, horizon: float, budget: float, report: Report
) -> Reading:
    """For a learner that looks `horizon` steps ahead. It takes at most `budget` steps in the environment."""
    given, task = settings.features, settings.task
    rng = np.random.default_rng([world.dynamics.seed, 1])
    timed_out = {number for number, episode in enumerate(demos) if len(episode) == world.step_limit}
    tries = Tries.of(demos)
    tries = tries if task == "survive" else unmarked(tries)
    chance = _by_chance(world, list(tries.whole.values()), budget, rng, report)
    if fell := bool(tries.ended) and (task == "survive" or (task != "reach" and _fell(world, tries, chance, report))):
        tries = replace(
            tries, kept={number: endings.before_the_fall(episode) for number, episode in tries.kept.items()}
        )
    else:
        if task is None and 0 < len(tries.ended) <= len(tries.whole) / 2 and timed_out - tries.ended.keys():
            report.notes.append(
                'Some tries ended and others lasted: task="reach" or task="survive" says which was meant.'
            )
        tries = by_majority(tries, timed_out, {"reach": True, "stay": False, "survive": False}.get(task or ""))
    ends = bool(tries.ended) or not tries.whole

    def basis_of(kept: Demos) -> tuple[Basis, FeatureSet]:
        finals = np.array([episode.observations[-1] for episode in kept])
        in_sight = world.spaces.n_states is not None and horizon >= min(len(np.unique(e.states)) for e in kept)
        basis = Basis.of(world.model, world.spaces, given, kept.states, finals, ends, in_sight)
        return basis, basis.features(world.model, world.spaces, given)

    basis, features = basis_of(tries.demos)
    good = None
    if tries.ended and (chance is not None):
        whole = list(tries.ended.values())
        good, well = (
            endings.among_states(whole, features, world.dynamics, chance)
            if world.finite
            else endings.among_approaches(whole, features, chance)
        )
        tries = tries.without(set(np.array(list(tries.ended))[~well].tolist()), "which ended worse than another")
    kept, whole = tries.demos, list(tries.whole.values())
    report.episodes, report.steps, report.left_out = len(kept), len(kept.actions), tries.left_out()
    if not whole:
        return Reading(kept, basis, None, None)

    # A finite world is planned through to its ending, and needs no style to show the way.
    size = features.coordinates or (0 if ends and world.finite else len(features.names))
    states, seen = subsample(kept.states, 500), subsample(kept.states, 5000)
    seen = seen if chance is None else np.vstack([seen, subsample(chance.visits, 5000)])
    outcomes = world.dynamics.step(*world.dynamics.every_action(states), rng)[0]
    extents = place_units(states, outcomes.reshape(len(states), -1, states.shape[1]), _extents(world, seen))
    way = None if fell else common_route([episode.observations for episode in whole], extents, world.finite, ends)

    def coordinates(rows: np.ndarray) -> np.ndarray:
        return features(rows)[:, :size]

    after = coordinates(outcomes).reshape(len(states), world.spaces.n_actions, size)
    units = NEAR * place_units(coordinates(states), after, np.ptp(coordinates(seen), axis=0))
    stops = coordinates(np.array([episode.observations[-1] for episode in whole]))
    rests = [coordinates(last_quarter(episode)) for episode in whole]
    finale, finals = "reach", stops
    if not ends:
        perilous = chance is not None and endings.perilous(whole, chance)
        starts = coordinates(np.array([episode.observations[0] for episode in whole]))
        rested = np.mean([len(rest) > LONG_STAY / 2 and _scatter(rest, units) < 1 for rest in rests]) > 0.5
        together = _scatter(stops, units) < 2 and (rested or (len(whole) > 1 and not timed_out))
        went = np.median(np.linalg.norm((stops - starts) / units, axis=1)) > 2
        if fell or task == "survive" or (way and way.lap_steps and not rested and _scatter(stops, units) > 0.1):
            finale = "survive"
        elif task == "stay" or (task != "reach" and rested and together and (went or not perilous)):
            finale, finals = "stay", np.array([rest.mean(axis=0) for rest in rests])
        elif task == "reach" or (together and (went or not perilous)):
            good = None if chance is None or world.finite else endings.among_approaches(whole, features, chance)[0]
        else:
            finale = "survive"
            if rested and not perilous:
                report.warnings.append(
                    "the demonstrations come to rest in different places, so they show no one lesson. Keep those "
                    "that agree, or let Intentions sort them"
                )
        if way and way.lap_steps and finale != "survive":
            way = common_route([episode.observations for episode in whole], extents, world.finite, False, False)
    lengths = np.array([np.mean([len(episode) for episode in whole]), max(map(len, whole))])
    spread = replace(features, coordinates=size).standardisation(kept.states)[1]
    style = coordinates(subsample(kept.states)), spread, subsample(finals), units
    objective = Objective(finale, ends, lengths, *style, aversions(kept, features, world, rng), fell, good)
    return Reading(kept, basis, objective, way)


def aversions(demos: Demos, features: FeatureSet, world: World, rng: np.random.Generator) -> np.ndarray:
    """The log of how much less often the demonstrator triggered a feature than random actions would have, less ln 2."""
    states, actions, dynamics = subsample(demos.states, 5000), subsample(demos.actions, 5000), world.dynamics
    columns = features(dynamics.step(*dynamics.every_action(states), rng)[0])
    binary = is_indicator(columns) & (np.arange(columns.shape[1]) >= features.coordinates)
    columns = columns.reshape(len(states), dynamics.n_actions, -1)
    by_chance, by_choice = columns.mean(axis=1).sum(axis=0), columns[np.arange(len(states)), actions].sum(axis=0)
    evidence = np.log(np.maximum(1.0, np.where(binary, (by_chance + 0.5) / (2 * by_choice + 1), 1.0)))
    return np.maximum(evidence, CAUTION * (binary & (by_choice == 0)))


def _by_chance(
    world: World, whole: list[Episode], budget: float, rng: np.random.Generator, report: Report
) -> Rollouts | None:
    """What random actions come to, in the time that the longest try took. None if that cannot be afforded."""
    length, policy = min(max(map(len, whole), default=0), endings.LONGEST), at_random(world.spaces.n_actions, rng)
    if not length:
        return None
    if world.finite:  # exact or counted, its model knows how each ending is found
        return world.in_model(rng).run(policy, 1, 8 * CHANCE_EPISODES, length)
    with world.in_truth(budget, rng, report) as practice:
        count = int(min(CHANCE_EPISODES, practice.steps_left / length))
        return practice.run(policy, 1, count, length) if count else None


def _fell(world: World, tries: Tries, chance: Rollouts | None, report: Report) -> bool:
    """Whether the demonstrator was trying to last, and failed in the end: they put off what chance finds easily."""
    if world.finite or chance is None or not endings.perilous(list(tries.whole.values()), chance):
        return False
    return endings.falls(list(tries.ended.values()), chance) >= 0.5


def _extents(world: World, seen: np.ndarray) -> np.ndarray:
    """[D] How large the world is: the observations' bounds, as far as the states seen [N, D] bear them out."""
    space, spans = world.env.observation_space, np.ptp(seen, axis=0)
    bounds = np.ravel(getattr(space, "high", np.inf)).astype(float) - np.ravel(getattr(space, "low", -np.inf))
    return np.where(bounds < 1e30, np.clip(bounds, spans, 5 * spans), spans)


def _scatter(rows: np.ndarray, units: np.ndarray) -> float:
    """How far most of the rows [N, C] lie from their middle."""
    return float(np.quantile(np.linalg.norm((rows - np.median(rows, axis=0)) / units, axis=1), 0.75))
