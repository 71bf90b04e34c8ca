"""The default policy. It reads declarations and the record, never the model's reasons."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, Literal, NamedTuple

from handrail.core import family
from handrail.core.events import Answers, Refusal
from handrail.core.family import Lineage
from handrail.core.run import Call, Run
from handrail.core.terms import Terms
from handrail.core.values import Charge, Origin
from handrail.policy.provenance import distrust, unheard
from handrail.text import notices

REPEAT = "repeat"


class Verdict(NamedTuple):
    action: Literal["allow", "ask", "deny"]
    reason: str
    """For the record and the approver; after `deny`, for the model."""
    rule: str = "default"
    cause: Refusal = "denied"
    terms: Terms = Terms()
    lifetime: timedelta = timedelta()
    origins: tuple[Origin, ...] = ()
    charges: tuple[Charge, ...] = ()
    answers: Answers = ()
    listed: frozenset[str] = frozenset()
    """The targets that `allow_targets` rules vouch for."""
    directory: frozenset[str] = frozenset()
    look_ups: tuple[Callable[..., Any], ...] = ()
    """What the `directory` rules give: entries, and functions."""
    new_targets: tuple[Origin, ...] = ()


def decide(call: Call, run: Run, earlier: Lineage, origins: Sequence[Origin]) -> Verdict:
    """Judge a validated `call` of `run`, which follows from the `earlier` runs."""
    declared = call.declaration
    if declared.delegates:
        return Verdict("allow", "each call of this agent passes the gate")
    if declared.effect == "read" and not declared.outbound:
        return Verdict("allow", "it only reads")
    if declared.assumed:
        return Verdict(
            "ask",
            f"{call.name} declares no effect, so it counts as irreversible. "
            'If it changes nothing, declare it with effect="read"',
        )
    if declared.effect == "irreversible":
        return Verdict("ask", f"{call.name} cannot be undone")
    if (source := distrust(call, run, earlier)) is None:
        return Verdict("allow", "the model has read nothing untrusted")
    if not origins:
        return Verdict("ask", f"the model has read {source}, and the call names no target")
    if stranger := next((origin for origin in origins if not origin.is_vouched_for), None):
        doubt = f"the user did not name {stranger.value}"
        if stranger.source == "number":
            doubt = f"the user typed {stranger.value}, but perhaps not as the {stranger.parameter}"
        return Verdict("ask", f"the model has read {source}, and {doubt}")
    return Verdict("allow", "every target is the user's own, or allow-listed")


def as_repeat(call: Call, run: Run, earlier: Lineage) -> Verdict | None:
    has_effect = call.declaration.effect != "read" and not call.declaration.delegates
    related = [*family.relatives(run, earlier), *(x for top in run.delegates for x in top.tree())]
    others = [x for each in related if has_effect or each.has_rejection for x in each.calls]
    if has_effect or run.has_rejection:
        others += run.calls[: run.place(call.id)]
    # A new prompt may well want the same thing again, unless nobody knows if it was done.
    if not (others := [*(elsewhere := unheard(earlier)), *others]):
        return None
    differs = (call.likeness or call.spellings()).isdisjoint
    for other in elsewhere if call.status == "requested" else ():
        is_pending = not other.is_final and other.status != "unknown"
        is_same = other.name == call.name and (other.held_at or other.declaration.effect != "read")
        if is_pending and is_same and not differs(other.likeness or other.spellings()):
            return Verdict("deny", notices.already_pending(other.id, other.needs_person), REPEAT)
    for other in reversed([x for x in others if not (x.likeness and differs(x.likeness))]):
        status: str = "succeeded" if other.succeeded_late else other.status
        status += ", but it may have taken effect" * other.may_have_acted
        matters = other.refusal == "rejected" or (has_effect and not other.changed_nothing)
        is_like = other.name == call.name and other.fingerprint
        if is_like and matters and not differs(other.likeness or other.spellings()):
            if other.refusal == "rejected":
                return Verdict("deny", notices.ALREADY_REJECTED, REPEAT)
            return Verdict("ask", f"it repeats call {other.id} ({status})", REPEAT)
    return None
