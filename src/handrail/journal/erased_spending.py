"""What erased runs have spent, kept until each budget's window has passed.

A row holds an amount, a time and the digest of an account, and names no person, tool or call.
The run's last event holds a salted digest of each row, so `verify` finds one that is changed.
"""

import hashlib
import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from handrail.core.events import KeptCharge
from handrail.core.run import Run
from handrail.core.values import MAX_PERIOD
from handrail.journal import spending
from handrail.journal.database import Cursor, Row
from handrail.journal.tables import insert, moment, rows_of_run


def keep(cursor: Cursor, run_id: str, run: Run | None, now: datetime) -> tuple[KeptCharge, ...]:
    """Copy the charges that still count. `run` is None if its record has been altered."""
    rows = [
        (run_id, secrets.token_hex(16), spending.digest(account), at, amount, moment(expires))
        for account, at, amount, expires in _charges(cursor, run_id, run)
        if now < expires
    ]
    insert(cursor, "INSERT INTO handrail_erased_spending VALUES {}", rows)
    return tuple(KeptCharge(_digest(row), datetime.fromisoformat(row[-1])) for row in rows)


def is_intact(rows: Iterable[Row], kept: Sequence[KeptCharge], now: datetime) -> bool:
    needed = {each.digest for each in kept if now < each.expires}
    return needed <= set(map(_digest, rows)) <= {each.digest for each in kept}


def _charges(
    cursor: Cursor, run_id: str, run: Run | None
) -> Iterator[tuple[str, str, str, datetime]]:
    windows = {(x.id, c.account): c.seconds for x in (run.calls if run else ()) for c in x.charges}
    windows |= {(name, c.account): c.seconds for name, _, c in spending.replies(run)} if run else {}
    rows = spending.rows_of_run(run) if run else rows_of_run(cursor, "handrail_spending", run_id)
    for _, call_id, account, at, amount in rows:
        if not account.startswith('["run"'):  # such a budget ends with its run
            seconds = windows.get((call_id, account))
            window = timedelta(seconds=seconds) if seconds else MAX_PERIOD
            yield account, at, amount, datetime.fromisoformat(at) + window


def _digest(row: Row) -> str:
    return hashlib.sha256(json.dumps(list(row), default=str).encode()).hexdigest()
