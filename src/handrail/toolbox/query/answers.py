"""Answering one question about a table: with rows, with totals, or with groups."""

import decimal
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from handrail.core.errors import ToolError
from handrail.text import table_notices as notices
from handrail.text.strings import shorten
from handrail.toolbox.data.amounts import as_number
from handrail.toolbox.query.dialects import EXACT, Sql, Table
from handrail.toolbox.query.filters import filters
from handrail.toolbox.query.layout import Field, Layout

_FEW_VALUES = 12
_MAX_CURRENCIES = 200

Json = dict[str, Any]


@dataclass
class _Tally:
    """Some matching rows that share a currency."""

    currency: str | None
    rows: int
    known: int
    """How many of the rows have the number that is summed or sorted by."""
    sum: Decimal


def answer(table: Table, layout: Layout, own: Mapping[str, str], arguments: Json) -> Json:
    """`own` gives the value that each of its columns must have, in any row that is looked at."""
    with decimal.localcontext(EXACT):
        question = _Question(table, layout, own, arguments)
        if "group_by" in arguments:
            result = question.groups()
        else:
            result = question.totals() if "sum" in arguments else question.rows()
        notes = [*question.notes, *question.remarks(result["matched"])]
    return result | ({"note": " ".join(notes)} if notes else {})


