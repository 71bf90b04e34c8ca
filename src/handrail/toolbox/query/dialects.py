"""A table's fields as SQL that means the same for an import, a SQLite file and PostgreSQL."""

import functools
import operator
import os
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import sqlalchemy as sa

from handrail.text.words import folded
from handrail.toolbox.data.columns import EXACT, Column, exact_sum
from handrail.toolbox.live_table import untyped
from handrail.toolbox.query.layout import Field

Sql = sa.ColumnElement[Any]

_FEW = 500
TRUTHS = dict.fromkeys(("true", "yes", "t", "y", "1"), 1)
TRUTHS |= dict.fromkeys(("false", "no", "f", "n", "0"), 0)


class Total(NamedTuple):
    """How to get an exact sum: what to select, and what to make of it."""

    aggregates: Sequence[Sql]
    read: Callable[[Sequence[Any]], Decimal | None] = lambda row: Decimal(row[0] or 0)


class Table(ABC):
    """An open table. Values are text, numbers, ISO dates or 1 and 0, and blanks are NULL."""

    def __init__(self, connection: sa.Connection, name: str, columns: Mapping[str, Column]) -> None:
        schema, _, name = name.rpartition(".")
        self.connection, self.columns = connection, columns
        self.source = sa.table(name, *map(sa.column, columns), schema=schema or None)

    def value(self, field: Field) -> Sql:
        """Return a column or a period as it is shown."""
        return self.text(field.columns[0]) if field.type == "text" else self.key(field)

    def key(self, field: Field) -> Sql:
        """Return the field as it is compared and grouped."""
        first = field.columns[0]
        if field.type == "number":
            return functools.reduce(operator.mul, map(self._number, field.columns))
        if field.type == "text":
            return self._folded(self.text(first))
        if field.type == "boolean":
            return sa.case(TRUTHS, value=sa.func.lower(self.verbatim(first)))
        whole = 10 if field.type == "date" else 19
        return sa.func.substr(self._date(first), 1, field.length or whole)

    def order(self, field: Field) -> Sql:
        """Return the field as it is sorted."""
        return self.key(field)

    def presence(self, field: Field) -> Sql:
        """Return the cheapest expression that is NULL exactly where the field is."""
        factors = (self.value(Field(field.type, (column,))) for column in field.columns)
        return functools.reduce(operator.sub, factors)

    def is_exactly(self, column: str, value: str) -> Sql:
        """Compare with an identity, in which neither case nor a leading zero is forgiven."""
        return self.verbatim(column) == value

    def matches(self, column: str, wanted: str, *, is_whole: bool) -> Sql:
        """Test whether the column, once it is folded, is or contains the folded text `wanted`."""
        key = self._folded(self.text(column))
        return key == wanted if is_whole else self._position(key, wanted) > 0

    def text(self, column: str) -> Sql:
        return sa.func.nullif(sa.func.trim(self.verbatim(column)), "")

    @abstractmethod
    def verbatim(self, column: str) -> Sql:
        """Return the column as text that is compared byte by byte."""

    @abstractmethod
    def bound(self, field: Field, number: Decimal) -> Any:
        """Return the number as a parameter that can be compared with the field's `key`."""

    @abstractmethod
    def total(self, field: Field) -> Total: ...

    @abstractmethod
    def _position(self, text: Sql, part: str) -> Sql: ...

    @abstractmethod
    def _number(self, column: str) -> Sql: ...

    @abstractmethod
    def _date(self, column: str) -> Sql: ...

    @abstractmethod
    def _folded(self, text: Sql) -> Sql:
        """Do in SQL what `folded` does."""


