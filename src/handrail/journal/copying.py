"""Copying a whole journal into an empty one, row for row, so that every chain still verifies."""

import contextlib
import itertools
import logging
from datetime import UTC, datetime

from handrail.core.errors import JournalError, UsageError
from handrail.journal import search
from handrail.journal.database import Cursor, Database, Row, first_column
from handrail.journal.tables import TABLES, TRANSIENT, insert, moment

_ROWS_AT_ONCE = 256
_SEEDED = ("handrail_format", "handrail_lanes")  # even an empty journal has rows in these
_LEAVE = """
    UPDATE handrail_runs SET moved_to = ? WHERE moved_to IS NULL AND (
        status IN ('running', 'waiting', 'failed')
        OR id IN (SELECT run_id FROM handrail_approvals WHERE expires > ?)
        OR id IN (SELECT run_id FROM handrail_outbox WHERE due IS NOT NULL)
    )
"""
_FREE = "UPDATE handrail_runs SET moved_to = NULL WHERE moved_to = ?"
_ELSEWHERE = "SELECT DISTINCT moved_to FROM handrail_runs WHERE moved_to != ?"
_log = logging.getLogger("handrail")


def copy(source: Database, target: Database) -> int:
    """Copy all of the journal or none of it, and return the number of runs.

    A call that could start in both journals could start twice. Likewise, a grant could be spent
    twice, and a notification sent twice. So the source gives up each run that is unfinished or has
    one of those, in a commit of its own, before the target has it.
    """
    if target.location in (source.location, ":memory:"):
        raise UsageError("Copy a journal into another one, and one that is not in memory.")
    with target.transaction(write=False) as there:  # the two names may be of one database
        _check_is_empty(there, target)
    try:
        while True:
            with source.transaction(write=True) as here:
                if not here.execute(_LEAVE, (target.location, moment(datetime.now(UTC)))).rowcount:
                    return _copy_rows(source, here, target)
    except BaseException:
        with contextlib.suppress(JournalError, UsageError):
            _take_back(source, target)
        raise


def _copy_rows(source: Database, here: Cursor, target: Database) -> int:
    with target.transaction(write=True) as there:
        _check_is_empty(there, target)
        for table in (table for table in TABLES if table not in TRANSIENT):
            there.execute(f"DELETE FROM {table}")
            # By name, since an upgraded table has its columns in another order.
            names = [x[0] for x in here.execute(f"SELECT * FROM {table} LIMIT 0").description]
            rows = iter(source.stream(here, f"SELECT * FROM {table}"))
            while some := list(itertools.islice(rows, _ROWS_AT_ONCE)):
                some = [_with_bytes(names, x) for x in some] if table == "handrail_events" else some
                insert(there, f"INSERT INTO {table} ({', '.join(names)}) VALUES {{}}", some)
        there.execute(_FREE, (target.location,))
        there.execute(search.FORGET_MARKS)  # each database makes its own index
    for location in first_column(here.execute(_ELSEWHERE, (target.location,))):
        said = "Unfinished runs, grants and notifications went to %s before, and count only there."
        _log.warning(said, location)
    return int(here.execute("SELECT count(*) FROM handrail_runs").fetchone()[0])


def _with_bytes(names: list[str], row: Row) -> Row:
    """Format 1 kept salts and links as text. One that is damaged stays damaged in the copy."""
    values = list(row)
    for at in (at for at in map(names.index, ("salt", "link")) if isinstance(row[at], str)):
        values[at] = b""
        with contextlib.suppress(ValueError):
            values[at] = bytes.fromhex(row[at])
    return tuple(values)


def _take_back(source: Database, target: Database) -> None:
    with source.transaction(write=True) as here, target.transaction(write=True) as there:
        _check_is_empty(there, target)
        here.execute(_FREE, (target.location,))


def _check_is_empty(cursor: Cursor, target: Database) -> None:
    tables = (table for table in TABLES if table not in _SEEDED)
    if any(cursor.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall() for table in tables):
        raise UsageError(f"The journal {target.location} is not empty. Copy into a new one.")