class _Question:
    def __init__(
        self, table: Table, layout: Layout, own: Mapping[str, str], arguments: Json
    ) -> None:
        self._table, self._layout, self._arguments = table, layout, arguments
        self._own = [table.verbatim(column) == value for column, value in own.items()]
        self._filters = filters(table, layout, arguments.get("where", ()))
        self._where = [each.sql for each in self._filters]
        self._limit = int(arguments.get("limit", 10))
        self.notes: list[str] = []

    def rows(self) -> Json:
        name, columns = self._arguments.get("sort_by"), self._layout.columns
        if "order" in self._arguments and not name:
            raise ToolError(notices.ORDER_NEEDS_SORT)
        field = self._field("sort_by", self._layout.sorts)
        tallies = self._tallies(field, adds=False)
        shown = columns | ({name: field} if name and field else {})
        # Ties are settled by exposed columns, since the stored order may follow a hidden one.
        order = [self._table.value(each).nulls_last() for each in columns.values()]
        order += [self._currency(each).nulls_last() for each in columns.values() if each.currency]
        if field:
            order.insert(0, self._ordered(self._table.key(field), field.kind != "text"))
        selected = [self._table.value(each) for each in shown.values()]
        selected += [self._currency(each) for each in shown.values()]
        rows: list[Json] = []
        for tally in tallies:
            query = self._select(*selected).where(
                *self._where, *self._within(field, tally, tallies)
            )
            found = self._run(query.order_by(*order).limit(self._limit + 1))
            ranked = [_row(shown, values) for values in found]
            rows += self._cut(ranked, name)
        matched = sum(tally.rows for tally in tallies)
        if name:
            self._note_blanks(name, tallies, notices.sorted_last)
        self.notes += [notices.RANKED_APART] * (len(tallies) > 1)
        return {"matched": matched, "shown": len(rows), "rows": rows}

    def totals(self) -> Json:
        name = self._arguments["sum"]
        tallies = self._tallies(self._field("sum", self._layout.sums), adds=True)
        self._note_blanks(name, tallies, notices.not_summed)
        totals = [each for each in tallies if each.known]
        self.notes += [notices.SUMMED_APART] * (len(totals) > 1)
        return {
            "matched": sum(tally.rows for tally in tallies),
            "shown": 0,
            "totals": [
                ({"count": each.known} if len(tallies) > 1 else {}) | _figures(name, each)
                for each in totals
            ],
        }

    def groups(self) -> Json:
        table, arguments = self._table, self._arguments
        by, sort_by = arguments["group_by"], arguments.get("sort_by")
        group = self._field("group_by", self._layout.groups)
        sort = self._field("sort_by", self._layout.sorts)
        assert group is not None
        is_by_key = sort.columns == group.columns if sort else bool(group.length)
        name = arguments.get("sum") or (None if is_by_key else sort_by)
        if sort and not is_by_key and (sort_by != name or name not in self._layout.sums):
            raise ToolError(notices.GROUP_ORDER)
        summed = self._field("sum", self._layout.sums) or (None if is_by_key else sort)
        if summed and group.currency not in (None, summed.currency):
            raise ToolError(notices.TWO_CURRENCIES)
        money = group if group.currency else summed
        tallies = self._tallies(money, adds=False)
        key, count = table.key(group), sa.func.count()
        figures = self._aggregates(summed, adds=True)
        groups: list[Json] = []
        total = 0
        for tally in tallies:
            query = self._select(key, sa.func.min(table.value(group)), *figures)
            query = query.where(*self._where, *self._within(money, tally, tallies))
            found = self._run(
                query.group_by(key).order_by(
                    self._ordered(key, group.kind != "text") if is_by_key else key.nulls_last()
                )
            )
            each = [
                (label, _Tally(tally.currency, rows, known, _decimal(added)))
                for _, label, rows, known, added in found
            ]
            if not is_by_key:
                sign = 1 if arguments.get("order") == "lowest_first" else -1
                each.sort(
                    key=lambda x: (not x[1].known, sign * (x[1].sum if summed else x[1].rows))
                )
            total += len(each)
            ranked = [
                {by: _shown(group, label), "count": part.rows} | _figures(name, part)
                for label, part in each[: self._limit + 1]
            ]
            groups += self._cut(ranked, by if is_by_key else f"sum of {name}" if name else "count")
        if name:
            self._note_blanks(name, tallies, notices.not_summed)
        self.notes += [notices.SUMMED_APART] * (len(tallies) > 1)
        matched = sum(tally.rows for tally in tallies)
        return {"matched": matched, "groups": total, "shown": len(groups), "rows": groups}

    def remarks(self, matched: int) -> Iterator[str]:
        """Yield what a reader must know about the conditions to understand the result."""
        table = self._table
        if unsure := [each for each in self._filters if each.skips_blanks]:
            blank = {each.name: table.value(each.field).is_(None) for each in unsure}
            possible = [x.sql | blank[x.name] if x.skips_blanks else x.sql for x in self._filters]
            query = self._select(sa.func.count()).where(sa.or_(*blank.values()), *possible)
            if count := self._run(query)[0][0]:
                yield notices.not_compared(count, list(blank))
        for each in self._filters:
            if each.field.kind == "text" and each.op in ("=", "contains") and not matched:
                if self._run(self._select(sa.literal(1)).where(each.sql).limit(1)):
                    continue
                value = table.value(each.field)
                query = self._select(value).where(value.is_not(None)).distinct()
                values = sorted(shorten(x, 40) for (x,) in self._run(query.limit(_FEW_VALUES + 1)))
                few = values if len(values) <= _FEW_VALUES else []
                yield notices.no_such_text(each.name, each.op, each.value, few)

    def _select(self, *selected: Sql) -> sa.Select[Any]:
        """Begin a query. Every query begins here, so that none sees another person's rows."""
        return sa.select(*selected).select_from(self._table.source).where(*self._own)

    def _run(self, query: sa.Select[Any]) -> Sequence[Any]:
        return self._table.connection.execute(query).all()

    def _field(self, parameter: str, offered: Mapping[str, Field]) -> Field | None:
        name = self._arguments.get(parameter)
        if name is not None and name not in offered:
            raise ToolError(notices.not_offered(parameter, list(offered)))
        return offered.get(name or "")

    def _currency(self, field: Field | None) -> Sql:
        return (
            sa.func.upper(self._table.text(field.currency))
            if field and field.currency
            else sa.null()
        )

    def _aggregates(self, field: Field | None, adds: bool) -> list[Sql]:
        known = sa.func.count(self._table.value(field)) if field else sa.func.count()
        return [sa.func.count(), known, self._table.total(field) if field and adds else sa.null()]

    def _tallies(self, field: Field | None, adds: bool) -> list[_Tally]:
        """Count the matching rows in each of the field's currencies."""
        currency = self._currency(field)
        query = self._select(currency, *self._aggregates(field, adds)).where(*self._where)
        if field and field.currency:
            query = query.group_by(currency).order_by(currency.nulls_last())
        return [
            _Tally(code, rows, known, _decimal(added))
            for code, rows, known, added in self._run(query)
            if rows
        ]

    def _within(self, field: Field | None, tally: _Tally, tallies: list[_Tally]) -> list[Sql]:
        return [self._currency(field).is_not_distinct_from(tally.currency)] * (len(tallies) > 1)

    def _ordered(self, key: Sql, is_highest_first: bool) -> Sql:
        if "order" in self._arguments:
            is_highest_first = self._arguments["order"] == "highest_first"
        return (key.desc() if is_highest_first else key.asc()).nulls_last()

    def _cut(self, ranked: list[Json], by: str | None) -> list[Json]:
        """Drop the row beyond the limit, which was fetched to see whether it ties with the last."""
        if by and len(ranked) > self._limit and ranked[-1][by] == ranked[-2][by] is not None:
            self.notes += [notices.tied(by)] * (notices.tied(by) not in self.notes)
        return ranked[: self._limit]

    def _note_blanks(self, name: str, tallies: list[_Tally], notice: Any) -> None:
        if blanks := sum(tally.rows - tally.known for tally in tallies):
            self.notes.append(notice(blanks, name))


def _row(fields: Mapping[str, Field], values: Sequence[Any]) -> Json:
    row = {name: _shown(field, values[at]) for at, (name, field) in enumerate(fields.items())}
    codes = {
        name: code
        for name, code in zip(fields, values[len(fields) :], strict=True)
        if code and row[name] is not None
    }
    if len(set(codes.values())) == 1:
        return {**row, "currency": row.get("currency") or next(iter(codes.values()))}
    return row | {f"{name} currency": code for name, code in codes.items()}


def _figures(name: str | None, tally: _Tally) -> Json:
    figures: Json = {}
    if name:
        figures[f"sum of {name}"] = as_number(tally.sum) if tally.known else None
    if name and tally.known:
        average = tally.sum / tally.known
        step = Decimal(1).scaleb(min(-2, average.adjusted() - 2))
        figures["average"] = as_number(average.quantize(step, decimal.ROUND_HALF_UP))
    return figures | ({"currency": tally.currency} if tally.currency else {})


def _shown(field: Field, value: Any) -> Any:
    if value is None or field.kind not in ("number", "boolean"):
        return value
    return bool(value) if field.kind == "boolean" else as_number(_decimal(value))


def _decimal(value: Any) -> Decimal:
    return Decimal(str(value or 0))
