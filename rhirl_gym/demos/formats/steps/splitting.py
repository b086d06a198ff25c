"""Where a table's episodes begin and end.

`marks` holds its columns [N] by role, and also "row", the number of each row, "acted", whether it has an action, and
where episodes are labelled, "label".
"""

from collections.abc import Sequence

import numpy as np

Marks = dict[str, np.ndarray]
END_ROLES = ("done", "terminated", "truncated")


def labels(columns: Sequence[np.ndarray]) -> np.ndarray:
    """A number [N] for each combination of the columns' codes, by first appearance. A blank repeats the cell above."""
    filled = []
    for codes in columns:
        if (blank := np.isnan(codes)).any():
            codes = np.nan_to_num(codes[np.maximum.accumulate(np.where(blank, 0, np.arange(len(codes))))], nan=-1)
        filled.append(codes)
    runs = np.flatnonzero(np.any([_changes(codes) for codes in filled], axis=0))
    numbers: dict[tuple, int] = {}
    keys = zip(*(codes[runs].tolist() for codes in filled), strict=True)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys]).repeat(
        np.diff(runs, append=len(filled[0]))
    )


def in_order(marks: Marks) -> np.ndarray | slice:
    """The index that puts each episode's rows together and in order, where its labels and steps allow."""
    if "label" in marks and "step" in marks:
        label, step = marks["label"], marks["step"]
        if not ((label[1:] > label[:-1]) | ((label[1:] == label[:-1]) & (step[1:] > step[:-1]))).all():
            order = np.lexsort((step, label))
            if (_changes(label[order]) | _changes(step[order])).all():
                return order
    return slice(None)


def opens_without_action(marks: Marks) -> bool:
    """Whether each episode's first row has no action, so that the others hold the action that led to their state."""
    acted = marks["acted"]
    if acted[0] or not acted[-1]:
        return False
    first = _declared_starts(marks) | np.roll(_ended(marks), 1)
    return not (acted & first).any() and not (~acted & ~np.roll(acted, -1)).any()


def past_the_end(marks: Marks) -> np.ndarray:
    """The rows [N] that follow the last step of a labelled episode, with its flag still raised."""
    if "episode" not in marks:
        return np.zeros(len(marks["row"]), bool)
    ended = _ended(marks)
    return ended & np.roll(ended, 1) & marks["acted"] & ~_declared_starts(marks)


def starts(marks: Marks) -> np.ndarray:
    """The index of each episode's first row. A row with no action holds the last observation of its episode."""
    rows, acted, ended, first = marks["row"], marks["acted"], _ended(marks), _declared_starts(marks)
    after_end = np.roll(ended | (~acted & np.roll(ended, 1)), 1) & acted
    if "step" in marks:
        steps = marks["step"]
        first |= (steps == steps.min()) & after_end
    if "episode" not in marks:
        first |= after_end
    _refuse(after_end & ~first, rows, "its episode goes on, although the row before is marked as the last")
    if (label := marks.get("label")) is not None and _changes(label).sum() > label.max() + 1:
        afresh = after_end | (steps == steps.min() if "step" in marks else label > np.roll(label, 1))
        afresh[0] = True
        _refuse(_changes(label) & ~afresh, rows, "an earlier episode resumes; sort the rows by episode and step")
    if "step" in marks:
        rise = np.diff(steps, prepend=steps[0])
        _refuse(~first & (rise <= 0), rows, "its step does not come after that of the row before")
        if (gaps := ~first & (rise > 1)).any() and (rise[~first] == 1).sum() >= gaps.sum():
            advice = "restore them, or start a new episode here"
            _refuse(gaps & (rise % 1 == 0), rows, f"steps are missing before it; {advice}")
    return np.flatnonzero(first)


def flag(marks: Marks, name: str) -> np.ndarray:
    """A column of flags [N]; one that is blank or absent is False."""
    return marks[name] == 1 if name in marks else np.zeros(len(marks["row"]), bool)


def _ended(marks: Marks) -> np.ndarray:
    return np.logical_or.reduce([flag(marks, role) for role in END_ROLES])


def _declared_starts(marks: Marks) -> np.ndarray:
    """The rows [N] with a start flag, a new label, or a step count that begins again."""
    first = flag(marks, "start") | _changes(marks.get("label", np.zeros(len(marks["row"]), bool)))
    if (steps := marks.get("step")) is not None:
        first |= (steps == steps.min()) & (np.roll(steps, 1) > steps)
    return first


def _changes(values: np.ndarray) -> np.ndarray:
    return np.concatenate([[True], values[1:] != values[:-1]])


def _refuse(wrong: np.ndarray, rows: np.ndarray, cause: str) -> None:
    if wrong.any():
        raise ValueError(f"row {rows[wrong.argmax()]}: {cause}")
