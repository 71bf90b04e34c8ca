"""How an event is stored, and how each is tied to those before it."""

import functools
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from handrail.core.errors import JournalError
from handrail.core.events import Event, RunStarted, ToolsOffered
from handrail.core.values import ToolSpec


class Altered(JournalError):
    """One run's record is not as it was written. Other runs are not affected."""


class Sealed(NamedTuple):
    """An event before it has a place in a chain."""

    kind: str
    salt: str
    body: str
    digest: str
    tools: str | None
    """The digest of its list of tools, which stands for the list in the body."""
    tool_list: str | None


class Entry(NamedTuple):
    run_id: str
    seq: int
    kind: str
    salt: str | None
    body: str | None
    digest: str | None
    """Stored only once the salt and the body have been erased."""
    link: str
    tool_list: str | None

    @property
    def content(self) -> str | None:
        return self.digest if self.body is None else _hash(f"{self.salt}\n{self.body}")


def seal(events: Sequence[Event]) -> list[Sealed]:
    """Each is salted, or a short erased payload could be guessed from its digest."""
    salts = os.urandom(16 * len(events)).hex(" ", 16).split()
    return list(map(_sealed, events, salts))


def _sealed(event: Event, salt: str) -> Sealed:
    """The body is ASCII, so that no database can refuse its text."""
    kind, tools, tool_list = type(event).__name__, None, None
    if isinstance(event, RunStarted | ToolsOffered) and event.tools:
        tool_list = "[" + ",".join([spec.as_json for spec in event.tools]) + "]"
        _unlisted(tool_list)
        tools, event = _hash(tool_list), replace(event, tools=())
    adapter = _adapter(kind)
    try:
        data = adapter.serializer.to_json(
            event, ensure_ascii=True, exclude_defaults=True, warnings=False
        )
        adapter.validator.validate_json(data)  # what could not be read back is never written
    except ValueError as error:
        raise _invalid(error, f"a {kind} event") from None
    body = f'{data.decode()[:-1]},"tools":"{tools}"}}' if tools else data.decode()
    return Sealed(kind, salt, body, _hash(f"{salt}\n{body}"), tools, tool_list)


def link(previous: str, run_id: str, seq: int, kind: str, digest: str | None) -> str:
    return _hash(f"{previous}\n{run_id}\n{seq}\n{kind}\n{digest}")


def check_link(entry: Entry, previous: str) -> None:
    if entry.link != link(previous, entry.run_id, entry.seq, entry.kind, entry.content):
        raise altered(entry.run_id, entry.seq)


def unseal(entry: Entry) -> Event:
    """The event in an entry whose link has been checked."""
    if entry.body is None:
        raise altered(entry.run_id, entry.seq)
    data = json.loads(entry.body)
    if isinstance(tools := data.get("tools"), str):
        if entry.tool_list is None or _hash(entry.tool_list) != tools:
            raise altered(entry.run_id, entry.seq)
        data["tools"] = _unlisted(entry.tool_list)
    return _read(entry.kind, data)


def altered(run_id: str, seq: int) -> Altered:
    return Altered(
        f"The record of run {run_id} was altered or damaged at event {seq}, so it is not used. "
        "Restore the journal from a backup."
    )


@functools.lru_cache(32)
def _unlisted(text: str) -> tuple[ToolSpec, ...]:
    try:
        return _lists().validate_python(json.loads(text))
    except ValidationError as error:
        raise _invalid(error, "a list of tools") from None


def _read(kind: str, data: Any) -> Event:
    try:
        event: Event = _adapter(kind).validator.validate_python(data)
    except ValidationError as error:
        raise _invalid(error, f"a {kind} event") from None
    return event


def _invalid(error: ValueError, what: str) -> JournalError:
    if not isinstance(error, ValidationError):
        return JournalError(f"Cannot store {what}: {error}.")
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"]))
    return JournalError(f"The {field} of {what} is invalid: {problem['msg']}.")


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@functools.cache
def _lists() -> TypeAdapter[tuple[ToolSpec, ...]]:
    return TypeAdapter(tuple[ToolSpec, ...])


@functools.cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    for known in _kinds(Event):
        if known.__name__ == kind:
            return TypeAdapter(known)
    raise JournalError(f"The journal holds a {kind} event from a newer Handrail. Upgrade Handrail.")


def _kinds(base: type[Event]) -> Iterator[type[Event]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _kinds(kind)
