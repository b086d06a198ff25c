"""A session that a browser drives.

The browser keeps the time. It sends numbered events, each with the seconds since the one before, and does not wait
for one answer before it sends the next. So a slow connection delays the picture, but changes neither the pace nor
the step on which a key falls, and nothing moves while nobody is looking.
"""

from dataclasses import asdict
from io import BytesIO
from typing import Any

from PIL import Image

from rhirl_gym.envs.canvas import as_array
from rhirl_gym.ui.interactive.session import Session
from rhirl_gym.ui.interactive.view import click, frame

LONGEST_WAIT = 1.0
"""Seconds between two events, at most."""


class Remote:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._heard: dict[str, int] = {}  # the last event of each browser
        self._shown: object = None

    def answer(self, message: dict[str, Any]) -> tuple[dict[str, Any], list[bytes]]:
        """Play a message's events. Return what to show, with a JPEG if the picture has changed.

        Events come again until they are answered, so that a lost message loses none; each is played once.
        """
        client, session, trouble = message["client"], self._session, ""
        events = [event for event in message["events"] if event[0] > self._heard.get(client, 0)]
        self._heard[client] = events[-1][0] if events else self._heard.get(client, 0)
        for _, seconds, kind, *details in events:
            try:
                session.tick(min(seconds, LONGEST_WAIT))
                self._play(kind, *details)
            except Exception as error:  # no cell is running, so a traceback would go unseen
                session.paused, trouble = True, f"{type(error).__name__}: {error}"
        state, pictures = self.show()
        return state | {"client": client, "heard": self._heard[client], "trouble": trouble}, pictures

    def show(self) -> tuple[dict[str, Any], list[bytes]]:
        session = self._session
        learning = session.learning  # asked first, so that the end of a fit is never missed
        caption, moment = session.caption(), session.moment()
        rows = [[asdict(c) for c in row if c.keys and "escape" not in c.keys] for row in caption.controls]
        words = " ".join([caption.status, caption.counts, *caption.notes, *caption.warnings])
        state = {"words": words, "buttons": rows, "moving": not session.still, "learning": learning}
        if moment == self._shown:
            return state, []
        self._shown, picture = moment, BytesIO()
        Image.fromarray(as_array(frame(session, hints=False, spare_lines=2))).save(picture, "JPEG", quality=85)
        return state, [picture.getvalue()]

    def _play(self, kind: str, *details: Any) -> None:
        session = self._session
        match kind:
            case "press":
                session.press(*details)
            case "release":
                session.release(*details)
            case "click":
                click(session, *details)
            case "focus":
                session.come_back()
            case "blur":
                session.leave()
            case "hello":
                self._shown = None
