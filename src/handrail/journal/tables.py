"""The journal's tables."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from handrail.core.errors import UsageError

LANES = 64
metadata = sa.MetaData()
_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")  # in one order everywhere
IS_SERVED = sa.text("served_by IS NOT NULL")


class _Hex(sa.TypeDecorator[str]):
    """Hexadecimal digits, kept as bytes. SQLite can hold anything there, such as their text."""

    impl, cache_ok = sa.LargeBinary, True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> bytes | None:
        try:
            return None if value is None else bytes.fromhex(value)
        except ValueError:  # damaged, and to be reported as such in a copy too
            return b""

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], Any]:
        return lambda value: value.hex() if isinstance(value, bytes) else value and str(value)


formats = sa.Table(
    "handrail_format",
    metadata,
    sa.Column("version", sa.Integer, nullable=False),
)

# An index over the events, and the row that a conditional append competes for.
runs = sa.Table(
    "handrail_runs",
    metadata,
    sa.Column("id", _TEXT, primary_key=True),
    sa.Column("started_at", _TEXT, nullable=False, index=True),
    sa.Column("principal", _TEXT),
    sa.Column("status", _TEXT, nullable=False),
    sa.Column("length", sa.Integer, nullable=False),
    sa.Column("head", _TEXT, nullable=False),
    sa.Column("signature", _TEXT),
    sa.Column("served_by", _TEXT),
    sa.Column("words", _TEXT),
    sa.Column("outcomes", _TEXT),
    sa.Column("moved_to", _TEXT),
    sa.Index("ix_handrail_runs_own", "principal", "started_at"),
)
served = sa.Index(
    "ix_handrail_runs_served", runs.c.served_by, runs.c.status, sqlite_where=IS_SERVED
)

# Erasing an event puts its digest in place of its salt and body, so the chain still verifies.
events = sa.Table(
    "handrail_events",
    metadata,
    sa.Column("run_id", _TEXT, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("kind", _TEXT, nullable=False),
    sa.Column("link", _Hex, nullable=False),
    sa.Column("digest", _TEXT),
    sa.Column("tools", _TEXT),
    sa.Column("salt", _Hex),
    sa.Column("body", _TEXT),
)

tool_lists = sa.Table(
    "handrail_tool_lists",
    metadata,
    sa.Column("digest", _TEXT, primary_key=True),
    sa.Column("body", _TEXT, nullable=False),
)

spending = sa.Table(
    "handrail_spending",
    metadata,
    sa.Column("run_id", _TEXT, primary_key=True),
    sa.Column("call_id", _TEXT, primary_key=True),
    sa.Column("account", _TEXT, primary_key=True),
    sa.Column("at", _TEXT, nullable=False),
    sa.Column("amount", _TEXT, nullable=False),
    sa.Index("ix_handrail_spending_account", "account", "at"),
)

erased_spending = sa.Table(
    "handrail_erased_spending",
    metadata,
    sa.Column("run_id", _TEXT, primary_key=True),
    sa.Column("salt", _TEXT, primary_key=True),
    sa.Column("account", _TEXT, nullable=False),
    sa.Column("at", _TEXT, nullable=False),
    sa.Column("amount", _TEXT, nullable=False),
    sa.Column("expires", _TEXT, nullable=False),
    sa.Index("ix_handrail_erased_spending_account", "account", "at"),
)

roster = sa.Table(
    "handrail_roster",
    metadata,
    sa.Column("lane", sa.Integer, primary_key=True),
    sa.Column("seq", sa.BigInteger, primary_key=True),
    sa.Column("run_id", _TEXT, nullable=False),
    sqlite_with_rowid=False,
)

# Every lane has its row from the start, so that deleting a row cannot hide a lane's runs.
lanes = sa.Table(
    "handrail_lanes",
    metadata,
    sa.Column("lane", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("length", sa.BigInteger, nullable=False),
    sa.Column("head", _TEXT, nullable=False),
)


@sa.event.listens_for(lanes, "after_create")
def _open_lanes(table: sa.Table, connection: sa.Connection, **_: object) -> None:
    connection.execute(table.insert(), [{"lane": x, "length": 0, "head": ""} for x in range(LANES)])


calls = sa.Table(
    "handrail_calls",
    metadata,
    sa.Column("run_id", _TEXT, primary_key=True),
    sa.Column("id", _TEXT, primary_key=True),
    sa.Column("agent", _TEXT, nullable=False),
    sa.Column("tool", _TEXT, nullable=False),
    sa.Column("at", _TEXT, nullable=False),
    sa.Column("status", _TEXT, nullable=False, index=True),
    sa.Column("microseconds", sa.BigInteger),
    sa.Column("expires", _TEXT),
    sa.Column("roles", _TEXT),  # that a person needs in order to decide, while the call is open
    sa.Index("ix_handrail_calls_usage", "agent", "tool", "at", "status", "microseconds"),
    sqlite_with_rowid=False,
)

tokens = sa.Table(
    "handrail_tokens",
    metadata,
    sa.Column("digest", _TEXT, primary_key=True),
    sa.Column("name", _TEXT, nullable=False),
    sa.Column("roles", _TEXT, nullable=False),
    sa.Column("since", _TEXT, nullable=False),
    sa.Column("expires", _TEXT),
    sa.Column("signature", _TEXT),
)


def moment(at: datetime) -> str:
    """A time as the tables hold it: text that sorts in order."""
    if not isinstance(at, datetime) or at.tzinfo is None:
        raise UsageError(f"Give a datetime with a time zone, not {at!r}.")
    return at.astimezone(UTC).isoformat(timespec="microseconds")
