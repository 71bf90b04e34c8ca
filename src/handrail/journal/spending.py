"""What each budget's account has spent. The rows repeat what the events say."""

from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

import sqlalchemy as sa

from handrail.core.run import Run
from handrail.journal.tables import moment, spending


class Balance(NamedTuple):
    """A total that a decision relied on. The commit lands only if it is still the total."""

    account: str
    since: datetime | None
    total: Decimal


def total(connection: sa.Connection, account: str, since: datetime | None) -> Decimal:
    query = sa.select(spending.c.amount).where(spending.c.account == account)
    if since:
        query = query.where(spending.c.at > moment(since))
    return sum(map(Decimal, connection.scalars(query)), Decimal())  # SQL would add them as floats


def rows_of(run: Run) -> list[dict[str, Any]]:
    """A call that failed cleanly has spent nothing. One whose outcome is unknown may have."""
    return [
        {"run_id": run.id, "call_id": call.id, "at": moment(call.charged_at), **vars(charge)}
        for call in run.calls
        if call.charged_at and (call.status != "failed" or call.succeeded_late)
        for charge in call.charges
    ]


def stored_rows(connection: sa.Connection, run_id: str) -> list[dict[str, Any]]:
    rows = connection.execute(spending.select().where(spending.c.run_id == run_id))
    return [dict(row) for row in rows.mappings()]


def update(connection: sa.Connection, run: Run) -> None:
    if any(call.charges for call in run.calls):
        connection.execute(spending.delete().where(spending.c.run_id == run.id))
        if rows := rows_of(run):
            connection.execute(spending.insert(), rows)
