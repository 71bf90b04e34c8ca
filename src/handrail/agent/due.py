"""When a run that no caller waits for needs someone to take it further."""

from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime

from handrail.core.run import Run
from handrail.gate import sequence, upkeep

_ELSEWHERE_SECONDS = 2  # until a call that runs in another process is looked at again
_LONGEST_REST = 24 * 3600

server_is_stopping: ContextVar[Callable[[], bool]] = ContextVar("stopping", default=lambda: False)
"""While it is true, a served run begins nothing new: its server is stopping or lost its claim."""


def can_move(run: Run) -> bool:
    """A failed run is left for a person to resume: its cause may well still be there."""
    if run.error:
        return False
    for each in run.tree():
        batch = sequence.next_batch(each)
        is_due = not (each.is_over or each.open_calls) or any(call.may_start for call in batch)
        has_ended = any(
            (x.is_over or x.error) and x.id in (c.delegate_id for c in batch)
            for x in each.delegates
        )
        is_due |= any(call.awaits_reconcile for call in each.open_calls)
        if is_due or has_ended or len(upkeep.as_of_now(each).events) > len(each.events):
            return True
    return False


def seconds_of_rest(run: Run, now: datetime) -> float | None:
    """How long it stays as it is unless a person acts. None if it is over, or has failed."""
    if run.is_over or run.error:
        return None
    calls = [call for each in run.tree() for call in each.open_calls]
    if can_move(run) or any(call.status == "started" for call in calls):
        return _ELSEWHERE_SECONDS
    expiries = [call.expires for call in calls if call.status in ("waiting", "ready")]
    expiries += [call.deferral.expires for call in run.deferred if call.deferral]
    left = [(expiry - now).total_seconds() for expiry in expiries if expiry]
    return max(1, min([*left, _LONGEST_REST]))
