"""What each column of a table means, judged by its name."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from rhirl_gym.demos.formats.origin import Origin

ENV_COLUMN = "rhirl_env"
OBSERVATION_NAMES = ("observations", "observation", "obs", "obses", "ob", "states", "state", "s")
FLAG_ROLES = ("start", "done", "terminated", "truncated", "fragment", "failed")
LABEL_ROLES = ("group", "episode")
"""Episodes differ if they differ in any column with one of these roles. A group may hold several episodes."""
_NAMES = {
    "action": "action actions act acts a action_id action_index action_name",
    "episode": "episode episodes ep episode_id episode_ids episode_index episode_idx episode_number episode_num "
    "episode_no traj traj_id trajectory trajectory_id trial trial_id run run_id demo demo_id",
    "group": "env env_id env_idx env_index worker worker_id seed session session_id subject subject_id participant "
    "participant_id player_id user_id",
    "step": "step steps timestep timesteps time_step step_id step_index step_idx t",
    "start": "episode_start episode_starts is_first",
    "done": "done dones is_done terminal terminals is_last",
    "terminated": "terminated terminateds termination terminations is_terminal",
    "truncated": "truncated truncateds truncation truncations timeout timeouts",
    "fragment": "fragment",
    "failed": "failed",
    ENV_COLUMN: ENV_COLUMN,
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_GROUPS_IF_TEXT = ("player", "user", "who", "name", "demonstrator", "pilot", "driver", "file")
_ACTION_PART = re.compile(r"(?:actions?|acts?)_?(\d+)")
_OBSERVED = re.compile(r"(?:observations?|obs|states?)_(?!next(_|$))")
_NEVER_STATE = re.compile(
    r"|unnamed_\d+|level_\d+|column_?1|index|idx|date|datetime|timestamp|time|rews?|(.+_)?(rewards?|returns?)"
    r"|(reward|timestamp|info|next)_.+|.+_next(_.+)?|infos?|notes?|comments?"
)
_SELDOM_STATE = re.compile(r"id|row|frame|elapsed|(is_)?success|r|.+_(time|step)|(time|elapsed)_.+")
_SYNONYMS = {
    "x": "position pos cart_position cart_pos car_position",
    "v": "velocity vel x_dot vx cart_velocity cart_vel car_velocity",
    "vx": "x_dot vel_x x_velocity",
    "vy": "y_dot vel_y y_velocity",
    "angle": "theta pole_angle",
    "omega": "theta_dot angular_velocity ang_vel pole_angular_velocity pole_velocity pole_vel",
}
_STOCK_NAMES = {
    "MountainCar": "x v",
    "CartPole": "x v angle omega",
    "LunarLander": "x y vx vy angle omega left_leg right_leg",
}
"""Gymnasium's environments do not name their variables."""


