"""Answering one question about a table: with rows, with totals, or with groups."""

import datetime
import decimal
import heapq
import itertools
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from handrail.core.errors import ToolError
from handrail.text import table_notices as notices
from handrail.toolbox.data.amounts import as_number
from handrail.toolbox.data.columns import EXACT
from handrail.toolbox.query.dialects import Sql, Table
from handrail.toolbox.query.filters import filters
from handrail.toolbox.query.layout import MONTH, Field, Layout
from handrail.toolbox.query.selection import Measure, Selection, Tally, code_of

Json = dict[str, Any]
Tallies = Mapping[str | None, Tally]


def answer(table: Table, layout: Layout, own: Mapping[str, str], arguments: Json) -> Json:
    """`own` gives the value that each of its columns must have in any row that is read."""
    offers = {"sort_by": layout.sorts, "sum": layout.sums, "group_by": layout.groups}
    for key, offered in offers.items():  # the table may have changed since the schema was made
        if key in arguments and arguments[key] not in offered:
            raise ToolError(notices.not_offered(key, list(offered)))
    conditions = arguments.get("where", ())
    misplaced = Selection(table, own, ()).misplaced(layout.columns, conditions)  # run on demand
    try:
        selection = Selection(table, own, filters(table, layout, conditions))
    except ToolError as error:
        raise ToolError(" ".join([str(error), *misplaced])) from None
    result, notes = _Question(selection, layout, arguments).answer()
    if not result["matched"] and (forms := selection.other_forms()):
        keys = ((x, (x["column"], str(x.get("value")).strip())) for x in conditions)
        meant = [x | {"value": forms[key]} if key in forms else x for x, key in keys]
        selection = Selection(table, own, filters(table, layout, meant))
        result, notes = _Question(selection, layout, arguments).answer()
        notes += (notices.taken_as(given, value) for (_, given), value in forms.items())
    notes += selection.remarks(result["matched"])
    notes += () if result["matched"] else misplaced
    return result | ({"note": " ".join(dict.fromkeys(notes))} if notes else {})


