"""A call that waits, as an interrupt, and the client's answer to it, as a decision.

An interrupt's id holds its kind, its call and what the person was shown of that call. A decision
is handed to the console's own route, so it passes the same checks.
"""

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Annotated, Any, Literal

from ag_ui import core as ag
from pydantic import Field
from starlette.exceptions import HTTPException

from handrail.console import access, shapes
from handrail.console.agui.inputs import validating
from handrail.console.agui.threads import Thread
from handrail.console.desk import Desk
from handrail.console.routes import decisions
from handrail.core import alarms
from handrail.core.errors import DecisionError
from handrail.core.run import Call, Run
from handrail.core.values import Principal
from handrail.text import exact_json
from handrail.views import narration, plain

Decide = Callable[[Desk, Principal], Awaitable[object]]
_APPROVAL, _UNKNOWN = "tool_call", "handrail:unknown_outcome"
_OTHERS, _DEFERRED = "handrail:waiting", "handrail:deferred"


class Approval(shapes.Body):
    approved: bool
    reason: shapes.Note = ""
    edited_args: dict[str, Any] = Field({}, alias="editedArgs")
    """All of the call's arguments, as they should be. The call is checked again."""
    acknowledge: Annotated[str, Field(max_length=2000)] = ""
    """For an alarm: how its new target begins, as the person typed it."""


class Finding(shapes.Body):
    outcome: Literal["succeeded", "failed", "retry"]
    reason: shapes.Note = ""
    result: Any = None
    """What the tool would have returned, or its error. The model reads it."""


_SCHEMAS = {_APPROVAL: Approval.model_json_schema(), _UNKNOWN: Finding.model_json_schema()}


def raised_by(turn: Run, person: Principal, *, only_theirs: bool) -> Iterator[ag.Interrupt]:
    for run in turn.tree():
        for call in run.open_calls:
            if call.needs_person or call.status == "deferred":
                interrupt = _interrupt(call, run, person)
                if interrupt.response_schema or not only_theirs:
                    yield interrupt


def _interrupt(call: Call, run: Run, person: Principal) -> ag.Interrupt:
    is_theirs = run.awaits(call, person) and not access.objection(person, run, call)
    lines, seen = narration.card(call, run, person), plain.version(call)
    if call.status == "deferred":
        reason, lines = _DEFERRED, [f"{call.name} is under way. Its result comes later."]
    elif not is_theirs:
        reason, lines = _OTHERS, [*lines, "It waits for someone else."]
    else:
        reason = _UNKNOWN if call.status == "unknown" else _APPROVAL
    if call.status == "unknown" and call.attempt:
        seen = call.attempt.at.isoformat()
    about: dict[str, Any] = {
        "tool": call.name,
        "arguments": call.arguments_json,  # as text, since JavaScript would round an amount
        "preview": call.preview,
        "needs": plain.needs(call, run),
        "signedBy": [each.by for each in call.signatures],
        "alarm": narration.alarm(call),
    }
    if about["alarm"] and reason == _APPROVAL:
        about["challenge"] = alarms.challenge(call.new_targets)
        lines.append(f"{narration.challenge(call)}.")
    # A client may only cancel an interrupt that has expired, so other waits name no time.
    expires = call.expires.isoformat() if call.expires and reason == _APPROVAL else None
    return ag.Interrupt(
        id=f"{reason}/{call.id}/{seen}",
        reason=reason,
        message="\n".join(lines),
        tool_call_id=call.id,
        response_schema=_SCHEMAS.get(reason),
        expires_at=expires,
        metadata=about,
    )


def answered(
    entry: ag.ResumeEntry, thread: Thread, person: Principal
) -> tuple[Run | None, Decide | None]:
    """Return the turn that an answer is about, and the decision in it if it holds one."""
    reason, _, rest = entry.interrupt_id.partition("/")
    call_id, _, seen = rest.partition("/")
    payload = entry.payload if entry.status == "resolved" else None
    if not (seen and (found := thread.call(call_id))):
        if payload is None:  # it may have been erased, and the client must still get past it
            return None, None
        raise HTTPException(404, "This thread has no such interrupt.")
    turn, call = found
    if entry.status == "cancelled" and reason == _APPROVAL and call.status != "refused":
        payload = {"approved": False}
    if isinstance(payload, str):  # as CopilotKit passes on what a tool's form returned
        with contextlib.suppress(ValueError):
            payload = value if exact_json.is_plain(value := exact_json.loads(payload)) else payload
    if payload is None:
        return turn, None
    if isinstance(payload, dict):
        payload = {name: value for name, value in payload.items() if value is not None}
    with validating("resume", "payload"):
        if reason == _UNKNOWN or (isinstance(payload, dict) and "outcome" in payload):
            return turn, _settling(Finding.model_validate(payload), call, seen)
        return turn, _deciding(Approval.model_validate(payload), call, seen, person)


def _settling(found: Finding, call: Call, attempt: str) -> Decide:
    body = shapes.Settlement(
        outcome=found.outcome, note=found.reason, result=found.result, attempt=attempt
    )
    return partial(decisions.settle_call, call_id=call.id, body=body)


def _deciding(given: Approval, call: Call, version: str, person: Principal) -> Decide | None:
    if not given.approved:
        rejection = shapes.Rejection(note=given.reason)
        return partial(decisions.reject_call, call_id=call.id, body=rejection)
    shown = call.arguments
    left_out = [name for name in shown if name not in given.edited_args]
    if left_out and "edited_args" in given.model_fields_set:
        return partial(_refuse_removal, left_out[0])
    # A form sends back every argument, and an edit takes more rights than a yes.
    edits = {
        k: x for k, x in given.edited_args.items() if k not in shown or str(x) != str(shown[k])
    }
    if not edits and any(each.by == person.id for each in call.signatures):
        return None  # a client that lost its connection must send its answer again
    body = shapes.Approval(
        note=given.reason, arguments=edits, version=version, acknowledge=given.acknowledge
    )
    return partial(decisions.approve_call, call_id=call.id, body=body)


async def _refuse_removal(name: str, *_: object) -> None:
    """The protocol replaces all arguments, so the person does not expect this one to stay."""
    raise DecisionError(
        f"The edit leaves out the argument {name}, and an argument cannot be removed. "
        "Give it an empty value, or reject the call."
    )
