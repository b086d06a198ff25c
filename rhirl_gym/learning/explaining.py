"""What a reward says, in plain words, ranked by ablation: how many decisions change when a part of it is taken away."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rhirl_gym.arrays import is_indicator
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.rollouts.record import Policies

ROUTE = "route: "
MOST_NAMED, LEAST_EFFECT = 6, 0.01


class Influence(NamedTuple):
    """One thing that the reward cares about: a feature, a variable with its square, a route, or a network."""

    name: str
    words: str
    columns: list[int]
    """Its places in `weights`."""
    effect: float = 0.0
    """The share of the agent's decisions that change without it."""
    sure: bool | None = None
    """Whether the bounds on any of its weights exclude zero; None if there are no bounds."""


@dataclass(frozen=True, repr=False)
class Explanation:
    lesson: str
    influences: list[Influence]
    """All of them, the greatest effect first."""

    def __repr__(self) -> str:
        named = [each for each in self.influences[:MOST_NAMED] if each.effect >= LEAST_EFFECT]
        lines = [self.lesson, "What matters, by the share of its decisions that would change without it:"]
        lines += [f"{each.effect:5.0%}  {each.words}{' (unsure)' * (each.sure is False)}" for each in named]
        if rest := self.influences[len(named) :]:
            lines.append(f"Nothing else changes more than {max(rest[0].effect, LEAST_EFFECT):.0%}.")
        return "\n".join(filter(None, lines))


class Decisions(NamedTuple):
    """N moments at which an agent chose."""

    states: np.ndarray
    memory: np.ndarray

    def choices(self, policy: Policies) -> np.ndarray:
        """[N, A] Equal shares for the actions that a policy scores best."""
        scores = policy(self.states, np.zeros(len(self.states), np.int64), self.memory)[0].astype(float)
        best = np.isclose(scores, scores.max(axis=1, keepdims=True), rtol=1e-12, atol=1e-12)
        return best / best.sum(axis=1, keepdims=True)


def ranked(
    influences: Sequence[Influence],
    weights: np.ndarray,
    bounds: np.ndarray | None,
    under: Callable[[np.ndarray], Policies],
    decisions: Decisions,
) -> list[Influence]:
    """Measure each influence on weights [P] with bounds [P, 2]. `under` gives the policy of any weights."""
    shunned, measured = decisions.choices(under(weights)) == 0, []
    for each in influences:
        without, effect = weights.copy(), 0.0
        without[each.columns] = 0
        if weights[each.columns].any():
            effect = float((decisions.choices(under(without)) * shunned).sum(axis=1).mean())
        sure = None if bounds is None else bool((bounds[each.columns].prod(axis=1) > 0).any())
        measured.append(each._replace(effect=effect, sure=sure))
    return sorted(measured, key=lambda each: -each.effect)


def influences(
    names: Sequence[str],
    weights: np.ndarray,
    features: FeatureSet,
    standardisation: np.ndarray,
    states: np.ndarray,
    terminated: np.ndarray,
) -> Iterator[Influence]:
    """Group and word the weights [P] of a reward on `features`, for an agent that can arrive in states [N, D].

    The goal's weights come first and a route's last. Any between them, which have no `names`, are a network's.
    A feature that is on just where `terminated` [N] is cannot be told from the ending, so the two are one.
    """
    goal = sum(not name.startswith(ROUTE) for name in names)
    places = [*range(goal), *range(len(weights) - len(names) + goal, len(weights))]
    left, values, count = list(zip(names, places, strict=True)), features(states), features.coordinates

    def take(*wanted: str) -> list[int]:
        found = [next((pair for pair in left if pair[0] == name), None) for name in wanted]
        left[:] = [pair for pair in left if pair not in found]
        return [pair[1] for pair in found if pair]

    for number, name in enumerate(features.names[:count]):
        if len(columns := take(name, f"{name}^2")) == 2:
            words = _of_variable(name, weights[columns], standardisation[:, number], values[:, number])
            yield Influence(name, words, columns)
    for a, b in combinations(features.names[:count], 2):
        if columns := take(f"{a} * {b}"):
            words = f"wants {b} {'higher' if weights[columns[0]] > 0 else 'lower'} when {a} is high"
            yield Influence(f"{a} * {b}", words, columns)
    for name, column, indicator in list(zip(features.names, values.T, is_indicator(values), strict=True))[count:]:
        ends = bool(terminated.any() and (column == terminated).all())
        if columns := take(name, "ending" if ends else ROUTE + name):
            verbs = ("avoids", "seeks") if indicator else ("wants less of", "wants more of")
            yield Influence(name, f'{verbs[int(weights[columns].sum() > 0)]} "{name}"' + ", an ending" * ends, columns)
    if columns := take("ending"):
        yield Influence("ending", f"{'seeks' if weights[columns[0]] > 0 else 'avoids'} an ending", columns)
    if columns := take(*(name for name in names if name.startswith(ROUTE))):
        yield Influence("route", "keeps to the route", columns)
    for name, column in left:
        yield Influence(name, f'{"likes" if weights[column] > 0 else "dislikes"} "{name}"', [column])
    if columns := sorted(set(range(len(weights))) - set(places)):
        yield Influence("network", "heeds what its network learned", columns)


def _of_variable(name: str, weights: np.ndarray, standardisation: np.ndarray, values: np.ndarray) -> str:
    """The shape of a parabola over the values [N] that a variable takes, with the other variables at their means."""
    (slope, curvature), (mean, spread) = weights, standardisation
    turn = mean - spread * slope / (2 * curvature) if curvature else np.inf
    low, high = np.quantile(values, [0.1, 0.9])
    if low < turn < high:
        rounded = round(turn, 1 - int(np.floor(np.log10(spread)))) + 0
        return f"wants {name} {'near' if curvature < 0 else 'far from'} {rounded:g}"
    return f"wants {name} {'high' if slope + curvature * (low + high - 2 * mean) / spread > 0 else 'low'}"
