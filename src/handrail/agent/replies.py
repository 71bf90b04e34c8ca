"""What follows from one reply of the model. All of it lands in one commit."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import replace

from handrail.agent.grounding import Grounding, conclusion
from handrail.agent.limits import MAX_WASTED_STEPS
from handrail.core import events as e
from handrail.core import family
from handrail.core.choice import choice_at
from handrail.core.copies import changed
from handrail.core.messages import Reply, ToolCall
from handrail.core.run import Run
from handrail.formats.adapt import wire_name
from handrail.gate.assess import Assessor
from handrail.gate.ledger import Draft
from handrail.text import notices
from handrail.text.strings import clean, escaped, shorten

MAX_CALLS_PER_REPLY = 1000
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


def record(draft: Draft, reply: Reply, seconds: float, assessor: Assessor, mode: Grounding) -> None:
    """Calls are found by their presence: providers' stop reasons are often wrong about them."""
    draft.add(e.ModelReplied(draft.now, reply, seconds))
    for call in reply.calls:
        assessor.request(draft, call, _objection(call, reply, draft.run))
    choice = choice_at(draft.run, draft.run.steps)
    if reply.stop == "declined":
        said = f": {shorten(reply.text, 500)}" if reply.text.strip() else "."
        draft.add(e.RunFailed(draft.now, f"The model or its provider declined to answer{said}"))
    elif reply.calls or reply.stop == "paused":
        return
    elif reply.stop == "truncated":
        error = "The model's answer was cut off at its token limit. Ask for a shorter one."
        draft.add(e.RunFailed(draft.now, error))
    elif reply.stop == "malformed":
        draft.add(e.ModelReminded(draft.now, notices.malformed_call(shorten(reply.text, 2000))))
    elif choice not in ("auto", "none"):  # some servers take `tool_choice` and ignore it
        draft.add(e.ModelReminded(draft.now, choice_in_words(draft.run, choice)))
    elif reply.text.strip():
        conversation = family.conversation(draft.run, assessor.earlier)
        may_ask = family.spent(draft.run, assessor.earlier).steps < assessor.limits.steps
        may_ask &= draft.run.wasted_steps < MAX_WASTED_STEPS
        draft.add(conclusion(draft.now, reply.text, conversation, mode, may_ask))
    else:
        draft.add(e.ModelReminded(draft.now, notices.EMPTY_REPLY))


def choice_in_words(run: Run, choice: str) -> str:
    output = run.start.output.name if run.start.output else None
    return notices.choose(choice, output, alias=wire_name(choice))


def _objection(call: ToolCall, reply: Reply, run: Run) -> str | None:
    if reply.stop not in ("complete", "paused"):
        return notices.INCOMPLETE_REPLY
    is_answer = run.start.output and call.name == run.start.output.name
    return notices.ANSWER_NOT_ALONE if is_answer and len(reply.calls) > 1 else None


def normalised(reply: Reply, taken: Collection[str]) -> Reply:
    """Text that can be stored, and ids that pair each call with its own result on any provider."""
    if len(reply.calls) > MAX_CALLS_PER_REPLY:
        return Reply(notices.too_many_calls(MAX_CALLS_PER_REPLY), (), "malformed", reply.usage)
    used: set[str] = set()
    calls = []
    for call in reply.calls:
        wire_id = call.wire_id
        while wire_id in taken or wire_id in used or not _PORTABLE_ID.fullmatch(wire_id):
            wire_id = hashlib.sha256(f"{len(taken) + len(used)}:{wire_id!a}".encode()).hexdigest()[
                :9
            ]
        used.add(wire_id)
        calls.append(ToolCall(clean(call.name), escaped(call.arguments), wire_id))
    opaque = reply.opaque and replace(reply.opaque, json=clean(reply.opaque.json))
    return changed(reply, text=clean(reply.text), calls=tuple(calls), opaque=opaque)
