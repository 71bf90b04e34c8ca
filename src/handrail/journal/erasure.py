"""Erasing what runs held, while their chains stay to be verified."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from handrail.core.errors import JournalError
from handrail.core.events import RunCancelled, RunErased, RunStarted
from handrail.core.fold import fold
from handrail.core.run import NO_MODEL, Run
from handrail.journal import chain, erased_spending, scope, store
from handrail.journal.database import Cursor, Database
from handrail.journal.keys import Keys
from handrail.journal.search import SearchIndex
from handrail.journal.tables import moment
from handrail.text import notices

BLANK = {"status": "erased"} | dict.fromkeys(
    ["principal", "served_by", "outcomes", "chat_with", "title"]
)
_EMPTY = """
    UPDATE handrail_events SET digest = ?, salt = NULL, body = NULL, tools = NULL
    WHERE run_id = ? AND seq = ?
"""
_ADD = "INSERT INTO handrail_events (run_id, seq, kind, salt, body, link) VALUES (?, ?, ?, ?, ?, ?)"
# A definition can name people too, as the choices of a parameter.
_FORGET_UNUSED_TOOLS = """
    DELETE FROM handrail_tool_lists
    WHERE digest NOT IN (SELECT DISTINCT tools FROM handrail_events WHERE tools IS NOT NULL)
"""
_FORGET_SPENDING = "DELETE FROM handrail_erased_spending WHERE expires <= ?"
_Family = dict[str, tuple[store.Stored, Run | None]]


@dataclass(frozen=True)
class Erasure:
    """What `Journal.erase` did."""

    erased: tuple[str, ...]
    """The ids of the runs that were erased."""
    kept: tuple[str, ...]
    """The ids of the runs that were kept, because they are unfinished or are in doubt."""
    in_doubt: tuple[str, ...]
    """The kept runs that have a running, deferred or unknown call. No option erases them."""


def erase(
    database: Database,
    keys: Keys,
    run_ids: Iterable[str],
    by: str,
    before: datetime | None,
    unfinished: bool,
) -> Erasure:
    erased: list[str] = []
    kept: dict[str, bool] = {}
    try:
        for run_id in run_ids:
            with database.transaction(write=True) as cursor:
                family = _family(cursor, keys, run_id)
                sound = [run for _, run in family.values() if run]
                if before and any(run.events[-1].at >= before for run in sound):
                    continue  # it began long ago, but has newer events
                is_in_doubt = any(map(_is_in_doubt, sound))
                if is_in_doubt or (not unfinished and any(map(can_go_on, sound))):
                    kept |= dict.fromkeys(family, is_in_doubt)
                    continue
                for stored, run in family.values():
                    _erase_one(cursor, keys, stored, run, by)
                SearchIndex(database).forget(cursor, list(family))
                erased += family
    except JournalError as error:
        raise JournalError(f"{error} Erasing stopped there, after {len(erased)} runs.") from None
    finally:
        with database.transaction(write=True) as cursor:
            cursor.execute(_FORGET_UNUSED_TOOLS)
            cursor.execute(_FORGET_SPENDING, (moment(datetime.now(UTC)),))
            SearchIndex(database).scrub(cursor)
        database.scrub()  # even if nothing matched: an earlier scrub may have been cut short
    return Erasure(tuple(erased), tuple(kept), tuple(filter(kept.get, kept)))


def stand_in(run_id: str, erased: RunErased) -> Run:
    """What a conversation keeps of an erased run: its place, and any distrust."""
    start = RunStarted(
        erased.at, run_id, "", "", "", continues=erased.continues, untrusted=notices.ERASED
    )
    return fold([start, RunCancelled(erased.at)])


def _is_in_doubt(run: Run) -> bool:
    """Erasing it would lose the only record of an effect that may have happened."""
    return any(call.status in ("started", "deferred", "unknown") for call in run.calls)


def can_go_on(run: Run) -> bool:
    """A gate is never told that its conversation has ended, so only its open calls count."""
    return not run.is_over and (run.start.model != NO_MODEL or bool(run.open_calls))


def _family(cursor: Cursor, keys: Keys, run_id: str) -> _Family:
    """A run with its caller and its delegates, which are only whole together. None is altered."""
    found: _Family = {}
    queue = [run_id]
    while queue:
        each = queue.pop()
        if each in found or (stored := store.load(cursor, each)) is None:
            continue
        try:
            found[each] = stored, (run := fold(stored.checked(keys)))
        except store.Erased:
            continue
        except store.Unverified:
            raise  # the key may be wrong, and the run sound
        except chain.Altered:
            found[each] = stored, None
            bodies = "".join(
                entry.body or "" for entry in stored.entries if entry.kind == "CallDelegated"
            )
            queue += re.findall(r'"run_id":"(\w+)"', bodies)
            continue
        queue += [call.delegate_id for call in run.calls if call.delegate_id]
        queue += [run.start.parent.run_id] if run.start.parent else []
    return found


def _erase_one(cursor: Cursor, keys: Keys, stored: store.Stored, run: Run | None, by: str) -> None:
    run_id, state, now = stored.head.id, dict[str, Any](BLANK), datetime.now(UTC)
    if stored.head.status != "erased":  # an altered run can be erased twice
        state["tenant"] = scope.erased_label(run_id, stored.head.tenant)
    charges = erased_spending.keep(cursor, run_id, run, now)
    for table in (
        "handrail_spending",
        "handrail_slots",
        "handrail_calls",
        "handrail_approvals",
        "handrail_attention",
        "handrail_outbox",
        "handrail_claims",
    ):
        cursor.execute(f"DELETE FROM {table} WHERE run_id = ?", (run_id,))
    for entry in stored.entries:
        cursor.execute(_EMPTY, (entry.content, run_id, entry.seq))
    if run:  # an altered one gets no new link or signature, so that `verify` still reports it
        store.check_may_extend(stored.head, keys)
        (last,) = chain.seal([RunErased(now, by, run.start.continues, charges)])
        seq = len(run.events) + 1
        link = chain.link(stored.head.head, run_id, seq, last.kind, last.digest)
        salt, linked = bytes.fromhex(last.salt), bytes.fromhex(link)
        cursor.execute(_ADD, (run_id, seq, last.kind, salt, last.body, linked))
        state |= {"length": seq, "head": link, "signature": keys.sign(link)}
    columns = ", ".join(f"{column} = ?" for column in state)
    cursor.execute(f"UPDATE handrail_runs SET {columns} WHERE id = ?", (*state.values(), run_id))
    cursor.execute("UPDATE handrail_format SET erasures = erasures + 1")