def plain(name: str) -> str:
    """A name without its letter case, punctuation or unit: "Time step (s)" is time_step."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"[(\[]\D*[)\]]", "", name.casefold())))


def role(name: str) -> str | None:
    return "action" if _ACTION_PART.fullmatch(name := plain(name)) else _ROLES.get(name)


def writable(names: Sequence[str]) -> bool:
    """Whether state names would read back as the state, and a spreadsheet would take none for a formula."""
    return len(set(map(plain, names))) == len(names) and all(
        name.isidentifier() and _likely_state(plain(name)) for name in names
    )


class Header:
    def __init__(self, titles: Sequence[str], is_text: Sequence[bool]) -> None:
        self.titles, self._is_text = titles, is_text
        self._names = list(map(plain, titles))
        self._counts = Counter(self._names)
        self._places = {name: column for column, name in enumerate(self._names)}

    def shown(self, columns: Sequence[int]) -> str:
        return f"{', '.join(repr(self.titles[column])[1:-1] for column in columns):.200}"

    def with_role(self, wanted: str, taken: Collection[int] = ()) -> list[int]:
        """The columns with a role, the best name first: `action` before `a`."""
        names = [name for name in _NAMES[wanted].split() if name in self._places]
        if wanted == "group":
            names += [name for name in _GROUPS_IF_TEXT if name in self._places and self._is_text[self._places[name]]]
        names = [name for name in names if self._places[name] not in taken]
        return list(map(self._only, names if wanted in LABEL_ROLES else names[:1]))

    def actions(self, taken: Collection[int] = ()) -> list[int]:
        """The action's column, or one for each of its parts."""
        parts = sorted((int(match[1]), name) for name in self._places if (match := _ACTION_PART.fullmatch(name)))
        if not (found := self.with_role("action", taken) or [self._only(name) for _, name in parts]):
            raise ValueError(
                f"expected actions, under a name such as action; got {self.shown(range(len(self.titles)))}"
            )
        return found

    def states(self, origin: Origin) -> tuple[list[int], str | None]:
        """The state's columns, and any doubt about them.

        They go by the environment's names if all are there, and otherwise are the columns of numbers that have no
        other meaning, in order.
        """
        known = origin.state_names or _STOCK_NAMES.get(origin.name.partition("-")[0], "").split()
        matches = [self._match(name) for name in known]
        if known and None not in matches and len(set(matches)) == len(known):
            return [column for column in matches if column is not None], None
        columns = self._unnamed_states(origin.size)
        if origin.size not in (None, len(columns)):
            found = f"{len(columns)}: {self.shown(columns)}"
            raise ValueError(f"expected {origin.size} state columns for {origin.name}, got {found}")
        if any(match not in (None, column) for match, column in zip(matches, columns, strict=False)):
            expected = f"the state columns {', '.join(known):.200}, by name or in order"
            raise ValueError(f"expected {expected}; got {self.shown(columns)}")
        if len(known) > 1 and not all(self._names[column][-1].isdigit() for column in columns):
            return columns, f"read the columns {self.shown(columns)} as {', '.join(known):.200}, in that order"
        return columns, None

    def next_states(self, states: Sequence[int]) -> list[int]:
        """The columns of the state after the step, if the table has them all."""
        for pattern in "next_{}", "{}_next":
            if set(wanted := [pattern.format(self._names[column]) for column in states]) <= self._places.keys():
                return list(map(self._only, wanted))
        return []

    def left_out(self, used: Collection[int]) -> list[int]:
        """The columns that are not `used`, although they might be part of the state."""
        return [
            column
            for column, name in enumerate(self._names)
            if column not in used and not _NEVER_STATE.fullmatch(name) and _ROLES.get(name) in (None, "step")
        ]

    def _match(self, name: str) -> int | None:
        """The column of one of the environment's variables."""
        words = plain(name), *_SYNONYMS.get(name, "").split()
        spellings = (prefix + word for word in words for prefix in ("obs_", "observation_", "state_", ""))
        return next((self._only(spelling) for spelling in spellings if spelling in self._places), None)

    def _unnamed_states(self, size: int | None) -> list[int]:
        actions = set(self.actions())
        numeric = [column for column, text in enumerate(self._is_text) if not text and column not in actions]
        # Beside `action`, `a` is a variable like any other; beside `col`, `row` is a place and not an index.
        reclaimed = {"a", "row"} if {"col", "column"} & self._places.keys() else {"a"}
        likely = [c for c in numeric if self._names[c] in reclaimed or _likely_state(self._names[c])]
        observed = [column for column in likely if _OBSERVED.match(self._names[column])]
        possible = sorted({*likely, *(c for c in numeric if _SELDOM_STATE.fullmatch(self._names[c]))})
        columns = next((choice for choice in (likely, observed, possible) if len(choice) == size), likely)
        if not columns:
            raise ValueError(
                f"expected columns of numbers for the state, got only {self.shown(range(len(self.titles)))}"
            )
        for column in columns:
            self._only(self._names[column])
        numbered = {column: match for column in columns if (match := re.fullmatch(r"(\D*)(\d+)", self._names[column]))}
        if len(numbered) == len(columns) and len({match[1] for match in numbered.values()}) == 1:
            columns.sort(key=lambda column: int(numbered[column][2]))
        return columns

    def _only(self, name: str) -> int:
        if self._counts[name] > 1:
            raise ValueError(f"expected one column called {name}, got {self._counts[name]}")
        return self._places[name]


def _likely_state(name: str) -> bool:
    other = name in _ROLES or _NEVER_STATE.fullmatch(name) or _SELDOM_STATE.fullmatch(name)
    return not other or bool(_OBSERVED.match(name) and not name.endswith("_next"))
