"""Finishing the work that a tool has left inside its result, such as a generator's.

That work is part of the call: it has the call's deadline, and its error is the call's error.
"""

import concurrent.futures
import copy
import dataclasses
import inspect
import time
from collections import deque
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    ValuesView,
)
from typing import Any

import pydantic

MAX_BYTES = 64 * 2**20
_BYTES_FOR_A_VALUE = 16
_SECONDS_BETWEEN_PAUSES = 0.01
_ATOMS = frozenset({str, int, float, bool, bytes, type(None)})
_END: Any = object()


class TooLarge(Exception):
    """The iterators in a result gave more than is kept, and may never end."""


class Consumer:
    """For one result. `wait` awaits what it is given, and `pause` lets the call be stopped."""

    def __init__(
        self, wait: Callable[[Any], Awaitable[Any]], pause: Callable[[], Awaitable[None]]
    ) -> None:
        self._wait, self._pause = wait, pause
        self._ancestors: set[int] = set()
        self._iterators, self._bytes, self._paused_at = 0, 0, time.monotonic()

    async def consumed(self, value: Any) -> Any:
        """`value` with a list for each iterator in it, and its result for each awaitable."""
        if self._iterators:
            self._count(value)
        if type(value) in _ATOMS or id(value) in self._ancestors:  # JSON refuses a cycle later
            return value
        self._ancestors.add(id(value))
        try:
            return await self._whole(value)
        finally:
            self._ancestors.remove(id(value))

    async def _whole(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            changes = await self._changes(value.items())
            return {**value, **changes} if changes else value
        if isinstance(value, list | tuple | set | frozenset | deque | ValuesView):
            changes = await self._changes(enumerate(value))
            return [changes.get(at, x) for at, x in enumerate(value)] if changes else value
        if isinstance(value, Iterator | AsyncIterator):
            return await self._drained(value)
        if inspect.isawaitable(value) or isinstance(value, concurrent.futures.Future):
            return await self.consumed(await self._wait(value))
        if changes := await self._changes(_fields(value).items()):
            value = copy.copy(value)
            for name, item in changes.items():
                object.__setattr__(value, name, item)
        return value

    async def _changes(self, items: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
        changes = {}
        for key, item in items:
            if type(item) in _ATOMS and not self._iterators:
                continue
            if (whole := await self.consumed(item)) is not item:
                changes[key] = whole
        return changes

    async def _drained(self, source: Iterator[Any] | AsyncIterator[Any]) -> list[Any]:
        items = []
        self._iterators += 1
        while (item := await self._next(source)) is not _END:
            items.append(await self.consumed(item))
        self._iterators -= 1
        return items

    async def _next(self, source: Iterator[Any] | AsyncIterator[Any]) -> Any:
        if time.monotonic() - self._paused_at > _SECONDS_BETWEEN_PAUSES:
            await self._pause()
            self._paused_at = time.monotonic()
        if isinstance(source, Iterator):
            return next(source, _END)
        return await self._wait(anext(source, _END))

    def _count(self, value: Any) -> None:
        self._bytes += _BYTES_FOR_A_VALUE + (len(value) if isinstance(value, str | bytes) else 0)
        if self._bytes > MAX_BYTES:
            raise TooLarge


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, pydantic.BaseModel):
        return value.__dict__
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {}
