"""What each column of a log means, judged by its name."""

import re
from collections.abc import Sequence

from rhirl_gym.demos.formats.origin import Origin

ENV_COLUMN = "rhirl_env"
_NAMES = {
    "action": "action actions act acts a action_id action_index action_name",
    "episode": "episode episodes ep episode_id episode_index episode_idx episode_number episode_num episode_no "
    "traj traj_id trajectory trajectory_id trial run",
    "worker": "env env_id env_idx env_index worker",
    "step": "step steps timestep time_step step_id step_index step_idx t",
    "start": "episode_start episode_starts is_first",
    "done": "done dones is_done terminal terminals is_last",
    "terminated": "terminated termination terminations is_terminal",
    "truncated": "truncated truncation truncations timeout timeouts",
    "fragment": "fragment",
    ENV_COLUMN: ENV_COLUMN,
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_NOT_STATE = re.compile(
    r"|unnamed_\d+|level_\d+|column_?1|index|idx|id|row|frame|seed|date|datetime|timestamp|elapsed|(is_)?success|r|rews?"
    r"|(.+_)?(rewards?|returns?|time|step)|(time|reward|timestamp|elapsed|info|next)_.+|.+_next|infos?|notes?|comments?"
)
_CAR = (("x", "v"), ("position", "velocity"))
_OTHER_STATE_NAMES = {
    "MountainCar-v0": _CAR,
    "RHIRLMountainCar-v0": _CAR,
    **dict.fromkeys(("CartPole-v0", "CartPole-v1"), (("x", "x_dot", "theta", "theta_dot"),)),
}


def plain(name: str) -> str:
    """A name without its letter case, punctuation or unit: "Time step (s)" is time_step."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"[(\[]\D*[)\]]", "", name.casefold())))


def role(name: str) -> str | None:
    return _ROLES.get(plain(name))


def find(header: Sequence[str], wanted: str, taken: Sequence[int] = ()) -> int | None:
    """The column with a role. Of several, the one whose name is listed first wins: `action` before `a`."""
    names = [plain(name) if column not in taken else "" for column, name in enumerate(header)]
    return next((_only(names, name) for name in _NAMES[wanted].split() if name in names), None)


def state_columns(header: Sequence[str], origin: Origin, is_text: Sequence[bool]) -> list[int]:
    """By the environment's names if all are there, or else every numeric column with no other meaning, in order."""
    names = list(map(plain, header))
    spellings = [getattr(origin.model, "state_names", ()), *_OTHER_STATE_NAMES.get(origin.name, ())]
    spellings = [list(map(plain, spelling)) for spelling in spellings if spelling]
    for spelling in spellings:
        if set(spelling) <= set(names):
            return [_only(names, name) for name in spelling]
    action = find(header, "action")
    # Beside `action`, `a` is a variable like any other; beside `col`, `row` is a place and not an index.
    reclaimed = {"a", "row"} if {"col", "column"} & set(names) else {"a"}
    columns = [
        column
        for column, name in enumerate(names)
        if not (is_text[column] or column == action)
        and (name in reclaimed or not (_NOT_STATE.fullmatch(name) or name in _ROLES))
    ]
    if not columns:
        raise ValueError(f"expected columns of numbers for the state, got only {', '.join(header):.200}")
    for column in columns:
        _only(names, names[column])
    numbered = {column: match for column in columns if (match := re.fullmatch(r"(\D*)(\d+)", names[column]))}
    if len(numbered) == len(columns) and len({match[1] for match in numbered.values()}) == 1:
        columns.sort(key=lambda column: int(numbered[column][2]))
    for spelling in spellings:
        if any(names[c] in spelling and spelling.index(names[c]) != place for place, c in enumerate(columns)):
            found = ", ".join(header[column] for column in columns)
            raise ValueError(f"expected the state columns {', '.join(spelling)}, by name or in order; got {found}")
    return columns


def next_columns(header: Sequence[str], states: Sequence[int]) -> list[int]:
    """The columns of the state after the step, if the log has them all."""
    names = list(map(plain, header))
    for pattern in "next_{}", "{}_next":
        if set(wanted := [pattern.format(names[column]) for column in states]) <= set(names):
            return [_only(names, name) for name in wanted]
    return []


def writable(names: Sequence[str]) -> bool:
    """Whether state names would read back as the state, and a spreadsheet would take none for a formula."""
    return len(set(map(plain, names))) == len(names) and all(
        name.isidentifier() and not role(name) and not _NOT_STATE.fullmatch(plain(name)) for name in names
    )


def _only(names: Sequence[str], name: str) -> int:
    if names.count(name) > 1:
        raise ValueError(f"expected one column called {name}, got {names.count(name)}")
    return names.index(name)
