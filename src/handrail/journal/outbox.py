"""The notifications that are still to be delivered, and the notifiers that they are for.

A row is written in the commit of its event, and deleted only after it has been delivered. It names
the event and holds none of its content.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from handrail.core.run import Run
from handrail.core.values import Lease
from handrail.journal.database import Cursor, Database, Row, marks
from handrail.journal.scope import Scope
from handrail.journal.tables import NOT_MOVED, insert, moment
from handrail.views import notifications
from handrail.views.notifications import Interest, Notification

RETENTION = timedelta(days=30)
"""How long a notification is tried, and how long a notifier that no process has is kept."""
GATHERING = timedelta(seconds=1)
"""People's notifications wait so long, so that calls which come one at a time share a message."""
_MAX_TOGETHER = 500

_REGISTER = """
    INSERT INTO handrail_notifiers (name, tenant, interest, expires) VALUES (?, ?, ?, ?)
    ON CONFLICT (name) DO UPDATE SET interest = excluded.interest, expires = excluded.expires
"""
_ADD = """
    INSERT INTO handrail_outbox (run_id, notifier, seq, type, at, call_id, is_alarm, due) VALUES {}
"""
_OWN = "FROM handrail_outbox WHERE notifier = ?"
_TO_SEND = f"{_OWN} AND due IS NOT NULL AND {NOT_MOVED}"
_OF_RUN = f"{_OWN} AND run_id = ?"
_UNSCHEDULE = f"""
    DELETE {_OF_RUN} AND type IN {notifications.SCHEDULED} AND receipt IS NULL AND seq <= ?
"""
_ONE = "WHERE notifier = ? AND run_id = ? AND seq = ? AND type = ? AND at = ?"
_NEXT = f"""
    SELECT run_id, type, is_alarm, seq, at {_TO_SEND} AND due <= ? AND run_id NOT IN ({{}})
    ORDER BY due, seq LIMIT 1
"""
_ALIKE = f"""
    SELECT type, seq, call_id, at, attempts {_OF_RUN} AND type = ? AND is_alarm = ?
    AND due IS NOT NULL AND {{}} ORDER BY seq LIMIT {_MAX_TOGETHER}
"""


class Claim(NamedTuple):
    """The news for one message. While it is held, no other process delivers news of its run."""

    run_id: str
    news: list[Notification]
    attempts: int
    receipts: dict[str, list[str]]
    """The run's earlier messages that can still be updated, each with the ids of its calls."""


def enqueue(cursor: Cursor, commits: Sequence[tuple[Run, int]]) -> bool:
    """Store the news in each run after so many of its events. True if there was any to store."""
    found = [(run, each) for run, length in commits for each in notifications.since(run, length)]
    if not found or not (notifiers := _notifiers(cursor)):
        return False
    rows: list[Row] = []
    for run, each in found:
        call = run.call(each.call_id) if each.call_id else None
        for name, scope, interest in notifiers:
            if scope.holds(run.principal) and interest.may_cover(each, run):
                gathers = interest.is_for_approvers and each.type in notifications.ASKING
                key = (run.id, name, each.seq, each.type, moment(each.at))
                due = moment(each.at + GATHERING * gathers)
                rows.append((*key, each.call_id, int(bool(call and call.alarm)), due))
    insert(cursor, _ADD, rows)
    return bool(rows)


def _notifiers(cursor: Cursor) -> list[tuple[str, Scope, Interest]]:
    """A notifier that is long gone is dropped here, since it has no process left to do that."""
    found, now = [], moment(datetime.now(UTC))
    query = "SELECT name, tenant, interest, expires FROM handrail_notifiers ORDER BY name"
    for name, tenant, interest, expires in cursor.execute(query).fetchall():
        if expires > now:
            found.append((name, Scope(tenant), Interest(**json.loads(interest))))
        else:
            cursor.execute("DELETE FROM handrail_notifiers WHERE name = ?", (name,))
            cursor.execute(f"DELETE {_OWN}", (name,))
    return found


