"""What has been worked out of a scan so far, so that reading it again as it grows costs little."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_RESULTS = 4000
"""At up to 75 kB each. That is a long cine, at each of the few places that its crops may take."""


class ScanMemory:
    """Results by the content of their crops or masks, and those of `remembered` functions.

    Of the former, those that went longest unused are forgotten first.
    """

    def __init__(self) -> None:
        self._results: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.Lock()
        self.calls: dict[tuple[Callable[..., Any], int], tuple[Any, Any]] = {}
        """By function and the id of its argument: that, which keeps its id, and the result."""

    def get(self, key: Hashable) -> Any:
        """The result, or None."""
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
            return self._results.get(key)

    def put(self, key: Hashable, result: Any) -> None:
        """Keep a result, which nobody may then change."""
        with self._lock:
            self._results[key] = result
            if len(self._results) > MOST_RESULTS:
                self._results.popitem(last=False)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Make this the memory that is read and added to within the block."""
        token = current_memory.set(self)
        try:
            yield
        finally:
            current_memory.reset(token)


current_memory = ContextVar[ScanMemory | None]("scan memory", default=None)


def remembered(function: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """While a memory is in use, call `function` once for each object. Neither may then change."""

    @wraps(function)
    def recalling(item: Item) -> Result:
        if not (memory := current_memory.get()):
            return function(item)
        if (key := (function, id(item))) not in memory.calls:
            memory.calls[key] = item, function(item)
        return memory.calls[key][1]

    return recalling


def recalled(
    items: Sequence[Item],
    key: Callable[[Item], Hashable],
    work: Callable[[list[Item]], list[Result]],
    size: int,
    spread: Callable[[Callable[[list[int]], None], list[list[int]]], object],
) -> list[Result]:
    """Each item's result, from the memory in use by its `key`, or else from `work`, and then kept.

    `work` takes batches of up to `size` items, which `spread` shares out as `Backend.map` does.
    """
    memory = current_memory.get()
    keys = list(map(key, items)) if memory else []
    results: list[Any] = list(map(memory.get, keys)) if memory else [None] * len(items)

    def fill(batch: list[int]) -> None:
        for index, result in zip(batch, work([items[i] for i in batch]), strict=True):
            results[index] = result
            if memory:
                memory.put(keys[index], result)

    wanted = [index for index, result in enumerate(results) if result is None]
    spread(fill, [wanted[start : start + size] for start in range(0, len(wanted), size)])
    return results
