"""What follows from one reply of the model. All of it lands in one commit."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import replace

from handrail.agent.grounding import conclusion
from handrail.agent.limits import MAX_WASTED_STEPS
from handrail.agent.setup import Setup
from handrail.core import events as e
from handrail.core import family
from handrail.core.choice import choice_at
from handrail.core.family import Lineage
from handrail.core.fold import advanced
from handrail.core.messages import Reply, ToolCall
from handrail.core.run import Run
from handrail.formats.adapt import wire_name
from handrail.gate.session import Proposal
from handrail.text import notices
from handrail.text.strings import clean, escaped, shorten

MAX_CALLS_PER_REPLY = 1000
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


def proposal(replied: e.ModelReplied, run: Run, earlier: Lineage, setup: Setup) -> Proposal:
    """Calls are found by their presence: providers' stop reasons are often wrong about them."""
    calls = [(call, _objection(call, replied.reply, run)) for call in replied.reply.calls]
    return Proposal(replied, calls, _closing(replied, run, earlier, setup), seen=run)


def _closing(replied: e.ModelReplied, run: Run, earlier: Lineage, setup: Setup) -> e.Event | None:
    """The answer, the run's failure, or a reminder to the model. None if the run just goes on."""
    at, reply = replied.at, replied.reply
    if reply.stop == "declined":
        said = f": {shorten(reply.text, 500)}" if reply.text.strip() else "."
        return e.RunFailed(at, f"The model or its provider declined to answer{said}", "declined")
    if reply.calls or reply.stop == "paused":
        return None
    if reply.stop == "truncated":
        error = "The model's answer was cut off at its token limit. Ask for a shorter one."
        return e.RunFailed(at, error, "truncated")
    if reply.stop == "malformed":
        return e.ModelReminded(at, notices.malformed_call(shorten(reply.text, 2000)))
    run = advanced(run, replied)
    if reply.stop == "unparsed":
        if run.wasted_steps < MAX_WASTED_STEPS:
            return e.ModelReminded(at, notices.CALL_IN_TEXT)
        return e.RunFailed(
            at,
            "The model keeps writing its tool call as text, so nothing ran. Check that the server "
            "has the tool parser for this model and that max_tokens leaves room, then resume.",
            "stuck",
        )
    if (choice := choice_at(run, run.steps)) not in ("auto", "none"):  # some servers ignore it
        return e.ModelReminded(at, choice_in_words(run, choice))
    if not reply.text.strip():
        return e.ModelReminded(at, notices.EMPTY_REPLY)
    has_steps_left = family.spent(run, earlier).steps < setup.limits.steps
    may_ask = has_steps_left and run.wasted_steps < MAX_WASTED_STEPS
    return conclusion(at, reply.text, run, earlier, setup.effects, setup.grounding, may_ask)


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
            seed = f"{len(taken) + len(used)}:{wire_id!a}"
            wire_id = hashlib.sha256(seed.encode()).hexdigest()[:9]
        used.add(wire_id)
        calls.append(ToolCall(clean(call.name), escaped(call.arguments), wire_id))
    opaque = reply.opaque and replace(reply.opaque, json=clean(reply.opaque.json))
    return replace(reply, text=clean(reply.text), calls=tuple(calls), opaque=opaque)
