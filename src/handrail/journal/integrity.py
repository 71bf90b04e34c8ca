"""Checking a whole journal for tampering."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from handrail.core.errors import HandrailError, UsageError
from handrail.core.fold import fold
from handrail.journal import index, spending, store, tables
from handrail.journal.database import Database
from handrail.journal.erasure import BLANK

Heads = Mapping[str, Any]
"""By run id, its `length` and its last link, `head`."""


@dataclass(frozen=True)
class Verification:
    runs: int
    """How many were checked, erased ones included."""
    problems: dict[str, str]
    """By run id. Empty if nothing was found."""
    keyed: bool


def heads(database: Database) -> dict[str, Any]:
    with database.transaction(write=False) as connection:
        rows = connection.execute(sa.select(*tables.runs.c["id", "length", "head"]))
        return {row.id: {"length": row.length, "head": row.head} for row in rows}


def verify(database: Database, key: bytes | None, exported: Heads) -> Verification:
    if not isinstance(exported, Mapping) or not all(map(_is_head, exported.values())):
        raise UsageError("These are not a journal's heads. Make them with: handrail export --heads")
    columns = (
        tables.runs.c.id,
        tables.events.c.run_id,
        tables.spending.c.run_id,
        tables.calls.c.run_id,
    )
    with database.transaction(write=False) as connection:
        run_ids = {
            *connection.scalars(sa.union(*(sa.select(column) for column in columns))),
            *exported,
        }
    problems = {}
    for run_id in sorted(run_ids):
        with database.transaction(write=False) as connection:  # one each, so writers go on
            stored, spent = store.load(connection, run_id), spending.stored_rows(connection, run_id)
            calls = index.stored_calls(connection, run_id)
        if problem := next(
            _problems(run_id, stored, spent, calls, key, exported.get(run_id)), None
        ):
            problems[run_id] = problem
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
    run_id: str,
    stored: store.Stored | None,
    spent: list[tuple[Any, ...]],
    calls: list[tuple[Any, ...]],
    key: bytes | None,
    head: Any,
) -> Iterator[str]:
    if stored is None:
        yield f"Run {run_id} was deleted."
        return
    if head and [entry.link for entry in stored.entries[head["length"] - 1 :][:1]] != [
        head["head"]
    ]:
        yield f"Run {run_id} no longer begins with the {head['length']} events that it had."
    try:
        run = fold(stored.checked(key))
    except store.Erased:
        is_blank = all(getattr(stored.head, column) == value for column, value in BLANK.items())
        if spent or calls or not is_blank or any(entry.body for entry in stored.entries[:-1]):
            yield f"Run {run_id} was erased, but something has been filed under it since."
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
    if set(spent) != set(spending.rows_of(run.calls)):
        yield f"What run {run_id} spent from its budgets was altered."


def _is_head(head: Any) -> bool:
    return isinstance(head, Mapping) and "head" in head and isinstance(head.get("length"), int)
