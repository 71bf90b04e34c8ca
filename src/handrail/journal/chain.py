"""How an event is stored, and how each is tied to those before it."""

import functools
import hashlib
import json
import secrets
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from handrail.core.errors import JournalError
from handrail.core.events import Event


class Altered(JournalError):
    """One run's record is not as it was written. Other runs are not affected."""


class Entry(NamedTuple):
    run_id: str
    seq: int
    kind: str
    salt: str
    body: str
    digest: str
    link: str


def seal(event: Event, run_id: str, seq: int, previous_link: str) -> Entry:
    kind = type(event).__name__
    # ASCII only, so that no text can be refused by a database.
    data = _adapter(kind).dump_python(event, mode="json", warnings=False)
    _read(kind, data)  # what could not be read back is never written
    body = json.dumps(data, separators=(",", ":"))
    salt = secrets.token_hex(16)  # or a short erased payload could be guessed from its digest
    digest = _hash(salt, body)
    return Entry(
        run_id, seq, kind, salt, body, digest, _hash(previous_link, run_id, seq, kind, digest)
    )


def check_link(entry: Entry, previous_link: str) -> None:
    if entry.link != _hash(previous_link, entry.run_id, entry.seq, entry.kind, entry.digest):
        raise altered(entry.run_id, entry.seq)


def unseal(entry: Entry) -> Event:
    if entry.digest != _hash(entry.salt, entry.body):
        raise altered(entry.run_id, entry.seq)
    return _read(entry.kind, json.loads(entry.body))


def altered(run_id: str, seq: int) -> Altered:
    return Altered(
        f"The record of run {run_id} was altered or damaged at event {seq}, so it is not used. "
        "Restore the journal from a backup."
    )


def _read(kind: str, data: Any) -> Event:
    try:
        event: Event = _adapter(kind).validate_python(data)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        raise JournalError(f"The {field} of a {kind} event is invalid: {problem['msg']}.") from None
    return event


def _hash(*parts: object) -> str:
    return hashlib.sha256("\n".join(map(str, parts)).encode()).hexdigest()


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
