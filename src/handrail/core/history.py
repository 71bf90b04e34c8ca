"""The messages that a run's events amount to."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from handrail.core import events as e
from handrail.core import notices
from handrail.core.messages import Message, Reply, ToolResult, UserMessage
from handrail.core.run import Run


def messages(run: Run) -> Iterator[Message]:
    """The run as a model sees it: each call has exactly one result, in the order asked."""
    calls = iter(run.calls)
    for event in run.events:
        match event:
            case e.RunStarted(prompt=text) | e.ModelReminded(text=text):
                yield UserMessage(text)
            case e.ModelReplied(reply=reply) if _is_replayed(reply):
                yield reply
            case e.CallRequested():
                call = next(calls)
                text = notices.OUTCOME_UNKNOWN if call.result is None else call.result
                yield ToolResult(call.wire_id, call.name, text, call.status != "succeeded")


def with_stale_reasoning(history: Iterable[Message]) -> Iterator[Message]:
    for message in history:
        if isinstance(message, Reply) and message.opaque:
            message = replace(message, opaque=replace(message.opaque, is_stale=True))
        yield message


def _is_replayed(reply: Reply) -> bool:
    """Providers refuse an empty turn, and half an answer would be taken for a whole one."""
    if reply.calls or reply.stop == "paused":
        return True
    return reply.stop == "complete" and bool(reply.text.strip())
