"""Running the code that a tool has left inside its result, such as a generator or a computed field.

That work is part of the call: it has the call's deadline, and its error is the call's error.
What comes out is only data, so `results.render` runs none of the user's code.
"""

import copy
import dataclasses
import functools
import gc
import re
import time
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Future
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID, uuid4

import pydantic_core

from handrail.tools import foreign, named_tuples
from handrail.tools.containers import COLLECTIONS, Drained, parts, with_parts
from handrail.tools.results import File
from handrail.tools.schemas import pointers

MAX_BYTES = 64 * 2**20
_BYTES_FOR_A_VALUE = 16
_MAX_DEPTH = 100
_SECONDS_BETWEEN_PAUSES = 0.01
_ATOMS = frozenset({str, int, float, bool, bytes, type(None), date, datetime, Decimal, UUID})
_DATA: tuple[Any, ...] = (*_ATOMS, *COLLECTIONS, dict, timedelta, Enum, File)
_LAZY = (Iterator, AsyncIterator, Awaitable, Future)
# pydantic has no class for the errors by which it refuses a value.
_REFUSAL = re.compile("Circular reference|not valid as object key|surrogates not|Exceeds the limit")
_MARK = uuid4().hex
_END, _NOT_JSON = object(), object()


class TooLarge(Exception):
    """The iterators in a result gave more than is kept, and may never end."""


class Consumer:
    """Finishes one result. `wait` awaits what it is given, and `pause` lets the call be stopped."""

    def __init__(
        self, wait: Callable[[Any], Awaitable[Any]], pause: Callable[[], Awaitable[None]]
    ) -> None:
        self._wait, self._pause = wait, pause
        self._ancestors: set[int] = set()
        self._bytes, self._paused_at = 0, time.monotonic()

    async def consumed(self, value: Any) -> Any:
        """`value` with its work done. Raises whatever the user's code raises, or TooLarge."""
        if type(value) in _ATOMS:
            return value
        if _has_lazy(kinds := _kinds(_within(value))):
            value = await self._finished(value)
            kinds = _kinds(_within(value))
        return value if all(map(_is_data, kinds)) else await self._dumped(value, kinds)

    async def _finished(self, value: Any, in_model: bool = False, copies: bool = False) -> Any:
        """`value` with each iterator in it read to its end, and each awaitable awaited.

        pydantic would read iterators itself, but with no limit on their size or time. With
        `copies`, the parts that hold neither are copied, so that later changes do not reach them.
        """
        if type(value) in _ATOMS or id(value) in self._ancestors:  # JSON refuses a cycle later
            return value
        if foreign.is_missing_time(type(value)):
            return None
        if isinstance(value, Awaitable | Future):
            return await self._finished(await self._wait(value), in_model, copies)
        if isinstance(value, Iterator | AsyncIterator):
            return await self._drained(value, in_model)
        if not (is_lazy := _has_lazy(_kinds(_within(value)))) and not copies:
            return value
        is_container = isinstance(value, (dict, *COLLECTIONS))
        if not (old := parts(value)) and not is_container:
            is_live = isinstance(value, Iterable | File) and not isinstance(value, Enum | str)
            return await self._dumped(value) if is_live else value
        self._ancestors.add(id(value))
        in_model |= not is_container
        new = {key: await self._finished(x, in_model, copies) for key, x in list(old.items())}
        self._ancestors.remove(id(value))
        is_unhashable = is_lazy and isinstance(value, set | frozenset)
        return list(new.values()) if is_unhashable else with_parts(value, new)

    async def _drained(self, source: Iterator[Any] | AsyncIterator[Any], in_model: bool) -> Any:
        """Each item is fixed before the next is asked for, since the source may change it."""
        items: list[Any] = []
        with_names = foreign.row_namer(source)
        while (item := await self._next(source)) is not _END:
            found = _within(item := with_names(item))
            self._bytes += _BYTES_FOR_A_VALUE * len(found)
            self._bytes += sum([len(x) for x in found if type(x) in (str, bytes)])
            if self._bytes > MAX_BYTES:
                raise TooLarge
            if _has_lazy(kinds := _kinds(found)) or in_model:
                item, kinds = await self._finished(item, in_model, copies=in_model), frozenset()
            is_done = in_model or type(item) in _ATOMS
            items.append(item if is_done else await self._dumped(item, kinds))
        # A model chooses which fields to write by its declared types, so those must still fit.
        return Drained(items) if in_model else items

    async def _next(self, source: Iterator[Any] | AsyncIterator[Any]) -> Any:
        if time.monotonic() - self._paused_at > _SECONDS_BETWEEN_PAUSES:
            await self._pause()
            self._paused_at = time.monotonic()
        if isinstance(source, Iterator):
            return next(source, _END)
        return await self._wait(anext(source, _END))

    async def _dumped(self, value: Any, kinds: frozenset[type] = frozenset()) -> Any:
        """A copy of `value` as JSON data and files. Computed fields and serializers run here."""
        unknown: dict[str, Any] = {}

        def set_aside(other: Any) -> Any:
            kind: type = type(other)
            if opener := foreign.opener(kind):
                if type(other := opener(other)) in _ATOMS:
                    return other
                if not (_has_lazy(inner := _kinds(_within(other))) or named_tuples.are_in(inner)):
                    return other
            unknown[mark := f"{_MARK}{id(other)}"] = other
            return mark

        try:
            data = pydantic_core.to_jsonable_python(value, bytes_mode="base64", fallback=set_aside)
        except (ValueError, TypeError) as error:
            is_users = error.__cause__ or (error.__traceback__ and error.__traceback__.tb_next)
            if is_users or not _REFUSAL.search(str(error)):
                raise
            is_plain = _kinds(_within(value)) <= {*_ATOMS, dict, list}
            return copy.deepcopy(value) if is_plain else _NOT_JSON  # `render` mends surrogates
        if named_tuples.are_in(kinds or _kinds(_within(value))):
            data = named_tuples.named(value, data)
        if not unknown:
            return data
        return _filled(data, {mark: await self._opened(x) for mark, x in unknown.items()})

    async def _opened(self, other: Any) -> Any:
        """The data in an object that pydantic does not know, or the object if it holds none."""
        if isinstance(other, (dict, list, tuple, *_LAZY)):
            return await self.consumed(other)
        if not isinstance(other, Iterable | AsyncIterable):
            return copy.copy(other) if isinstance(other, File) else other
        if id(other) in self._ancestors or len(self._ancestors) > _MAX_DEPTH:
            return _NOT_JSON
        self._ancestors.add(id(other))
        source = aiter(other) if isinstance(other, AsyncIterable) else iter(other)
        items = await self._drained(source, in_model=False)
        self._ancestors.remove(id(other))
        return items


