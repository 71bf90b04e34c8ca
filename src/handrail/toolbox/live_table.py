"""Searching a table in a live database, without ever writing to it."""

import contextlib
import functools
import logging
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from handrail.core.errors import ToolError, UsageError
from handrail.toolbox.data import files
from handrail.toolbox.data.amounts import as_number
from handrail.toolbox.finders import Fits, Found, Row, Typed, nearest_rows

SCAN_SECONDS = 25
_log = logging.getLogger("handrail")


class LiveTable:
    """A table in a live database. Names are compared in Python: SQL has no portable fuzzy match."""

    def __init__(
        self,
        database: str | os.PathLike[str],
        table: str,
        columns: Mapping[str, str],
        search: Sequence[str],
    ) -> None:
        self._engine = engine_for(database)
        schema, _, name = table.rpartition(".")
        source = sa.table(name, *map(sa.column, columns.values()), schema=schema or None)
        self._columns = {shown: source.c[column] for shown, column in columns.items()}
        self._search = [self._columns[key] for key in search]

    def find(self, typed: Typed, limit: int, fits: Fits) -> Found:
        with reading(self._engine) as connection:
            scan = sa.select(*self._search).execution_options(yield_per=5000)
            best, is_exact, total = nearest_rows(
                typed, _in_time(connection.execute(scan)), limit, fits
            )
            order = list(dict.fromkeys(tuple(values) for _, values in best))
            rows = self._having(connection, order, limit) if order else []
        return Found(rows, is_exact and bool(rows), total)

    def _having(
        self, connection: sa.Connection, wanted: list[tuple[Any, ...]], limit: int
    ) -> list[Row]:
        tests = [
            sa.and_(
                *(
                    column == untyped(value)
                    for column, value in zip(self._search, values, strict=True)
                )
            )
            for values in wanted
        ]
        labelled = (column.label(f"c{at}") for at, column in enumerate(self._columns.values()))
        rank = sa.case(*((test, at) for at, test in enumerate(tests)))
        query = sa.select(*labelled).where(sa.or_(*tests)).order_by(rank).limit(limit)
        return [
            {
                name: as_number(value) if isinstance(value, Decimal) else value
                for name, value in zip(self._columns, values, strict=True)
            }
            for values in connection.execute(query)
        ]


def untyped(value: Any) -> Any:
    """Bind a value with no type, so that it takes its column's type, such as an enum or a UUID."""
    return None if value is None else sa.type_coerce(value, sa.types.NullType())


@contextlib.contextmanager
def reading(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Connect in order to read. A failure's text may quote hidden data, so it goes to the log."""
    try:
        with engine.connect() as connection:
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql(
                    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
                )
                connection.exec_driver_sql(f"SET LOCAL statement_timeout = '{SCAN_SECONDS}s'")
            yield connection
    except sa.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).strip().splitlines()[0]
        _log.warning("Reading a database failed: %s", cause)
        raise ToolError("The database cannot be read. The log gives the cause.") from None


def engine_for(database: str | os.PathLike[str]) -> sa.Engine:
    try:
        given = os.fspath(database)
        url = sa.make_url(given) if "://" in given else sa.URL.create("sqlite", database=given)
        if url.get_backend_name() == "sqlite":
            opener = functools.partial(files.read_only, Path(url.database or "").absolute())
            return sa.create_engine("sqlite://", creator=opener, poolclass=sa.NullPool)
        if url.get_backend_name() in ("postgres", "postgresql"):
            driver = "postgresql" if url.drivername == "postgres" else url.drivername
            url = url.set(driver, query={"connect_timeout": "10", **url.query})
        return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
    except ImportError as error:
        extra = "'handrail[postgres]'" if error.name == "psycopg" else error.name
        raise UsageError(f"That database needs a driver. Run: pip install {extra}") from None
    except (sa.exc.ArgumentError, ValueError):  # its text may hold the password
        raise UsageError("A database's address must be a SQLAlchemy URL, or a file.") from None


def _in_time(rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    deadline = time.monotonic() + SCAN_SECONDS
    for count, row in enumerate(rows):
        if count % 5000 == 0 and time.monotonic() > deadline:
            raise ToolError(f"The table could not be searched within {SCAN_SECONDS} seconds.")
        yield row
