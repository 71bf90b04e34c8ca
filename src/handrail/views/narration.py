"""Describing events and calls for people. Escape the texts: they quote users, models and tools."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from decimal import Decimal
from typing import Any

from handrail.core import alarms
from handrail.core import events as e
from handrail.core.grants import Grant
from handrail.core.run import Call, Run
from handrail.core.values import Figure, Origin, Principal
from handrail.text import escape, exact_json, notices
from handrail.text.strings import shorten

TONES = {
    **dict.fromkeys(["allowed", "approved", "result", "answer"], "good"),
    **dict.fromkeys(["waiting", "signed", "unknown", "retry", "late", "sent back"], "open"),
    **dict.fromkeys(["deferred", "early"], "open"),
    **dict.fromkeys(["refused", "attempt", "error", "failed", "cancelled", "alarm"], "bad"),
}


def told(event: e.Event) -> tuple[str, str] | None:
    """Return a label and a text for the event, or None if it is not worth showing."""
    by = f" by {who}" if (who := getattr(event, "by", None)) else ""
    match event:
        case e.RunStarted():
            return "run", f"{event.run_id} on {event.model}: {event.prompt}"
        case e.RunResumed():
            return "resumed", f"on {event.model}"
        case e.CallsSubmitted() if event.untrusted:
            return "untrusted", event.untrusted
        case e.ModelReplied(reply=reply) if reply.calls and reply.text.strip():
            return "model", reply.text
        case e.ModelReminded() if event.unsourced:
            return "sent back", f"nothing supports {shorten('; '.join(event.unsourced), 200)}"
        case e.ModelReminded():
            return "reminder", event.text
        case e.ToolsOffered():
            return "tools", ", ".join(spec.name for spec in event.tools)
        case e.HistoryCompacted():
            sizes = (f"{name} {size}" for name, size in asdict(event.cut).items() if size)
            return "compacted", f"the model is shown less ({', '.join(sizes)})"
        case e.CallDelegated():
            return "delegated", f"to run {event.run_id}"
        case e.CallRequested():
            return "request", f"{event.name} {event.arguments}"
        case e.CallAllowed():
            return "allowed", event.reason
        case e.CallHeld() if event.new_targets:
            return "alarm", f"{alarms.sentence(event.new_targets)} It waits: {event.reason}"
        case e.CallHeld():
            return "waiting", event.reason
        case e.GrantGiven():
            until = f"{event.expires:%Y-%m-%d %H:%M %Z}"
            return "granted", f"by {event.by}: {reach(event.grant)}, until {until}"
        case e.GrantRevoked():
            return "revoked", f"the grant,{by}"
        case e.CallEscalated():
            return "escalated", f"{' or '.join(event.roles)} may now decide too"
        case e.CallEdited():
            return "edited", f"by {event.by}: {event.arguments}"
        case e.CallSigned():
            label = "approved" if isinstance(event, e.CallApproved) else "signed"
            return label, f"by {event.by}" + (f": {event.note}" if event.note else "")
        case e.CallRefused():
            return (
                "refused",
                f"{event.cause}{by}{event.rule and ' by '}{event.rule}: {event.result}",
            )
        case e.CheckFailed():
            return "error", f"{event.rule} gave no answer, so the call has not started"
        case e.DecisionRefused():
            return "attempt", f"by {person(event.person)} to {event.decision}: {event.reason}"
        case e.CallEnded():
            label = "result" if isinstance(event, e.CallSucceeded) else "error"
            how = {"completion": "completed", "reconcile": "reconciled"}.get(event.source)
            how = f"{how or 'settled'}{by}: " if how or by else ""
            return label, how + event.notice + (event.whole or event.result)
        case e.CallDeferred():
            return "deferred", f"as {event.reference}, until {event.expires:%Y-%m-%d %H:%M} UTC"
        case e.CompletedEarly():
            return "early", "it was completed before the tool had returned"
        case e.CallLost():
            return "unknown", event.reason
        case e.RetryOrdered():
            return "retry", f"ordered{by}" if by else "it is safe to start again"
        case e.LateOutcome():
            return "late", f"an earlier attempt ended ({event.outcome}): {event.detail}"
        case e.RunFinished():
            return "answer", marked(event.text, [each for each in event.figures if not each.source])
        case e.RunFailed():
            return "failed", event.error
        case e.RunCancelled():
            return "cancelled", by.strip()
    return None


def card(call: Call, run: Run, reader: Principal) -> list[str]:
    """Return the lines that `reader` decides by. They are escaped, and never shortened."""
    lines = [f"{escape.exact(call.name)} {heading(call, run, reader)} (call {call.id})"]
    if alarm(call):
        lines = [f"ALARM: {lines[0]}", f"!! {escape.exact(call.alarm)}"]
    preview = [f"  > {escape.exact(part)}" for part in call.preview.splitlines()]
    is_question = asks_to_confirm(call, run, reader)
    lines += preview if is_question else ()
    for name, value in call.arguments.items():
        lines += argument(name, value)
    lines += () if is_question else preview
    lines += (
        escape.exact(f"Target {each.value} ({each.parameter}): {provenance(each)}.")
        for each in call.origins
    )
    lines += (escape.exact(f"Unsourced: {unsourced(each)}") for each in call.unsourced)
    if needs := deciders(call):
        lines.append(escape.exact(f"Who may decide: {needs}."))
    if said := progress(call, run):
        lines.append(escape.exact(said))
    lines.append(f"Why: {escape.exact(call.reason)}.")
    return lines


def argument(name: str, value: Any) -> list[str]:
    if isinstance(value, str) and "\n" in value:
        # The bar keeps a line of the value from passing for another argument.
        parts = (f"    | {escape.exact(part)}" for part in value.split("\n"))
        return [f"  {escape.exact(name)}:", *parts]
    return [f"  {escape.exact(name)}: {escape.exact(exact_json.dumps(value))}"]


def alarm(call: Call) -> str:
    """The alarm that a person must now decide on. A call keeps its own after the decision."""
    return call.alarm if call.status == "waiting" else ""


def challenge(call: Call) -> str:
    """What to ask of a person who wants to approve an alarm."""
    target, typed = call.new_targets[0].value, alarms.challenge(call.new_targets)
    return f"If you have checked {target}, type {typed}"


def held_up(call: Call, run: Run) -> str:
    """Says so if an approved effect waits for a decision on an earlier one. `run` is its own."""
    if not call.may_start or call.declaration.effect == "read":
        return ""
    effects = (x for x in run.open_calls if x.step == call.step and x.declaration.effect != "read")
    first = next((x for x in effects if x.needs_person or x.id == call.id), call)
    if first.id == call.id:
        return ""
    what = "the alarm" if alarm(first) else "call"
    return f"Effects run in order, so those after {what} {first.id} wait until it is decided."


def reach(grant: Grant, left: Decimal | None = None) -> str:
    """Which calls a grant covers."""
    bounds = [f"to {', '.join(map(exact_json.dumps, grant.targets))}"] if grant.targets else []
    if grant.limit is not None:
        rest = f" ({left} left)" if left is not None else ""
        bounds.append(f"up to a total {grant.of} of {grant.limit}{rest}")
    return f"calls {' and '.join(bounds)}, in {'any' if grant.until else 'one'} conversation"


def unsourced(figure: Figure) -> str:
    return f"{figure.text} ({figure.parameter}) is not from the user or a result."


def asks_to_confirm(call: Call, run: Run, reader: Principal) -> bool:
    """Whether `reader` asked for the call, and it waits for them to confirm it."""
    is_theirs = call.status == "waiting" and call.terms.confirm and reader.is_same(run.principal)
    return is_theirs and run.awaits(call, reader)


def heading(call: Call, run: Run, reader: Principal) -> str:
    if call.status == "unknown":
        return "has an unknown outcome"
    return "needs your confirmation" if asks_to_confirm(call, run, reader) else "needs approval"


def progress(call: Call, run: Run) -> str:
    """Who has said yes to a waiting call, and who still must. Empty if it needs one approver."""
    terms = call.terms
    if call.status != "waiting" or not (terms.confirm or len(terms.seats) > 1):
        return ""
    awaits_requester = run.principal and "requester" in run.missing(call)
    wanted = [f"{run.principal.id}'s confirmation"] if run.principal and awaits_requester else []
    for seat, count in Counter(terms.open_seats(run.signers(call), run.principal)).items():
        one = f"a yes from {' or '.join(seat)}" if seat else "an approver's yes"
        wanted.append(one if count == 1 else f"a yes from {_several(count, seat)}")
    signers = " and ".join(each.by for each in call.signatures)
    return f"{signers} said yes. " * bool(signers) + f"It still needs {' and '.join(wanted)}."


def person(principal: Principal) -> str:
    return f"{principal.id} ({principal.tenant})" if principal.tenant else principal.id


def requester(principal: Principal | None) -> str:
    return person(principal) if principal else "an unnamed user"


def title(run: Run) -> str:
    """Return the run's prompt or, if it has none, a summary of its calls."""
    counts = Counter((call.name, call.status) for call in run.calls if not run.start.prompt)
    called = (
        f"{name} {status}" + f" ({count})" * (count > 1) for (name, status), count in counts.items()
    )
    return run.start.prompt or shorten(", ".join(called), 1000)


