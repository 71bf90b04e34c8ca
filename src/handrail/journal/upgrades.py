"""The steps that bring an older journal up to today's tables."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

import sqlalchemy as sa

from handrail.core.errors import HandrailError, JournalError
from handrail.core.fold import fold
from handrail.core.run import Run
from handrail.core.transitions import FINAL
from handrail.journal import index, store
from handrail.journal.roster import digest
from handrail.journal.tables import calls, formats, lanes, metadata, roster, runs


def _to_format_2(connection: sa.Connection) -> None:
    """Format 1 was SQLite's alone. It kept events in two tables, and had less to search."""
    for column in ("served_by", "words", "outcomes", "moved_to"):
        connection.exec_driver_sql(f"ALTER TABLE handrail_runs ADD COLUMN {column} TEXT")
    for statement in (
        "DROP INDEX ix_handrail_runs_principal",
        "DROP INDEX ix_handrail_runs_has_open_calls",
        "ALTER TABLE handrail_runs DROP COLUMN has_open_calls",
        "ALTER TABLE handrail_events RENAME TO handrail_links",
        """CREATE TABLE handrail_events (
            run_id TEXT NOT NULL, seq INTEGER NOT NULL, kind TEXT NOT NULL, link BLOB NOT NULL,
            digest TEXT, tools TEXT, salt BLOB, body TEXT, PRIMARY KEY (run_id, seq)
        )""",
        """INSERT INTO handrail_events
        SELECT run_id, seq, kind, link, CASE WHEN body IS NULL THEN digest END, NULL, salt, body
        FROM handrail_links LEFT JOIN handrail_payloads USING (run_id, seq)""",
        "DROP TABLE handrail_links",
        "DROP TABLE handrail_payloads",
    ):
        connection.exec_driver_sql(statement)


def _to_format_3(connection: sa.Connection) -> None:
    """Format 2 had no roster, and did not index the roles that a call's approver needs."""
    metadata.create_all(connection, [roster, lanes])
    if run_ids := list(connection.scalars(sa.select(runs.c.id).order_by(runs.c.started_at))):
        rows = [{"lane": 0, "seq": seq, "run_id": x} for seq, x in enumerate(run_ids, start=1)]
        connection.execute(roster.insert(), rows)
        first = lanes.update().where(lanes.c.lane == 0)
        connection.execute(first.values(length=len(rows), head=digest("", run_ids)))
    if not sa.inspect(connection).has_table(calls.name):  # format 1, whose index is filled later
        return
    connection.exec_driver_sql("ALTER TABLE handrail_calls ADD COLUMN roles TEXT")
    with_open_calls = sa.select(calls.c.run_id).where(calls.c.status.not_in(FINAL)).distinct()
    for run in _sound_runs(connection, with_open_calls):
        for call in run.open_calls:
            row = calls.update().where(calls.c.run_id == run.id, calls.c.id == call.id)
            connection.execute(row.values(roles=index.roles_needed(call)))


# Step n takes a journal from format n to n + 1. New tables and indexes need no step of their own.
# Never edit a released step: add one, and freeze a journal in the new format under tests/journal.
UPGRADES: Sequence[Callable[[sa.Connection], None]] = (_to_format_2, _to_format_3)


def is_current(connection: sa.Connection) -> bool:
    return _version(connection) == len(UPGRADES) + 1


def migrate(connection: sa.Connection) -> None:
    """Create or upgrade the tables, inside the caller's transaction: all of it or none."""
    found, current = _version(connection), len(UPGRADES) + 1
    if found == current:  # another process came first
        return
    if found and found > current:
        raise JournalError(
            f"The journal has format {found}, and this Handrail reads up to {current}. "
            "Upgrade Handrail."
        )
    for upgrade in UPGRADES[found - 1 :] if found else ():
        upgrade(connection)
    metadata.create_all(connection)
    for each in (each for table in metadata.sorted_tables for each in table.indexes):
        each.create(connection, checkfirst=True)
    _fill_index(connection)
    connection.execute(formats.delete())
    connection.execute(formats.insert().values(version=current))


def _fill_index(connection: sa.Connection) -> None:
    """Only what is missing, so that `verify` still finds an entry that was altered."""
    for run in _sound_runs(connection, sa.select(runs.c.id).where(runs.c.words.is_(None))):
        whole = index.run_row(run, run.calls)
        row = {key: whole[key] for key in ("served_by", "words", "outcomes")}
        connection.execute(runs.update().where(runs.c.id == run.id).values(row))
        for each in index.call_rows(run, run.calls):
            connection.execute(calls.insert().values(each))


def _sound_runs(connection: sa.Connection, run_ids: sa.Select[str]) -> Iterator[Run]:
    for run_id in list(connection.scalars(run_ids)):
        with contextlib.suppress(HandrailError):  # erased or altered
            if stored := store.load(connection, run_id):
                yield fold(stored.checked(None))


def _version(connection: sa.Connection) -> int | None:
    if not sa.inspect(connection).has_table(formats.name):
        return None
    return int(connection.execute(sa.select(formats.c.version)).scalar_one())
