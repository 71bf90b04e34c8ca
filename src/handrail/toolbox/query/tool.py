"""The factory for tools that list, filter, sort, count, sum and group the rows of one table."""

import contextlib
import logging
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from handrail.core.errors import ToolError, UsageError
from handrail.core.values import Principal, Schema, ToolSpec
from handrail.text import table_notices as notices
from handrail.toolbox.data.columns import Column
from handrail.toolbox.data.records import AMOUNTS, SHOWN
from handrail.toolbox.query.layout import Layout
from handrail.toolbox.store import Store
from handrail.toolbox.tables import Columns, Database
from handrail.tools.context import Context
from handrail.tools.mistakes import suggestion
from handrail.tools.tool import Tool

MAX_ROWS = 50
_OPERATORS = ("=", "!=", "<", "<=", ">", ">=", "contains", "is_empty", "is_not_empty")
_log = logging.getLogger("handrail")


def table_tool(
    database: Database,
    table: str,
    *,
    columns: Columns,
    name: str | None = None,
    description: str | None = None,
    currencies: Mapping[str, str] | None = None,
    own_rows: Mapping[str, str] | None = None,
) -> Tool[..., dict[str, Any]]:
    """Build a read-only tool that lists, filters, ranks, counts and sums the rows of one table.

    **Results.** Every result says how many rows `matched` and how many are `shown`. A result with a
    `sum` has rows only if `sort_by` or `group_by` is given too. Groups are ranked by their sum, or
    else by their count, but months and years go by date. Empty values come last in a ranking.
    Averages are rounded. Up to ten products of two columns are offered. A column that is named as
    an id, such as `order_no`, is not summed.

    **Conditions.** If no text matches, a single value that differs only by an English ending is
    used, and the result says so. Otherwise the result lists the column's values, if it has up to
    12. The date `2026` means the whole year. A time is taken as it is written, and PostgreSQL's
    `timestamptz` is read in the connection's time zone. A yes-or-no column is compared with `true`
    or `false`.

    **Types.** A column in your own SQLite file gets its type from its first 500 values, so dates
    and decimals that are stored as text work too. A later value of another type counts as empty.

    Args:
        database: A `Store`, the path of a SQLite file, or a SQLite or PostgreSQL URL.
        table: The name of the table.
        columns: The only columns that the model can show, filter, sort or sum. A mapping goes from
            the name that the model sees to the name in the table.
        name: The tool's name. The default is `query_` and the table's name.
        description: Replaces the generated description.
        currencies: Maps each amount to the column that holds its currency. Pass `{}` if there are
            none. By default, `cost_currency` belongs to `cost`, and `currency` belongs to the other
            numbers that are not named as quantities or ids. `original_currency` belongs only to
            `original_amount`, if there is such a column. In an import, a column of currencies is
            also found by its values. Each currency's ranking has up to `limit` rows.
        own_rows: Confines the tool to the rows of the person who asks. It maps a column to the
            principal's `"id"`, `"tenant"` or `"attributes.NAME"`. The column must have exactly that
            value, and need not be in `columns`. Counts and notes are confined too. A call fails if
            there is no principal, or if the principal lacks the value.
    """
    shown = dict(columns) if isinstance(columns, Mapping) else {each: each for each in columns}
    name = name or "query_" + re.sub(r"\W+", "_", table.rpartition(".")[2])
    if isinstance(columns, str) or not shown:
        raise UsageError(f"Give the columns of {name} as a list of names.")
    if stray := (currencies or {}).keys() - shown.keys():
        raise UsageError(f"{name} has a currency for {min(stray)}, which its columns do not list.")
    if not isinstance(database, Store) and "://" not in str(database):
        database = Path(database).absolute()  # the working folder may change before a call
    owners = _checked_owners(own_rows, name)
    needed = [*shown.values(), *(currencies or {}).values(), *owners]

    def query(arguments: dict[str, Any], principal: Principal | None = None) -> dict[str, Any]:
        from handrail.toolbox.query import answers, sources  # slow to import

        own = {column: _identity(principal, what) for column, what in owners.items()}
        with sources.opened(database, table, needed) as opened:
            if missing := [column for column in needed if column not in opened.columns]:
                _log.warning("%s needs the column %s, which %s lacks.", name, missing[0], table)
                raise ToolError(notices.no_column([x for x in shown if shown[x] in missing]))
            layout = Layout(shown, opened.columns, currencies)
            return answers.answer(opened, layout, own, arguments)

    subject = table.rpartition(".")[2].replace("_", " ")
    described = description or notices.description(subject, list(shown), bool(owners))
    schema = _schema(Layout(shown, _columns(database, table, needed), currencies))
    return Tool(ToolSpec(name, described, schema), query, {"effect": "read"}, _WithPrincipal())


class _WithPrincipal:
    """Calls the tool's function with the arguments and with whoever asks."""

    def convert(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments

    def call(self, function: Callable[..., Any], values: dict[str, Any], context: Context) -> Any:
        return function(values, context.principal)


def _checked_owners(own_rows: Mapping[str, str] | None, name: str) -> dict[str, str]:
    if own_rows is None:
        return {}
    whats = own_rows.values() if isinstance(own_rows, Mapping) else ()
    if not whats or not all(re.fullmatch(r"id|tenant|attributes\..+", str(x)) for x in whats):
        raise UsageError(
            f'The own_rows of {name} must map a column to "id", "tenant" or "attributes.NAME".'
        )
    return dict(own_rows)


def _identity(principal: Principal | None, what: str) -> str:
    _, _, attribute = what.partition(".")
    value = principal and (
        principal.attributes.get(attribute) if attribute else getattr(principal, what)
    )
    if type(value) not in (str, int) or not str(value).strip():
        raise ToolError(notices.NOBODY)
    return str(value)


def _columns(database: Database, table: str, needed: list[str]) -> dict[str, Column]:
    """Describe the table for the schema. Each call looks at the table again.

    Data may be imported, or a server come up, later. Until then any column may be a number.
    """
    is_known = isinstance(database, Store) and table in SHOWN
    assumed = {x: Column(x, "text" if is_known and x not in AMOUNTS else "number") for x in needed}
    with contextlib.suppress(ToolError):
        if isinstance(database, Store):
            return assumed | (database.columns(table) if database.file(table).exists() else {})
        from handrail.toolbox.query import sources  # slow to import

        with sources.opened(database, table, needed) as opened:
            found = dict(opened.columns)
        if missing := [column for column in needed if column not in found]:
            hint = suggestion(missing[0], found)
            raise UsageError(f"The table {table} has no column {missing[0]}.{hint}")
        return found
    return assumed


def _schema(layout: Layout) -> Schema:
    def choice(names: Iterable[str]) -> Schema:
        return {"type": "string", "enum": list(names)}

    def record(*required: str, **parts: Schema) -> Schema:
        described = {key: x | {"description": notices.PARAMETERS[key]} for key, x in parts.items()}
        closed = {"required": list(required), "additionalProperties": False}
        return {"type": "object", "properties": described, **closed}

    value = {"type": ["string", "number", "boolean"], "maxLength": 200}
    condition = record(
        "column",
        "operator",
        column=choice(layout.columns),
        operator=choice(_OPERATORS),
        value=value,
    )
    return record(
        where={"type": "array", "items": condition, "maxItems": 10},
        sort_by=choice(layout.sorts),
        order=choice(("highest_first", "lowest_first")),
        **({"sum": choice(layout.sums)} if layout.sums else {}),
        group_by=choice(layout.groups),
        limit={"type": "integer", "minimum": 1, "maximum": MAX_ROWS, "default": 10},
    )