class SqliteTable(Table):
    """Any SQLite column can hold anything, so a value of another type counts as a blank."""

    def __init__(self, connection: sa.Connection, name: str, columns: Mapping[str, Column]) -> None:
        super().__init__(connection, name, columns)
        driver: Any = connection.connection.driver_connection
        driver.create_function("folded", 1, operator.methodcaller("translate", _Foldings()))
        driver.create_aggregate("exact_sum", -1, _ExactSum)

    def value(self, field: Field) -> Sql:
        if field.type != "number":
            return super().value(field)
        return sa.case((self.key(field).is_not(None), self.source.c[field.columns[0]]))

    def order(self, field: Field) -> Sql:
        if field.type != "datetime" or field.length:
            return self.key(field)
        return sa.func.julianday(self._moment(field.columns[0]))  # which heeds time zones

    def verbatim(self, column: str) -> Sql:
        return sa.cast(self.source.c[column], sa.Text).collate("BINARY")

    def bound(self, field: Field, number: Decimal) -> Any:
        return int(number) if number == int(number) and abs(number) < 2**63 else float(number)

    def total(self, field: Field) -> Total:
        factors = (self.value(Field("number", (column,))) for column in field.columns)
        return Total([sa.func.exact_sum(*factors)])

    def _position(self, text: Sql, part: str) -> Sql:
        return sa.func.instr(text, part)

    def _number(self, column: str) -> Sql:
        stored = self.source.c[column]
        number = sa.type_coerce(sa.cast(stored, sa.Numeric), sa.types.NullType())
        return sa.case(((number == stored) & number.between(-1e300, 1e300), number))

    def _date(self, column: str) -> Sql:
        return sa.func.strftime("%Y-%m-%dT%H:%M:%S", sa.func.substr(self._moment(column), 1, 19))

    def _moment(self, column: str) -> Sql:
        """SQLite's own forms of a date are ISO text, Unix seconds and Julian days."""
        stored = self.source.c[column]
        return sa.case(
            (stored.like("____-__-__%"), stored),
            (self._number(column) > 6e6, sa.func.datetime(stored, "unixepoch")),
            (self._number(column) > 1e6, sa.func.datetime(stored)),
        )

    def _folded(self, text: Sql) -> Sql:
        slow = (text.is_not(None), sa.func.folded(text))
        return sa.case((self._is_ascii(text), sa.func.lower(text)), slow)

    def _is_ascii(self, text: Sql) -> Sql:
        return sa.func.length(text) == sa.func.length(sa.cast(text, sa.LargeBinary))


class ImportedTable(SqliteTable):
    """An import has checked, trimmed and measured its values, which allows faster SQL."""

    def value(self, field: Field) -> Sql:
        if field.type == "boolean" or field.length:
            return self.key(field)
        return self.source.c[field.columns[0]]

    def matches(self, column: str, wanted: str, *, is_whole: bool) -> Sql:
        """Folding is slow, so find what matches once, for all the queries of a question."""
        text, run = self.text(column), self.connection.execute
        values = run(sa.select(text).distinct().limit(_FEW + 1)).scalars().all()
        if len(values) <= _FEW:
            fits = operator.eq if is_whole else operator.contains
            return text.in_([each for each in values if each and fits(folded(each), wanted)])
        test = super().matches(column, wanted, is_whole=is_whole)
        if is_whole:  # a quick look at the first letter rules most rows out
            test = (text.startswith(wanted[0], autoescape=True) | (text >= "\x80")) & test
        else:  # LIKE alone settles text that has no accents
            test = text.contains(wanted, autoescape=True) | (~self._is_ascii(text) & test)
        rowid: Sql = sa.literal_column("rowid")
        found = sa.table(f"_found_{os.urandom(8).hex()}", sa.column("id"), schema="temp")
        run(sa.text(f"CREATE TABLE temp.{found.name} (id INTEGER PRIMARY KEY)"))
        run(found.insert().from_select(["id"], sa.select(rowid).where(test)))
        return rowid.in_(sa.select(found.c.id))

    def text(self, column: str) -> Sql:
        return self.source.c[column]

    def bound(self, field: Field, number: Decimal) -> Any:
        return self.columns[field.columns[0]].bound(number)

    def total(self, field: Field) -> Total:
        plan = exact_sum(*(self.columns[column] for column in field.columns))
        return Total([sa.literal_column(each) for each in plan.aggregates], plan.total)

    def _number(self, column: str) -> Sql:
        return sa.literal_column(self.columns[column].key)

    def _date(self, column: str) -> Sql:
        return self.source.c[column]

    _moment = _date


