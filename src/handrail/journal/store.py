"""Reading one run's chain, and checking it."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from handrail.core.errors import JournalError, NotFoundError
from handrail.core.events import Event, RunErased, RunStarted
from handrail.journal import chain
from handrail.journal.database import Cursor, marks
from handrail.journal.keys import Keys

_ENTRIES = """
    SELECT run_id, seq, kind, salt, event.body, event.digest, link, {}
    FROM handrail_events event LEFT JOIN handrail_tool_lists list ON list.digest = event.tools
    WHERE run_id IN ({}) ORDER BY run_id, seq
"""


class Head(NamedTuple):
    """A run's row in the table of runs."""

    id: str
    length: int = 0
    head: str = ""
    """The last link of its chain."""
    signature: str | None = None
    moved_to: str | None = None
    started_at: str = ""
    principal: str | None = None
    served_by: str | None = None
    status: str = ""
    outcomes: str | None = None
    tenant: str = ""
    continues: str | None = None
    conversation: str | None = None
    chat_with: str | None = None
    title: str | None = None
    is_indexed: bool = False
    may_notify: bool = True
    """False if the journal has no notifier. Reading it here spares each commit a statement."""


_HEADS = f"""
    SELECT {", ".join(Head._fields[:-1])}, EXISTS (SELECT 1 FROM handrail_notifiers)
    FROM handrail_runs WHERE id IN ({{}})
"""


class Unverified(chain.Altered):
    """The run may be sound, but no key of this process signed it. So it is not used either."""


class Erased(NotFoundError):
    def __init__(self, run_id: str, event: RunErased) -> None:
        super().__init__(f"Run {run_id} was erased on {event.at:%Y-%m-%d} by {event.by}.")
        self.event = event


@dataclass(frozen=True)
class Stored:
    """A run's rows, not yet checked."""

    head: Head
    entries: list[chain.Entry]

    def start(self) -> RunStarted | None:
        """The first event, unless it was erased or altered. The others are not checked."""
        with contextlib.suppress(JournalError, IndexError):
            chain.check_link(self.entries[0], "")
            if isinstance(first := chain.unseal(self.entries[0]), RunStarted):
                return first
        return None

    @property
    def is_erased(self) -> bool:
        return bool(self.entries) and self.entries[-1].kind == RunErased.__name__

    def check_links(self) -> None:
        """Raises Altered unless the events lead to the run's last link."""
        link = ""
        for entry in self.entries:
            chain.check_link(entry, link)
            link = entry.link
        if (len(self.entries), link) != (self.head.length, self.head.head) or not link:
            raise chain.altered(self.head.id, len(self.entries) + 1)

    def checked(self, keys: Keys) -> list[Event]:
        """Raises Altered, or Erased if all that is left is a sound chain."""
        self.check_links()
        *earlier, last = self.entries
        kept = [x for x in earlier if x.body is not None] if self.is_erased else earlier
        read = [chain.unseal(entry) for entry in (*kept, last)]
        check_signature(self.head, keys)
        if isinstance(read[-1], RunErased):
            raise Erased(self.head.id, read[-1])
        return read


def load(cursor: Cursor, run_id: str) -> Stored | None:
    return next(iter(load_many(cursor, [run_id], with_tools=True)), None)


def load_many(cursor: Cursor, run_ids: Sequence[str], with_tools: bool = False) -> list[Stored]:
    """Without their lists of tools, which are large, the runs cannot be checked."""
    found = {run_id: Stored(head, []) for run_id, head in heads(cursor, run_ids).items()}
    query = _ENTRIES.format("list.body" if with_tools else "NULL", marks(found))
    rows = cursor.execute(query, list(found)) if found else ()
    for run_id, seq, kind, salt, body, digest, link, tools in rows:
        entry = chain.Entry(run_id, seq, kind, _hex(salt), body, digest, _hex(link), tools)
        found[run_id].entries.append(entry)
    return [found[run_id] for run_id in run_ids if run_id in found]


def heads(cursor: Cursor, run_ids: Sequence[str]) -> dict[str, Head]:
    return {row[0]: Head(*row) for row in cursor.execute(_HEADS.format(marks(run_ids)), run_ids)}


def _hex(value: Any) -> Any:
    """Format 1 kept salts and links as text, and SQLite has left them so."""
    return value.hex() if isinstance(value, bytes) else value


def check_signature(found: Head, keys: Keys) -> None:
    """Only the last link is signed. That covers every event, and also shows a cut tail."""
    match keys.check(found.head, found.signature):
        case "unsigned":
            raise Unverified(
                f"Run {found.id} is not signed: it was written with no key, or rewritten. "
                "If it dates from before the key, use: handrail verify --adopt"
            )
        case "other key":
            raise Unverified(f"Run {found.id} {keys.mismatch(found.signature)}")
        case "forged or other key":
            raise Unverified(f"Run {found.id} was rewritten, or the journal's key is wrong.")
        case "forged":
            raise chain.Altered(f"Run {found.id} was rewritten by someone without the key.")


def check_may_append(found: Head, keys: Keys) -> None:
    if found.moved_to:
        raise JournalError(
            f"Run {found.id} was copied to {found.moved_to}. Go on with it there or, "
            "if that copy was cut short, copy again."
        )
    check_may_extend(found, keys)


def check_may_extend(found: Head, keys: Keys) -> None:
    check_signature(found, keys)  # or we would sign what someone else has rewritten
    if found.signature and not keys:
        raise JournalError(f"Run {found.id} is signed. Set HANDRAIL_JOURNAL_KEY to write to it.")
