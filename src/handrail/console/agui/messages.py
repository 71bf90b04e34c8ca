"""A turn as AG-UI messages. Their ids come from the journal, so every server gives the same."""

from collections.abc import Iterator
from typing import Any

from ag_ui import core as ag

from handrail.agent.due import can_move
from handrail.console.markup import remarks
from handrail.core.run import Call, Run
from handrail.core.values import Figure
from handrail.text import notices
from handrail.views import narration

SUMMARY = "handrail.summary"
Message = ag.UserMessage | ag.AssistantMessage | ag.ToolMessage | ag.ActivityMessage


def of_turn(run: Run, is_strict: bool) -> Iterator[Message]:
    yield ag.UserMessage(id=run.start.message_id or run.id, content=question(run))
    yield from _calls(run, {} if is_strict else remarks(run))
    if run.status == "done":
        yield ag.AssistantMessage(id=reply_id(run, run.steps), content=run.text)
    if run.unsourced:  # as text too, since a front end shows no activity that it does not know
        yield notice(f"{run.id}-marks", "\n\n".join(narration.objections(run)))
    if is_at_rest(run):
        yield ag.ActivityMessage(
            id=f"{run.id}-summary{run.steps}", activity_type=SUMMARY, content=_summary(run)
        )


def question(run: Run) -> str:
    """Files are only named. A client sends back all that it holds, with every later request."""
    files = map(notices.attached, notices.attached_in(run.start.untrusted))
    return "\n\n".join([run.start.prompt, *files])


def reply_id(run: Run, step: int) -> str:
    return f"{run.id}-reply{step}"


def notice(message_id: str, text: str) -> ag.AssistantMessage:
    """Return a message that Handrail wrote, and not the model."""
    return ag.AssistantMessage(id=message_id, name="handrail", content=text)


def is_at_rest(run: Run) -> bool:
    """Whether nothing more happens in the run until a person or another system acts."""
    if run.status != "waiting":
        return run.status != "running"
    calls = (call for each in run.tree() for call in each.open_calls)
    return not (can_move(run) or any(call.status == "started" for call in calls))


def _calls(run: Run, said: dict[str, str]) -> Iterator[Message]:
    steps: dict[int, list[Call]] = {}
    for call in run.calls:
        steps.setdefault(call.step, []).append(call)
    for step, calls in steps.items():
        asked = [
            ag.ToolCall(id=x.id, function=ag.FunctionCall(name=x.name, arguments=x.arguments_json))
            for x in calls
        ]
        yield ag.AssistantMessage(
            id=reply_id(run, step), content=said.get(calls[0].id), tool_calls=asked
        )
        yield from (_result(call) for call in calls if call.is_final)
        for delegate in filter(None, (run.delegate(call.delegate_id) for call in calls)):
            yield from _calls(delegate, {})


def _result(call: Call) -> ag.ToolMessage:
    return ag.ToolMessage(
        id=f"{call.id}-result",
        tool_call_id=call.id,
        content=(call.result or "") if call.status == "succeeded" else narration.failure(call),
        metadata={"status": call.status},
    )


def _summary(run: Run) -> dict[str, Any]:
    return {
        "runId": run.id,
        "status": run.status,
        "changes": run.changes,
        "failures": list(map(narration.failure, run.failures)),
        "messageId": reply_id(run, run.steps) if run.status == "done" else None,
        "sources": [_mark(x, run.text, narration.source(x)) for x in run.sources],
        "unsourced": [_mark(x, run.text, x.reason) for x in run.unsourced],
    }


def _mark(figure: Figure, text: str, note: str) -> dict[str, Any]:
    """Places are counted in UTF-16, as JavaScript counts them."""
    start, end = (len(text[:at].encode("utf-16-le")) // 2 for at in (figure.start, figure.end))
    about = {"note": note, "toolCallId": figure.call_id or None, "confirmed": figure.is_confirmed}
    return {"text": figure.text, "start": start, "end": end, **about}
