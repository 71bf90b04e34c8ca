"""The rows that a question is about: the asker's own, filtered, and parted by currency."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import sqlalchemy as sa

from handrail.core.errors import ToolError
from handrail.text import table_notices as notices
from handrail.text.strings import shorten
from handrail.text.words import folded, stem, words
from handrail.toolbox.data.amounts import currency_of
from handrail.toolbox.query.dialects import Sql, Table, Total
from handrail.toolbox.query.filters import Filter
from handrail.toolbox.query.layout import Field

_FEW_VALUES = 12
_NEAR = 1000
_SMALL = 20_000
"""The most rows for which a hint is worth a search of every column."""
_MAX_CURRENCIES = 200


class Tally(NamedTuple):
    rows: int
    known: int
    """How many of the rows have the value that is summed or sorted by."""
    sum: Decimal


class Measure:
    """The aggregates that give a Tally."""

    def __init__(self, table: Table, field: Field | None, *, adds: bool = False) -> None:
        self._total = table.total(field) if field and adds else Total([], lambda _: None)
        known = sa.func.count(table.presence(field)) if field else sa.func.count()
        self.aggregates = [sa.func.count(), known, *self._total.aggregates]

    def read(self, values: Sequence[Any]) -> Tally:
        return Tally(values[0], values[1], self._total.read(values[2:]) or Decimal(0))


class Selection:
    def __init__(self, table: Table, own: Mapping[str, str], filters: Sequence[Filter]) -> None:
        """`own` gives the value that each of its columns must have in any row that is read."""
        self.table, self.run = table, table.connection.execute
        self._own = [table.is_exactly(column, value) for column, value in own.items()]
        self._filters = filters

    def matching(self, *selected: Sql) -> sa.Select[Any]:
        return self._visible(*selected).where(*(each.sql for each in self._filters))

    def tallies(self, money: Field | None, measure: Measure) -> dict[str | None, Tally]:
        """Tally the matching rows in each of the currencies that `money` is in."""
        query = self.matching(*measure.aggregates)
        if not (money and money.currency):
            return {money.unit if money else None: measure.read(self.run(query).one())}
        mark = self.table.text(money.currency)
        found = self._by_currency(query.add_columns(mark).group_by(mark))
        return {code: _added([measure.read(x[:-1]) for x in rows]) for code, rows in found.items()}

    def currencies(self, money: Field | None) -> dict[str | None, Sql]:
        """Return each currency that `money` is in, with the test for its rows."""
        if not (money and money.currency):
            return {money.unit if money else None: sa.true()}
        mark = self.table.text(money.currency)
        return {
            code: sa.or_(*(mark == spelling for (spelling,) in rows))
            for code, rows in self._by_currency(self._visible(mark).distinct()).items()
        }

    def remarks(self, matched: int) -> Iterator[str]:
        """Yield what a reader must know about the conditions to understand the result."""
        if unsure := [each for each in self._filters if each.skips_blanks]:
            blank = {each.name: self.table.presence(each.field).is_(None) for each in unsure}
            possible = [x.sql | blank[x.name] if x.skips_blanks else x.sql for x in self._filters]
            query = self._visible(sa.func.count()).where(sa.or_(*blank.values()), *possible)
            if count := self.run(query).scalar_one():
                yield notices.not_compared(count, list(blank))
        filtered = {each.field.columns[0] for each in self._filters}
        amounts = {x.field for x in unsure if x.field.type == "number" and Decimal(x.value)}
        if any(x.currency not in filtered and len(self.currencies(x)) > 1 for x in amounts):
            yield notices.NOT_CONVERTED
        for each in () if matched else self._filters:
            if each.field.type == "text" and each.op in ("=", "contains") and self._is_futile(each):
                yield notices.no_such_text(each.name, each.op, self._few(each.field))

    def other_forms(self) -> dict[tuple[str, str], str]:
        """For each column and text that no row matches, find the one value that it inflects."""
        found = {}
        for test in self._filters:
            is_text = test.field.type == "text" and test.op in ("=", "contains")
            if is_text and (wanted := _stems(test.value)) and self._is_futile(test):
                value, root = self.table.value(test.field), max(wanted, key=len)
                # The stem of "berries" is "berri", which "berry" does not hold.
                is_near = self.table.matches(
                    test.field.columns[0], root[:-1] or root, is_whole=False
                )
                near = self.run(self._visible(value).where(is_near).distinct().limit(_NEAR + 1))
                values = near.scalars().all()
                forms = sorted(x for x in values if _stems(x) == wanted)
                if len(values) <= _NEAR and len(set(map(folded, forms))) == 1:
                    found[test.name, test.value] = forms[0]
        return found

    def misplaced(
        self, columns: Mapping[str, Field], conditions: Sequence[Mapping[str, Any]]
    ) -> Iterator[str]:
        """Yield a note on each text that was sought in one column, but is found in another."""
        sought = [x for x in conditions if isinstance(x.get("value"), str)]
        some = self._visible(sa.true()).limit(_SMALL + 1).subquery()
        if not sought or self.run(sa.select(sa.func.count()).select_from(some)).one()[0] > _SMALL:
            return
        for condition in sought:
            if not folded(value := condition["value"].strip()) or "\0" in value:
                continue
            tests = {
                name: self.table.matches(field.columns[0], folded(value), is_whole=True)
                for name, field in columns.items()
                if field.type == "text"
            }
            queries = {x: self._visible(sa.true()).where(y).limit(1) for x, y in tests.items()}
            holders = [name for name, query in queries.items() if self.run(query).all()]
            if holders and condition["column"] not in holders:
                yield notices.held_by(value, holders[0])

    def _visible(self, *selected: Sql) -> sa.Select[Any]:
        """Begin a query. All that is told comes through here, so never from another's rows."""
        return sa.select(*selected).select_from(self.table.source).where(*self._own)

    def _by_currency(self, query: sa.Select[Any]) -> dict[str | None, list[Sequence[Any]]]:
        """Gather the query's rows under the currency that their last value spells."""
        if len(rows := self.run(query.limit(_MAX_CURRENCIES + 1)).all()) > _MAX_CURRENCIES:
            raise ToolError(notices.TOO_MANY_CURRENCIES)
        found: dict[str | None, list[Sequence[Any]]] = {}
        for row in sorted(rows, key=lambda row: (row[-1] is None, code_of(row[-1]))):
            found.setdefault(code_of(row[-1]), []).append(row)
        return found

    def _is_futile(self, test: Filter) -> bool:
        """Whether no row passes this test alone, given that none passes them all."""
        query = self._visible(sa.true()).where(test.sql).limit(1)
        return len(self._filters) == 1 or not self.run(query).all()

    def _few(self, field: Field) -> list[str]:
        """Return a column's values if they are few, and otherwise none of them."""
        value = self.table.value(field)
        query = self._visible(value).where(value.is_not(None)).distinct().limit(_FEW_VALUES + 1)
        values = self.run(query).scalars().all()
        return sorted(shorten(each, 40) for each in values) if len(values) <= _FEW_VALUES else []


def _stems(text: str) -> list[str]:
    return [stem(word) for word in words(text)]


def _added(tallies: list[Tally]) -> Tally:
    rows, known, sums = zip(*tallies, strict=True)
    return Tally(sum(rows), sum(known), sum(sums, Decimal(0)))


def code_of(currency: str | None) -> str | None:
    """Give one name to "eur", "EUR" and "€"."""
    return currency and (currency_of(currency) or currency.upper())
