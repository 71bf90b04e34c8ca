"""The journal's tables, and the steps that bring an older journal up to them."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from handrail.core.errors import JournalError, UsageError

_metadata = sa.MetaData()

formats = sa.Table(
    "handrail_format",
    _metadata,
    sa.Column("version", sa.Integer, nullable=False),
)

# An index over the events, and the row that a conditional append competes for.
runs = sa.Table(
    "handrail_runs",
    _metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("started_at", sa.Text, nullable=False, index=True),
    sa.Column("principal", sa.Text, index=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("has_open_calls", sa.Boolean, nullable=False, index=True),
    sa.Column("length", sa.Integer, nullable=False),
    sa.Column("head", sa.Text, nullable=False),
    sa.Column("signature", sa.Text),
)

events = sa.Table(
    "handrail_events",
    _metadata,
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("link", sa.Text, nullable=False),
)

# Apart from the chain, so that a run's content can be erased while its chain still verifies.
payloads = sa.Table(
    "handrail_payloads",
    _metadata,
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("salt", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
)

spending = sa.Table(
    "handrail_spending",
    _metadata,
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("call_id", sa.Text, primary_key=True),
    sa.Column("account", sa.Text, primary_key=True),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("amount", sa.Text, nullable=False),
    sa.Index("ix_handrail_spending_account", "account", "at"),
)

# Step n takes a journal from format n to n + 1. Never edit a released step: add one, and freeze
# a journal in the new format under tests/journal/formats.
UPGRADES: Sequence[Callable[[sa.Connection], None]] = ()


def moment(at: datetime) -> str:
    """A time as the tables hold it: text that sorts in order."""
    if not isinstance(at, datetime) or at.tzinfo is None:
        raise UsageError(f"Give a datetime with a time zone, not {at!r}.")
    return at.astimezone(UTC).isoformat(timespec="microseconds")


def is_current(connection: sa.Connection) -> bool:
    return _version(connection) == len(UPGRADES) + 1


def migrate(connection: sa.Connection) -> None:
    """Create or upgrade the tables, inside the caller's transaction: all of it or none."""
    found, current = _version(connection), len(UPGRADES) + 1
    if found is None:
        _metadata.create_all(connection)
        connection.execute(formats.insert().values(version=current))
        return
    if found > current:
        raise JournalError(
            f"The journal has format {found}, and this Handrail reads up to {current}. "
            "Upgrade Handrail."
        )
    for upgrade in UPGRADES[found - 1 :]:
        upgrade(connection)
    connection.execute(formats.update().values(version=current))


def _version(connection: sa.Connection) -> int | None:
    if not sa.inspect(connection).has_table(formats.name):
        return None
    return int(connection.execute(sa.select(formats.c.version)).scalar_one())