def _within(value: Any) -> list[Any]:
    """`value` and all that it holds. Every result passes through this loop, so it is kept tight."""
    found, seen = [value], set()
    for each in found:
        if (kind := type(each)) in _ATOMS:
            continue
        if gc.is_tracked(each):  # no other object can be part of a cycle
            if (key := id(each)) in seen:
                continue
            seen.add(key)
        found += each.values() if kind is dict else each if kind is list else parts(each).values()
    return found


def _kinds(values: list[Any]) -> frozenset[type]:
    return frozenset(map(type, values))


@functools.lru_cache(512)
def _has_lazy(kinds: frozenset[type]) -> bool:
    return any(issubclass(kind, _LAZY) or foreign.is_missing_time(kind) for kind in kinds)


@functools.lru_cache(512)
def _is_data(kind: type) -> bool:
    """Whether pydantic writes instances of `kind` whole, and runs none of the user's code."""
    if named_tuples.are_in(frozenset([kind])):
        return False
    if not getattr(kind, "__pydantic_complete__", False):
        is_plain = dataclasses.is_dataclass(kind) and not hasattr(kind, "__pydantic_fields__")
        return is_plain or issubclass(kind, _DATA)
    schemas = pointers(getattr(kind, "__pydantic_core_schema__", None))
    return not any(part.get("serialization") or part.get("computed_fields") for _, part in schemas)


def _filled(data: Any, found: dict[str, Any]) -> Any:
    if isinstance(data, dict):
        return {_NOT_JSON if k in found else k: _filled(x, found) for k, x in data.items()}
    if isinstance(data, list):
        return [_filled(item, found) for item in data]
    return found.get(data, data)
