"""The evidence in a conversation: from its runs, or from bare messages."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from handrail.core.family import Lineage
from handrail.core.messages import PastStep, Reply, Request, ToolCall, ToolResult, UserMessage
from handrail.core.run import Call, News, Run, is_text_id
from handrail.core.values import Declaration, Schema
from handrail.grounding.evidence import Evidence, Nature, Source
from handrail.text import exact_json, notices
from handrail.views import history, news

_CHECKED_STEPS = 100


def from_run(run: Run, earlier: Lineage) -> Evidence:
    """The evidence that the model of `run` has been shown."""
    shown = earlier.shown
    return _with_run(shown.reduce(_with_run, Evidence()), run, shown.news)


def _with_run(before: Evidence, run: Run, heard: Sequence[News] = ()) -> Evidence:
    evidence, words = before.copy(), run.words or [run.start.prompt]
    for _, group in itertools.groupby(news.changed(heard or run.news), key=lambda x: x[0].id):
        pairs = list(group)
        _add_calls(evidence, pairs[0][0], [call for _, call in pairs])
    evidence.follow_notation("\n".join(words))
    evidence.add_words("instructions", run.start.instructions)
    if run.start.history:  # not all of it is evidence, though all of it is untrusted
        _add_history(evidence, history.first_shown(run), run.start.trusts_user_messages)
    evidence.add_words("attached", *([run.start.untrusted] if run.start.history else run.untrusted))
    evidence.add_words("user", *words)
    _add_calls(evidence, run, run.calls)
    return evidence


def _add_calls(evidence: Evidence, run: Run, made: Sequence[Call]) -> None:
    schemas = {spec.name: spec.input_schema for spec in history.offered(run)}
    for _, step in itertools.groupby(made, key=lambda call: call.step):
        calls = list(step)
        evidence.add_words("user", *(call.preface for call in calls))  # an approver's words
        # The calls of one reply were all written before any of their results was known.
        succeeded = (call for call in calls if call.status == "succeeded")
        evidence.add([_source(call, run, evidence, schemas) for call in succeeded])


def _add_history(evidence: Evidence, past: Sequence[PastStep], is_trusted: bool) -> None:
    """What a model was told is evidence. Its own words are not, nor a sum made from them."""
    for at, steps in enumerate(_oldest_together(past)):
        told = [message for step in steps for message in step.told]
        evidence.add_words("attached", *(x.text for x in told if x.is_notice))
        typed = (x.text for x in told if not x.is_notice)
        evidence.add_words("user" if is_trusted else "attached", *typed)
        sources = [
            evidence.result("", call.name, _arguments(call) if at else {}, [result.text])
            for step in steps
            for call, result in zip(
                step.reply.calls if step.reply else (), step.results, strict=True
            )
            if not result.is_error
        ]
        # These are not calls of ours, which a reader could look up.
        evidence.add_words("attached", *(x.texts[0] for x in sources if x and not x.invented))
        evidence.add(replace(x, kind="attached") for x in sources if x and x.invented)


def _oldest_together(steps: Sequence[PastStep]) -> list[Sequence[PastStep]]:
    """Each argument is sought in each earlier source, so only the recent ones are checked."""
    return [steps[:-_CHECKED_STEPS], *([step] for step in steps[-_CHECKED_STEPS:])]


def _arguments(call: ToolCall) -> dict[str, Any]:
    return exact_json.plain_object(call.arguments) or {}


def from_messages(request: Request) -> Evidence:
    evidence, schemas = Evidence(), {spec.name: spec.input_schema for spec in request.tools}
    evidence.add_words("instructions", request.instructions)
    asked: dict[str, ToolCall] = {}
    messages = (x for each in request.messages for x in (*getattr(each, "results", ()), each))
    for _, group in itertools.groupby(messages, key=type):
        sources = []
        for message in group:
            if isinstance(message, UserMessage) and not message.is_notice:
                evidence.follow_notation(message.text)
                evidence.add_words("user", message.text)
            elif isinstance(message, Reply):
                asked |= {call.wire_id: call for call in message.calls}
            elif isinstance(message, ToolResult) and not message.is_error:
                call = asked.get(message.wire_id, ToolCall(message.name))
                sources.append(
                    evidence.result(
                        message.wire_id,
                        call.name,
                        _arguments(call),
                        [message.text],
                        schemas.get(call.name),
                    )
                )
        evidence.add(sources)
    return evidence


def _source(call: Call, run: Run, evidence: Evidence, schemas: dict[str, Schema]) -> Source | None:
    if call.name == notices.READ_RESULT:
        read, text = call.arguments.get("call_id", ""), call.result or ""
        if is_text_id(read):
            return Source("attached", [text], usual=evidence.data_notation)
        return evidence.further_page(read, text)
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
