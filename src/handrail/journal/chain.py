"""How an event is stored, and how each is tied to those before it."""

import functools
import hashlib
import json
import secrets
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from handrail.core.errors import JournalError
from handrail.core.events import Event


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
    body = json.dumps(_adapter(kind).dump_python(event, mode="json"), separators=(",", ":"))
    salt = secrets.token_hex(16)  # or a short erased payload could be guessed from its digest
    digest = _hash(salt, body)
    return Entry(
        run_id, seq, kind, salt, body, digest, _hash(previous_link, run_id, seq, kind, digest)
    )


def unseal(entry: Entry, previous_link: str) -> Event:
    digest = _hash(entry.salt, entry.body)
    link = _hash(previous_link, entry.run_id, entry.seq, entry.kind, digest)
    if (digest, link) != (entry.digest, entry.link):
        raise altered(entry.run_id, entry.seq)
    event: Event = _adapter(entry.kind).validate_python(json.loads(entry.body))
    return event


def altered(run_id: str, seq: int) -> JournalError:
    return JournalError(
        f"The record of run {run_id} was altered or damaged at event {seq}, so it is not used. "
        "Restore the journal from a backup."
    )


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
