"""Checking a whole journal for tampering."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from handrail.core.errors import HandrailError, UsageError
from handrail.core.fold import fold
from handrail.journal import erased_spending, index, roster, spending, store, tables
from handrail.journal.database import Database
from handrail.journal.erasure import BLANK

Heads = Mapping[str, Any]
"""By run id, its `length` and its last link, `head`."""
ROSTER = "(roster)"


@dataclass(frozen=True)
class Verification:
    runs: int
    """How many were checked, erased ones included."""
    problems: dict[str, str]
    """By run id, or under "(roster)" if no run can be named. Empty if nothing was found."""
    keyed: bool


class _Rows(NamedTuple):
    stored: store.Stored | None
    spending: list[tuple[Any, ...]]
    erased_spending: list[tuple[Any, ...]]
    calls: list[tuple[Any, ...]]


def heads(database: Database) -> dict[str, Any]:
    with database.transaction(write=False) as connection:
        rows = connection.execute(sa.select(*tables.runs.c["id", "length", "head"]))
        return {row.id: {"length": row.length, "head": row.head} for row in rows}


def verify(database: Database, key: bytes | None, exported: Heads) -> Verification:
    if not isinstance(exported, Mapping) or not all(map(_is_head, exported.values())):
        raise UsageError("These are not a journal's heads. Make them with: handrail export --heads")
    filed = (tables.events, tables.spending, tables.erased_spending, tables.calls)
    columns = (tables.runs.c.id, *(table.c.run_id for table in filed))
    with database.transaction(write=False) as connection:
        listed = roster.read(connection)
        run_ids = {*connection.scalars(sa.union(*map(sa.select, columns)))}
    run_ids |= {*listed.run_ids, *exported}
    problems = {}
    for run_id in sorted(run_ids):
        with database.transaction(write=False) as connection:  # one each, so writers go on
            rows = _Rows(
                store.load(connection, run_id),
                spending.stored_rows(connection, run_id),
                erased_spending.stored_rows(connection, run_id),
                index.stored_calls(connection, run_id),
            )
        found = _problems(run_id, rows, key, exported.get(run_id), listed.run_ids[run_id])
        if problem := next(found, None):
            problems[run_id] = problem
    if listed.damaged_lanes:
        problems[ROSTER] = "The roster of runs was altered, which can hide that a run was deleted."
    return Verification(len(run_ids), problems, keyed=key is not None)


def adopt(database: Database, key: bytes | None) -> int:
    if key is None:
        raise UsageError("There is no key to sign with. Set HANDRAIL_JOURNAL_KEY.")
    runs = tables.runs
    with database.transaction(write=True) as connection:
        unsigned = list(connection.execute(runs.select().where(runs.c.signature.is_(None))))
        for row in unsigned:
            signed = runs.update().values(signature=store.signature(row.head, key))
            connection.execute(signed.where(runs.c.id == row.id))
    return len(unsigned)


def _problems(
    run_id: str, rows: _Rows, key: bytes | None, head: Any, times_begun: int
) -> Iterator[str]:
    stored, spent, kept, calls = rows
    if stored is None:
        yield f"Run {run_id} was deleted."
        return
    if times_begun != 1:
        what = "was deleted, and begun again" if times_begun else "is not on the roster of runs"
        yield f"Run {run_id} {what}."
    if head and [entry.link for entry in stored.entries[head["length"] - 1 :][:1]] != [
        head["head"]
    ]:
        yield f"Run {run_id} no longer begins with the {head['length']} events that it had."
    try:
        run = fold(stored.checked(key))
    except store.Erased as erased:
        is_blank = all(getattr(stored.head, column) == value for column, value in BLANK.items())
        if spent or calls or not is_blank or any(entry.body for entry in stored.entries[:-1]):
            yield f"Run {run_id} was erased, but something has been filed under it since."
        if not erased_spending.is_intact(kept, erased.event.charges, datetime.now(UTC)):
            yield f"What run {run_id} spent from its budgets was altered."
        return
    except HandrailError as error:
        yield str(error)
        return
    row = index.run_row(run, run.calls)
    is_live = not run.is_over and stored.head.status in ("running", "waiting", "failed")
    if is_live and any(call.delegate_id for call in run.open_calls):
        del row["status"]  # which of them it is then depends on another run too
    is_changed = any(getattr(stored.head, column) != value for column, value in row.items())
    if is_changed or set(calls) != set(index.call_rows(run, run.calls)):
        yield f"The index entry of run {run_id} was altered, which can hide it from listings."
    if kept or set(spent) != set(spending.rows_of(run.calls)):
        yield f"What run {run_id} spent from its budgets was altered."


def _is_head(head: Any) -> bool:
    return isinstance(head, Mapping) and "head" in head and isinstance(head.get("length"), int)
