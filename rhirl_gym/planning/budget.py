"""Refusing a horizon whose lookahead would not fit in memory, before the memory is taken."""

from dataclasses import dataclass
from itertools import accumulate

MAX_MEMORY = 2.0
"""The default budget of a lookahead, in GB."""
MAX_HORIZON = 10_000
_ENOUGH_TO_EXTRAPOLATE = 50_000  # nodes


@dataclass(frozen=True)
class Budget:
    """Watches one graph grow, as one of `copies` alike, and raises once they are set to outgrow `gigabytes`."""

    gigabytes: float
    horizon: int
    node_bytes: int
    backup_bytes: int
    copies: float = 1.0
    n_states: int | None = None

    def __call__(self, reach: list[int]) -> None:
        """`reach` counts the nodes within each depth so far."""
        if len(reach) == 2 and (second := reach[1] ** 2 / reach[0]) > 100 * _ENOUGH_TO_EXTRAPOLATE:  # very many actions
            self.check([*reach, min(second, self.n_states or second)])
        if len(reach) < 3 or reach[-1] < _ENOUGH_TO_EXTRAPOLATE:
            return
        frontier = float(reach[-1] - reach[-2])
        growth = frontier / (reach[-2] - reach[-3])
        growth = growth if growth > 1.2 else 1.0  # a slower rate comes from polynomial growth, and will not last
        projected = list(map(float, reach))
        while len(projected) <= self.horizon:
            frontier = min(frontier * growth, 1e100)
            projected.append(min(projected[-1] + frontier, self.n_states or 1e100))
        self.check(projected)

    def check(self, reach: list[float]) -> None:
        """Raise if a graph with this reach [horizon + 1] is too large."""
        backups = accumulate(reach, initial=0.0)
        sizes = [
            (nodes * self.node_bytes + backed_up * self.backup_bytes) * self.copies / 1e9
            for nodes, backed_up in zip(reach, backups, strict=False)
        ]
        if sizes[-1] > self.gigabytes:
            fitting = sum(size <= self.gigabytes for size in sizes[1:])
            needed = f"{sizes[-1]:,.1f}" if sizes[-1] < 1e6 else f"{sizes[-1]:.0e}"
            raise ValueError(
                f"horizon {self.horizon} needs about {needed} GB, over the budget of {self.gigabytes:g} GB; "
                f"the largest horizon that fits is {fitting} (max_memory= sets the budget)"
            )
