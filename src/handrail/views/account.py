"""What people and other systems did about a call, in sentences for the person who asked for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from handrail.core import events as e
from handrail.core.run import Call, Run
from handrail.text import exact_json, notices
from handrail.text.strings import shorten

_LATE = {
    "succeeded": "It succeeded after all. The earlier attempt has now given its result.",
    "failed": "An earlier attempt has now ended, and it failed.",
    "unknown": "An earlier attempt has now ended, and its outcome is not known.",
}
_REFUSED = {
    "expired": "Nobody decided in time, so it was not run.",
    "changed": "It was not run, because something changed after it was checked.",
    "skipped": "It was not run, because an earlier call did not succeed.",
}


@dataclass(frozen=True)
class Act:
    """One thing that was done about a call. Escape its texts."""

    at: datetime
    text: str
    by: str | None = None
    note: str = ""
    """What that person wrote."""
    changes: tuple[tuple[str, str, str], ...] = ()
    """For an edit: each argument's name, with its old and new value as JSON."""
    result: str = ""
    """For an attempt that ended late: what it gave."""
    reference: str = ""
    """For deferred work: what the other system calls it."""
    is_warning: bool = False


def outcome(call: Call) -> str:
    """Return a word or two for how a call stands."""
    if call.succeeded_late:
        return "succeeded late"
    if call.refusal in ("rejected", "expired", "cancelled"):
        return call.refusal
    if call.status == "unknown" and not call.needs_person:
        return "running"
    words = {"started": "running", "delegated": "running", "deferred": "under way"}
    return (words | {"ready": "queued"}).get(call.status, call.status)


def gist(call: Call) -> str:
    """Return the start of the arguments, on one line."""
    values = (x if isinstance(x, str) else exact_json.dumps(x) for x in call.arguments.values())
    return shorten(" ".join(", ".join(values).split()), 200)


def acts(call: Call, run: Run) -> list[Act]:
    """Return what was done about one of the run's own calls, oldest first."""
    is_told = call.held_at or call.deferral or call.is_granted or call.declaration.effect != "read"
    if not (is_told or (call.ending and call.ending.by)):  # spares a long run's reads the search
        return []
    events = [x for x in run.events if isinstance(x, e.CallEvent) and x.call_id == call.id]
    return list(_acts(call, run, events))


def _acts(call: Call, run: Run, events: list[e.CallEvent]) -> Iterator[Act]:
    arguments, requester = "{}", run.principal.id if run.principal else None
    for event in events:
        at, by = event.at, getattr(event, "by", None)
        match event:
            case e.CallValidated():
                arguments = event.arguments
            case e.CallEdited():
                yield Act(at, f"{by} changed it.", by, changes=_changes(arguments, event.arguments))
                arguments = event.arguments
            case e.CallSigned():
                verb = "Confirmed" if call.terms.confirm and by == requester else "Approved"
                yield Act(at, f"{verb} by {by}.", by, event.note)
            case e.GrantGiven():
                yield Act(at, f"{by} also allowed later calls like this one.", by)
            case e.CallStarted() if call.is_granted:
                yield Act(at, "A grant covered it, so nobody was asked.")
            case e.CallEscalated():
                yield Act(at, f"It has waited long, so {' or '.join(event.roles)} may decide too.")
            case e.CallRefused(cause="rejected"):
                verb = "Declined" if call.terms.confirm and by == requester else "Rejected"
                yield Act(
                    at, f"{verb} by {by}.", by, notices.note_in(event.result), is_warning=True
                )
            case e.CallRefused(cause="cancelled") if call.held_at:
                yield Act(at, f"Withdrawn by {by}." if by else "It was withdrawn.", by)
            case e.CallRefused() if call.held_at:
                said = _REFUSED.get(event.cause, "It was not run, because the rules now forbid it.")
                yield Act(at, said, is_warning=True)
            case e.CallDeferred():
                yield Act(at, "Another system took the work on.", reference=event.reference)
            case e.CallEnded(source="person"):
                found = "took effect" if isinstance(event, e.CallSucceeded) else "did not happen"
                note = notices.note_in(event.notice or event.result)
                yield Act(at, f"Its outcome was lost, and {by} said that it {found}.", by, note)
            case e.CallEnded(source="completion"):
                yield Act(at, f"{by or 'That system'} reported the result.", by)
            case e.CallEnded(source="reconcile"):
                yield Act(at, "Its outcome was lost, and the tool then looked it up.")
            case e.RetryOrdered() if by:
                yield Act(at, f"{by} had it started again.", by, event.note)
            case e.LateOutcome():
                is_news = event.outcome != "failed"
                yield Act(at, _LATE[event.outcome], result=event.detail, is_warning=is_news)


def _changes(old_json: str, new_json: str) -> tuple[tuple[str, str, str], ...]:
    old, new = (
        {
            name: exact_json.dumps(value)
            for name, value in (exact_json.plain_object(x) or {}).items()
        }
        for x in (old_json, new_json)
    )
    both = ((name, old.get(name, "nothing"), new.get(name, "nothing")) for name in old | new)
    return tuple(each for each in both if each[1] != each[2])
