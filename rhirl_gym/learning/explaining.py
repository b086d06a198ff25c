"""What a reward says, in plain words, ranked by ablation: how many decisions change when a part of it is taken away."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rhirl_gym.arrays import is_indicator
from rhirl_gym.learning.posterior import Posterior
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.rollouts.record import Policies

ROUTE = "route: "
MOST_NAMED, LEAST_EFFECT = 8, 0.01


class Influence(NamedTuple):
    """One thing that the reward cares about: a feature, a variable with all its terms, a route, or a network."""

    name: str
    words: str
    columns: list[int]
    """Its places in `weights`. The product of two variables belongs to both."""
    weight: float
    """A feature's weight. For several terms, the weight of the combination of them that is best known."""
    effect: float = 0.0
    """The share of the agent's decisions that change without it."""
    bounds: tuple[float, float] | None = None
    """95% bounds on `weight` from the demonstrated actions, widened to hold it; None without a posterior."""

    @property
    def sure(self) -> bool | None:
        """Whether the bounds exclude zero; None if there are none."""
        return None if self.bounds is None else self.bounds[0] > 0 or self.bounds[1] < 0

    @property
    def label(self) -> str:
        return self.words + " (unsure)" * (self.sure is False)


@dataclass(frozen=True, repr=False)
class Explanation:
    lesson: str
    influences: list[Influence]
    """All of them, the greatest effect first."""

    @property
    def main(self) -> list[Influence]:
        """The few that are printed."""
        return [each for each in self.influences[:MOST_NAMED] if each.effect >= LEAST_EFFECT]

    def __repr__(self) -> str:
        lines = [self.lesson, "What matters, by the share of its decisions that would change without it:"]
        lines += [f"{each.effect:5.0%}  {each.label}" for each in self.main]
        if rest := self.influences[len(self.main) :]:
            lines.append(f"Nothing else changes more than {max(rest[0].effect, LEAST_EFFECT):.0%}.")
        if any(each.sure is False for each in self.main):
            lines.append("Unsure: the agent acts on it, but the demonstrated actions alone do not prove it.")
        return "\n".join(filter(None, lines))


class Decisions(NamedTuple):
    """N moments at which an agent chose."""

    states: np.ndarray
    memory: np.ndarray

    def at(self, rows: np.ndarray) -> "Decisions":
        return Decisions(self.states[rows], self.memory[rows])

    def scores(self, policy: Policies) -> np.ndarray:
        """[N, A]"""
        return policy(self.states, np.zeros(len(self.states), np.int64), self.memory)[0].astype(float)

    def choices(self, policy: Policies) -> np.ndarray:
        """[N, A] Equal shares for the actions that a policy scores best."""
        scores = self.scores(policy)
        best = np.isclose(scores, scores.max(axis=1, keepdims=True), rtol=1e-12, atol=1e-12)
        return best / best.sum(axis=1, keepdims=True)


def ranked(
    influences: Sequence[Influence],
    weights: np.ndarray,
    posterior: Posterior | None,
    under: Callable[[np.ndarray], Policies],
    decisions: Decisions,
) -> list[Influence]:
    """Measure each influence on weights [P]. `under` gives the policy of any weights."""
    shunned, measured = decisions.choices(under(weights)) == 0, []
    for each in influences:
        if weights[each.columns].any():
            without = weights.copy()
            without[each.columns] = 0
            each = each._replace(effect=float((decisions.choices(under(without)) * shunned).sum(axis=1).mean()))
        if posterior and max(each.columns) < len(posterior.covariance):  # a network's parameters have no width
            each = _bounded(each, weights, posterior)
        measured.append(each)
    return sorted(measured, key=lambda each: -each.effect)


def _bounded(each: Influence, weights: np.ndarray, posterior: Posterior) -> Influence:
    """Terms that stand in for each other are unsure one by one, but a combination of them need not be. This takes the
    surest, with Scheffé's bounds, which allow for having picked it."""
    from scipy.special import chdtri

    own, mode = weights[each.columns], posterior.mode[each.columns]
    covariance = posterior.covariance[np.ix_(each.columns, each.columns)]
    direction = np.linalg.solve(covariance, mode) if len(own) > 1 and mode.any() else np.ones(len(own))
    direction /= np.linalg.norm(direction)
    if direction @ own * each.weight < 0:  # so that what is avoided has a negative weight
        direction = -direction
    weight, centre = float(direction @ own), direction @ mode
    reach = np.sqrt(chdtri(len(own), 0.05) * direction @ covariance @ direction)
    return each._replace(weight=weight, bounds=(min(float(centre - reach), weight), max(float(centre + reach), weight)))