def standing(run: Run) -> str:
    """How an earlier turn that was left open stands now."""
    if run.status == "done":
        return shorten(marked(run.text, run.unsourced), 600)
    if names := ", ".join(dict.fromkeys(call.name for call in run.pending)):
        return f"{names} still waits for a person."
    ends = {"cancelled": "It was stopped before an answer.", "failed": f"It failed: {run.error}"}
    return ends.get(run.status, "It is not finished yet.")


def marked(text: str, unsourced: Sequence[Figure]) -> str:
    cuts = [0, *(figure.end for figure in unsourced), len(text)]
    return " [unsourced]".join(text[start:end] for start, end in itertools.pairwise(cuts))


def objections(run: Run) -> list[str]:
    """Return a line for each mark in the answer, with its reason."""
    usual = "Not from you, the instructions or a result."
    texts: dict[str, dict[str, None]] = {}
    for each in run.unsourced:
        text = f'"{each.text}"' if each.kind == "claim" else each.text
        texts.setdefault(each.reason or usual, {})[text] = None
    return [f"Unsourced: {'; '.join(marks)}. {reason}" for reason, marks in texts.items()]


def source(figure: Figure) -> str:
    """Say where a sourced figure stands, or how it was worked out."""
    if figure.working:
        return f"worked out as {figure.working}"
    names = {"user": "the question", "instructions": "the instructions"}
    holder = figure.tool or names.get(figure.source or "", "attached text")
    if figure.is_confirmed:
        return f"{' of '.join(filter(None, [figure.field, figure.record]))}, from {holder}"
    if figure.source == "result":
        return f"found in the result of {holder}, but not confirmed in its place"
    return f"from {holder}"


