"""Opening an imported or a live table for one question."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from handrail.toolbox.data.records import AMOUNTS
from handrail.toolbox.live_table import _engine
from handrail.toolbox.query.dialects import SqliteTable, Table
from handrail.toolbox.query.layout import Kind
from handrail.toolbox.store import Store
from handrail.toolbox.tables import Database

_KINDS: dict[Any, Kind] = {
    sa.Boolean: "boolean",
    sa.Integer: "number",
    sa.Numeric: "number",
    sa.Float: "number",
    sa.DateTime: "datetime",
    sa.Date: "date",
}


class Imported:
    def __init__(self, store: Store, table: str) -> None:
        self._store, self._table = store, table

    def kinds(self, needed: Sequence[str]) -> dict[str, Kind] | None:
        return None

    @contextlib.contextmanager
    def opened(self, needed: Sequence[str]) -> Iterator[Table]:
        with self._store.reading(self._table) as database:
            engine = sa.create_engine(
                "sqlite://", creator=lambda: database, poolclass=sa.StaticPool
            )
            with engine.connect() as connection:
                names = [each["name"] for each in sa.inspect(connection).get_columns(self._table)]
                kinds: dict[str, Kind] = {x: "number" if x in AMOUNTS else "text" for x in names}
                yield SqliteTable(connection, self._table, kinds)


class Live:
    def __init__(self, database: Any, table: str) -> None:
        self._engine, self._table = _engine(database), table

    def kinds(self, needed: Sequence[str]) -> dict[str, Kind] | None:
        with self.opened(needed) as table:
            return dict(table.kinds)

    @contextlib.contextmanager
    def opened(self, needed: Sequence[str]) -> Iterator[Table]:
        with self._engine.connect() as connection:
            kinds = {
                each["name"]: next(
                    (k for t, k in _KINDS.items() if isinstance(each["type"], t)), "text"
                )
                for each in sa.inspect(connection).get_columns(self._table)
            }
            yield SqliteTable(connection, self._table, kinds)


def source(database: Database, table: str) -> Imported | Live:
    return Imported(database, table) if isinstance(database, Store) else Live(database, table)
