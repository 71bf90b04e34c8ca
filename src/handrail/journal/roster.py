"""The list of every run that was begun, by which `verify` finds a run that has been deleted.

A single list would make all writers take turns. So it is kept in lanes, each with a running
digest, and a commit that begins runs adds them to any lane that no other writer holds.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from handrail.journal.database import Cursor
from handrail.journal.tables import LANES, lanes, roster

INSERT = "INSERT INTO handrail_roster (lane, seq, run_id) VALUES {}"
_FIRST_LANE = "SELECT lane, length, head FROM handrail_lanes ORDER BY lane LIMIT 1 "
_ADVANCE = "UPDATE handrail_lanes SET length = ?, head = ? WHERE lane = ?"


@dataclass(frozen=True)
class Roster:
    run_ids: Counter[str]
    """How often each run was begun."""
    damaged_lanes: list[int]


def enrol(
    cursor: Cursor, run_ids: Sequence[str], row_locks: Iterable[str]
) -> list[tuple[Any, ...]]:
    """Advance a lane past these runs, and return the rows to `INSERT` in the same commit."""
    tries = (cursor.execute(_FIRST_LANE + lock, ()).fetchone() for lock in row_locks)
    # If every lane has been deleted, `verify` reports that. The run itself can still be recorded.
    if not run_ids or (found := next(filter(None, tries), None)) is None:
        return []
    lane, length, head = found
    cursor.execute(_ADVANCE, (length + len(run_ids), digest(head, run_ids), lane))
    return [(lane, seq, run_id) for seq, run_id in enumerate(run_ids, start=length + 1)]


def read(connection: sa.Connection) -> Roster:
    listed: defaultdict[int, list[str]] = defaultdict(list)
    for lane, _, run_id in connection.execute(roster.select().order_by(*roster.primary_key)):
        listed[lane].append(run_id)
    stored = {lane: (length, head) for lane, length, head in connection.execute(lanes.select())}
    due = {lane: (len(listed[lane]), digest("", listed[lane])) for lane in range(LANES)}
    return Roster(
        Counter(run_id for run_ids in listed.values() for run_id in run_ids),
        [lane for lane in due if stored.get(lane) != due[lane]],
    )


def digest(head: str, run_ids: Iterable[str]) -> str:
    for run_id in run_ids:
        head = hashlib.sha256(f"{head}\n{run_id}".encode()).hexdigest()
    return head
