"""Copying a whole journal into an empty one, row for row, so that every chain still verifies."""

import sqlalchemy as sa

from handrail.core.errors import UsageError
from handrail.journal.database import Database
from handrail.journal.tables import formats, metadata, runs

_ROWS_AT_ONCE = 200
_CAN_GO_ON = runs.c.status.in_(["running", "waiting", "failed"])


def copy(source: Database, target: Database) -> int:
    """All of it or none. Returns the number of runs."""
    if source.location == target.location:
        raise UsageError("A journal cannot be copied into itself.")
    tables = [table for table in metadata.sorted_tables if table is not formats]
    # Before the source is locked, too: the two names may be of one database.
    with target.transaction(write=False) as there:
        _check_is_empty(there, tables, target)
    with source.transaction(write=True) as here:
        with target.transaction(write=True) as there:
            _check_is_empty(there, tables, target)
            for table in tables:
                rows = here.execute(table.select().execution_options(yield_per=_ROWS_AT_ONCE))
                for some in rows.mappings().partitions():
                    there.execute(table.insert(), [dict(row) for row in some])
            arrived = runs.update().where(runs.c.moved_to == target.location)
            there.execute(arrived.values(moved_to=None))
        # A call that could start in both journals could start twice.
        staying = runs.update().where(_CAN_GO_ON, runs.c.moved_to.is_(None))
        here.execute(staying.values(moved_to=target.location))
        return here.execute(sa.select(sa.func.count()).select_from(runs)).scalar_one()


def _check_is_empty(connection: sa.Connection, tables: list[sa.Table], target: Database) -> None:
    if any(connection.execute(table.select().limit(1)).first() for table in tables):
        raise UsageError(f"The journal {target.location} is not empty. Copy into a new one.")
