"""What a commit has to tell, and to whom."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from handrail.core import events as e
from handrail.core.run import Call, Run

TYPES = (
    "call.waiting",
    "call.unknown",
    "call.reminder",
    "call.escalated",
    "call.signed",
    "call.approved",
    "call.rejected",
    "call.expired",
    "call.refused",
    "call.settled",
    "run.finished",
    "run.failed",
    "run.cancelled",
)
ASKING = ("call.waiting", "call.unknown", "call.reminder", "call.escalated")
"""The types that ask a person to act."""
TIMER = "timer"
"""This is told to nobody. It marks when an expiry or an escalation must be recorded."""
SCHEDULED = (TIMER, "call.reminder")
_OF_RUNS: dict[type[e.Event], str] = {
    e.RunFinished: "run.finished",
    e.RunFailed: "run.failed",
    e.RunCancelled: "run.cancelled",
}


class Notification(NamedTuple):
    type: str
    seq: int
    """The number of the event that it follows from, counting from 1."""
    call_id: str
    """Empty for news of the run."""
    at: datetime


@dataclass(frozen=True)
class Interest:
    """What one notifier is told. It is stored, so that a process with no notifier knows it too."""

    types: tuple[str, ...] = TYPES
    is_for_approvers: bool = False
    """Only news of calls that an approver decides on, and of the runs that had such a call."""
    roles: tuple[str, ...] = ()
    """If there are any, only of calls that need one of these roles."""

    def may_cover(self, news: Notification, run: Run) -> bool:
        """Whom a reminder concerns is known only when it is due."""
        if news.type in SCHEDULED:
            return news.type in (TIMER, *self.types)
        return self.covers(news, run)

    def covers(self, news: Notification, run: Run) -> bool:
        if news.type not in self.types or not self.is_for_approvers:
            return news.type in self.types
        if news.type in ("call.unknown", "call.settled") and not self.roles:
            return True  # even of a call that its requester confirmed
        if news.call_id:
            return self._concerns(run.call(news.call_id))
        calls = (call for each in run.tree() for call in each.calls)
        return any(self._concerns(call) for call in calls if call.held_at)

    def _concerns(self, call: Call) -> bool:
        if self.roles:
            return any(role in seat for seat in call.terms.roles for role in self.roles)
        return bool(call.terms.seats)


def since(run: Run, length: int) -> Iterator[Notification]:
    """The news in the events of `run` after the first `length`. Some of it is due only later."""
    for seq, event in enumerate(run.events[length:], start=length + 1):
        if not isinstance(event, e.CallEvent):
            if type(event) in _OF_RUNS and not run.start.parent:
                yield Notification(_OF_RUNS[type(event)], seq, "", event.at)
            continue
        call = run.call(event.call_id)
        if kind := _type(event, call):
            yield Notification(kind, seq, call.id, event.at)
        if isinstance(event, e.CallHeld | e.CallEdited) and call.status == "waiting":
            for kind, at in _schedule(call):
                if kind == TIMER or isinstance(event, e.CallHeld):
                    yield Notification(kind, seq, call.id, at)
        elif isinstance(event, e.CallDeferred) and call.status == "deferred":
            yield Notification(TIMER, seq, call.id, event.expires)
        elif isinstance(event, e.CallLost) and call.awaits_reconcile:
            yield Notification(TIMER, seq, call.id, call.reconcile_by)


def _type(event: e.CallEvent, call: Call) -> str | None:
    match event:
        case e.CallHeld() | e.CallLost() if call.needs_person:
            return f"call.{call.status}"
        case e.CallEscalated():
            return "call.escalated"
        case e.CallSigned():
            return "call.approved" if isinstance(event, e.CallApproved) else "call.signed"
        case e.CallAllowed() if call.held_at:  # by a grant
            return "call.approved"
        case e.CallRefused() if call.held_at:
            return f"call.{event.cause if event.cause in ('rejected', 'expired') else 'refused'}"
        case e.CallEnded(source="person") | e.RetryOrdered() if event.by:
            return "call.settled"
    return None


def _schedule(call: Call) -> Iterator[tuple[str, datetime]]:
    assert call.held_at and call.expires
    lifetime = call.expires - call.held_at
    lead = timedelta(seconds=call.terms.remind_seconds or 0)
    yield "call.reminder", call.expires - (lead if timedelta(0) < lead < lifetime else lifetime / 4)
    waits = {timedelta(seconds=each.seconds) for each in call.terms.escalations}
    yield from ((TIMER, call.held_at + wait) for wait in {lifetime, *waits} if wait <= lifetime)