def sources(run: Run) -> list[str]:
    """Return a line for each figure that was taken from data or worked out."""
    shown = (x for x in run.sources if x.source == "result" or x.is_confirmed)
    return list(dict.fromkeys(f"{each.text}: {source(each)}" for each in shown))


def provenance(origin: Origin) -> str:
    return {
        "user": "typed by the user",
        "listed": "on the allow-list",
        "number": "the user typed this number, but may have meant something else by it",
        "attached": "not typed by the user; it is in attached text",
        "result": f"not typed by the user; first seen in {origin.tool} ({origin.call_id})",
        "none": "not typed by the user as it stands, and in no result",
    }[origin.source]


def failure(call: Call) -> str:
    if call.succeeded_late:
        return f"{call.name} was reported as failed, and then succeeded after all."
    what = f"was not run ({call.refusal})" if call.refusal else "failed"
    why = notices.reason_in(call.result or "")
    return f"{call.name} {what}: {shorten(' '.join(why.split()), 300)}"


def deciders(call: Call) -> str:
    terms = call.terms
    needs = [" or ".join(seat) or "any approver" for seat in terms.roles]
    people = f"{len(needs)} people: {', '.join(needs)}" if len(needs) > 1 else "".join(needs)
    if len(needs) > len(set(needs)) == 1:
        people = _several(len(needs), terms.roles[0])
    approver = "; ".join(filter(None, [people, "not the requester" * terms.not_requester]))
    if terms.confirm and call.attempt:  # a confirmation gives no right to settle
        return "; ".join(filter(None, ["approve", approver]))
    if terms.confirm:
        return f"the requester, and also {approver}" if approver else "the requester"
    return approver


def _several(count: int, seat: tuple[str, ...]) -> str:
    return f"{count} people in {' or '.join(seat)}" if seat else f"{count} approvers"
