"""Listing a person's conversations, and the turns of one, from the index alone."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from handrail.core.run import RunStatus
from handrail.journal.database import Cursor, Row, first_column
from handrail.journal.scope import Scope
from handrail.text.strings import clean

_RECENT = """
    SELECT conversation, max(started_at), count(*) FROM (
        SELECT conversation, started_at FROM handrail_runs
        WHERE tenant = ? AND principal = ? AND chat_with = ? ORDER BY started_at DESC LIMIT ?
    ) recent GROUP BY conversation ORDER BY 2 DESC, 1 DESC
"""
# `||` keeps the planner on the index of conversations, and off that of all a person's runs.
_OWN_TURNS = """
    FROM handrail_runs WHERE conversation = ? AND tenant || '' = ? AND principal || '' = ?
    AND chat_with || '' = ?
"""
_SUMMARY = f"""
    SELECT (SELECT title {_OWN_TURNS} ORDER BY started_at LIMIT 1),
    count(*), count(*) FILTER (WHERE status = 'waiting') {_OWN_TURNS}
"""
_TURNS = """
    SELECT id, length, status, tenant FROM handrail_runs
    WHERE conversation = (SELECT conversation FROM handrail_runs WHERE id = ?)
    ORDER BY started_at, id
"""


@dataclass(frozen=True)
class Conversation:
    id: str
    """The id of its first turn, even if that has been erased."""
    title: str
    """The start of the prompt of its first turn that has not been erased."""
    last_at: datetime
    """When its latest turn began."""
    turns: int
    """How many turns it has, without those that were erased."""
    is_waiting: bool
    """Whether any turn waits for a person, or for deferred work."""


class TurnEntry(NamedTuple):
    id: str
    length: int
    """How many events the turn has."""
    status: RunStatus | Literal["erased"]


def conversations(
    cursor: Cursor, tenant: str, principal: str, agent: str, limit: int, after: str | None
) -> list[Conversation]:
    whose, found = (tenant, clean(principal), clean(agent)), []
    for first, at in _page(cursor, whose, limit, after):
        title, count, waiting = cursor.execute(_SUMMARY, (first, *whose) * 2).fetchone()
        found.append(
            Conversation(first, title or "", datetime.fromisoformat(at), count, waiting > 0)
        )
    return found


def _page(cursor: Cursor, whose: Row, limit: int, after: str | None) -> list[Row]:
    """Look at ever more of the newest turns, until they hold a whole page of conversations."""
    looked_at = 16 * (limit + 1)
    while True:
        rows = cursor.execute(_RECENT, (*whose, looked_at)).fetchall()
        ids = first_column(rows)
        skipped = 0 if after is None else ids.index(after) + 1 if after in ids else len(ids)
        page = [(first, at) for first, at, _ in rows[skipped : skipped + limit]]
        if len(page) == limit or sum(count for *_, count in rows) < looked_at:
            return page
        looked_at *= 8


def turns(cursor: Cursor, scope: Scope, run_id: str) -> list[TurnEntry]:
    rows = cursor.execute(_TURNS, (clean(run_id),))
    found = [TurnEntry(*row) for *row, tenant in rows if scope.holds_row(row[0], tenant)]
    return found if any(each.id == run_id for each in found) else []
