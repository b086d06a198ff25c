"""Where a log's episodes begin. `marks` holds its columns [N] by role, and "row", the number of each row."""

import numpy as np

Marks = dict[str, np.ndarray]


def in_order(marks: Marks) -> np.ndarray:
    """Indices [N] that put each episode's rows together and in order, where its episode and step columns allow."""
    labels = _labels(marks)
    if labels is not None and "step" in marks:
        order = np.lexsort((marks["step"], labels))
        if (_changes(labels[order]) | _changes(marks["step"][order])).all():
            return order
    return np.arange(len(marks["row"]))


def starts(marks: Marks) -> np.ndarray:
    """The index of each episode's first row. A row with no action holds the last observation of its episode."""
    rows, acted, labels = marks["row"], ~np.isnan(marks["action"]), _labels(marks)
    terminated = flag(marks, "done") | flag(marks, "terminated") | flag(marks, "truncated")
    after_end = np.roll(terminated | (~acted & np.roll(terminated, 1)), 1) & acted
    first = flag(marks, "start") | _changes(np.zeros(len(rows)) if labels is None else labels)
    if "step" in marks:
        steps = marks["step"]
        first |= (steps == steps.min()) & ((np.roll(steps, 1) > steps) | after_end)
    if "episode" not in marks:
        first |= after_end
    _refuse(after_end & ~first, rows, "its episode goes on, although the row before is marked as the last")
    if labels is not None and _changes(labels).sum() > labels.max() + 1:
        afresh = after_end | (steps == steps.min() if "step" in marks else labels > np.roll(labels, 1))
        afresh[0] = True
        _refuse(_changes(labels) & ~afresh, rows, "an earlier episode resumes; sort the rows by episode and step")
    if "step" in marks:
        rise = np.diff(steps, prepend=steps[0])
        _refuse(~first & (rise <= 0), rows, "its step does not come after that of the row before")
        if (rise[~first] == 1).sum() >= (rise[~first] > 1).sum():
            advice = "restore them, or start a new episode here"
            _refuse(~first & (rise > 1) & (rise % 1 == 0), rows, f"steps are missing before it; {advice}")
    return np.flatnonzero(first)


def flag(marks: Marks, name: str) -> np.ndarray:
    """A column of flags [N]; one that is blank or absent is False."""
    return marks[name] == 1 if name in marks else np.zeros(len(marks["row"]), bool)


def _labels(marks: Marks) -> np.ndarray | None:
    """A number [N] for each episode of each worker, by first appearance. A blank cell repeats the one above."""
    labels = None
    for codes in (marks[name] for name in ("worker", "episode") if name in marks):
        filled = np.maximum.accumulate(np.where(np.isnan(codes), 0, np.arange(len(codes))))
        codes = np.nan_to_num(codes[filled], nan=-1) + 1
        labels = codes if labels is None else labels * (len(codes) + 1) + codes
    if labels is None:
        return None
    _, seen_at, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return seen_at.argsort().argsort()[inverse]


def _changes(values: np.ndarray) -> np.ndarray:
    return np.concatenate([[True], values[1:] != values[:-1]])


def _refuse(wrong: np.ndarray, rows: np.ndarray, cause: str) -> None:
    if wrong.any():
        raise ValueError(f"row {rows[wrong.argmax()]}: {cause}")
