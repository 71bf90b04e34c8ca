"""Signing again with the journal's key what was signed with its fallback key.

Only signatures change. Events and links stay as they are, so exported heads still hold.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from handrail.core.errors import HandrailError, UsageError
from handrail.core.events import GrantGiven, RunCancelled, RunErased, RunFinished
from handrail.core.fold import fold
from handrail.journal import erasure, integrity, store
from handrail.journal.database import Cursor, Database, Row, first_column
from handrail.journal.keys import Keys
from handrail.journal.scope import Scope
from handrail.journal.tokens import Tokens

_RUNS_AT_ONCE = 128  # few enough that a live writer hardly waits
_ENDS = {each.__name__ for each in (RunFinished, RunCancelled, RunErased)}
_BEHIND = "SELECT id FROM handrail_runs WHERE signature IS NULL OR signature NOT LIKE ? ORDER BY id"
# A run that has grown since it was checked has another signature, and so is left alone.
_SIGN = """
    UPDATE handrail_runs SET signature = signed.column3 FROM (VALUES {}) AS signed
    WHERE id = signed.column1 AND signature = signed.column2
"""


@dataclass(frozen=True)
class Rekeying:
    """What `Journal.rekey` did."""

    key_id: str
    """The id of the key that now signs. It is no secret."""
    runs: int
    """How many runs were signed again, erased ones included."""
    tokens: int
    """How many tokens and sessions were signed again or, after a leak, revoked."""
    problems: dict[str, str]
    """Why each other run or token was left as it was. If it is empty, the change is complete."""


def rekey(
    database: Database,
    keys: Keys,
    heads: integrity.Heads,
    leaked: bool,
    only: Sequence[str] | None,
) -> Rekeying:
    if len(keys.ids) < 2:
        raise UsageError(
            "Changing the key takes two different keys. Set HANDRAIL_JOURNAL_KEY to the new key, "
            "and HANDRAIL_JOURNAL_FALLBACK_KEY to the old key."
        )
    integrity.check_are_heads(heads)
    tokens, runs, problems = 0, 0, dict[str, str]()
    if only is None:
        held = Tokens(database, keys, Scope())
        tokens, problems = (held.revoke_after_leak(), {}) if leaked else held.sign_again()
    for some in _batches(_behind(database, keys) if only is None else sorted(set(only))):
        rows: list[Row] = []
        with database.transaction(write=False) as cursor:
            found = {each.head.id: each for each in store.load_many(cursor, some)}
            for run_id in some:
                if problem := _problem(cursor, run_id, found.get(run_id), keys, heads, leaked):
                    problems[run_id] = problem
                else:
                    head = found[run_id].head
                    rows.append((run_id, head.signature, keys.sign(head.head)))
        if rows:
            with database.transaction(write=True, only=some) as cursor:
                statement = _SIGN.format(",".join(["(?, ?, ?)"] * len(rows)))
                runs += cursor.execute(statement, [x for row in rows for x in row]).rowcount
    for run_id in _behind(database, keys):
        if run_id not in problems and (only is None or run_id in only):
            problems[run_id] = (
                f"Run {run_id} was written meanwhile by a process that does not sign with the new "
                "key. Give that process the new key, and run this again."
            )
    return Rekeying(keys.ids[0], runs, tokens, problems)


def _problem(
    cursor: Cursor,
    run_id: str,
    stored: store.Stored | None,
    keys: Keys,
    heads: integrity.Heads,
    leaked: bool,
) -> str | None:
    if stored is None:
        return f"There is no run {run_id}."
    try:
        stored.check_links()
        store.check_signature(stored.head, keys)
        if problem := integrity.departure(stored, exported := heads.get(run_id)):
            return problem
        is_vouched_for = bool(exported and exported["length"] == stored.head.length)
        if leaked and not is_vouched_for and _can_act(cursor, stored, keys):
            return (
                f"Run {run_id} can still start a call or has a grant, and the leaked key could "
                f"have forged it. Read it and, if it is genuine, use: handrail rekey {run_id}"
            )
    except HandrailError as error:
        return str(error)
    return None


def _can_act(cursor: Cursor, stored: store.Stored, keys: Keys) -> bool:
    """Judge by the events, since a forger can make the index say anything."""
    kinds = {entry.kind for entry in stored.entries}
    if stored.is_erased or (kinds & _ENDS and GrantGiven.__name__ not in kinds):
        return False
    (whole,) = store.load_many(cursor, [stored.head.id], with_tools=True)
    run, now = fold(whole.checked(keys)), datetime.now(UTC)
    return erasure.can_go_on(run) or any(x.grant and now < x.grant.expires for x in run.calls)


def _behind(database: Database, keys: Keys) -> list[str]:
    with database.transaction(write=False) as cursor:
        return first_column(cursor.execute(_BEHIND, (f"{keys.ids[0]}:%",)))


def _batches(run_ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (run_ids[at : at + _RUNS_AT_ONCE] for at in range(0, len(run_ids), _RUNS_AT_ONCE))
