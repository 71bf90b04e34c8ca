"""Copying a whole journal into an empty one, row for row, so that every chain still verifies."""

import contextlib
import logging

import sqlalchemy as sa

from handrail.core.errors import JournalError, UsageError
from handrail.journal.database import Database
from handrail.journal.tables import formats, lanes, metadata, runs

_ROWS_AT_ONCE = 200
_TABLES = [table for table in metadata.sorted_tables if table is not formats]
_CAN_GO_ON = runs.c.status.in_(["running", "waiting", "failed"])
_log = logging.getLogger("handrail")


def copy(source: Database, target: Database) -> int:
    """All of it or none. Returns the number of runs.

    A call that could start in both journals could start twice. So the source gives up its
    unfinished runs, in a commit of its own, before the target has them.
    """
    if target.location in (source.location, ":memory:"):
        raise UsageError("Copy a journal into another one, and one that is not in memory.")
    with target.transaction(write=False) as there:  # the two names may be of one database
        _check_is_empty(there, target)
    leaving = runs.update().where(_CAN_GO_ON, runs.c.moved_to.is_(None))
    try:
        while True:
            with source.transaction(write=True) as here:
                if not here.execute(leaving.values(moved_to=target.location)).rowcount:
                    return _copy_rows(here, target)
    except BaseException:
        with contextlib.suppress(JournalError, UsageError):
            _take_back(source, target)
        raise


def _copy_rows(here: sa.Connection, target: Database) -> int:
    with target.transaction(write=True) as there:
        _check_is_empty(there, target)
        there.execute(lanes.delete())
        for table in _TABLES:
            rows = here.execute(table.select().execution_options(yield_per=_ROWS_AT_ONCE))
            for some in rows.mappings().partitions():
                there.execute(table.insert(), [dict(row) for row in some])
        there.execute(_freeing(target))
    gone = sa.select(runs.c.moved_to).where(runs.c.moved_to != target.location).distinct()
    for location in here.scalars(gone):
        _log.warning("Unfinished runs went to %s before, and can go on only there.", location)
    return here.execute(sa.select(sa.func.count()).select_from(runs)).scalar_one()


def _take_back(source: Database, target: Database) -> None:
    with source.transaction(write=True) as here, target.transaction(write=True) as there:
        _check_is_empty(there, target)
        here.execute(_freeing(target))


def _freeing(target: Database) -> sa.Update:
    return runs.update().where(runs.c.moved_to == target.location).values(moved_to=None)


def _check_is_empty(connection: sa.Connection, target: Database) -> None:
    filled = (table for table in _TABLES if table is not lanes)  # which always has its rows
    if any(connection.execute(table.select().limit(1)).first() for table in filled):
        raise UsageError(f"The journal {target.location} is not empty. Copy into a new one.")
