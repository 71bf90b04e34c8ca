"""The journal's tables. Each database fills in its own words for {text}, {bytes} and {compact}."""

import functools
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from handrail.core.errors import UsageError
from handrail.journal.database import Cursor, Row, marks

LANES = 64

TABLES = {
    # One row. `erasures` counts them, so that a process learns when to drop the runs that it holds.
    "handrail_format": "(version INTEGER NOT NULL, erasures BIGINT DEFAULT 0, roster_since {text})",
    # An index over the events, and the row that a conditional append competes for.
    # `continues` is the turn before, if any turn was open: it leads from that turn to later ones.
    # `conversation` is the id of the first turn. A delegate has none, and erasure keeps it.
    # `chat_with` is the agent of a turn that has a model, and `title` is the start of its prompt.
    # `is_indexed` says that the tables of search.py are up to date with the run.
    "handrail_runs": """(
        id {text} NOT NULL, started_at {text} NOT NULL, principal {text}, status {text} NOT NULL,
        length INTEGER NOT NULL, head {text} NOT NULL, signature {text}, served_by {text},
        outcomes {text}, moved_to {text}, tenant {text} NOT NULL DEFAULT '',
        continues {text}, conversation {text}, chat_with {text}, title {text},
        is_indexed INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (id)
    )""",
    # Erasing an event puts its digest in place of its salt and body, so the chain still verifies.
    "handrail_events": """(
        run_id {text} NOT NULL, seq INTEGER NOT NULL, kind {text} NOT NULL, link {bytes} NOT NULL,
        digest {text}, tools {text}, salt {bytes}, body {text}, PRIMARY KEY (run_id, seq)
    )""",
    "handrail_tool_lists": "(digest {text} NOT NULL, body {text} NOT NULL, PRIMARY KEY (digest))",
    # `roles` are those that a person needs in order to decide, while the call is open.
    "handrail_calls": """(
        run_id {text} NOT NULL, id {text} NOT NULL, agent {text} NOT NULL, tool {text} NOT NULL,
        at {text} NOT NULL, status {text} NOT NULL, microseconds BIGINT, expires {text},
        roles {text}, tenant {text} NOT NULL DEFAULT '', reference {text}, refusal {text},
        PRIMARY KEY (run_id, id)
    ) {compact}""",
    "handrail_spending": """(
        run_id {text} NOT NULL, call_id {text} NOT NULL, account {text} NOT NULL,
        at {text} NOT NULL, amount {text} NOT NULL, PRIMARY KEY (run_id, call_id, account)
    ) {compact}""",
    # A row for each approved target, and one with an expiry for each grant.
    "handrail_approvals": """(
        run_id {text} NOT NULL, call_id {text} NOT NULL, digest {text} NOT NULL, expires {text},
        PRIMARY KEY (run_id, call_id, digest)
    ) {compact}""",
    "handrail_attention": """(
        run_id {text} NOT NULL, call_id {text} NOT NULL, tenant {text} NOT NULL, at {text} NOT NULL,
        roles {text} NOT NULL, is_late INTEGER NOT NULL, PRIMARY KEY (run_id, call_id)
    ) {compact}""",
    "handrail_erased_spending": """(
        run_id {text} NOT NULL, salt {text} NOT NULL, account {text} NOT NULL, at {text} NOT NULL,
        amount {text} NOT NULL, expires {text} NOT NULL, PRIMARY KEY (run_id, salt)
    ) {compact}""",
    # The requests that are under way under a spending cap. `account` is a digest.
    "handrail_slots": """(
        run_id {text} NOT NULL, account {text} NOT NULL, expires {text} NOT NULL,
        PRIMARY KEY (run_id, account)
    ) {compact}""",
    "handrail_roster": """(
        lane INTEGER NOT NULL, seq BIGINT NOT NULL, run_id {text} NOT NULL, PRIMARY KEY (lane, seq)
    ) {compact}""",
    # Every lane has its row from the start, so that deleting a row cannot hide a lane's runs.
    "handrail_lanes": "(lane INTEGER PRIMARY KEY, length BIGINT NOT NULL, head {text} NOT NULL)",
    "handrail_tokens": """(
        digest {text} NOT NULL, name {text} NOT NULL, roles {text} NOT NULL, since {text} NOT NULL,
        expires {text}, signature {text}, tenant {text} NOT NULL DEFAULT '', attributes {text},
        PRIMARY KEY (digest)
    )""",
    # A notifier with no `tenant` hears of them all.
    "handrail_notifiers": """(
        name {text} NOT NULL, tenant {text}, interest {text} NOT NULL, expires {text} NOT NULL,
        PRIMARY KEY (name)
    ) {compact}""",
    "handrail_outbox": """(
        run_id {text} NOT NULL, notifier {text} NOT NULL, seq INTEGER NOT NULL,
        type {text} NOT NULL, at {text} NOT NULL, call_id {text} NOT NULL,
        is_alarm INTEGER NOT NULL, due {text}, attempts INTEGER NOT NULL DEFAULT 0, holder {text},
        receipt {text}, PRIMARY KEY (run_id, notifier, seq, type, at)
    )""",
    # `activity` holds the text of a reply that is being written, while another server shows it.
    "handrail_claims": """(
        run_id {text} NOT NULL, token {text} NOT NULL, lease {text} NOT NULL,
        renewals BIGINT NOT NULL DEFAULT 0, is_watched INTEGER NOT NULL DEFAULT 0,
        is_retry_asked INTEGER NOT NULL DEFAULT 0, activity {text}, PRIMARY KEY (run_id)
    )""",
}
TRANSIENT = ("handrail_claims", "handrail_slots")
"""Their rows describe running processes. They are not copied, and PostgreSQL does not log them."""

