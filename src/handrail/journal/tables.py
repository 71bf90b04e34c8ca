"""The journal's tables."""

from datetime import UTC, datetime

import sqlalchemy as sa

from handrail.core.errors import UsageError

metadata = sa.MetaData()

formats = sa.Table(
    "handrail_format",
    metadata,
    sa.Column("version", sa.Integer, nullable=False),
)

# An index over the events, and the row that a conditional append competes for.
runs = sa.Table(
    "handrail_runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("started_at", sa.Text, nullable=False, index=True),
    sa.Column("principal", sa.Text),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("has_open_calls", sa.Boolean, nullable=False, index=True),
    sa.Column("length", sa.Integer, nullable=False),
    sa.Column("head", sa.Text, nullable=False),
    sa.Column("signature", sa.Text),
    sa.Column("served_by", sa.Text),
    sa.Column("words", sa.Text),
    sa.Column("outcomes", sa.Text),
    sa.Index("ix_handrail_runs_own", "principal", "started_at"),
    sa.Index("ix_handrail_runs_served", "served_by", "status"),
)

events = sa.Table(
    "handrail_events",
    metadata,
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("link", sa.Text, nullable=False),
)

# Apart from the chain, so that a run's content can be erased while its chain still verifies.
payloads = sa.Table(
    "handrail_payloads",
    metadata,
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("salt", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
)

spending = sa.Table(
    "handrail_spending",
    metadata,
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("call_id", sa.Text, primary_key=True),
    sa.Column("account", sa.Text, primary_key=True),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("amount", sa.Text, nullable=False),
    sa.Index("ix_handrail_spending_account", "account", "at"),
)

calls = sa.Table(
    "handrail_calls",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("run_id", sa.Text, nullable=False, index=True),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("tool", sa.Text, nullable=False),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("microseconds", sa.BigInteger),
    sa.Column("expires", sa.Text),
    sa.Index("ix_handrail_calls_usage", "agent", "tool", "at", "status", "microseconds"),
)

tokens = sa.Table(
    "handrail_tokens",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("roles", sa.Text, nullable=False),
    sa.Column("since", sa.Text, nullable=False),
    sa.Column("expires", sa.Text),
    sa.Column("signature", sa.Text),
)


def moment(at: datetime) -> str:
    """A time as the tables hold it: text that sorts in order."""
    if not isinstance(at, datetime) or at.tzinfo is None:
        raise UsageError(f"Give a datetime with a time zone, not {at!r}.")
    return at.astimezone(UTC).isoformat(timespec="microseconds")
