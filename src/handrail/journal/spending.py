"""What each budget's account has spent. The rows repeat what the events say."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from handrail.core.run import Call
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


def update(cursor: Cursor, changed: Iterable[Call]) -> None:
    for call in (call for call in changed if call.charges):
        cursor.execute(_FORGET, (call.run_id, call.id))
        for row in rows_of([call]):
            cursor.execute(_ADD, row)
