"""Lessons with random geometry, scripted teachers, and judges that know nothing of the learner.

`LESSONS[name](seed)` gives an environment, demonstrations, and trials that score any agent.
"""

from collections.abc import Callable

from benchmarks.lessons import car, grid, lander, stock, unlearnable
from benchmarks.lessons.trials import Lesson

LESSONS: dict[str, Callable[[int], Lesson]] = {
    **lander.LESSONS,
    **grid.LESSONS,
    **car.LESSONS,
    **stock.LESSONS,
    **unlearnable.LESSONS,
}
