"""Reading the demonstrations: which of them teach, and what they were for. Every task rule is here or called here."""

from dataclasses import dataclass, replace

import numpy as np

from rhirl_gym.arrays import is_indicator, subsample
from rhirl_gym.demos.episodes import Demos, Episode
from rhirl_gym.learning.objective import endings
from rhirl_gym.learning.objective.cleaning import Tries, by_majority, unmarked
from rhirl_gym.learning.objective.consensus import common_loop, common_way
from rhirl_gym.learning.objective.cost import FINALES, Objective
from rhirl_gym.learning.objective.distances import NEAR, place_units
from rhirl_gym.learning.objective.finale import finale_of, finishing, loose_spread
from rhirl_gym.learning.objective.route import Route
from rhirl_gym.learning.report import Report
from rhirl_gym.learning.settings import RewardSettings
from rhirl_gym.learning.world import World
from rhirl_gym.rewards.basis import Basis
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.rollouts.record import Rollouts, at_random
from rhirl_gym.spaces import bounds

CAUTION = 0.5
"""The least aversion to a feature that the demonstrator never triggered."""
CHANCE_EPISODES = 32


@dataclass(frozen=True)
class Reading:
    demos: Demos
    """The episodes, or the parts of them, that teach."""
    basis: Basis
    objective: Objective | None
    """None if the demonstrations disagree, or are only fragments. It has no route yet."""
    way: Route | None
    """What the demonstrations have in common. It is the lesson only if a simpler one does not explain it."""

    @property
    def ends(self) -> bool:
        return self.objective is not None and self.objective.ends


def read(
    world: World, demos: Demos, settings: RewardSettings, horizon: float, budget: float, report: Report
) -> Reading:
    """For a learner that looks `horizon` steps ahead. It takes at most `budget` steps in the environment."""
    task, rng = settings.task, np.random.default_rng([settings.seed, 1])
    timed_out = {number for number, episode in enumerate(demos) if len(episode) == world.step_limit}
    task = task or ("survive" if all(episode.failed and episode.terminated for episode in demos) else None)
    tries = Tries.of(demos) if task == "survive" else unmarked(Tries.of(demos))
    chance = _by_chance(world, list(tries.whole.values()), budget, settings.practice_seconds / 20, rng, report)
    tries, fell = _meant(world, tries, chance, task, timed_out, report)
    ends = bool(tries.ended) or not tries.whole

    basis = _basis(world, tries, settings, horizon, ends)
    features = basis.features(world.model, world.spaces, settings.features)

    tries, good, lucky = _ended_well(world, tries, features, chance, task)
    if task is None and world.finite and good and chance and good.found(chance, features):
        report.notes.append('Chance finds that ending easily, so it is a failure; if not, say task="reach".')
        return read(world, demos, replace(settings, task="survive"), horizon, budget, report)
    kept = tries.demos
    report.episodes, report.steps, report.left_out = len(kept), len(kept.actions), tries.left_out()
    if not tries.whole:
        return Reading(kept, basis, None, None)

    objective, extents = _objective(world, tries, features, chance, ends, rng)
    objective, whole = replace(objective, by_chance=lucky, endings=good), list(tries.whole.values())
    if fell:
        objective = replace(objective, finale="survive", fell=True, spread=loose_spread(objective))
        return Reading(kept, basis, objective, None)
    walks = [episode.observations for episode in whole]
    routed = not lucky and (not world.finite or _steerable(world, kept.states))
    if ends:
        return Reading(kept, basis, objective, common_way(walks, extents, world.finite, True) if routed else None)
    loop = common_loop(walks, extents, world.finite) if routed else None
    finale = task if task in FINALES else finale_of(whole, extents, loop, chance, bool(timed_out))
    if finale is None:
        report.warnings.append(
            "the demonstrations come to rest in different places, so they show no one lesson. Keep those that agree, "
            "or let Intentions sort them"
        )
        return Reading(kept, basis, None, None)
    objective = finishing(replace(objective, finale=finale), world, whole, features, extents, chance, task)
    if task is None and timed_out and objective.by_chance:
        report.notes.append("No demonstration reached an ending. If they were meant to, add one that does.")
    routed = routed and not objective.ends
    way = loop if loop and finale == "survive" else common_way(walks, extents, world.finite, False) if routed else None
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


def _basis(world: World, tries: Tries, settings: RewardSettings, horizon: float, ends: bool) -> Basis:
    demos, paths = tries.demos, [episode.observations for episode in tries.whole.values()]
    finals = np.array([episode.observations[-1] for episode in demos])
    in_sight = bool(world.spaces.n_states) and horizon >= min(len(np.unique(episode.states)) for episode in demos)
    return Basis.of(world.model, world.spaces, settings.features, demos.states, finals, ends, in_sight, paths)


