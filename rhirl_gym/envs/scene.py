"""How a domain looks and which keys drive it. A scene is plain geometry: pygame and matplotlib both draw from it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from rhirl_gym.envs.canvas import Canvas

Box = Sequence[float]
"""(left, right, bottom, top)."""

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
ORANGE, SKY, GREEN, YELLOW = "#e69f00", "#56b4e9", "#009e73", "#f0e442"
BLUE, RED, PURPLE = "#0072b2", "#d55e00", "#cc79a7"
NIGHT, SLATE, GREY, WHITE = "#0d1324", "#39425a", "#9aa3b8", "#f5f7fa"

LEFT, RIGHT, UP, DOWN = ("left", "a"), ("right", "d"), ("up", "w"), ("down", "s")


@dataclass(frozen=True)
class Landmark:
    box: Box
    colour: str
    label: str = ""
    goal: bool = False


class Scene(ABC):
    """A domain's picture. Rewards and paths are drawn on its *plane*: the first two values of the state."""

    size: tuple[int, int]
    """Of the whole picture, in pixels."""
    area: Box
    """Where the plane lies in the picture, in pixels from the top left."""
    extent: Box
    """The part of the plane that is shown."""
    labels: ClassVar[tuple[str, str]]
    to_scale: ClassVar[bool] = True
    """Whether the plane's axes have the same unit."""
    tiled: ClassVar[bool] = False
    """Whether states are cells rather than points."""
    slice_note: ClassVar[str] = ""
    """What `probes` takes for the rest of the state."""

    keys: ClassVar[dict[tuple[str, ...], int]]
    idle: ClassVar[int | None]
    """The action while no key is down; None if the world waits."""
    pace: ClassVar[float]
    """Steps a second that a person can keep up with."""

    @abstractmethod
    def landmarks(self) -> list[Landmark]: ...

    @abstractmethod
    def paint_world(self, canvas: "Canvas", heat: np.ndarray | None) -> None:
        """Paint what never moves, over colours [X, Y, 3] for the `probes` if there are any."""

    @abstractmethod
    def paint_actor(self, canvas: "Canvas", state: np.ndarray, action: Any) -> None:
        """`action` is the one that led to the state, as the environment takes it, or None."""

    @abstractmethod
    def probes(self) -> np.ndarray:
        """A state [X, Y, D] for each pixel of a heat map of the plane."""

    def path(self, states: np.ndarray) -> np.ndarray:
        """The line [M, 2] that states [T, D] trace on the plane. A row of NaN breaks it, as in matplotlib."""
        return states[:, :2]

    def lattice(self, columns: int, rows: int) -> np.ndarray:
        """The centres [columns, rows, 2] of equal cells that cover the plane."""
        left, right, bottom, top = self.extent
        xs = left + (np.arange(columns) + 0.5) * ((right - left) / columns)
        ys = bottom + (np.arange(rows) + 0.5) * ((top - bottom) / rows)
        return np.stack(np.meshgrid(xs, ys, indexing="ij"), axis=-1)


def turned(points: ArrayLike, angle: float) -> np.ndarray:
    """Points [N, 2] turned anticlockwise about the origin."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array(points) @ np.array([[cos, sin], [-sin, cos]])
