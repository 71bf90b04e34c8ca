"""The columns of an imported table: their types, and the SQL that compares and sums them exactly.

Every value is stored as text, or as NULL where there is none: a number in plain digits such as
-1234.50, a date as 2026-06-03, a date and time as 2026-06-03T14:30:00 with its offset if it had
one, and a boolean as yes or no. Text keeps every digit. SQL reads it as a whole number of the
column's smallest unit, such as cents, so nothing is ever added or compared as a float.
"""

import decimal
import itertools
import json
import math
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from typing import Any, Literal

Type = Literal["text", "number", "date", "datetime", "boolean"]

EXACT = decimal.Context(prec=1000)
"""A context in which sums and products of stored numbers are never rounded."""
_FLOAT_DIGITS = 15  # this many survive SQLite's conversion from text
_INTEGER_DIGITS = 18
_HALF_DIGITS = 9  # a billion numbers of this size cannot overflow a sum


@dataclass(frozen=True)
class Column:
    name: str
    type: Type = "text"
    unit: str | None = None
    """The currency of every value, or "%". A percentage is stored as written: 20% is 20."""
    currency: str | None = None
    """The column that holds each row's currency, for an amount that has no single `unit`."""
    odd: int = 0
    """How many cells did not fit the type. They are NULL here, and kept in `_odd_cells`."""
    scale: int = 0
    """The most decimals that a number has."""
    digits: int = 0
    """The most digits that a number has, once it is written with `scale` decimals."""

    @property
    def stored(self) -> str:
        """SQL for the stored text."""
        return f'"{self.name}"'  # names hold only word characters

    @property
    def key(self) -> str:
        """SQL to sort and group a column of numbers by, and to compare with a `bound` value."""
        if self.digits > _FLOAT_DIGITS:
            return f"{self.stored} COLLATE decimal"
        scaled = f"round({self.stored} * {10**self.scale})" if self.scale else self.stored
        return f"CAST({scaled} AS INTEGER)"

    def bound(self, value: Decimal) -> str | float:
        """Return the parameter to compare `key` with."""
        if self.digits > _FLOAT_DIGITS:
            return str(value)
        limit = Decimal(10) ** (self.digits - self.scale)
        units = max(-limit, min(value, limit)).scaleb(self.scale, EXACT)
        # A value with more decimals than the column lies between two units, and equals neither.
        return int(units) if units == int(units) else math.floor(units) + 0.5


@dataclass(frozen=True)
class Sum:
    aggregates: list[str]
    """The SQL to select, with or without GROUP BY."""
    total: Callable[[Sequence[Any]], Decimal | None]
    """Turns what was selected into the sum, which is None if no row had a value."""


def exact_sum(*factors: Column) -> Sum:
    """Plan the sum of one column of numbers, or of the product of several."""
    digits, scale = sum(x.digits for x in factors), sum(x.scale for x in factors)
    if digits > _INTEGER_DIGITS or any(x.digits > _FLOAT_DIGITS for x in factors):
        joined = " || ' ' || ".join(x.stored for x in factors)
        return Sum([f"group_concat({joined}, ' ')"], lambda row: _add(row[0], len(factors)))
    term, half = " * ".join(x.key for x in factors), 10**_HALF_DIGITS
    parts = [term] if digits <= _HALF_DIGITS else [f"{term} % {half}", f"{term} / {half}"]

    def total(row: Sequence[Any]) -> Decimal | None:
        if row[0] is None:
            return None
        return Decimal(sum(part * half**at for at, part in enumerate(row))).scaleb(-scale, EXACT)

    return Sum([f"sum({part})" for part in parts], total)


def _add(numbers: str | None, factors: int) -> Decimal | None:
    if numbers is None:
        return None
    each = map(Decimal, numbers.split())
    with decimal.localcontext(EXACT):
        return Decimal(sum(map(math.prod, zip(*[each] * factors, strict=True))))


def compare(first: str, second: str) -> int:
    """The collation `decimal`, for numbers that are too long for SQLite."""
    return int(Decimal(first).compare(Decimal(second)))


def measured(database: sqlite3.Connection, table: str, column: Column) -> Column:
    """Return the column with its `scale` and `digits`, which takes a scan of the table."""
    if column.type != "number":
        return column
    point = f"instr({column.stored} || '.', '.')"
    scale, whole = database.execute(
        f"SELECT max(length({column.stored}) - {point}),"
        f" max({point} - 1 - ({column.stored} < '0')) FROM \"{table}\""
    ).fetchone()
    scale = max(scale or 0, 0)
    return replace(column, scale=scale, digits=(whole or 0) + scale)


def write(database: sqlite3.Connection, table: str, columns: Iterable[Column]) -> None:
    described = [asdict(measured(database, table, column)) for column in columns]
    database.execute("CREATE TABLE _columns AS SELECT ? AS json", (json.dumps(described),))


def read(database: sqlite3.Connection) -> list[Column] | None:
    """Return what `write` recorded, or None for a file from before columns had types."""
    if not database.execute("PRAGMA table_info(_columns)").fetchall():
        return None
    (described,) = database.execute("SELECT json FROM _columns").fetchone()
    return [Column(**each) for each in json.loads(described)]


def spell_out(database: sqlite3.Connection, rows: list[dict[str, Any]], names: set[str]) -> None:
    """Put back in whole rows what typing took from these columns: units, and odd cells."""
    query = "SELECT text FROM _odd_cells WHERE name = ? AND row = ?"
    typed = [each for each in read(database) or () if each.name in names and each.type != "text"]
    for column, row in itertools.product(typed, rows):
        if (value := row[column.name]) is not None:
            unit = row[column.currency] if column.currency else column.unit
            row[column.name] = f"{value} {unit}" if unit else value
        elif column.odd and (
            odd := database.execute(query, (column.name, row["rowid"])).fetchone()
        ):
            row[column.name] = odd[0]
