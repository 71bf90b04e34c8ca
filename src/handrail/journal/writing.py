"""The statements of one commit.

They are few however many appends it holds: each is a round trip to a server, or a moment at which
another thread takes the interpreter.
"""

from collections.abc import Mapping, Sequence

from handrail.core.errors import JournalError
from handrail.core.events import CallApproved, CallEvent, CallHeld, GrantGiven, GrantRevoked
from handrail.core.run import Run
from handrail.journal import (
    approvals,
    attention,
    caps,
    chain,
    index,
    outbox,
    roster,
    spending,
    store,
)
from handrail.journal.database import Cursor, Row
from handrail.journal.keys import Keys
from handrail.journal.store import Head
from handrail.journal.tables import insert

_CHANGES_APPROVALS = (CallApproved, CallHeld, GrantGiven, GrantRevoked)
_SALT = "SELECT salt FROM handrail_events WHERE run_id = ? AND seq = ?"
# Apart from _RUNS, so that other commits do not rewrite the index on this column.
_UNMARK = "UPDATE handrail_runs SET is_indexed = 0 WHERE id = ?"
_TOOLS = "INSERT INTO handrail_tool_lists (digest, body) VALUES {} ON CONFLICT DO NOTHING"
_EVENTS = "INSERT INTO handrail_events (run_id, seq, kind, salt, body, link, tools) VALUES {}"
_RUNS = """
    INSERT INTO handrail_runs
    (id, length, head, signature, started_at, principal, served_by, status, outcomes, tenant,
    continues, chat_with, title, conversation)
    VALUES {} ON CONFLICT (id) DO UPDATE
    SET length = excluded.length, head = excluded.head, signature = excluded.signature,
    status = excluded.status, outcomes = excluded.outcomes
"""
_CALLS = """
    INSERT INTO handrail_calls
    (run_id, id, agent, tool, at, status, microseconds, expires, roles, tenant, reference, refusal)
    VALUES {} ON CONFLICT (run_id, id) DO UPDATE
    SET status = excluded.status, microseconds = excluded.microseconds, expires = excluded.expires,
    roles = excluded.roles, reference = excluded.reference, refusal = excluded.refusal
"""


class Conflict(Exception):
    """Someone else appended first. Read the run again, and decide again."""


class Append:
    """The events of `run` after the first `expected`, ready to be written."""

    def __init__(self, run: Run, expected: int, balances: Sequence[spending.Balance]) -> None:
        self.run, self.expected, self.balances = run, expected, balances
        self.added = run.events[expected:]
        self.sealed = chain.seal(self.added)
        ids = {event.call_id: None for event in self.added if isinstance(event, CallEvent)}
        self.calls = list(map(run.call, ids))
        decided = {x.call_id for x in self.added if isinstance(x, _CHANGES_APPROVALS)}
        self.decided = [call for call in self.calls if call.id in decided]
        self.charges = spending.rows_of_replies(run, expected)
        self.has_news = False
        """Its commit has added to the outbox."""


def write(
    cursor: Cursor, appends: Sequence[Append], keys: Keys, row_locks: Sequence[str]
) -> list[Exception | None]:
    """Each append's error, or None if it is written. The caller holds the locks, and commits."""
    links = [each.run.start.continues for each in appends if not each.expected]
    run_ids = [each.run.id for each in appends] + [link.run_id for link in links if link]
    heads, written = store.heads(cursor, run_ids), dict[str, Head]()
    rows: dict[str, list[Row]] = {_TOOLS: [], _EVENTS: [], _RUNS: [], _CALLS: []}
    rows[attention.UPSERT] = []
    errors: list[Exception | None] = []
    watched: list[Append] = []
    for append in appends:
        run, head = append.run, heads.get(append.run.id) or Head(append.run.id)
        if run.id in written or head.length != append.expected:
            errors.append(
                None if _has_landed(cursor, append) else Conflict(f"Run {run.id} has grown.")
            )
            continue
        errors.append(error := _objection(cursor, append, head, keys))
        if error is None:
            written[run.id] = head = head if head.length else _new_head(run, heads, written)
            watched += [append] if head.may_notify else []
            _add_rows(rows, append, head, keys)
            if head.is_indexed:
                cursor.execute(_UNMARK, (run.id,))
            spending.update(cursor, append.calls)  # now, for the next one's balances
            if append.charges:  # the slot is not held while the reply's tools run
                spending.add(cursor, append.charges)
                caps.release(cursor, run.id)
            approvals.update(cursor, append.decided)
    roster.enrol(cursor, sorted(written.keys() - heads.keys()), row_locks)
    rows[_TOOLS] = sorted(set(rows[_TOOLS]))  # in one order, or two commits could deadlock
    for statement, each in rows.items():
        insert(cursor, statement, each)
    if watched and outbox.enqueue(cursor, [(each.run, each.expected) for each in watched]):
        for append in watched:
            append.has_news = True
    return errors


def _new_head(run: Run, stored: Mapping[str, Head], written: Mapping[str, Head]) -> Head:
    link = run.start.continues
    heads = written if link and link.run_id in written else stored
    first = None if run.start.parent else index.conversation(run.id, link, heads)
    return Head(run.id, conversation=first)


def _has_landed(cursor: Cursor, append: Append) -> bool:
    """True if an earlier try wrote it, and only the server's answer was lost."""
    salts = cursor.execute(_SALT, (append.run.id, append.expected + 1)).fetchall()
    return any(salt == bytes.fromhex(append.sealed[0].salt) for (salt,) in salts)


def _objection(cursor: Cursor, append: Append, head: Head, keys: Keys) -> Exception | None:
    for account, since, total in append.balances:
        if spending.total(cursor, account, since) != total:
            return Conflict("Another run has spent from the same budget.")
    try:
        if head.length:
            store.check_may_append(head, keys)
    except JournalError as error:
        return error
    return None


def _add_rows(rows: dict[str, list[Row]], append: Append, head: Head, keys: Keys) -> None:
    run, link = append.run, head.head
    for seq, each in enumerate(append.sealed, start=head.length + 1):
        link = chain.link(link, run.id, seq, each.kind, each.digest)
        salt, linked = bytes.fromhex(each.salt), bytes.fromhex(link)
        rows[_EVENTS].append((run.id, seq, each.kind, salt, each.body, linked, each.tools))
        if each.tools:
            rows[_TOOLS].append((each.tools, each.tool_list))
    searched = index.run_row(run, (*append.calls, *run.open_calls), head.outcomes or "")
    chained = run.id, len(run.events), link, keys.sign(link)
    rows[_RUNS].append((*chained, *searched.values(), head.conversation))
    rows[attention.UPSERT] += attention.rows(run, append.added)
    rows[_CALLS] += index.call_rows(run, append.calls)