def influences(
    names: Sequence[str],
    weights: np.ndarray,
    features: FeatureSet,
    standardisation: np.ndarray,
    arrivals: np.ndarray,
    terminated: np.ndarray,
    plain: Mapping[str, str],
) -> Iterator[Influence]:
    """Group and word the weights [P] of a reward on `features`, with `plain` words for their names.

    Each of N decisions can lead to any of `arrivals` [N, K, D]. The goal's weights come first and a route's last.
    Any between them, which have no `names`, are a network's. A feature that is on just where `terminated` [N * K] is
    cannot be told from the ending, so the two are one.
    """
    goal = sum(not name.startswith(ROUTE) for name in names)
    places = [*range(goal), *range(len(weights) - len(names) + goal, len(weights))]
    left = list(zip(names, places, strict=True))
    values, count = features(arrivals.reshape(-1, arrivals.shape[2])), features.coordinates

    def take(*wanted: str) -> list[int]:
        found = [next((pair for pair in left if pair[0] == name), None) for name in wanted]
        left[:] = [pair for pair in left if pair not in found]
        return [pair[1] for pair in found if pair]

    def single(name: str, columns: list[int], less: str, more: str) -> Influence:
        weight = float(weights[columns].sum())
        return Influence(name, more if weight > 0 else less, columns, weight)

    def several(name: str, columns: list[int], words: str) -> Influence:
        return Influence(name, words, columns, float(np.linalg.norm(weights[columns])))

    variables = features.names[:count]
    if linear := take(*variables):
        terms = np.full((count, count), -1)  # each product's place, if it has one
        for i, j in zip(*np.triu_indices(count), strict=True):
            for column in take(f"{variables[i]}^2" if i == j else f"{variables[i]} * {variables[j]}"):
                terms[i, j] = terms[j, i] = column
        quadratic = _Quadratic(
            [plain.get(name, name) for name in variables],
            weights[linear],
            weights[terms] * (terms >= 0),
            standardisation,
            values[:, :count].reshape(len(arrivals), -1, count),
        )
        for number, (name, row) in enumerate(zip(variables, terms, strict=True)):
            yield several(name, [linear[number], *row[row >= 0].tolist()], quadratic.words(number))
    for name, column, indicator in list(zip(features.names, values.T, is_indicator(values), strict=True))[count:]:
        ends = bool(terminated.any() and (column == terminated).all())
        if columns := take(name, "ending" if ends else ROUTE + name):
            said = plain.get(name, f'"{name}"') + ", an ending" * ends
            verbs = ("avoids", "seeks") if indicator else ("wants less", "wants more")
            yield single(name, columns, *(f"{verb} {said}" for verb in verbs))
    if columns := take("ending"):
        yield single("ending", columns, "avoids an ending", "seeks an ending")
    if columns := take(f"{ROUTE}ending"):
        yield single(f"{ROUTE}ending", columns, "avoids ending before the route is done", "seeks an early ending")
    if columns := take(*(name for name in names if name.startswith(ROUTE))):
        yield several("route", columns, "keeps to the route")
    if columns := take(*(name for name in names if re.fullmatch(r"action \d+", name))):
        yield several("actions", columns, f"prefers action {weights[columns].argmax()}, other things being equal")
    if columns := take("leaf value"):
        yield several("leaf value", columns, "heeds the value of where its lookahead stops")
    for name, column in left:
        yield single(name, [column], f'dislikes "{name}"', f'likes "{name}"')
    if columns := sorted(set(range(len(weights))) - set(places)):
        yield several("network", columns, "heeds what its network learned")


class _Quadratic(NamedTuple):
    """The part of a reward that is quadratic in C standardised variables."""

    names: list[str]
    slopes: np.ndarray
    """[C]"""
    products: np.ndarray
    """[C, C] The weight of each product, and of each square on the diagonal."""
    standardisation: np.ndarray
    values: np.ndarray
    """[N, K, C] The variables after each choice in N decisions."""

    def words(self, number: int) -> str:
        """What a variable mostly does. Actions sway some variables more than others, such as a speed more than a
        place, and in a product the less swayed one sets what is wanted of the other."""
        sways, row = self.values.std(axis=1).mean(axis=0) / self.standardisation[1], self.products[number]
        setting = np.abs(row) * sways * (sways > sways[number])
        if setting.max() <= sways[number] * np.hypot(self.slopes[number], 2 * row[number]):
            return f"wants {self._wanted(number)}"
        other = int(setting.argmax())
        return f"wants {'more' if row[other] > 0 else 'less'} {self.names[other]} as {self.names[number]} grows"

    def _wanted(self, number: int) -> str:
        """The shape of its parabola over the values that it takes, with the other variables at their means."""
        slope, curvature = self.slopes[number], self.products[number, number]
        mean, spread = self.standardisation[:, number]
        turn = mean - spread * slope / (2 * curvature) if curvature else np.inf
        low, high = np.quantile(self.values[..., number], [0.1, 0.9])
        if low < turn < high:
            rounded = round(turn, 1 - int(np.floor(np.log10(spread)))) if abs(turn) > spread / 3 else 0
            return f"{self.names[number]} {'near' if curvature < 0 else 'far from'} {rounded:g}"
        rises = slope + curvature * (low + high - 2 * mean) / spread > 0
        return f"{'high' if rises else 'low'} {self.names[number]}"
