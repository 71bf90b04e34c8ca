"""An index of what people have approved: targets, and grants. The rows repeat what events say."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from handrail.core.run import Call
from handrail.journal.database import Cursor, Row, first_column, marks
from handrail.journal.tables import NOT_MOVED, insert, moment

_FORGET = "DELETE FROM handrail_approvals WHERE run_id = ? AND call_id = ?"
_IS_KNOWN = "SELECT 1 FROM handrail_approvals WHERE digest = ? LIMIT 1"
_GRANTS = f"SELECT call_id FROM handrail_approvals WHERE expires > ? AND {NOT_MOVED}"


def rows_of(calls: Iterable[Call]) -> list[Row]:
    rows: list[Row] = []
    for call in calls:
        rows += [
            (call.run_id, call.id, x, None) for x in (call.approval and call.approval.targets) or ()
        ]
        if call.grant:
            rows.append((call.run_id, call.id, call.grant.key, moment(call.grant.expires)))
    return rows


def update(cursor: Cursor, changed: Sequence[Call]) -> None:
    for call in changed:
        cursor.execute(_FORGET, (call.run_id, call.id))
    insert(cursor, "INSERT INTO handrail_approvals VALUES {}", rows_of(changed))


def known(cursor: Cursor, keys: Iterable[str]) -> set[str]:
    return {key for key in keys if cursor.execute(_IS_KNOWN, (key,)).fetchall()}


def granting(cursor: Cursor, now: datetime, keys: Sequence[str] = ()) -> list[str]:
    """The calls that came with a grant that still holds, the one that ends first at the front."""
    query = _GRANTS + (f" AND digest IN ({marks(keys)})" if keys else "") + " ORDER BY expires"
    return first_column(cursor.execute(query, (moment(now), *keys)))