class PostgresTable(Table):
    def is_exactly(self, column: str, value: str) -> Sql:
        indexed: Sql = self.source.c[column] == untyped(value)
        return indexed & super().is_exactly(column, value)

    def verbatim(self, column: str) -> Sql:
        return sa.cast(self.source.c[column], sa.Text).collate("C")

    def bound(self, field: Field, number: Decimal) -> Any:
        return number

    def total(self, field: Field) -> Total:
        return Total([sa.func.sum(self.key(field))])

    def _position(self, text: Sql, part: str) -> Sql:
        return sa.func.strpos(text, part)

    def _number(self, column: str) -> Sql:
        stored = self.source.c[column]
        # A float is read as it prints, since a direct cast drops digits. Money prints with a sign.
        is_money = sa.cast(sa.func.pg_typeof(stored), sa.Text) == "money"
        printed = sa.cast(sa.cast(stored, sa.Text), sa.Numeric)
        number = sa.case((is_money, sa.cast(stored, sa.Numeric)), else_=printed)
        return sa.case((sa.func.abs(number) < sa.cast(Decimal("1e300"), sa.Numeric), number))

    def _date(self, column: str) -> Sql:
        return sa.func.to_char(self.source.c[column], 'YYYY-MM-DD"T"HH24:MI:SS').collate("C")

    def _folded(self, text: Sql) -> Sql:
        marks, spellings = _respellings()
        plain: Sql = sa.func.normalize(text, sa.literal_column("NFKD"))
        plain = sa.func.lower(plain.collate(self._unicode_collation)).collate("C")
        for letter, spelling in spellings.items():
            plain = sa.func.replace(plain, letter, spelling)
        plain = sa.func.regexp_replace(plain, f"[{marks}]", "", "g")
        is_ascii = sa.func.length(text) == sa.func.octet_length(text)
        return sa.case((is_ascii, sa.func.lower(text)), else_=plain)

    @functools.cached_property
    def _unicode_collation(self) -> str:
        """A database's own locale may know the lower case of A to Z only."""
        there = set(self.connection.scalars(sa.text("SELECT collname FROM pg_collation")))
        return next((x for x in ("pg_c_utf8", "und-x-icu", "C.utf8") if x in there), "default")


@functools.cache
def _respellings() -> tuple[str, dict[str, str]]:
    """Return the marks that `folded` drops, and the lower-case letters that it respells."""
    letters = map(chr, (*range(0x80, 0x500), *range(0x2000, 0x2010), 0xFEFF))
    plain = (x for x in letters if x == x.lower() == unicodedata.normalize("NFKD", x))
    changed = {x: folded(x) for x in plain if folded(x) != x}
    marks = "".join(x for x in changed if not changed[x])
    return marks, {x: spelling for x, spelling in changed.items() if spelling}


class _Foldings(dict[int, int | str]):
    """A table for `str.translate` that does what `folded` does, in half of the time."""

    def __missing__(self, code: int) -> int | str:
        plain = folded(chr(code))
        return self.setdefault(code, ord(plain) if len(plain) == 1 else plain)


class _ExactSum:
    """SQLite's own sum adds floats. This adds each as the decimal that it prints as."""

    def __init__(self) -> None:
        self._sum = Decimal(0)

    def step(self, left: Any, right: Any = 1) -> None:
        if left is not None and right is not None:
            self._sum = EXACT.fma(Decimal(str(left)), Decimal(str(right)), self._sum)

    def finalize(self) -> str:
        return str(self._sum)
