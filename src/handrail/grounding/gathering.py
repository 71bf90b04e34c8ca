"""The evidence in a conversation: from its runs, or from bare messages."""

import itertools

from handrail.core.family import Lineage
from handrail.core.messages import Reply, Request, ToolCall, ToolResult, UserMessage
from handrail.core.run import Call, Run
from handrail.core.values import Declaration, Schema
from handrail.grounding.evidence import Evidence, Nature, Source
from handrail.text import exact_json, notices
from handrail.views import history


def from_run(run: Run, earlier: Lineage) -> Evidence:
    """The evidence that the model of `run` has been shown."""
    return _with_run(earlier.shown.reduce(_with_run, Evidence()), run)


def _with_run(before: Evidence, run: Run) -> Evidence:
    evidence, words = before.copy(), run.words or [run.start.prompt]
    evidence.follow_notation("\n".join(words))
    evidence.add_words("instructions", run.start.instructions)
    evidence.add_words("attached", *run.untrusted)
    evidence.add_words("user", *words)
    schemas = {spec.name: spec.input_schema for spec in history.offered(run)}
    for _, step in itertools.groupby(run.calls, key=lambda call: call.step):
        calls = list(step)
        evidence.add_words("user", *(call.preface for call in calls))  # an approver's words
        # The calls of one reply were all written before any of their results was known.
        succeeded = (call for call in calls if call.status == "succeeded")
        evidence.add([_source(call, run, evidence, schemas) for call in succeeded])
    return evidence


def from_messages(request: Request) -> Evidence:
    evidence, schemas = Evidence(), {spec.name: spec.input_schema for spec in request.tools}
    evidence.add_words("instructions", request.instructions)
    asked: dict[str, ToolCall] = {}
    for _, group in itertools.groupby(request.messages, key=type):
        sources = []
        for message in group:
            if isinstance(message, UserMessage) and not message.is_notice:
                evidence.follow_notation(message.text)
                evidence.add_words("user", message.text)
            elif isinstance(message, Reply):
                asked |= {call.wire_id: call for call in message.calls}
            elif isinstance(message, ToolResult) and not message.is_error:
                call = asked.get(message.wire_id, ToolCall(message.name))
                arguments = exact_json.plain_object(call.arguments) or {}
                sources.append(
                    evidence.result(
                        message.wire_id,
                        call.name,
                        arguments,
                        [message.text],
                        schemas.get(call.name),
                    )
                )
        evidence.add(sources)
    return evidence


def _source(call: Call, run: Run, evidence: Evidence, schemas: dict[str, Schema]) -> Source | None:
    if call.name == notices.READ_RESULT:
        return evidence.further_page(call.arguments.get("call_id", ""), call.result or "")
    if call.name in notices.OWN_TOOLS:
        return None
    nature = _nature(call.declaration)
    is_vouched_for = call.approval and nature == "acts"  # a person saw each value, and said yes
    arguments = {} if is_vouched_for else call.arguments
    texts, schema = [call.result or ""], schemas.get(call.name)
    source = evidence.result(call.id, call.name, arguments, texts, schema, nature)
    if source and call.delegate_id and (delegate := run.delegate(call.delegate_id)):
        source.invented += (figure.text for figure in delegate.unsourced)
    return source


def _nature(declared: Declaration) -> Nature:
    """A trusted read holds nothing from outside, and an agent takes its task for true."""
    if declared.delegates or (declared.effect == "read" and declared.trusted):
        return "computes"
    return "reads" if declared.effect == "read" or declared.assumed else "acts"
