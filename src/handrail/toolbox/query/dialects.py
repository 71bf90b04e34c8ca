"""A table's columns as SQL expressions that mean the same in SQLite and in PostgreSQL."""

import decimal
import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from handrail.text.words import folded
from handrail.toolbox.query.layout import Field, Kind

Sql = sa.ColumnElement[Any]
EXACT = decimal.Context(prec=1000)


class Table(ABC):
    """An open table. Values are text, numbers, ISO dates or 1 and 0, and blanks are NULL."""

    def __init__(self, connection: sa.Connection, name: str, kinds: Mapping[str, Kind]) -> None:
        schema, _, name = name.rpartition(".")
        self.connection, self.kinds = connection, kinds
        self.source = sa.table(name, *map(sa.column, kinds), schema=schema or None)

    def value(self, field: Field) -> Sql:
        """Return the field as it is shown."""
        if field.kind == "number":
            return functools.reduce(operator.mul, map(self._number, field.columns))
        (column,) = field.columns
        if field.kind == "text":
            return self.text(column)
        if field.kind == "boolean":
            return sa.cast(self.source.c[column], sa.Integer)
        date = self._date(column, field.kind)
        return sa.func.substr(date, 1, field.length) if field.length else date

    def key(self, field: Field) -> Sql:
        """Return the field as it is compared, sorted and grouped."""
        return self._folded(self.value(field)) if field.kind == "text" else self.value(field)

    def text(self, column: str) -> Sql:
        return sa.func.nullif(sa.func.trim(self.verbatim(column)), "")

    @abstractmethod
    def verbatim(self, column: str) -> Sql:
        """Return the column as text that is compared byte by byte."""

    @abstractmethod
    def bound(self, number: Decimal) -> Sql:
        """Return a number that can be compared with a `key`."""

    @abstractmethod
    def total(self, field: Field) -> Sql:
        """Return the exact sum of a number."""

    @abstractmethod
    def contains(self, text: Sql, part: str) -> Sql: ...

    @abstractmethod
    def _number(self, column: str) -> Sql: ...

    @abstractmethod
    def _date(self, column: str, kind: Kind) -> Sql: ...

    @abstractmethod
    def _folded(self, text: Sql) -> Sql: ...


class SqliteTable(Table):
    def __init__(self, connection: sa.Connection, name: str, kinds: Mapping[str, Kind]) -> None:
        super().__init__(connection, name, kinds)
        driver: Any = connection.connection.driver_connection
        driver.create_function("folded", 1, folded, deterministic=True)
        driver.create_aggregate("exact_sum", -1, _ExactSum)

    def verbatim(self, column: str) -> Sql:
        return sa.cast(self.source.c[column], sa.Text).collate("BINARY")

    def bound(self, number: Decimal) -> Sql:
        return sa.literal(float(number))

    def total(self, field: Field) -> Sql:
        return sa.func.exact_sum(*(self.source.c[column] for column in field.columns))

    def contains(self, text: Sql, part: str) -> Sql:
        return sa.func.instr(text, part) > 0

    def _number(self, column: str) -> Sql:
        return sa.cast(self.source.c[column], sa.Numeric(asdecimal=False))

    def _date(self, column: str, kind: Kind) -> Sql:
        return sa.func.replace(self.text(column), "T", " ")

    def _folded(self, text: Sql) -> Sql:
        is_ascii = sa.func.length(text) == sa.func.length(sa.cast(text, sa.LargeBinary))
        return sa.case((is_ascii, sa.func.lower(text)), (text.is_not(None), sa.func.folded(text)))


class _ExactSum:
    def __init__(self) -> None:
        self._sum = Decimal(0)

    def step(self, left: Any, right: Any = 1) -> None:
        if left is not None and right is not None:
            self._sum = EXACT.fma(Decimal(str(left)), Decimal(str(right)), self._sum)

    def finalize(self) -> str:
        return str(self._sum)
