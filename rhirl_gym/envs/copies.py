"""Copies of a user's environment, so that their instance is never stepped, reset or reseeded."""

import io
import threading
from collections.abc import Container, Iterator
from contextlib import suppress
from copy import deepcopy
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

import gymnasium as gym

from rhirl_gym.envs import box2d
from rhirl_gym.envs.wrapping import only_watches, package_of, wrappers

_OUTSIDE_WORLD = {
    "pygame": ("Surface", "Clock", "Font", "Sound", "Window"),
    "rhirl_gym": ("Screen",),
    "stable_baselines3": ("ResultsWriter",),
}
"""The classes, by package, that hold a window or a log file. A copy goes without them."""
_LOCKS = {type(make()): make for make in (threading.Lock, threading.RLock)}
_DEPTH = 4
"""How far inside an attribute a lock, a file or a picture is looked for."""

Memo = dict[int, Any]
"""`deepcopy`'s: what stands in the copy for each object, by its id."""


def private_copy(env: gym.Env) -> gym.Env:
    """An environment like `env`, with its wrappers and all that was set by hand. Reset it before use.

    It opens no window, and records no video or log. What cannot be copied faithfully is refused.
    """
    base, layers = env.unwrapped, [layer for layer in wrappers(env) if not only_watches(layer)]
    for depth in 1, _DEPTH:
        memo = _stand_ins(env, depth)
        if copy := [] if isinstance(base, gym.utils.EzPickle) else _copied(base, memo):  # EzPickle forgets attributes
            break
    private = memo[id(base)] = copy[0] if copy else _rebuilt(base, memo)
    if private.render_mode == "human":
        private.render_mode = None
    for wrapper in reversed(wrappers(env)):
        if not only_watches(wrapper):
            private = _copied_wrapper(wrapper, memo)
        memo[id(wrapper)] = private
    for layer in (*layers, base):
        for name, value in vars(layer).items():
            if isinstance(value, FunctionType):
                setattr(memo[id(layer)], name, _rebound(value, base, memo))
    return private


class _Sink(io.TextIOBase):
    def write(self, text: Any) -> int:
        return len(text)


def _stand_ins(env: gym.Env, depth: int) -> Memo:
    """What a copy holds in place of windows, log files and locks, down to `depth` levels of attributes."""
    memo: Memo = {id(getattr(layer, "_cached_spec", None)): None for layer in wrappers(env)}
    if type(env.unwrapped).__module__.startswith("gymnasium.envs.toy_text"):  # their table is large, and only read
        table = getattr(env.unwrapped, "P", None)
        memo[id(table)] = table
    for part in _parts([*wrappers(env), env.unwrapped], depth, memo):
        if type(part) in _LOCKS:
            memo[id(part)] = _LOCKS[type(part)]()
        elif isinstance(part, io.IOBase) and (part.closed or not part.readable()):
            memo[id(part)] = _Sink()
        elif type(part).__name__ in _OUTSIDE_WORLD.get(package_of(type(part)), ()):
            memo[id(part)] = None
    return memo


def _parts(level: list[Any], depth: int, skipped: Container[int] = ()) -> Iterator[Any]:
    """What lies inside these objects, down to `depth` levels of attributes, but for those whose id is `skipped`."""
    for _ in range(depth):
        inner = {id(part): part for whole in level for part in _contents(whole) if id(part) not in skipped}
        yield from (level := list(inner.values()))


def _contents(whole: Any) -> Any:
    if isinstance(whole, list | tuple | dict):
        return whole.values() if isinstance(whole, dict) else whole
    return () if callable(whole) else getattr(whole, "__dict__", {}).values()


def _copied(value: Any, memo: Memo) -> list[Any]:
    """A list of one deep copy, or of none if it fails. A failure leaves no half-made part in `memo`."""
    with suppress(Exception):
        copy = deepcopy(value, trial := dict(memo))
        memo.setdefault(id(memo), []).extend(trial.pop(id(trial), []))  # what deepcopy keeps alive, for its id
        memo.update(trial | {id(memo): memo[id(memo)]})
        return [copy]
    return []


def _copied_wrapper(wrapper: gym.Wrapper, memo: Memo) -> gym.Env:
    for depth in 0, _DEPTH:
        memo |= _stand_ins(wrapper, depth) | memo
        if copy := _copied(wrapper, memo):
            return copy[0]
    raise _refusal(wrapper, _uncopyable(wrapper, memo))


