"""The request that a conversation's events amount to.

It depends on the events alone, so a resumed run sends exactly what an unbroken one would.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from handrail.core import events as e
from handrail.core import notices
from handrail.core.choice import choice_at
from handrail.core.messages import Message, Reply, Request, ToolResult, UserMessage
from handrail.core.run import Call, Run
from handrail.core.values import ToolSpec


def request(conversation: Sequence[Run]) -> Request:
    """What the model is shown next, in the last run of `conversation`."""
    run = conversation[-1]
    runs, steps = left_out(conversation)
    unbound = _replies_before_last_change(conversation)
    shown: list[Message] = [UserMessage(notices.COMPACTED)] if runs or steps else []
    for index, each in enumerate(conversation[runs:], start=runs):
        shown += messages(each, skip=steps if index == runs else 0, stale=unbound[index])
    choice = choice_at(run, run.steps + 1)
    in_words = any(isinstance(x, e.ChoiceSpelledOut) and x.choice == choice for x in run.events)
    return Request(
        run.start.instructions, tuple(shown), offered(run), "auto" if in_words else choice
    )


def messages(run: Run, skip: int = 0, stale: int = 0) -> Iterator[Message]:
    """One run as a model sees it: each call has exactly one result, in the order asked.

    The first `skip` replies are left out with their results, and the first `stale` are marked.
    """
    calls, step = iter(run.calls), 0
    for event in run.events:
        match event:
            case e.RunStarted(prompt=text) | e.ChoiceSpelledOut(text=text):
                yield UserMessage(text)
            case e.ModelReminded(text=text) if step > skip:
                yield UserMessage(text)
            case e.ModelReplied(reply=reply):
                step += 1
                if step > skip and _is_replayed(reply):
                    yield from with_stale_reasoning([reply]) if step <= stale else [reply]
            case e.CallRequested():
                call = next(calls)
                if step > skip:
                    yield _result(call)


def offered(run: Run) -> tuple[ToolSpec, ...]:
    lists = (x.tools for x in reversed(run.events) if isinstance(x, e.ToolsOffered))
    return next(lists, run.start.tools)


def left_out(conversation: Sequence[Run]) -> tuple[int, int]:
    events = (event for run in reversed(conversation) for event in reversed(run.events))
    return next(((x.runs, x.steps) for x in events if isinstance(x, e.HistoryCompacted)), (0, 0))


def shorter(conversation: Sequence[Run]) -> tuple[int, int] | None:
    """What to leave out in order to lose about half of what can go. The latest exchange stays."""
    runs, steps = left_out(conversation)
    if earlier := len(conversation) - 1 - runs:
        return runs + (earlier + 1) // 2, 0
    spare = (conversation[-1].steps - steps) // 2
    return (runs, steps + spare) if spare else None


def with_stale_reasoning(history: Iterable[Message]) -> Iterator[Message]:
    for message in history:
        if isinstance(message, Reply) and message.opaque:
            message = replace(message, opaque=replace(message.opaque, is_stale=True))
        yield message


def _result(call: Call) -> ToolResult:
    text = notices.OUTCOME_UNKNOWN if call.result is None else call.result
    unseen = [notices.unseen_file(file.name) for file in call.attachments if not file.can_be_sent]
    files = tuple(file for file in call.attachments if file.can_be_sent)
    is_error = call.status != "succeeded"
    return ToolResult(call.wire_id, call.name, "\n".join([text, *unseen]), is_error, files)


def _is_replayed(reply: Reply) -> bool:
    """Providers refuse an empty turn, and half an answer would be taken for a whole one."""
    if reply.calls or reply.stop == "paused":
        return True
    return reply.stop == "complete" and bool(reply.text.strip())


def _replies_before_last_change(conversation: Sequence[Run]) -> list[int]:
    """For each run, how many of its replies were given under another prompt, tool list or cut."""
    replies: list[tuple[int, object]] = []
    cut = (0, 0)
    for index, run in enumerate(conversation):
        tools = run.start.tools
        for event in run.events:
            if isinstance(event, e.ToolsOffered):
                tools = event.tools
            elif isinstance(event, e.HistoryCompacted):
                cut = (event.runs, event.steps)
            elif isinstance(event, e.ModelReplied):
                replies.append((index, (run.start.instructions, tools, cut)))
    while replies and replies[-1][1] == (conversation[-1].start.instructions, tools, cut):
        replies.pop()
    counts = [0] * len(conversation)
    for index, _ in replies:
        counts[index] += 1
    return counts
