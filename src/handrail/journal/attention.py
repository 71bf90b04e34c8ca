"""When each call that needed an approver last changed, so that an inbox can say what became of it.

The table only says where to look. What is shown is read from the run.
"""

import json
import math
from collections.abc import Sequence
from datetime import datetime

from handrail.core import events as e
from handrail.core.run import Call, Run
from handrail.core.terms import Terms
from handrail.core.values import Principal, tenant_of
from handrail.journal.database import Cursor, Row
from handrail.journal.tables import moment

UPSERT = """
    INSERT INTO handrail_attention (run_id, call_id, tenant, at, roles, is_late) VALUES {}
    ON CONFLICT (run_id, call_id) DO UPDATE
    SET at = excluded.at, roles = excluded.roles, is_late = excluded.is_late
"""
_RECENT = """
    SELECT call_id, at, roles FROM handrail_attention WHERE tenant = ? AND is_late = ? AND at > ?
    ORDER BY at DESC LIMIT 1000
"""


def rows(run: Run, added: Sequence[e.Event]) -> list[Row]:
    """Return a row for each call that these events have taken out of an inbox, or ended late."""
    found = {x.call_id: x.at for x in added if isinstance(x, e.CallEvent) and _is_news(x, run)}
    return [_row(run, run.call(call_id), at) for call_id, at in found.items()]


def recent(cursor: Cursor, person: Principal, since: datetime) -> list[tuple[str, datetime]]:
    """Return the ids of the calls that need no role which `person` lacks, with their times.

    Those that succeeded late come first, and then the newest.
    """
    return [
        (call_id, datetime.fromisoformat(at))
        for is_late in (1, 0)
        for call_id, at, roles in cursor.execute(
            _RECENT, (person.tenant or "", is_late, moment(since))
        ).fetchall()
        if Terms(json.loads(roles)).has_seat_for(person)
    ]


def _is_news(event: e.CallEvent, run: Run) -> bool:
    if isinstance(event, e.CallApproved | e.CallRefused):
        call = run.call(event.call_id)
        return bool(call.held_at and call.terms.seats)
    is_settled = isinstance(event, e.CallEnded) and event.source == "person"
    return is_settled or isinstance(event, e.CallLost | e.LateOutcome)


def _row(run: Run, call: Call, at: datetime) -> Row:
    roles = json.dumps(call.terms.escalated(math.inf).roles)
    tenant = tenant_of(run.principal) or ""
    return run.id, call.id, tenant, moment(at), roles, int(call.succeeded_late)
