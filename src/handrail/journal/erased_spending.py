"""What erased runs have spent, kept until each budget's window has passed.

A row holds an amount, a time and the digest of an account, and names no person, tool or call.
The run's last event holds a salted digest of each row, so `verify` finds one that is changed.
"""

import hashlib
import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from handrail.core.events import KeptCharge
from handrail.core.run import Run
from handrail.core.values import MAX_PERIOD
from handrail.journal import spending
from handrail.journal.tables import erased_spending, moment


def keep(
    connection: sa.Connection, run_id: str, run: Run | None, now: datetime
) -> Iterator[KeptCharge]:
    """Copy the charges that still count. `run` is None if its record has been altered."""
    for account, at, amount, window in _charges(connection, run_id, run):
        if now < (expires := at + window):
            row = (run_id, secrets.token_hex(16), spending.digest(account), moment(at), amount)
            connection.execute(erased_spending.insert().values((*row, moment(expires))))
            yield KeptCharge(_digest((*row, moment(expires))), expires)


def forget_expired(connection: sa.Connection, now: datetime) -> None:
    connection.execute(erased_spending.delete().where(erased_spending.c.expires <= moment(now)))


def stored_rows(connection: sa.Connection, run_id: str) -> list[tuple[Any, ...]]:
    query = erased_spending.select().where(erased_spending.c.run_id == run_id)
    return list(map(tuple, connection.execute(query)))


def is_intact(rows: Iterable[Sequence[Any]], kept: Sequence[KeptCharge], now: datetime) -> bool:
    needed = {each.digest for each in kept if now < each.expires}
    return needed <= set(map(_digest, rows)) <= {each.digest for each in kept}


def _charges(
    connection: sa.Connection, run_id: str, run: Run | None
) -> Iterator[tuple[str, datetime, str, timedelta]]:
    windows = {(x.id, c.account): c.seconds for x in (run.calls if run else ()) for c in x.charges}
    rows = spending.rows_of(run.calls) if run else spending.stored_rows(connection, run_id)
    for _, call_id, account, at, amount in rows:
        if not account.startswith('["run"'):  # such a budget ends with its run
            seconds = windows.get((call_id, account))
            window = timedelta(seconds=seconds) if seconds else MAX_PERIOD
            yield account, datetime.fromisoformat(at), amount, window


def _digest(row: Sequence[Any]) -> str:
    return hashlib.sha256(json.dumps(list(row), default=str).encode()).hexdigest()
