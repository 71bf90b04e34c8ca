"""Opening an imported or a live table for one question, and finding the types of its columns."""

import contextlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from handrail.core.errors import UsageError
from handrail.toolbox import live_table
from handrail.toolbox.data import titles
from handrail.toolbox.data.columns import Type
from handrail.toolbox.query.dialects import ImportedTable, PostgresTable, SqliteTable, Table
from handrail.toolbox.query.layout import is_id, with_currencies
from handrail.toolbox.store import Store
from handrail.toolbox.tables import Database

_DECLARED: dict[Type, str] = {
    "boolean": "BOOLEAN",
    "number": "SMALLINT|INTEGER|BIGINT|NUMERIC|DECIMAL|REAL|FLOAT|DOUBLE.*|MONEY",
    "datetime": "DATETIME|TIMESTAMP",
    "date": "DATE",
}
_WRITTEN: dict[Type, re.Pattern[str]] = {
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
    "datetime": re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?"),
    "number": re.compile(r"-?(0|[1-9]\d*)(\.\d+)?"),
}
_SAMPLE = 500


@contextlib.contextmanager
def opened(database: Database, name: str, needed: Sequence[str]) -> Iterator[Table]:
    """Open the table in one state, for all the queries of a question. Failures are ToolErrors."""
    if isinstance(database, Store):
        with database.reading(name) as driver:
            engine = sa.create_engine("sqlite://", creator=lambda: driver, poolclass=sa.StaticPool)
            with live_table.reading(engine) as connection:
                yield ImportedTable(connection, name, database.columns(name, driver))
        return
    with live_table.reading(_engine(database)) as connection:
        if is_sqlite := connection.dialect.name == "sqlite":
            _begin(connection)
        schema, _, table = name.rpartition(".")
        try:
            described = sa.inspect(connection).get_columns(table, schema or None)
        except sa.exc.NoSuchTableError:
            raise sa.exc.NoSuchTableError(f"there is no table {name}") from None
        types = {each["name"]: _declared(each["type"]) for each in described}
        judged = [x for x in types if is_sqlite and (x in needed or titles.says(x, "currency"))]
        for column in judged:
            source = sa.table(table, sa.column(column), schema=schema or None)
            types[column] = _held(connection, source.c[column], types[column])
        yield (SqliteTable if is_sqlite else PostgresTable)(
            connection, name, with_currencies(types)
        )


def _engine(database: str | os.PathLike[str]) -> sa.Engine:
    engine = live_table.engine_for(database)
    if engine.dialect.name not in ("sqlite", "postgresql"):
        raise UsageError(f"table_tool reads SQLite and PostgreSQL, not {engine.dialect.name}.")
    return engine


def _begin(connection: sa.Connection) -> None:
    """Give SQLite the snapshot and the time limit that `reading` gives PostgreSQL."""
    driver: Any = connection.connection.driver_connection
    deadline = time.monotonic() + live_table.SCAN_SECONDS
    driver.set_progress_handler(lambda: time.monotonic() > deadline, 1_000_000)
    connection.exec_driver_sql("BEGIN")


def _declared(declared: Any) -> Type:
    name = type(getattr(declared, "data_type", declared)).__name__  # a domain has a data_type
    return next((each for each, names in _DECLARED.items() if re.fullmatch(names, name)), "text")


def _held(connection: sa.Connection, column: sa.ColumnClause[Any], declared: Type) -> Type:
    """Judge a SQLite column by its first values, since dates and decimals are often TEXT."""
    sample = connection.scalars(sa.select(column).where(column != "").limit(_SAMPLE)).all()
    numbers = sum(isinstance(value, int | float) for value in sample)
    if not sample or declared == "boolean":
        return declared
    if numbers * 2 >= len(sample):
        return "number" if declared == "text" else declared
    for each, form in _WRITTEN.items():
        fitting = sum(bool(form.fullmatch(str(value))) for value in sample)
        if fitting == len(sample) or (each == declared and fitting * 2 >= len(sample)):
            return "text" if each == "number" and is_id(column.name) else each
    return "text"
