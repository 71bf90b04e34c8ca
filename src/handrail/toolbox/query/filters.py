"""Turning a question's conditions into SQL with bound values."""

import contextlib
import datetime
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from handrail.core.errors import ToolError
from handrail.text import table_notices as notices
from handrail.text.words import folded
from handrail.toolbox.query.dialects import TRUTHS, Sql, Table
from handrail.toolbox.query.layout import Field, Layout

_COMPARISONS: dict[str, Callable[[Sql, Any], Sql]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NUMBER = re.compile(r"[-+]?(\d{1,40}(\.\d{0,40})?|\.\d{1,40})([eE][-+]?\d\d?)?", re.ASCII)
_DATE = re.compile(r"\d{4}(-\d\d(-\d\d(T\d\d:\d\d(:\d\d)?)?)?)?", re.ASCII)
_EARLIEST = "0001-01-01T00:00:00"


@dataclass(frozen=True)
class Filter:
    name: str
    field: Field
    op: str
    value: str
    sql: Sql

    @property
    def skips_blanks(self) -> bool:
        """Whether a row is left out because it is not known if it meets the condition."""
        return self.field.type != "text" and not self.op.startswith("is_")


def filters(table: Table, layout: Layout, conditions: Sequence[Mapping[str, Any]]) -> list[Filter]:
    """Return the tests that a row must all pass. Several `=` on one column become one "any of"."""
    found: dict[int | str, Filter] = {}
    for at, condition in enumerate(conditions):
        name, op = condition["column"], condition["operator"]
        field, value = layout.columns[name], _text(condition.get("value", ""))
        if "value" in condition and not value and op in ("=", "!="):
            op = "is_empty" if op == "=" else "is_not_empty"
        if op.startswith("is_") and value.lower() == "false":
            op = "is_not_empty" if op == "is_empty" else "is_empty"
        sql = _test(table, name, field, op, value)
        if op == "=" and name in found:
            sql = sa.or_(found[name].sql, sql)
        found[name if op == "=" else at] = Filter(name, field, op, value, sql)
    return list(found.values())


def _text(value: Any) -> str:
    return (str(value).lower() if isinstance(value, bool) else str(value)).strip()


def _test(table: Table, name: str, field: Field, op: str, value: str) -> Sql:
    if op.startswith("is_"):
        blank = table.presence(field).is_(None)
        return blank if op == "is_empty" else ~blank
    if not folded(value) or "\0" in value:
        raise ToolError(notices.needs_value(name, op))
    if field.type == "text":
        if op not in ("=", "!=", "contains"):  # as text, 9 is above 10
            raise ToolError(notices.wrong_operator(name, is_text=True))
        test = table.matches(field.columns[0], folded(value), is_whole=op != "contains")
        return test.is_not(sa.true()) if op == "!=" else test  # no status is not "paid" either
    if field.type in ("date", "datetime"):
        # Only as much of the date is compared as was given, so 2026-03 is the whole month.
        date = _date(name, value)[: 10 if field.type == "date" else None]
        compare = _COMPARISONS["=" if op == "contains" else op]
        return compare(table.key(replace(field, length=len(date))), date)
    if op == "contains":
        raise ToolError(notices.wrong_operator(name, is_text=False))
    if field.type == "boolean" and value.lower() in TRUTHS:
        return _COMPARISONS[op](table.key(field), TRUTHS[value.lower()])
    if field.type == "number" and _NUMBER.fullmatch(value):
        return _COMPARISONS[op](table.key(field), table.bound(field, Decimal(value)))
    raise ToolError(notices.wrong_value(name, field.type))


def _date(name: str, value: str) -> str:
    date = value.replace(" ", "T")
    with contextlib.suppress(ValueError):
        if _DATE.fullmatch(date):
            datetime.datetime.fromisoformat(date + _EARLIEST[len(date) :])
            return date
    raise ToolError(notices.wrong_value(name, "date"))
