"""The default policy. It reads declarations and the record, never the model's reasons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from handrail.core import exact_json, notices
from handrail.core.family import others, same_turn
from handrail.core.run import Call, Run
from handrail.core.text import shorten
from handrail.policy.typed import typed_by_user


@dataclass(frozen=True)
class Verdict:
    action: Literal["allow", "ask", "deny"]
    reason: str
    """For the record and the approver; after `deny`, for the model."""


def decide(call: Call, run: Run, earlier: Sequence[Run]) -> Verdict:
    """Judge a validated `call` of `run`, which follows from the `earlier` runs."""
    declared = call.declaration
    if declared.delegates:
        return Verdict("allow", "each call of this agent passes the gate")
    if declared.effect == "read" and not declared.outbound:
        return Verdict("allow", "it only reads")
    if verdict := _as_repeat(call, run, earlier):
        return verdict
    if declared.assumed:
        return Verdict(
            "ask",
            f"{call.name} declares no effect, so it counts as irreversible. "
            'If it changes nothing, declare it with @tool(effect="read")',
        )
    if declared.effect == "irreversible":
        return Verdict("ask", f"{call.name} cannot be undone")
    source = _untrusted_source(call, run, earlier)
    if source is None:
        return Verdict("allow", "the model has read nothing untrusted")
    values = [value for name in declared.targets for value in _leaves(call.arguments.get(name))]
    prompts = [each.start.prompt for each in (*earlier, run) if not each.start.parent]
    after = f"the model has read an untrusted result from {source.name}"
    if not values:
        return Verdict("ask", f"{after}, and the call names no target")
    for value in values:
        if not typed_by_user(value, prompts):
            shown = shorten(exact_json.dumps(value), 100)
            return Verdict("ask", f"{after}, and the user did not name {shown}")
    return Verdict("allow", "the user named every target")


def _as_repeat(call: Call, run: Run, earlier: Sequence[Run]) -> Verdict | None:
    before = run.calls[: [other.id for other in run.calls].index(call.id)]
    related = [other for each in same_turn(run, earlier) if each is not run for other in each.calls]
    # A new prompt may well want the same thing again, unless nobody knows if it was done.
    known = [other for each in others(run, earlier) for other in each.calls]
    unsettled = [other for other in known if not other.is_final or other.succeeded_late]
    for other in reversed([*unsettled, *related, *before]):
        if other.name != call.name or not _same_arguments(call, other):
            continue
        if other.refusal == "rejected":
            return Verdict("deny", notices.ALREADY_REJECTED)
        status = "succeeded" if other.succeeded_late else other.status
        if call.declaration.effect != "read" and status not in ("refused", "failed"):
            return Verdict("ask", f"it repeats call {other.id} ({status})")
    return None


def _same_arguments(call: Call, other: Call) -> bool:
    """A default such as a fresh id makes two identical requests differ once it is filled in."""
    written = exact_json.plain_object(call.requested_json or "{}")
    alike = written is not None and written == exact_json.plain_object(other.requested_json or "{}")
    return bool(other.fingerprint) and (alike or call.arguments == other.arguments)


def _untrusted_source(call: Call, run: Run, earlier: Sequence[Run]) -> Call | None:
    """A call whose untrusted result, or error, the model had seen when it asked for `call`."""
    seen = [other for other in run.calls if other.step < call.step]
    reported = {other.delegate_id for other in seen}
    delegates = [each for top in run.delegates if top.id in reported for each in top.tree()]
    seen += [other for each in (*others(run, earlier), *delegates) for other in each.calls]
    answered = (other for other in seen if other.status in ("succeeded", "failed"))
    return next((other for other in answered if not other.declaration.trusted), None)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        # A key can carry a target too, as in {"eve@example.com": "reader"}.
        for key, item in value.items():
            yield key
            yield from _leaves(item)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    elif value not in (None, ""):
        yield value
