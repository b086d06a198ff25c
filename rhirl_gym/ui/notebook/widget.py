"""`RecorderWidget`"""

import os
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from typing import Any

import gymnasium as gym
from numpy.typing import ArrayLike

from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.ui.interactive.opening import named, open_session
from rhirl_gym.ui.notebook.remote import Remote

try:
    import anywidget
    import traitlets
except ImportError as error:
    raise ImportError('RecorderWidget needs anywidget: pip install "rhirl_gym[notebook]"') from error


class RecorderWidget(anywidget.AnyWidget):
    """Demonstrate, fit, watch and correct in a notebook's cell. Each kept episode is appended to `path` at once.

    The keywords are those of `record`. The widget makes an environment of its own, so other cells may use `env`.
    """

    _esm = files(__package__).joinpath("widget.js").read_text("utf-8")
    _css = files(__package__).joinpath("widget.css").read_text("utf-8")
    _first = traitlets.Dict().tag(sync=True)  # shown until the kernel, which may be busy, first answers

    def __init__(
        self,
        env: gym.Env | EnvConfig | str,
        path: str | os.PathLike[str],
        *,
        fps: float | None = None,
        start: ArrayLike | None = None,
        seed: int | None = None,
        keys: Mapping[str, Any] | None = None,
        idle: Any = None,
        agent: str = "rhirl",
        horizon: int | str | None = None,
        task: str | None = None,
        out: str | os.PathLike[str] | None = None,
    ) -> None:
        self._closing, self._lock = ExitStack(), threading.RLock()  # a kernel may answer while a cell runs
        learner: dict[str, Any] = {"agent": agent, "horizon": horizon, "task": task, "out": out}
        opened = open_session(named(env), path, fps=fps, start=start, seed=seed, keys=keys, idle=idle, **learner)
        self._session = self._closing.enter_context(opened)
        self._remote = Remote(self._session)
        state, pictures = self._remote.show()
        super().__init__(_first=state | {"pictures": pictures})
        self.on_msg(self._answer)

    @property
    def demos(self) -> Demos:
        """All that the file holds now."""
        with self._lock:
            return self._session.logbook.demos()

    @property
    def agent(self) -> Any:
        """The last agent that was fitted, in the world of the demonstrations; None before the first."""
        fitted = self._session.pupil.fitted
        return fitted and fitted.agent

    def close(self) -> None:
        """Keep a correction that is under way, stop a fit, and take the widget off the page."""
        with self._lock:
            self._closing.close()
        super().close()

    def __repr__(self) -> str:
        return f"RecorderWidget({self._session.pupil.home.id!r}, {self._session.logbook.path.name!r})"

    def _answer(self, widget: Any, message: dict[str, Any], buffers: Any) -> None:
        with _uninterrupted(), self._lock:
            self.send(*self._remote.answer(message))


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """The kernel's interrupt is meant for cells. Here it could fall between a step and its record."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
