"""What each account of a budget or a cap has spent. The rows repeat what the events say."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from handrail.core.events import ModelAsked, ModelReplied
from handrail.core.run import Call, Run
from handrail.core.values import Charge
from handrail.journal.database import Cursor, Row
from handrail.journal.tables import moment

_AMOUNTS = """
    SELECT amount FROM handrail_spending WHERE account = ? AND at > ?
    UNION ALL SELECT amount FROM handrail_erased_spending WHERE account = ? AND at > ?
"""
_FORGET = "DELETE FROM handrail_spending WHERE run_id = ? AND call_id = ?"
_ADD = "INSERT INTO handrail_spending (run_id, call_id, account, at, amount) VALUES (?, ?, ?, ?, ?)"


class Balance(NamedTuple):
    """A total that a decision relied on. The commit lands only if it is still the total."""

    account: str
    since: datetime | None
    total: Decimal


def total(cursor: Cursor, account: str, since: datetime | None) -> Decimal:
    start = moment(since) if since else ""
    rows = cursor.execute(_AMOUNTS, (account, start, digest(account), start))
    return sum((Decimal(amount) for (amount,) in rows), Decimal())  # SQL would add them as floats


def digest(account: str) -> str:
    """What stands for an account once its run has been erased."""
    return hashlib.sha256(account.encode()).hexdigest()


def rows_of(calls: Iterable[Call]) -> list[Row]:
    """A call that failed cleanly has spent nothing. One whose outcome is unknown may have."""
    return [
        (call.run_id, call.id, charge.account, moment(call.charged_at), charge.amount)
        for call in calls
        if call.charged_at and not call.changed_nothing
        for charge in call.charges
    ]


def rows_of_run(run: Run) -> list[Row]:
    return rows_of(run.calls) + rows_of_replies(run)


def rows_of_replies(run: Run, after: int = 0) -> list[Row]:
    """The charges of the replies that follow the run's first `after` events."""
    return [(run.id, name, x.account, moment(at), x.amount) for name, at, x in replies(run, after)]


def replies(run: Run, after: int = 0) -> Iterator[tuple[str, datetime, Charge]]:
    """Each charge for a reply, with what stands for a call's id in its row, and its time."""
    for seq, event in enumerate(run.events[after:], start=after + 1):
        if isinstance(event, ModelReplied | ModelAsked):
            yield from ((f"event {seq}", event.at, charge) for charge in event.charges)


def add(cursor: Cursor, rows: Iterable[Row]) -> None:
    for row in rows:
        cursor.execute(_ADD, row)


def update(cursor: Cursor, changed: Iterable[Call]) -> None:
    for call in (call for call in changed if call.charges):
        cursor.execute(_FORGET, (call.run_id, call.id))
        add(cursor, rows_of([call]))
