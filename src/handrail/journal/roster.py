"""The list of every run that was begun, by which `verify` finds a run that has been deleted.

A single list would make all writers take turns. So it is kept in lanes, each with a running
digest, and a commit that begins runs adds them to any lane that no other writer holds.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from handrail.journal.database import Cursor
from handrail.journal.tables import LANES, insert

_FIRST_LANE = "SELECT lane, length, head FROM handrail_lanes ORDER BY lane LIMIT 1 "
_ADVANCE = "UPDATE handrail_lanes SET length = ?, head = ? WHERE lane = ?"


@dataclass(frozen=True)
class Roster:
    run_ids: Counter[str]
    """How often each run was begun."""
    damaged_lanes: list[int]


def enrol(cursor: Cursor, run_ids: Sequence[str], row_locks: Iterable[str]) -> None:
    tries = (cursor.execute(_FIRST_LANE + lock).fetchone() for lock in row_locks)
    # If every lane has been deleted, `verify` reports that. The run itself can still be recorded.
    if not run_ids or (found := next(filter(None, tries), None)) is None:
        return
    lane, length, head = found
    cursor.execute(_ADVANCE, (length + len(run_ids), _digest(head, run_ids), lane))
    rows = [(lane, seq, run_id) for seq, run_id in enumerate(run_ids, start=length + 1)]
    insert(cursor, "INSERT INTO handrail_roster VALUES {}", rows)


def read(cursor: Cursor) -> Roster:
    listed: defaultdict[int, list[str]] = defaultdict(list)
    for lane, _, run_id in cursor.execute("SELECT * FROM handrail_roster ORDER BY lane, seq"):
        listed[lane].append(run_id)
    stored = {row[0]: row[1:] for row in cursor.execute("SELECT * FROM handrail_lanes")}
    due = {lane: (len(listed[lane]), _digest("", listed[lane])) for lane in range(LANES)}
    return Roster(
        Counter(run_id for run_ids in listed.values() for run_id in run_ids),
        [lane for lane in due if stored.get(lane) != due[lane]],
    )


def _digest(head: str, run_ids: Iterable[str]) -> str:
    for run_id in run_ids:
        head = hashlib.sha256(f"{head}\n{run_id}".encode()).hexdigest()
    return head
