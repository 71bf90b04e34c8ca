"""How news is put to people. Nothing here quotes a model."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC

from handrail.core import events as e
from handrail.core.run import Call, Run
from handrail.text import escape
from handrail.text.strings import shorten
from handrail.views import narration

_HEADINGS = {
    "call.waiting": "Approval needed",
    "call.unknown": "Outcome unknown",
    "call.reminder": "Expires soon",
    "call.escalated": "Escalated",
    "call.signed": "Another yes is needed",
}
ALARM = "This call has a new target or link that the user did not give. Decide in the console."


def heading(kind: str, run: Run, calls: Sequence[Call]) -> str:
    """`kind` is a type of news."""
    what = _HEADINGS.get(kind) or kind.removeprefix("call.").replace(".", " ").capitalize()
    counts = Counter(call.name for call in calls)
    tools = (name if count == 1 else f"{count} calls to {name}" for name, count in counts.items())
    alarm = "ALARM. " * is_alarm(calls)
    return shorten(escape.exact(f"{alarm}{what}: {', '.join(tools) or run.start.agent}"), 140)


def is_alarm(calls: Sequence[Call]) -> bool:
    return any(call.alarm and call.status == "waiting" for call in calls)


def summary(run: Run, calls: Sequence[Call]) -> list[str]:
    """Who asked, and how the calls stand."""
    asker = narration.person(run.principal) if run.principal else "Someone"
    deciding = (x for x in run.events if isinstance(x, e.CallRefused | e.CallEnded) and x.by)
    deciders = {event.call_id: f" by {event.by}" for event in deciding}
    states = Counter(_state(call, run, deciders.get(call.id, "")) for call in calls)
    lines = [f"{asker} asked {run.start.agent}, in run {run.id}."]
    lines += (f"{count} of {len(calls)}: " * (len(calls) > 1) + x for x, count in states.items())
    return [*map(escape.exact, lines), *[ALARM] * is_alarm(calls)]


def _state(call: Call, run: Run, by: str) -> str:
    if call.status == "waiting" and call.expires:
        deciders = narration.deciders(call)
        who = narration.progress(call, run) or (deciders and f"Who may decide: {deciders}.")
        return f"Waiting until {call.expires.astimezone(UTC):%Y-%m-%d %H:%M} UTC. {who}".strip()
    if call.needs_person:
        return "It may have taken effect. Find out, and settle it in the console."
    if call.refusal:
        is_decision = call.refusal in ("rejected", "cancelled", "expired")
        return f"{call.refusal.capitalize()}{by}." if is_decision else f"Not run ({call.refusal})."
    if call.approval and not by:
        return f"Approved by {' and '.join(each.by for each in call.signatures)}."
    return f"Settled{by}." if by or not call.held_at else "Approved by a grant."
