"""Finding the rows that best match some words: in imported data, or in a live database."""

import functools
import heapq
import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol

import sqlalchemy as sa

from handrail.core.errors import ToolError, UsageError
from handrail.text.words import words
from handrail.toolbox.data import files, index
from handrail.toolbox.data.amounts import as_number
from handrail.toolbox.data.records import AMOUNTS, TAX
from handrail.toolbox.spelling import edits
from handrail.toolbox.store import Store

_SCAN_SECONDS = 25
_log = logging.getLogger("handrail")

Row = dict[str, Any]
Distance = tuple[int, int, bool]
"""How many typed words a row lacks, the typos in the others, and whether the match is inexact."""
Fits = Callable[[Sequence[Any]], bool]
"""A test, on a row's searched values, of whether a row with every word is an exact match."""


@dataclass(frozen=True)
class Found:
    rows: list[Row]
    is_exact: bool
    total: int
    has_more: bool = False
    """Whether counting stopped at `total`."""


class Finder(Protocol):
    def find(self, typed: Sequence[str], limit: int, fits: Fits) -> Found: ...


class ImportedTable:
    def __init__(
        self, store: Store, table: str, columns: Mapping[str, str], search: Sequence[str]
    ) -> None:
        indexed = {"clients": {"name"}, "products": {"name", "id"}}
        if not {columns[key] for key in search} <= indexed.get(table, set()):
            raise UsageError("Imported clients are searched by name, and products by name and id.")
        self._store, self._table, self._columns, self._search = store, table, columns, search

    def find(self, typed: Sequence[str], limit: int, fits: Fits) -> Found:
        with self._store.reading(self._table) as database:
            numbers = index.candidates(database, typed)
            cursor = database.execute(
                f"SELECT * FROM {self._table} WHERE rowid IN ({', '.join(map(str, numbers))})"
            )
            stored = [column[0] for column in cursor.description]
            if missing := set(self._columns.values()) - set(stored):
                raise ToolError(
                    f"The imported {self._table} have no column {min(missing)}. "
                    f"They have: {', '.join(stored[1:])}."
                )
            rows = [dict(zip(stored, values, strict=True)) for values in cursor]
        keys = [self._columns[key] for key in self._search]
        best, is_exact, total = _best(
            typed, ([row[key] for key in keys] for row in rows), limit, fits
        )
        has_more = total > index.MAX_CANDIDATES
        shown = [self._shown(rows[at]) for at, _ in best]
        return Found(shown, is_exact, min(total, index.MAX_CANDIDATES), has_more)

    def _shown(self, row: Row) -> Row:
        shown = {}
        for name, column in self._columns.items():
            is_amount = column in AMOUNTS and row[column] is not None
            shown[name] = as_number(Decimal(row[column])) if is_amount else row[column]
            if is_amount and column != "stock" and row["currency"]:
                shown["currency"] = row["currency"]  # it is part of the amount
            if is_amount and column == "price" and row.get(TAX):
                shown["tax"] = row[TAX]
        return shown


class LiveTable:
    """A table in a live database. Names are compared in Python: SQL has no portable fuzzy match."""

    def __init__(
        self,
        database: str | os.PathLike[str],
        table: str,
        columns: Mapping[str, str],
        search: Sequence[str],
    ) -> None:
        self._engine = _engine(database)
        schema, _, name = table.rpartition(".")
        source = sa.table(name, *map(sa.column, columns.values()), schema=schema or None)
        self._columns = {shown: source.c[column] for shown, column in columns.items()}
        self._search = [self._columns[key] for key in search]

    def find(self, typed: Sequence[str], limit: int, fits: Fits) -> Found:
        try:
            with self._engine.connect() as connection:
                if connection.dialect.name == "postgresql":
                    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
                    connection.exec_driver_sql(f"SET LOCAL statement_timeout = '{_SCAN_SECONDS}s'")
                scan = sa.select(*self._search).execution_options(yield_per=5000)
                best, is_exact, total = _best(
                    typed, _in_time(connection.execute(scan)), limit, fits
                )
                order = list(dict.fromkeys(tuple(values) for _, values in best))
                rows = self._having(connection, order, limit) if order else []
        except sa.exc.SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).strip().splitlines()[0]
            _log.warning("The search of a database failed: %s", cause)
            raise ToolError("The database cannot be read. The log gives the cause.") from None
        return Found(rows, is_exact and bool(rows), total)

    def _having(
        self, connection: sa.Connection, wanted: list[tuple[Any, ...]], limit: int
    ) -> list[Row]:
        tests = [
            sa.and_(
                *(
                    column == _untyped(value)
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


def _untyped(value: Any) -> Any:
    """Bind a value with no type, so that it takes its column's type, such as an enum or a UUID."""
    return None if value is None else sa.type_coerce(value, sa.types.NullType())


def _engine(database: str | os.PathLike[str]) -> sa.Engine:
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
    deadline = time.monotonic() + _SCAN_SECONDS
    for count, row in enumerate(rows):
        if count % 5000 == 0 and time.monotonic() > deadline:
            raise ToolError(f"The table could not be searched within {_SCAN_SECONDS} seconds.")
        yield row


def _best(
    typed: Sequence[str], rows: Iterable[Sequence[Any]], limit: int, fits: Fits
) -> tuple[list[tuple[int, Sequence[Any]]], bool, int]:
    """Return the nearest rows with their indexes, whether they are exact, and how many tie."""
    measure, counts = _measure(typed), Counter[Distance]()

    def ranked() -> Iterator[tuple[Distance, int, int, Sequence[Any]]]:
        for at, values in enumerate(rows):
            own = words(" ".join([str(value) for value in values if value is not None]))
            if (apart := measure(own)) is not None:
                distance = (*apart, apart != (0, 0) or not fits(values))
                counts[distance] += 1
                yield distance, len(own), at, values

    nearest = heapq.nsmallest(limit, ranked())
    top = nearest[0][0] if nearest else (len(typed), 0, True)
    return (
        [(at, values) for far, _, at, values in nearest if far == top],
        top == (0, 0, False),
        counts[top],
    )


def _measure(typed: Sequence[str]) -> Callable[[list[str]], tuple[int, int] | None]:
    @functools.lru_cache(maxsize=100_000)
    def likeness(word: str) -> list[tuple[int, int]]:
        counts = ((at, edits(each, word)) for at, each in enumerate(typed))
        return [(at, count) for at, count in counts if count is not None]

    def measure(own: list[str]) -> tuple[int, int] | None:
        slips: dict[int, int] = {}
        for word in own:
            for at, count in likeness(word):
                slips[at] = min(count, slips.get(at, count))
        return (len(typed) - len(slips), sum(slips.values())) if slips else None

    return measure
