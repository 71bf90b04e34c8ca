"""Checking a whole journal for tampering."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from handrail.core.errors import HandrailError, UsageError
from handrail.core.fold import fold
from handrail.journal import (
    approvals,
    erased_spending,
    index,
    roster,
    scope,
    search,
    spending,
    store,
)
from handrail.journal.database import Database, Row, first_column
from handrail.journal.erasure import BLANK
from handrail.journal.keys import Keys
from handrail.journal.tables import rows_of_run

Heads = Mapping[str, Any]
"""By run id, its `length` and its last link, `head`."""
ROSTER = "(roster)"
_LINK = re.compile("[0-9a-f]+")
_FILED = (
    "handrail_spending",
    "handrail_erased_spending",
    "handrail_calls",
    "handrail_approvals",
    "handrail_outbox",
)
_RUN_IDS = " UNION SELECT run_id FROM ".join(
    ["SELECT id FROM handrail_runs", "handrail_events", *_FILED]
)


@dataclass(frozen=True)
class Verification:
    """What `Journal.verify` found."""

    runs: int
    """How many runs were checked, erased ones included."""
    problems: dict[str, str]
    """Each problem by its run's id, or under "(roster)" if no run can be named."""
    keyed: bool
    """Whether signatures were checked with a key."""
    roster_since: str | None
    """When an upgrade made the list of all runs, if it did. Earlier deletions cannot be seen."""


class _Record(NamedTuple):
    """All that the tables hold of one run, at one moment."""

    stored: store.Stored | None
    filed: list[list[Row]]
    searched: Row | None
    earlier: dict[str, store.Head]
    """The turn that it continues, if any."""

    @classmethod
    def read(cls, database: Database, run_id: str) -> "_Record":
        with database.transaction(write=False) as cursor:
            stored, earlier = store.load(cursor, run_id), {}
            filed = [rows_of_run(cursor, table, run_id) for table in _FILED]
            if stored and (start := stored.start()) and start.continues:
                earlier = store.heads(cursor, [start.continues.run_id])
            return cls(stored, filed, search.SearchIndex(database).entry(cursor, run_id), earlier)


def heads(database: Database) -> dict[str, Any]:
    with database.transaction(write=False) as cursor:
        rows = cursor.execute("SELECT id, length, head FROM handrail_runs")
        return {run_id: {"length": length, "head": head} for run_id, length, head in rows}


def verify(database: Database, keys: Keys, exported: Heads) -> Verification:
    check_are_heads(exported)
    with database.transaction(write=False) as cursor:
        listed = roster.read(cursor)
        run_ids = {*first_column(cursor.execute(_RUN_IDS)), *listed.run_ids, *exported}
        (since,) = cursor.execute("SELECT roster_since FROM handrail_format").fetchone()
    problems = {}
    for run_id in sorted(run_ids):
        record = _Record.read(database, run_id)  # one transaction each, so writers go on
        found = _problems(run_id, record, keys, exported.get(run_id), listed.run_ids[run_id])
        if problem := next(found, None):
            problems[run_id] = problem
    if listed.damaged_lanes:
        problems[ROSTER] = "The roster of runs was altered, which can hide that a run was deleted."
    return Verification(len(run_ids), problems, keyed=bool(keys), roster_since=since)


def problem(database: Database, keys: Keys, reach: scope.Scope, run_id: str) -> str | None:
    """What `verify` would say of one run, but for the roster. None if the run is out of reach."""
    record = _Record.read(database, run_id)
    if record.stored is None:
        return None
    start, tenant = record.stored.start(), record.stored.head.tenant
    is_in_reach = reach.holds(start.principal) if start else reach.holds_row(run_id, tenant)
    return next(_problems(run_id, record, keys, None, 1), None) if is_in_reach else None


def adopt(database: Database, keys: Keys) -> int:
    if not keys:
        raise UsageError("There is no key to sign with. Set HANDRAIL_JOURNAL_KEY.")
    with database.transaction(write=True) as cursor:
        query = "SELECT id, head FROM handrail_runs WHERE signature IS NULL"
        # The key also signs tokens, so a head that is no link could be a forged token's text.
        unsigned = [row for row in cursor.execute(query).fetchall() if _LINK.fullmatch(row[1])]
        for run_id, head in unsigned:
            update = "UPDATE handrail_runs SET signature = ? WHERE id = ?"
            cursor.execute(update, (keys.sign(head), run_id))
    return len(unsigned)


def check_are_heads(exported: Heads) -> None:
    if not isinstance(exported, Mapping) or not all(map(_is_head, exported.values())):
        raise UsageError("These are not a journal's heads. Make them with: handrail export --heads")


def departure(stored: store.Stored, head: Any) -> str | None:
    """Say so if a run does not begin as it did when its `head` was exported."""
    if not head or [x.link for x in stored.entries[head["length"] - 1 :][:1]] == [head["head"]]:
        return None
    return f"Run {stored.head.id} no longer begins with the {head['length']} events that it had."


def _problems(
    run_id: str,
    record: _Record,
    keys: Keys,
    head: Any,
    times_begun: int,
) -> Iterator[str]:
    stored, (spent, kept, calls, approved, news), searched, earlier = record
    if stored is None:
        yield f"Run {run_id} was deleted."
        return
    if times_begun != 1:
        what = "was deleted, and begun again" if times_begun else "is not on the roster of runs"
        yield f"Run {run_id} {what}."
    if departed := departure(stored, head):
        yield departed
    try:
        run = fold(stored.checked(keys))
    except store.Erased as erased:
        is_blank = all(getattr(stored.head, column) == value for column, value in BLANK.items())
        is_blank = is_blank and scope.is_erased_label(stored.head.tenant)
        if (
            spent
            or calls
            or approved
            or news
            or searched
            or not is_blank
            or any(entry.body for entry in stored.entries[:-1])
        ):
            yield f"Run {run_id} was erased, but something has been filed under it since."
        if not erased_spending.is_intact(kept, erased.event.charges, datetime.now(UTC)):
            yield f"What run {run_id} spent from its budgets was altered."
        return
    except HandrailError as error:
        yield str(error)
        return
    row = index.run_row(run, run.calls)
    first = index.conversation(run_id, run.start.continues, earlier)
    row["conversation"] = None if run.start.parent else first
    is_live = not run.is_over and stored.head.status in ("running", "waiting", "failed")
    if is_live and any(call.delegate_id for call in run.open_calls):
        del row["status"]  # which of them it is then depends on another run too
    is_changed = any(getattr(stored.head, column) != value for column, value in row.items())
    is_changed |= set(calls) != set(index.call_rows(run, run.calls))
    if is_changed or not search.is_intact(stored, searched):
        yield f"The index entry of run {run_id} was altered, which can hide it from listings."
    if set(approved) != set(approvals.rows_of(run.calls)):
        yield f"The index of what was approved in run {run_id} was altered."
    if kept or set(spent) != set(spending.rows_of_run(run)):
        yield f"What run {run_id} spent from its budgets was altered."


def _is_head(head: Any) -> bool:
    return isinstance(head, Mapping) and "head" in head and isinstance(head.get("length"), int)
