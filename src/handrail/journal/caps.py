"""What spending caps need of the journal: each account's total, and its requests under way.

A request holds a slot from before it reads the total until the commit that charges it. So the
requests that a total does not yet include are never more than the account's slots.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal

from handrail.journal import spending
from handrail.journal.database import Cursor, Database
from handrail.journal.tables import moment

_RECENT = timedelta(minutes=5)
_MAX_REMEMBERED = 10_000
_OTHERS = "SELECT count(*) FROM handrail_slots WHERE account = ? AND run_id != ? AND expires > ?"
_EXPIRE = "DELETE FROM handrail_slots WHERE account = ? AND (expires <= ? OR run_id = ?)"
_TAKE = "INSERT INTO handrail_slots (run_id, account, expires) VALUES (?, ?, ?)"


class CapAccounts:
    """Every method blocks."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._older: dict[tuple[str, timedelta], tuple[datetime, Decimal]] = {}
        """For an account and a window: a recent moment, and what had been spent before it."""

    def take(self, run_id: str, slots: Mapping[str, int], now: datetime, until: datetime) -> bool:
        """Take a slot of each account, or of none if one has all its `slots` in use."""
        counts = {spending.digest(account): count for account, count in slots.items()}
        with self._database.transaction(write=True, only=[run_id, *counts]) as cursor:
            for account, count in counts.items():
                if cursor.execute(_OTHERS, (account, run_id, moment(now))).fetchone()[0] >= count:
                    return False
            for account in counts:
                cursor.execute(_EXPIRE, (account, moment(now), run_id))
                cursor.execute(_TAKE, (run_id, account, moment(until)))
        return True

    def release(self, run_id: str) -> None:
        with self._database.transaction(write=True, only=[run_id]) as cursor:
            release(cursor, run_id)

    def reached(
        self, account: str, limit: Decimal, window: timedelta, now: datetime
    ) -> Decimal | None:
        """What the account has spent in the window, if that has reached `limit`.

        Adding up a month of replies for each request would be slow. The older part of a total can
        only shrink, so it is remembered, and read again when it might matter.
        """
        with self._database.transaction(write=False) as cursor:
            mark, older = self._older.get((account, window), (None, Decimal()))
            is_fresh = mark and now - mark < 2 * _RECENT
            if is_fresh and older + spending.total(cursor, account, mark) < limit:
                return None
            mark = now - min(window, _RECENT)
            recent = spending.total(cursor, account, mark)
            whole = spending.total(cursor, account, now - window)
        if len(self._older) >= _MAX_REMEMBERED:
            self._older.clear()
        self._older[account, window] = mark, whole - recent
        return whole if whole >= limit else None


def release(cursor: Cursor, run_id: str) -> None:
    cursor.execute("DELETE FROM handrail_slots WHERE run_id = ?", (run_id,))
