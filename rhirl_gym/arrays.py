"""Small operations on arrays, and frozen records as named arrays, which is how files hold them."""

from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

Arrays = dict[str, np.ndarray]
Record = TypeVar("Record")


def spread_of(rows: np.ndarray) -> np.ndarray:
    """The standard deviation [C] of each column of rows [N, C], as a unit to divide by: 1 for a constant column."""
    spread = rows.std(axis=0)
    return np.where(spread > 1e-9, spread, 1.0)


def subsample(rows: np.ndarray, most: int = 128) -> np.ndarray:
    """At most `most` evenly spaced rows."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]


def is_indicator(columns: np.ndarray) -> np.ndarray:
    """[F] Whether each column of [N, F] holds only 0 and 1."""
    return np.asarray(((columns == 0) | (columns == 1)).all(axis=0))


def nested(name: str, arrays: Arrays) -> Arrays:
    """A part's arrays, named so that they can lie among others."""
    return {f"{name}.{key}": array for key, array in arrays.items()}


def within(name: str, arrays: Arrays) -> Arrays:
    """Take back what was `nested` under `name`."""
    return {key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")}


def pack(record: Any) -> Arrays:
    """A dataclass's fields as copied arrays. Their names are the file format: renaming one needs a new version."""
    arrays: Arrays = {}
    for name, value in ((field.name, getattr(record, field.name)) for field in fields(record)):
        if is_dataclass(value) or isinstance(value, dict):
            arrays |= nested(name, value if isinstance(value, dict) else pack(value))
        elif value is not None:
            arrays[name] = np.array(value)
    return arrays


def unpack(kind: type[Record], arrays: Arrays) -> Record:
    """Take back what `pack` gave. A field that has no array keeps its default."""
    values: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        held: Any = dict if get_origin(hint) is dict else (get_args(hint) or [hint])[0]
        if name in arrays:
            values[name] = arrays[name] if held is np.ndarray else held(arrays[name].item())
        elif parts := within(name, arrays):
            values[name] = parts if held is dict else unpack(held, parts)
    return kind(**values)