def _uncopyable(layer: gym.Env, memo: Memo) -> list[str]:
    return [name for name, part in vars(layer).items() if not _copied(part, memo)]


def _rebuilt(base: gym.Env, memo: Memo) -> gym.Env:
    """For an environment around an engine such as Box2D: run its constructor again, then carry over all else."""
    if isinstance(base, gym.utils.EzPickle):
        fresh: Any = deepcopy(base)
    elif base.spec is not None:
        fresh = gym.make(base.spec).unwrapped
    else:
        raise _refusal(base, _uncopyable(base, memo))
    lost, built = _carry_over(base, fresh, memo), _unheld(fresh)
    if lost or _unheld(base) != built:  # they may be parts of an episode, such as the bodies of Box2D
        fresh.render_mode = None if fresh.render_mode == "human" else fresh.render_mode
        fresh.reset(seed=0)
        if lost := [name for name in lost if type(vars(fresh).get(name)) is not type(vars(base).get(name, ...))]:
            raise _refusal(base, lost)
        if _unheld(base) != built == _unheld(fresh):
            raise ValueError(
                f"{type(base).__name__} cannot be copied, because a body or a joint was added to its Box2D world, or "
                "removed, by hand. Episodes run in copies, so that your instance is left alone: make that change in "
                "the constructor or the reset of a subclass"
            )
    return fresh


def _unheld(base: gym.Env) -> int:
    return box2d.unheld({id(part): part for part in _parts([base], _DEPTH)}.values())


def _carry_over(source: Any, target: Any, memo: Memo) -> list[str]:
    """Copy attributes one by one. Return the names of those that will not be copied, and that `target` lacks."""
    memo[id(source)], lost = target, []
    theirs: Any = source if isinstance(source, dict) else vars(source)
    ours: Any = target if isinstance(target, dict) else vars(target)
    for name, part in theirs.items():
        native = box2d.is_native(part)
        if not native and (copy := _copied(part, memo)):
            ours[name] = copy[0]
        elif name not in ours or type(ours[name]) is not type(part):
            lost.append(name)
        elif native:
            box2d.carry_over(part, ours[name])
        elif isinstance(part, dict) or hasattr(part, "__dict__"):
            lost += [f"{name}.{inner}" for inner in _carry_over(part, ours[name], memo)]
    return lost


def _rebound(value: Any, base: gym.Env, memo: Memo) -> Any:
    """`deepcopy` shares functions, so one that refers to the environment would go on using the user's instance."""
    owner = value.__self__ if isinstance(value, MethodType) else value
    if isinstance(owner, gym.Env) and owner.unwrapped is base:
        return deepcopy(value, memo)
    if not isinstance(value, FunctionType):
        return memo.get(id(value), value)
    if id(value) not in memo:
        memo[id(value)] = value  # until it is known to need rebinding, which also ends recursion
        named = {name: value.__globals__[name] for name in _names(value.__code__) if _is_own_global(name, value)}
        cells, defaults = value.__closure__ or (), value.__defaults__ or ()
        before = [*named.values(), *(cell.cell_contents for cell in cells), *defaults]
        after = [_rebound(part, base, memo) for part in before]
        if any(old is not new for old, new in zip(before, after, strict=True)):
            parts = iter(after)
            scope = value.__globals__ | {name: next(parts) for name in named}
            cells, defaults = tuple(CellType(next(parts)) for _ in cells), tuple(parts)
            memo[id(value)] = FunctionType(value.__code__, scope, value.__name__, defaults, cells)
            memo[id(value)].__kwdefaults__ = value.__kwdefaults__
    return memo[id(value)]


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _is_own_global(name: str, function: FunctionType) -> bool:
    """Whether `name` is a global of the function's module, other than a function imported from elsewhere."""
    scope = function.__globals__
    return name in scope and (not isinstance(scope[name], FunctionType) or scope[name].__globals__ is scope)


def _refusal(layer: gym.Env, names: list[str]) -> ValueError:
    return ValueError(
        f"{type(layer).__name__} cannot be copied, because of its attribute {', '.join(map(str, names))}. Episodes "
        "run in copies, so that your instance is left alone: make that part in the constructor of a registered "
        "environment, or give the class a __deepcopy__"
    )