class _Question:
    def __init__(self, selection: Selection, layout: Layout, arguments: Json) -> None:
        self._selection, self._table, self._layout = selection, selection.table, layout
        self._sort_by, self._order = arguments.get("sort_by", ""), arguments.get("order")
        self._sum, self._limit = arguments.get("sum", ""), int(arguments.get("limit", 10))
        self._group_by = arguments.get("group_by", "")
        self.notes: list[str] = []

    def answer(self) -> tuple[Json, list[str]]:
        with decimal.localcontext(EXACT):
            if self._group_by:
                return self.groups(self._group_by), self.notes
            totals = self.totals(self._sum) if self._sum else {}
            return totals | (self.rows() if self._sort_by or not totals else {}), self.notes

    def rows(self) -> Json:
        table, selection, columns = self._table, self._selection, self._layout.columns.values()
        if not (sort := self._layout.sorts.get(self._sort_by)) and self._order:
            raise ToolError(notices.ORDER_NEEDS_SORT)
        marks = {x.currency: table.text(x.currency) for x in columns if x.currency}
        # What is shown settles every tie, since the stored order may follow a hidden column.
        ties = [table.value(x) if x.type == "text" else table.order(x) for x in columns]
        query = selection.matching(*map(table.value, columns), *marks.values()).order_by(
            *([self._directed(table.order(sort), sort)] if sort else []),
            *(each.nulls_last() for each in (*ties, *marks.values())),
        )
        rankings = []
        for is_in_currency in selection.currencies(sort).values():
            found = selection.run(query.where(is_in_currency).limit(self._limit + 1))
            rankings.append(self._cut([self._row(x, list(marks)) for x in found], self._sort_by))
        (tally,) = selection.tallies(None, Measure(table, sort)).values()
        if tally.rows > tally.known:
            self.notes.append(notices.sorted_last(tally.rows - tally.known, self._sort_by))
        if sum(map(bool, rankings)) > 1:
            self.notes.append(notices.RANKED_APART)
        rows = [row for ranking in rankings for row in ranking]
        return {"matched": tally.rows, "shown": len(rows), "rows": rows}

    def totals(self, name: str) -> Json:
        summed = self._layout.sums[name]
        tallies = self._selection.tallies(summed, Measure(self._table, summed, adds=True))
        totals = [
            ({"count": tally.known} if len(tallies) > 1 else {})
            | _figures(name, tally)
            | _label(currency, tallies)
            for currency, tally in tallies.items()
            if tally.known
        ]
        return {"matched": self._matched(tallies, name), "shown": 0, "totals": totals}

    def groups(self, by: str) -> Json:
        table, selection, layout = self._table, self._selection, self._layout
        group, sort = layout.groups[by], layout.sorts.get(self._sort_by)
        is_by_key = sort.columns == group.columns if sort else bool(group.length)
        name = self._sum or ("" if is_by_key else self._sort_by)  # ranking by a number sums it
        summed = layout.sums.get(name)
        if sort and not is_by_key and sort != summed:
            raise ToolError(notices.GROUP_ORDER)
        money = [x for x in (summed, group) if x and (x.currency or x.unit not in (None, "%"))]
        if len({(each.currency, each.unit) for each in money}) > 1:
            raise ToolError(notices.TWO_CURRENCIES)
        measure, key = Measure(table, summed, adds=True), table.key(group)
        query = selection.matching(sa.func.min(table.value(group)), *measure.aggregates)
        query = query.group_by(key).execution_options(yield_per=5000)
        query = query.order_by(self._directed(key, group) if is_by_key else key.nulls_last())
        sign = 1 if self._order == "lowest_first" else -1

        def rank(found: tuple[Any, Tally, int]) -> tuple[bool, Decimal | int]:
            _, tally, at = found
            size = tally.sum if summed else tally.rows
            return (False, at) if is_by_key else (not tally.known, sign * size)

        label = f"{by} value" if by in ("count", "average") else by
        amount = money[0] if money else summed
        tallies, rows, counter = (
            selection.tallies(amount, Measure(table, summed)),
            [],
            itertools.count(),
        )
        for currency, is_in_currency in selection.currencies(amount).items():
            found = selection.run(query.where(is_in_currency))
            tallied = ((row[0], measure.read(row[1:]), next(counter)) for row in found)
            ranked = [
                {label: _shown(group, value), "count": tally.rows}
                | _figures(name, tally)
                | _label(currency, tallies)
                for value, tally, _ in heapq.nsmallest(self._limit + 1, tallied, rank)
            ]
            rows += self._cut(ranked, "" if is_by_key else f"sum of {name}" if name else "count")
        matched = self._matched(tallies, name)
        return {"matched": matched, "groups": next(counter), "shown": len(rows), "rows": rows}

    def _directed(self, key: Sql, field: Field) -> Sql:
        order = self._order or ("lowest_first" if field.type == "text" else "highest_first")
        return (key.desc() if order == "highest_first" else key).nulls_last()

    def _row(self, values: Sequence[Any], marks: list[str]) -> Json:
        """`values` has each exposed column, and then each of the currency columns `marks`."""
        columns = self._layout.columns
        stored = dict(zip([*(x.columns[0] for x in columns.values()), *marks], values, strict=True))
        row = {name: _shown(field, stored[field.columns[0]]) for name, field in columns.items()}
        if self._sort_by and self._sort_by not in columns:  # a product, which is shown too
            factors = [stored[column] for column in self._layout.sorts[self._sort_by].columns]
            product = None if None in factors else math.prod(Decimal(str(x)) for x in factors)
            row[self._sort_by] = _shown(self._layout.sorts[self._sort_by], product)
        codes = {}
        for name, field in columns.items():
            unit = code_of(stored[field.currency]) if field.currency else field.unit
            if unit == "%" and row[name] is not None:
                row[name] = f"{row[name]}%"
            elif unit and row[name] is not None:
                codes[name] = unit
        shared = {*codes.values(), *([code_of(str(row["currency"]))] if "currency" in row else [])}
        if len(shared) > 1:
            return row | {f"{name} currency": code for name, code in codes.items()}
        return row | {"currency": shared.pop()} if codes else row

    def _cut(self, ranked: list[Json], by: str) -> list[Json]:
        """Drop the row beyond the limit, which was fetched to see whether it ties with the last."""
        if by and len(ranked) > self._limit and ranked[-1][by] == ranked[-2][by] is not None:
            self.notes.append(notices.tied(by))
        return ranked[: self._limit]

    def _matched(self, tallies: Tallies, summed: str) -> int:
        """Count the matching rows, and note what their sums leave out or keep apart."""
        if blanks := sum(tally.rows - tally.known for tally in tallies.values()):
            self.notes.append(notices.not_summed(blanks, summed))
        if sum(bool(tally.known) for tally in tallies.values()) > 1:
            self.notes.append(notices.SUMMED_APART)
        return sum(tally.rows for tally in tallies.values())


def _label(currency: str | None, tallies: Tallies) -> Json:
    if currency == "%":
        return {"unit": "%"}
    return {"currency": currency} if currency or len(tallies) > 1 else {}


def _figures(name: str, tally: Tally) -> Json:
    if not (name and tally.known):
        return {f"sum of {name}": None} if name else {}
    average = tally.sum / tally.known
    step = Decimal(1).scaleb(min(-2, average.adjusted() - 2))  # cents, or three digits
    rounded = average.quantize(step, decimal.ROUND_HALF_UP)
    return {f"sum of {name}": as_number(tally.sum), "average": as_number(rounded)}


def _shown(field: Field, value: Any) -> Any:
    if value and field.length == MONTH:  # grounding cannot tell 2026-02 from a code
        return f"{datetime.date.fromisoformat(f'{value}-01'):%B %Y}"
    if value is None or field.type not in ("number", "boolean"):
        return value
    return bool(value) if field.type == "boolean" else as_number(Decimal(str(value)))
