"""The arguments of work that runs on a backend: arrays, however they are nested."""

from collections.abc import Callable
from copy import copy
from types import FunctionType
from typing import Any

from myofield.arrays import Array

SETTINGS = (int, str, slice, type(None))
"""May stand beside the arrays. A float may not: each value of it would need its own recording."""


class Host:
    """Marks an object among the arguments that stands for the backend on which they are used."""


class Kept:
    """An array that stays on its backend, for the work of several calls of `computed`."""

    def __init__(self, array: Array) -> None:
        self.array = array


def _fields(part: Any) -> dict[str, Any]:
    """Of a dict or a plain object."""
    if isinstance(part, dict):
        return part
    if isinstance(part, FunctionType) or not hasattr(part, "__dict__"):
        raise TypeError(f"a {type(part).__name__} cannot be handed to a backend's work")
    return vars(part)


def _is_setting(part: Any) -> bool:
    return isinstance(part, SETTINGS) or (isinstance(part, FunctionType) and not part.__closure__)


def outline(arguments: Any) -> tuple[list[Array], tuple[object, ...]]:
    """The arrays, in the order in which `rebuilt` converts them; and a key for all else.

    Arguments with the same key differ only in the values of their arrays.
    """
    arrays, key, numbers, waiting = [], list[object](), dict[int, int](), [arguments]
    while waiting:
        if id(part := waiting.pop()) in numbers:
            key.append((numbers[id(part)],))
        elif hasattr(part, "dtype"):
            numbers[id(part)] = len(numbers)
            arrays.append(part)
            key.append((part.shape, part.dtype.kind == "f"))
        elif _is_setting(part):
            key.append((part.start, part.stop, part.step) if isinstance(part, slice) else part)
        elif not isinstance(part, Host):
            numbers[id(part)] = len(numbers)
            fields = dict(enumerate(part)) if isinstance(part, tuple) else _fields(part)
            key.append((type(part), *fields))
            waiting += reversed(fields.values())
        else:
            key.append(Host)
    return arrays, tuple(key)


def rebuilt(arguments: Any, convert: Callable[[Array], Array], backend: Host) -> Any:
    """A copy of tuples, dicts and plain objects, with each array converted once."""
    done: dict[int, Any] = {}

    def visit(part: Any) -> Any:
        if isinstance(part, Host):
            return backend
        if isinstance(part, Kept):
            return part.array
        if _is_setting(part):
            return part
        if id(part) not in done:
            done[id(part)] = convert(part) if hasattr(part, "dtype") else copied(part)
        return done[id(part)]

    def copied(part: Any) -> Any:
        if isinstance(part, tuple):
            return getattr(part, "_make", tuple)(map(visit, part))
        fields = {name: visit(value) for name, value in _fields(part).items()}
        twin = copy(part)
        _fields(twin).update(fields)
        return twin

    return visit(arguments)
