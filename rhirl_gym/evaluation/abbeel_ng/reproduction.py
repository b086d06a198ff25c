"""Running Abbeel and Ng's experiments, and wording their table."""

from typing import Any

from joblib import delayed

from rhirl_gym.demos.scripted.highway import HighwayScript
from rhirl_gym.envs.highway.dynamics import LANES
from rhirl_gym.evaluation.abbeel_ng.curves import DEMONSTRATIONS, gridworld_curves
from rhirl_gym.evaluation.abbeel_ng.styles import DRIVES, style_rows
from rhirl_gym.evaluation.paper.reproduction import pool
from rhirl_gym.evaluation.paper.tables import aligned
from rhirl_gym.progress import Progress, silent


def reproduce(seeds: range, workers: int | None = None, progress: Progress = silent) -> dict[str, Any]:
    """The results as JSON values. Each of `seeds` draws a gridworld's reward, and the first the highway's drivers."""
    styles = HighwayScript.styles
    jobs = [delayed(style_rows)(style, seeds[0]) for style in styles] + [delayed(gridworld_curves)(s) for s in seeds]
    results = []
    progress("reproducing Abbeel and Ng", 0, len(jobs))
    for result in pool(workers)(jobs):
        results.append(result)
        progress("reproducing Abbeel and Ng", len(results), len(jobs))
    return {
        "highway": [row for rows in results[: len(styles)] for row in rows],
        "gridworld": {"demonstrations": list(DEMONSTRATIONS), "rewards": results[len(styles) :]},
    }


def markdown(highway: list[dict[str, Any]]) -> str:
    """The table of driving styles."""
    rows = [
        [row["style"], row["driver"], f"{row['collisions']:.1f}", *(f"{row['shares'][lane]:.0%}" for lane in LANES)]
        for row in highway
    ]
    table = aligned([["Style", "Driver", "Collisions", *map(str.capitalize, LANES)], *rows])
    legend = f"Collisions in a drive and the share of time in each lane, over {DRIVES} drives in new traffic."
    return f"### Highway: five styles, each from one scripted drive\n\n{table}\n\n{legend}"