class Outbox:
    """One notifier's rows. Those with no `due` have been delivered, and keep a receipt."""

    def __init__(self, database: Database, scope: Scope, name: str) -> None:
        self._database, self._scope = database, scope
        self.name = name if scope.only is None else f"{name} for {scope.only or 'no tenant'}"

    def register(self, interest: Interest, now: datetime) -> int:
        """Have all processes store news for it, and end any backoff. Returns the rows given up."""
        stored = (self.name, self._scope.only, json.dumps(asdict(interest)))
        hurry = "UPDATE handrail_outbox SET due = ?, attempts = 0 WHERE notifier = ? AND due > ?"
        with self._database.transaction(write=True, only=[self.name]) as cursor:
            cursor.execute(_REGISTER, (*stored, moment(now + RETENTION)))
            cursor.execute(f"{hurry} AND attempts > 0", (moment(now), self.name, moment(now)))
            stale = f"DELETE {_TO_SEND} AND at < ?"
            return int(cursor.execute(stale, (self.name, moment(now - RETENTION))).rowcount)

    def next_due(self, now: datetime) -> datetime | None:
        """When to try again what has happened by `now`, and has not been delivered."""
        with self._database.transaction(write=False) as cursor:
            query = f"SELECT due {_TO_SEND} AND due <= ? AND at <= ? ORDER BY due"
            values = (self.name, moment(now + timedelta(minutes=1)), moment(now))
            row = cursor.execute(f"{query} LIMIT 1", values).fetchone()
        return datetime.fromisoformat(row[0]) if row else None

    def claim(
        self,
        lease: Lease,
        now: datetime,
        is_held: Callable[[Lease, datetime, datetime], bool],
        together: bool,
    ) -> Claim | None:
        """Take the news that is due first and, if `together`, all like it in the same run."""
        with self._database.transaction(write=True, only=[self.name]) as cursor:
            query = f"SELECT DISTINCT run_id, holder {_OWN} AND holder IS NOT NULL"
            held = cursor.execute(query, (self.name,)).fetchall()
            busy = [run_id for run_id, holder in held if is_held(*_read(holder), now)]
            values = (self.name, moment(now), "", *busy)
            if not (first := cursor.execute(_NEXT.format(marks(values[2:])), values).fetchone()):
                return None
            run_id, kind, is_alarm, seq, at = first
            test, *which = ("at <= ?", moment(now)) if together else ("at = ? AND seq = ?", at, seq)
            alike = (self.name, run_id, kind, is_alarm, *which)
            rows = cursor.execute(_ALIKE.format(test), alike).fetchall()
            receipts = defaultdict(list)
            query = f"SELECT receipt, call_id {_OF_RUN} AND receipt IS NOT NULL ORDER BY seq"
            for receipt, call_id in cursor.execute(query, (self.name, run_id)):
                receipts[receipt].append(call_id)
            found = [Notification(x[0], x[1], x[2], datetime.fromisoformat(x[3])) for x in rows]
            claim = Claim(run_id, found, max((x[4] for x in rows), default=0), receipts)
            holder = json.dumps([asdict(lease), moment(now)])
            self._each(cursor, claim, "UPDATE handrail_outbox SET holder = ?", holder)
        return claim if found else None

    def complete(self, claim: Claim, run: Run | None, receipt: str | None) -> None:
        """Record a delivery, and forget what `run`, as it was told of, no longer needs."""
        with self._database.transaction(write=True, only=[self.name]) as cursor:
            if receipt:
                keep = "UPDATE handrail_outbox SET holder = NULL, due = NULL, receipt = ?"
                self._each(cursor, claim, keep, receipt)
            else:
                self._each(cursor, claim, "DELETE FROM handrail_outbox")
            pending = {call.id for call in run.open_calls if call.needs_person} if run else set()
            for old in (old for old, ids in claim.receipts.items() if pending.isdisjoint(ids)):
                cursor.execute(f"DELETE {_OF_RUN} AND receipt = ?", (self.name, claim.run_id, old))
            if run and not (
                pending or any(x.deferral or x.awaits_reconcile for x in run.open_calls)
            ):
                cursor.execute(_UNSCHEDULE, (self.name, run.id, len(run.events)))

    def postpone(self, claim: Claim, until: datetime) -> None:
        update = "UPDATE handrail_outbox SET holder = NULL, attempts = attempts + 1, due = ?"
        with self._database.transaction(write=True, only=[self.name]) as cursor:
            self._each(cursor, claim, update, moment(until))

    def _each(self, cursor: Cursor, claim: Claim, statement: str, *values: str) -> None:
        for each in claim.news:
            key = (self.name, claim.run_id, each.seq, each.type, moment(each.at))
            cursor.execute(f"{statement} {_ONE}", (*values, *key))


def _read(holder: str) -> tuple[Lease, datetime]:
    lease, since = json.loads(holder)
    return Lease(**lease), datetime.fromisoformat(since)
