"""What a model is told of an earlier turn that was left open, and of what became of it.

It is read from that turn's own events, so that erasing the turn leaves no copy in a later one.
"""

from collections.abc import Iterator, Sequence

from handrail.core.messages import ToolResult, UserMessage
from handrail.core.run import Call, News, Run
from handrail.text import notices
from handrail.text.paging import page
from handrail.text.strings import shorten

_ARGUMENTS = 1000


def so_far(call: Call, run: Run) -> str:
    """What stands for the result of an open call in the tree of `run`."""
    if call.status == "deferred":
        return notices.DEFERRED
    if run.is_over or call.status == "unknown":
        return notices.OUTCOME_UNKNOWN
    if call.status in ("waiting", "ready"):
        state = "approved" if call.approval else call.status
        return notices.not_yet(state, call.id)
    delegate = run.delegate(call.delegate_id)
    inner = [(x, each) for each in (delegate.tree() if delegate else ()) for x in each.open_calls]
    lines = (f"{_named(x)}: {so_far(x, each)}" for x, each in inner if not x.delegate_id)
    return "\n".join([notices.NOT_ENDED, *lines])


def changed(news: Sequence[News]) -> Iterator[tuple[Run, Call]]:
    """Each call that is new, has moved on or was edited, with its own run."""
    for before, after in news:
        known = {(x.id, x.status, x.arguments_json) for run in before.tree() for x in run.calls}
        for run in after.tree():
            for call in run.calls:
                is_known = (call.id, call.status, call.arguments_json) in known
                if not is_known and call.name not in notices.OWN_TOOLS:
                    yield run, call


def notice(news: Sequence[News], limit: int | None = None) -> Iterator[UserMessage]:
    """A message for each turn that has moved on. Each result is cut to `limit` bytes."""
    for before, after in news:
        lines, results = [], []
        for run, call in changed([(before, after)]):
            text = so_far(call, run) if call.result is None else call.result
            if limit and len(text.encode()) > limit:
                text = page(call.whole or text, 0, limit, call.id)
            text = "\n".join([text, *(notices.unseen_file(x.name) for x in call.attachments)])
            if call.status in ("succeeded", "failed") or call.quotes_data:
                said = notices.ended(call.status, bool(call.approval), text)
            else:
                said = text
            lines.append(f"{_named(call)}: {call.preface}{said}")
            if run is after and before.has_call(call.id):
                is_error = call.status != "succeeded"
                results.append(ToolResult(call.wire_id, call.name, call.preface + text, is_error))
        if after.status != before.status and after.status in ("done", "failed", "cancelled"):
            lines.append(notices.request_ended(after.status, after.text))
        if lines and after.start.prompt:  # an erased run has none
            text = "\n".join([notices.NEWS, *lines])
            yield UserMessage(text, is_notice=True, results=tuple(results))


def _named(call: Call) -> str:
    return f"{shorten(call.name, 128)} {shorten(call.arguments_json, _ARGUMENTS)}"
