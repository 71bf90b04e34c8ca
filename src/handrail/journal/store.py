"""Reading one run's chain, and checking it."""

import hmac
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from handrail.core.errors import JournalError, NotFoundError
from handrail.core.events import Event, RunErased
from handrail.journal import chain
from handrail.journal.tables import events, runs, tool_lists

_HEAD = runs.select().where(runs.c.id == sa.bindparam("run"))
_ENTRIES = (
    sa.select(
        *events.c["run_id", "seq", "kind", "salt", "body", "digest", "link"], tool_lists.c.body
    )
    .outerjoin_from(events, tool_lists, tool_lists.c.digest == events.c.tools)
    .where(events.c.run_id == sa.bindparam("run"))
    .order_by(events.c.seq)
)


class Erased(NotFoundError):
    def __init__(self, run_id: str, event: RunErased) -> None:
        super().__init__(f"Run {run_id} was erased on {event.at:%Y-%m-%d} by {event.by}.")
        self.event = event


@dataclass(frozen=True)
class Stored:
    """A run's rows, not yet checked."""

    head: Any
    entries: list[chain.Entry]

    def checked(self, key: bytes | None) -> list[Event]:
        """Raises Altered, or Erased if all that is left is a sound chain."""
        run_id = self.head.id
        is_erased = bool(self.entries) and self.entries[-1].kind == RunErased.__name__
        link, read = "", []
        for entry in self.entries:
            chain.check_link(entry, link)
            if entry.body is not None or not is_erased or entry is self.entries[-1]:
                read.append(chain.unseal(entry))
            link = entry.link
        if (len(self.entries), link) != (self.head.length, self.head.head) or not read:
            raise chain.altered(run_id, len(self.entries) + 1)
        check_signature(self.head, key)
        if isinstance(read[-1], RunErased):
            raise Erased(run_id, read[-1])
        return read


def load(connection: sa.Connection, run_id: str) -> Stored | None:
    found = head_of(connection, run_id)
    entries = [chain.Entry._make(row) for row in connection.execute(_ENTRIES, {"run": run_id})]
    return Stored(found, entries) if found else None


def signature(link: str, key: bytes | None) -> str | None:
    """Of the last link only, which covers every event, and so also shows a cut tail."""
    return hmac.new(key, link.encode(), "sha256").hexdigest() if key else None


def check_signature(found: Any, key: bytes | None) -> None:
    if key and found.signature is None:
        raise chain.Altered(
            f"Run {found.id} is not signed: it was written with no key, or rewritten. "
            "If it dates from before the key, use: handrail verify --adopt"
        )
    if key and not hmac.compare_digest(
        str(found.signature).encode(), str(signature(found.head, key)).encode()
    ):
        raise chain.Altered(f"Run {found.id} was rewritten, or the journal's key is wrong.")


def head_of(connection: sa.Connection, run_id: str) -> Any:
    return connection.execute(_HEAD, {"run": run_id}).first()


def check_may_append(found: Any, key: bytes | None) -> None:
    if found.moved_to:
        raise JournalError(
            f"Run {found.id} was copied to {found.moved_to}. Go on with it there or, "
            "if that copy was cut short, copy again."
        )
    check_may_extend(found, key)


def check_may_extend(found: Any, key: bytes | None) -> None:
    check_signature(found, key)  # or we would sign what someone else has rewritten
    if found.signature and not key:
        raise JournalError(f"Run {found.id} is signed. Set HANDRAIL_JOURNAL_KEY to write to it.")
