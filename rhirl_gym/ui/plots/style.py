"""What all figures share: colours that colour-blind readers can tell apart, plain text, and safe saving."""

import os
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rhirl_gym import checks
from rhirl_gym.envs.scene import BLUE, GREEN, ORANGE, PURPLE, RED, SKY, YELLOW
from rhirl_gym.files import replacing

COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW)
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)))
"""Line styles, so that series differ without colour too."""


def plain(text: object) -> str:
    """A user's text, such that matplotlib does not read it as mathematics."""
    return str(text).replace("$", r"\$")


def tidy(ax: Axes) -> None:
    """Give a bar chart a light frame."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    ax.grid(axis="x", color="0.9")


def figure_format(path: str | os.PathLike[str]) -> str:
    """The format that a file's name asks for. Call it before long work, to refuse a wrong name early."""
    return checks.one_of(f"the ending of {path}", Path(path).suffix[1:].lower(), ("png", "pdf", "svg", "eps", "jpg"))


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    kind = figure_format(path)
    with replacing(path) as scratch:
        figure.savefig(scratch, format=kind, dpi=130, bbox_inches="tight")


def new_axes(size: tuple[float, float]) -> Axes:
    """Through pyplot, so that `plt.show()` and notebooks display it."""
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]
