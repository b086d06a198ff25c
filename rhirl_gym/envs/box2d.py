"""Carrying what was set inside Box2D, which cannot be copied, over to an engine that was built the same way."""

from collections.abc import Collection
from functools import cache
from typing import Any

_PARTS = {"b2World": ("bodies", "joints"), "b2Body": ("fixtures",)}
"""Each of these lists is in order of creation, so what a constructor made comes first."""
_DERIVED = {"thisown", "massData", "transform", "centroid", "vertexCount", "box"}
"""Properties that only repeat others, or that are no setting."""


def is_native(part: Any) -> bool:
    """Whether it is wrapped by SWIG, as all of Box2D is."""
    return hasattr(part, "thisown")


def carry_over(source: Any, target: Any) -> None:
    """Give a world, or a definition, the numbers of another, down to the shapes of its bodies."""
    if type(source) is not type(target) or not (kind := type(source).__name__).startswith("b2"):
        return
    for name in _PARTS.get(kind, ()):
        for pair in zip(getattr(source, name), getattr(target, name), strict=False):
            carry_over(*pair)
    if kind == "b2Fixture":
        carry_over(source.shape, target.shape)
    for name in _settings(source.__class__):
        theirs, ours = getattr(source, name), getattr(target, name)
        if type(theirs).__name__.endswith(("Shape", "Filter")):
            carry_over(theirs, ours)
        elif (isinstance(theirs, int | float | list) or type(theirs).__name__ == "b2Vec2") and theirs != ours:
            setattr(target, name, theirs)


def unheld(parts: Collection[Any]) -> int:
    """How many bodies and joints of the worlds among an environment's `parts` are not among them too."""
    held = {int(part.this) for part in parts if is_native(part)}
    worlds = [part for part in parts if type(part).__name__ == "b2World"]
    return sum(int(part.this) not in held for world in worlds for part in (*world.bodies, *world.joints))


@cache
def _settings(kind: type) -> list[str]:
    found = {name: getattr(kind, name) for name in dir(kind) if name not in _DERIVED}
    return [name for name, part in found.items() if isinstance(part, property) and part.fget and part.fset]
