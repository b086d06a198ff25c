"""The results as Markdown tables, which read well in a terminal too."""

from collections.abc import Sequence
from typing import Any

from rhirl_gym.evaluation.paper.experiments import Score

_NAMES = {"tree": "Decision tree", "logistic": "Logistic regression", "mlp": "Tanh network", "rhirl": "Default RHIRL"}


def learner_name(learner: str) -> str:
    return _NAMES.get(learner, f"RHIRL {learner}")


def markdown(table: dict[str, Any]) -> str:
    """One experiment's `Outcome.summary`: the fixed set beside the paper, then the spread over the fresh sets."""
    rows, columns = table["rows"], [column.capitalize() for column in table["columns"]]
    beside = [["Ours (the paper's)", *columns, "Training CPU, ms"], *map(_beside_the_paper, rows)]
    spread = [[learner_name(row["learner"]), *map(_spread, row["fresh"])] for row in rows]
    heading = f"{len(rows[0]['fresh'][0])} fresh sets"
    return "\n\n".join([f"### {table['title']}", aligned(beside), aligned([[heading, *columns], *spread])])


LEGEND = (
    "The paper's figure is in brackets, where it gives one. To fail is to miss the goal within the step limit.\n"
    "Fresh sets: the least and the greatest score, and how many sets failed.\n"
    "Every demonstration here is scripted; in the paper, an author demonstrated the car and the lander."
)


def _beside_the_paper(row: dict[str, Any]) -> list[str]:
    ours, paper = _cells(row), row["paper"]
    if paper:
        ours = [f"{our} ({their})" for our, their in zip(ours, _cells(paper), strict=True)]
    return [learner_name(row["learner"]), *ours]


def _cells(figures: dict[str, Any]) -> list[str]:
    times = [f"{seconds * 1e3:,.{int(seconds < 0.01)}f}" for seconds in figures["cpu_seconds"]]
    return [*("failed" if score is None else str(score) for score in figures["scores"]), " / ".join(times)]


def _spread(scores: Sequence[Score]) -> str:
    if not (reached := [score for score in scores if score is not None]):
        return "all failed"
    span = f"{min(reached)} to {max(reached)}" if min(reached) < max(reached) else str(reached[0])
    return span if len(reached) == len(scores) else f"{span}; {len(scores) - len(reached)} failed"


def aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
