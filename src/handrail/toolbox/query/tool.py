"""The factory for tools that list, filter, sort, count, sum and group the rows of one table."""

import contextlib
import re
from collections.abc import Callable, Mapping
from typing import Any

from handrail.core.errors import ToolError, UsageError
from handrail.core.values import Principal, Schema, ToolSpec
from handrail.text import table_notices as notices
from handrail.toolbox.data.records import AMOUNTS
from handrail.toolbox.query.layout import Kind, Layout
from handrail.toolbox.store import Store
from handrail.toolbox.tables import Columns, Database
from handrail.tools.context import Context
from handrail.tools.tool import Tool

MAX_ROWS = 50
_OPERATORS = ("=", "!=", "<", "<=", ">", ">=", "contains", "is_empty", "is_not_empty")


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
    """Build `query_<table>`, a read-only tool for questions about a whole table.

    `database` is a Store, the path of a SQLite file, or a SQLite or PostgreSQL URL. Only `columns`
    can be reached; as a mapping, it goes from the name that the model sees to the column.

    `currencies` maps each amount to the column that holds its currency, which is shown beside it.
    By default such a column is found by its name.

    `own_rows` confines the tool to the rows of whoever asks. It maps a column to what that column
    must equal: the principal's `"id"`, `"tenant"` or `"attributes.NAME"`. A call is refused if
    there is no principal, or the principal lacks that value.
    """
    from handrail.toolbox.query import answers, sources  # slow to import

    shown = dict(columns) if isinstance(columns, Mapping) else {each: each for each in columns}
    name = name or "query_" + re.sub(r"\W+", "_", table.rpartition(".")[2])
    if isinstance(columns, str) or not shown:
        raise UsageError(f"Give the columns of {name} as a list of names.")
    if stray := (currencies or {}).keys() - shown.keys():
        raise UsageError(f"{name} has a currency for {min(stray)}, which its columns do not list.")
    owners = _checked_owners(own_rows, name)
    needed = [*shown.values(), *(currencies or {}).values(), *owners]
    source = sources.source(database, table)

    def query(arguments: dict[str, Any], principal: Principal | None = None) -> dict[str, Any]:
        own = {column: _identity(principal, what) for column, what in owners.items()}
        with source.opened(needed) as opened:
            return answers.answer(opened, Layout(shown, opened.kinds, currencies), own, arguments)

    # Data may be imported, or a database come up, after the tool is built.
    kinds = _assumed_kinds(database, table, needed)
    with contextlib.suppress(ToolError):
        kinds = source.kinds(needed) or kinds
    subject = table.rpartition(".")[2].replace("_", " ")
    described = description or notices.description(subject, list(shown), bool(owners))
    spec = ToolSpec(name, described, _schema(Layout(shown, kinds, currencies)))
    return Tool(spec, query, {"effect": "read"}, _WithPrincipal())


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


def _assumed_kinds(database: Database, table: str, columns: list[str]) -> dict[str, Kind]:
    """Without a table to look at, any column may be a number. Each call checks the real types."""
    is_known = isinstance(database, Store) and table in ("clients", "products")
    return {each: "text" if is_known and each not in AMOUNTS else "number" for each in columns}


def _schema(layout: Layout) -> Schema:
    def choice(names: Any) -> Schema:
        return {"type": "string", "enum": list(names)}

    condition = {
        "type": "object",
        "properties": {
            "column": choice(layout.columns),
            "op": choice(_OPERATORS),
            "value": {"type": ["string", "number", "boolean"], "maxLength": 200},
        },
        "required": ["column", "op"],
        "additionalProperties": False,
    }
    properties: dict[str, Schema] = {
        "where": {"type": "array", "items": condition, "maxItems": 10},
        "sort_by": choice(layout.sorts),
        "order": choice(("highest_first", "lowest_first")),
        **({"sum": choice(layout.sums)} if layout.sums else {}),
        "group_by": choice(layout.groups),
        "limit": {"type": "integer", "minimum": 1, "maximum": MAX_ROWS, "default": 10},
    }
    for key, each in properties.items():
        each["description"] = notices.PARAMETERS[key]
    return {"type": "object", "properties": properties, "additionalProperties": False}
