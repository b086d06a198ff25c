"""The learner behind a session. It fits on a thread of its own, as a window must keep the main one."""

import os
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from rhirl_gym.agents.catalog import AGENTS, make_agent
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.progress import Progress
from rhirl_gym.ui.insight import RewardMap, reward_map

CLONER = "mlp"
HORIZONS = (0, 1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 45, 60, 100)
"""Those that the keys step through."""


@dataclass(frozen=True)
class Recipe:
    """An agent of the catalog. The horizon and the task are kept while an agent that has no use for them learns."""

    name: str = "rhirl"
    horizon: int | str | None = None
    task: str | None = None
    seed: int = 0

    def takes(self, option: str) -> bool:
        return option in AGENTS[self.name].options

    def make(self, config: EnvConfig) -> Any:
        options = {option: getattr(self, option) for option in ("horizon", "task") if self.takes(option)}
        return make_agent(self.name, config.make(), self.seed, **options)


@dataclass(frozen=True)
class Request:
    """What is to fly: an agent that learned from `demos`, in `world`, and perhaps `beside` a cloner."""

    recipe: Recipe
    world: EnvConfig
    beside: bool = False
    demos: Demos | None = None


@dataclass(frozen=True, eq=False)
class Fitted:
    request: Request
    agent: Any
    """In the demonstrations' world."""
    flier: Any
    """The same, or its transfer to the world that was asked for."""
    clone: Any
    reward_map: RewardMap | None

    @property
    def name(self) -> str:
        recipe = self.request.recipe
        horizon = getattr(self.agent, "horizon", None) if recipe.takes("horizon") else None
        return recipe.name if horizon is None else f"{recipe.name}, horizon {horizon}"


class Pupil:
    """Works on the newest request alone. `fitted` is the last that succeeded; each new agent is saved to `out`."""

    def __init__(self, home: EnvConfig, recipe: Recipe, out: str | os.PathLike[str] | None, usual_horizon: int) -> None:
        self.home, self.request = home, Request(recipe, home)
        self.fitted: Fitted | None = None
        self.status = self.trouble = ""
        self._out, self._usual_horizon = out, usual_horizon
        self._worker = ThreadPoolExecutor(1)
        self._job: Future[None] | None = None
        self._ticket = object()  # a job goes on while this is the one that it was given

    @property
    def busy(self) -> bool:
        return self._job is not None and not self._job.done()

    @property
    def horizon(self) -> int | str:
        return self._usual_horizon if self.request.recipe.horizon is None else self.request.recipe.horizon

    def ask(self, **changes: Any) -> None:
        """Change the request. Work begins once it has demonstrations."""
        self.cancel()
        self.request, self.status, self.trouble = replace(self.request, **changes), "starting", ""
        if self.request.demos is not None:
            self._job = self._worker.submit(self._work, self.request, self._ticket)

    def change_learner(self, by: int) -> None:
        names, recipe = list(AGENTS), self.request.recipe
        self.ask(recipe=replace(recipe, name=names[(names.index(recipe.name) + by) % len(names)]))

    def change_horizon(self, by: int) -> None:
        """To the next longer one if `by` is 1, or the next shorter if it is -1. "auto" counts as what it chose."""
        now = self.horizon
        if isinstance(now, str):
            now = getattr(self.fitted and self.fitted.agent, "horizon", self._usual_horizon)
        if further := [horizon for horizon in HORIZONS[::by] if (horizon - now) * by > 0]:
            self.ask(recipe=replace(self.request.recipe, horizon=further[0]))

    def cancel(self) -> None:
        """Stop at the fit's next report of progress."""
        self._ticket = object()

    def _work(self, request: Request, ticket: object) -> None:
        def report(stage: str, done: int, total: int) -> None:
            if ticket is not self._ticket:
                raise CancelledError
            self.status = f"{stage.lower()} {done}/{total}" if total > 1 else stage.lower()

        before, doing = self.fitted, "fit"
        try:
            report("starting", 0, 1)
            fitted = self._fit(request, report)
            report("done", 1, 1)
            self.fitted, doing = fitted, "save the agent"
            if self._out is not None and (before is None or fitted.agent is not before.agent):
                fitted.agent.save(self._out)
        except Exception as error:  # whatever it is, the session goes on, and says it
            if ticket is self._ticket:
                self.trouble = f"Cannot {doing}: {error if isinstance(error, ValueError | OSError) else repr(error)}"

    def _fit(self, request: Request, progress: Progress) -> Fitted:
        """Make only the parts that the last fit cannot give."""

        def part(name: str, depends_on: tuple[str, ...], make: Callable[[], Any]) -> Any:
            last = self.fitted
            if last and all(getattr(last.request, field) == getattr(request, field) for field in depends_on):
                return getattr(last, name) or make()
            return make()

        def learn(recipe: Recipe) -> Any:
            return _warmed(recipe.make(self.home).fit(request.demos, progress=progress))

        def transfer() -> Any:
            if request.world == self.home:
                return agent
            return _warmed(agent.transfer(request.world.make(), progress=progress))

        agent = part("agent", ("demos", "recipe"), lambda: learn(request.recipe))
        flier = part("flier", ("demos", "recipe", "world"), transfer)
        clone = part("clone", ("demos",), lambda: request.beside and learn(Recipe(CLONER, seed=request.recipe.seed)))
        return Fitted(request, agent, flier, clone or None, reward_map(flier, flier.env))


def _warmed(agent: Any) -> Any:
    """A first decision may compile, which must not freeze the picture."""
    agent.predict(agent.env.reset(seed=0)[0])
    return agent
