"""Erasing what runs held, while their chains stay to be verified."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from handrail.core import notices
from handrail.core.errors import JournalError
from handrail.core.events import RunCancelled, RunErased, RunStarted
from handrail.core.fold import fold
from handrail.core.run import Run
from handrail.journal import chain, store
from handrail.journal.sqlite import Database
from handrail.journal.tables import calls, payloads, runs, spending

BLANK = {"status": "erased", "has_open_calls": False} | dict.fromkeys(
    ["principal", "served_by", "words", "outcomes"]
)


@dataclass(frozen=True)
class Erasure:
    erased: tuple[str, ...]
    kept: tuple[str, ...]
    """Runs with a call that is running or unknown. Erasing one would lose an effect's record."""


def erase(
    database: Database, key: bytes | None, run_ids: Iterable[str], by: str, before: datetime | None
) -> Erasure:
    erased: list[str] = []
    kept: list[str] = []
    try:
        for run_id in run_ids:
            with database.transaction(write=True) as connection:
                family = _family(connection, key, run_id)
                sound = [run for run in family.values() if run]
                if before and any(run.events[-1].at >= before for run in sound):
                    continue  # it began long ago, but has newer events
                if any(
                    call.status in ("started", "unknown") for run in sound for call in run.calls
                ):
                    kept += (each for each in family if each not in kept)
                    continue
                for each, run in family.items():
                    _erase_one(connection, key, each, run, by)
                erased += family
    except JournalError as error:
        raise JournalError(f"{error} Erasing stopped there, after {len(erased)} runs.") from None
    finally:
        database.scrub()  # even if nothing matched: an earlier scrub may have been cut short
    return Erasure(tuple(erased), tuple(kept))


def stand_in(run_id: str, erased: RunErased) -> Run:
    """What a conversation keeps of an erased run: its place, and any distrust."""
    start = RunStarted(
        erased.at, run_id, "", "", "", continues=erased.continues, untrusted=notices.ERASED
    )
    return fold([start, RunCancelled(erased.at)])


def _family(connection: sa.Connection, key: bytes | None, run_id: str) -> dict[str, Run | None]:
    """A run with its caller and its delegates, which are only whole together. None is altered."""
    found: dict[str, Run | None] = {}
    queue = [run_id]
    while queue:
        each = queue.pop()
        if each in found or (stored := store.load(connection, each)) is None:
            continue
        try:
            found[each] = run = fold(stored.checked(key))
        except store.Erased:
            continue
        except chain.Altered:
            if key and stored.head.signature != store.signature(stored.head.head, key):
                raise  # the key may be wrong, and the run sound
            found[each] = None
            bodies = "".join(
                entry.body or "" for entry in stored.entries if entry.kind == "CallDelegated"
            )
            queue += re.findall(r'"run_id":"(\w+)"', bodies)
            continue
        queue += [call.delegate_id for call in run.calls if call.delegate_id]
        queue += [run.start.parent.run_id] if run.start.parent else []
    return found


def _erase_one(
    connection: sa.Connection, key: bytes | None, run_id: str, run: Run | None, by: str
) -> None:
    for table in (payloads, spending, calls):
        connection.execute(table.delete().where(table.c.run_id == run_id))
    if run is None:  # with no new link or signature, so that `verify` still reports it
        connection.execute(runs.update().where(runs.c.id == run_id).values(BLANK))
    else:
        event = RunErased(datetime.now(UTC), by, run.start.continues)
        store.extend(connection, run_id, [event], len(run.events), BLANK, key)