INDEXES = (
    "ix_handrail_runs_started_at ON handrail_runs (started_at)",
    "ix_handrail_runs_tenant ON handrail_runs (tenant, started_at)",
    "ix_handrail_runs_own ON handrail_runs (tenant, principal, started_at)",
    "ix_handrail_runs_served ON handrail_runs (served_by, status) WHERE served_by IS NOT NULL",
    "ix_handrail_runs_continues ON handrail_runs (continues) WHERE continues IS NOT NULL",
    "ix_handrail_runs_turns ON handrail_runs (conversation, started_at)",
    "ix_handrail_runs_chats ON handrail_runs "
    "(tenant, principal, chat_with, started_at, conversation) WHERE chat_with IS NOT NULL",
    "ix_handrail_runs_behind ON handrail_runs (tenant, started_at) WHERE is_indexed = 0",
    "ix_handrail_calls_status ON handrail_calls (status)",
    "ix_handrail_calls_reference ON handrail_calls (reference) WHERE reference IS NOT NULL",
    "ix_handrail_calls_usage ON handrail_calls "
    "(agent, tool, at, tenant, status, microseconds, refusal, expires)",
    "ix_handrail_approvals_digest ON handrail_approvals (digest, expires)",
    "ix_handrail_attention_at ON handrail_attention (tenant, is_late, at)",
    "ix_handrail_spending_account ON handrail_spending (account, at)",
    "ix_handrail_erased_spending_account ON handrail_erased_spending (account, at)",
    "ix_handrail_slots_account ON handrail_slots (account, expires)",
    "ix_handrail_outbox_due ON handrail_outbox (notifier, due, seq)",
    "ix_handrail_outbox_held ON handrail_outbox (notifier, holder) WHERE holder IS NOT NULL",
)

NOT_MOVED = "NOT EXISTS (SELECT 1 FROM handrail_runs WHERE id = run_id AND moved_to IS NOT NULL)"
"""True of a row unless its run has been handed over to a copy of the journal."""


def insert(cursor: Cursor, statement: str, rows: Sequence[Row]) -> None:
    """Run an INSERT whose `{}` stands for the rows, in as few statements as is quick."""
    for some in _in_a_few_sizes(rows):
        filled = _for_rows(statement, len(some), len(some[0]))
        cursor.execute(filled, [value for row in some for value in row])


def rows_of_run(cursor: Cursor, table: str, run_id: str) -> list[Row]:
    return list(cursor.execute(f"SELECT * FROM {table} WHERE run_id = ?", (run_id,)))


def moment(at: datetime) -> str:
    """A time as the tables hold it: text that sorts in order."""
    if not isinstance(at, datetime) or at.tzinfo is None:
        raise UsageError(f"Give a datetime with a time zone, not {at!r}.")
    return at.astimezone(UTC).isoformat(timespec="microseconds")


def _in_a_few_sizes(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """Few sizes mean few different statements, which the drivers then keep prepared."""
    at = 0
    while left := len(rows) - at:
        size = 64 if left >= 64 else min(left, 8)
        yield rows[at : (at := at + size)]


@functools.cache
def _for_rows(statement: str, count: int, columns: int) -> str:
    return statement.format(",".join([f"({marks(range(columns))})"] * count))