def _objective(
    world: World, tries: Tries, features: FeatureSet, chance: Rollouts | None, ends: bool, rng: np.random.Generator
) -> tuple[Objective, np.ndarray]:
    """That of reaching where the `tries` finished, in their style; and the world's extent in each variable [D]."""
    # A finite world is planned through to its ending, and needs no style to show the way.
    size = features.coordinates or (0 if ends and world.finite else len(features.names))
    coordinates = FeatureSet(lambda rows: features(rows)[:, :size], features.names[:size], coordinates=size)
    kept, whole = tries.demos, tries.whole.values()
    extents, tolerance = _places(world, kept, chance, coordinates, rng)
    lengths, spread = [len(episode) for episode in whole], coordinates.standardisation(kept.states)[1]
    if world.simulator and world.explored:  # a variable that the demonstrations hardly moved would make all else far
        spread = np.maximum(spread, coordinates.standardisation(world.explored.states)[1] / 2)
    objective = Objective(
        "reach",
        ends,
        lengths=np.array([np.mean(lengths), max(lengths)]),
        visited=coordinates(subsample(kept.states)),
        spread=spread,
        finals=coordinates(subsample(np.array([episode.observations[-1] for episode in whole]))),
        tolerance=tolerance,
        aversions=aversions(kept, features, world, rng),
    )
    return objective, extents


def _by_chance(
    world: World, whole: list[Episode], budget: float, seconds: float, rng: np.random.Generator, report: Report
) -> Rollouts | None:
    """What random actions come to, in the time that the longest try took. None if that cannot be afforded."""
    length, policy = min(max(map(len, whole), default=0), endings.LONGEST), at_random(world.spaces.n_actions, rng)
    if not length:
        return None
    if world.finite or world.exact:  # even a counted model knows how each ending is found
        return world.in_model(rng).run(policy, 1, CHANCE_EPISODES * (8 if world.finite else 1), length)
    runs: list[Rollouts] = []
    with world.in_truth(budget, rng, report, seconds) as practice:
        while len(runs) < CHANCE_EPISODES // 8 and practice.steps_left >= 4 * length:
            runs.append(practice.run(policy, 1, 4, length))
    return Rollouts.joined(runs) if runs else None


def _meant(
    world: World, tries: Tries, chance: Rollouts | None, task: str | None, timed_out: set[int], report: Report
) -> tuple[Tries, bool]:
    """The tries that were meant, and whether their endings were falls: put off, although chance finds them easily."""
    ended = list(tries.ended.values())
    put_off = bool(ended and chance and not world.finite and endings.perilous(list(tries.whole.values()), chance))
    falls = endings.falls(ended, chance) if put_off and chance else 0.0
    if ended and (task == "survive" or (task is None and falls >= 0.5)):
        cut = {number: endings.before_the_fall(episode) for number, episode in tries.kept.items()}
        return replace(tries, kept=cut), True
    lasted = timed_out - tries.ended.keys()
    if task is None and (falls or (put_off and endings.headlong(ended)) or 0 < len(ended) <= len(lasted)):
        report.notes.append('The endings may be goals or failures: task="reach" or task="survive" says which.')
    tries = by_majority(tries, timed_out, {"reach": True, "stay": False, "survive": False}.get(task or ""))
    if task == "stay" and tries.ended:
        raise ValueError('task="stay" needs a demonstration that stays somewhere, but every one reaches an ending')
    return tries, False


def _ended_well(
    world: World, tries: Tries, features: FeatureSet, chance: Rollouts | None, task: str | None
) -> tuple[Tries, endings.GoodEndings | None, bool]:
    """The tries that did not end worse than another, what their endings are like, and whether chance does as well."""
    if not (ended := list(tries.ended.values())) or not chance:
        return tries, None, False
    if world.finite:
        good, well = endings.among_states(ended, features, world.dynamics, chance)
    elif task is None and endings.as_by_chance(ended, features, chance):
        return tries, None, True
    else:
        good, well = endings.among_approaches(ended, features, chance)
    worse = set(np.array(list(tries.ended))[~well].tolist())
    return tries.without(worse, "which ended worse than another"), good, False


def _places(
    world: World, demos: Demos, chance: Rollouts | None, coordinates: FeatureSet, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The world's extent in each state variable [D], and what is near in each coordinate [C]; both are infinite in
    those that make no place. The observations' bounds count as far as the states seen bear them out."""
    seen = np.vstack(
        [subsample(demos.states, 5000), subsample(chance.transitions.states, 5000) if chance else demos.states[:0]]
    )
    states = np.vstack([subsample(demos.states, 500), subsample(seen, 500)])
    after, shape = (
        world.dynamics.step(*world.dynamics.every_action(states), rng)[0],
        (len(states), world.spaces.n_actions),
    )
    (low, high), spans = bounds(world.env.observation_space), np.ptp(seen, axis=0)
    extents = np.where(high - low < 1e30, np.clip(high - low, spans, 5 * spans), spans)
    columns = coordinates(after).reshape(*shape, coordinates.coordinates)
    near = NEAR * place_units(coordinates(states), columns, np.ptp(coordinates(seen), axis=0))
    extents = place_units(states, after.reshape(*shape, -1), extents)
    return extents * max(1, np.isfinite(extents).sum() / 2) ** 0.5, near  # so that many variables add no distance


def _steerable(world: World, states: np.ndarray) -> bool:
    """Whether actions bear on every variable that changes. A finite world's route is exact, so it needs that."""
    pairs = world.dynamics.every_action(subsample(states, 500))
    after = world.dynamics.outcomes(*pairs)[0].reshape(len(pairs[1]) // world.spaces.n_actions, -1, states.shape[1])
    return bool((np.ptp(after, axis=1).any(axis=0) | (np.ptp(states, axis=0) == 0)).all())
