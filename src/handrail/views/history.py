"""The request that a conversation's events amount to.

It depends on the events alone, so a resumed run sends exactly what an unbroken one would.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from handrail.core import events as e
from handrail.core.choice import choice_at
from handrail.core.copies import changed
from handrail.core.messages import Message, Reply, Request, ToolResult, UserMessage
from handrail.core.run import Call, Run
from handrail.core.values import Cut, ToolSpec
from handrail.text import notices
from handrail.text.paging import page

_SMALLEST_RESULT = 500
_RESHAPING = e.ToolsOffered | e.HistoryCompacted | e.PromptTooLong | e.ChoiceSpelledOut


@dataclass(frozen=True)
class Shown:
    """What the model is shown next, and what it takes to bring that up to date."""

    request: Request
    run: Run
    cut: Cut
    """As it bears on this run."""
    in_words: frozenset[str]
    """The choices of tool that the model is told in words."""

    def after(self, run: Run) -> "Shown | None":
        """For the same run later on, from its new events alone. None if they change the rest."""
        if any(isinstance(event, _RESHAPING) for event in run.events[len(self.run.events) :]):
            return None
        messages = self.request.messages + tuple(_messages(run, self.cut, 0, set(), self.run))
        request = changed(self.request, messages=messages, tool_choice=_choice(run, self.in_words))
        return Shown(request, run, self.cut, self.in_words)


def request(conversation: Sequence[Run]) -> Request:
    return shown(conversation).request


def shown(conversation: Sequence[Run], effects: frozenset[str] = frozenset()) -> Shown:
    """In the last run of `conversation`."""
    run = conversation[-1]
    cut, stale = _changes(conversation)
    calls = (call for each in conversation for call in each.calls)
    without_files = {call.id for _, call in zip(range(cut.files), calls, strict=False)}
    told: list[Message] = [UserMessage(notices.COMPACTED, True)] if cut.runs or cut.steps else []
    for index, each in enumerate(conversation[cut.runs :], start=cut.runs):
        own_cut = cut if index == cut.runs else Cut()
        if each is run or each.steps or not _has(each, e.PromptTooLong):
            told += _messages(each, own_cut, stale[index], without_files)
    in_words = frozenset(x.choice for x in run.events if isinstance(x, e.ChoiceSpelledOut))
    choice = _choice(run, in_words)
    asked = Request(run.start.instructions, tuple(told), offered(run), choice, effects)
    return Shown(asked, run, own_cut, in_words)


def offered(run: Run) -> tuple[ToolSpec, ...]:
    lists = (x.tools for x in reversed(run.events) if isinstance(x, e.ToolsOffered))
    return next(lists, run.start.tools)


def left_out(conversation: Sequence[Run]) -> Cut:
    return _changes(conversation)[0]


def shorter(conversation: Sequence[Run]) -> Cut | None:
    """A cut that loses about half: of the earlier runs, else of the steps, else of the results."""
    run, cut = conversation[-1], left_out(conversation)
    if earlier := len(conversation) - 1 - cut.runs:
        return Cut(runs=cut.runs + (earlier + 1) // 2, files=cut.files)
    if spare := (run.steps - cut.steps) // 2:
        return replace(cut, steps=cut.steps + spare)
    sizes = [len((call.result or "").encode()) for call in run.calls if call.step > cut.steps]
    largest = max(sizes, default=0)
    half = min(largest, cut.result_bytes or largest) // 2
    return replace(cut, result_bytes=half) if half >= _SMALLEST_RESULT else None


def without_files(conversation: Sequence[Run]) -> Cut | None:
    """A cut that names each file so far instead of sending it."""
    cut, count = left_out(conversation), sum(len(run.calls) for run in conversation)
    return replace(cut, files=count) if count > cut.files else None


def with_stale_reasoning(history: Iterable[Message]) -> Iterator[Message]:
    for message in history:
        if isinstance(message, Reply) and message.opaque:
            message = replace(message, opaque=replace(message.opaque, is_stale=True))
        yield message


def _choice(run: Run, in_words: frozenset[str]) -> str:
    choice = choice_at(run, run.steps + 1)
    return "auto" if choice in in_words else choice


def _messages(
    run: Run, cut: Cut, stale: int, without_files: set[str], since: Run | None = None
) -> Iterator[Message]:
    """One run as a model sees it: each call has exactly one result, in the order asked."""
    step, seen = (since.steps, len(since.events)) if since else (0, 0)
    for event in run.events[seen:]:
        match event:
            case e.RunStarted():
                yield UserMessage("\n\n".join(filter(None, [event.prompt, event.untrusted])))
            case e.ChoiceSpelledOut(text=text):
                yield UserMessage(text, is_notice=True)
            case e.ModelReminded(text=text) if step > cut.steps:
                yield UserMessage(text, is_notice=True, unsourced=event.unsourced)
            case e.ModelReplied(reply=reply):
                step += 1
                if run.withheld and step == run.steps:  # what the user saw, not what was invented
                    reply = Reply(run.text)
                if step > cut.steps and _is_replayed(reply):
                    yield from with_stale_reasoning([reply]) if step <= stale else [reply]
            case e.CallRequested():
                call = run.call(event.call_id)
                if step > cut.steps:
                    yield result(call, cut.result_bytes, call.id not in without_files)


def result(call: Call, limit: int | None = None, with_files: bool = True) -> ToolResult:
    text = notices.OUTCOME_UNKNOWN if call.result is None else call.result
    if limit and len(text.encode()) > limit:
        text = page(call.whole or text, 0, limit, call.id)
    files = tuple(file for file in call.attachments if with_files and file.can_be_sent)
    unseen = [notices.unseen_file(file.name) for file in call.attachments if file not in files]
    is_error = call.status != "succeeded"
    return ToolResult(
        call.wire_id, call.name, "\n".join([call.preface + text, *unseen]), is_error, files
    )


def _is_replayed(reply: Reply) -> bool:
    """Providers refuse an empty turn, and half an answer would be taken for a whole one."""
    if reply.calls or reply.stop == "paused":
        return True
    return reply.stop == "complete" and bool(reply.text.strip())


def _has(run: Run, kind: type[e.Event]) -> bool:
    return any(isinstance(event, kind) for event in run.events)


def _changes(conversation: Sequence[Run]) -> tuple[Cut, Counter[int]]:
    """Today's cut and, by run, how many replies were given under another prompt, tools or cut."""
    replies: list[tuple[int, object]] = []
    answered = Cut()  # a cut that got no reply has not helped, so it does not last
    for index, run in enumerate(conversation):
        tools, cut = run.start.tools, answered
        for event in run.events:
            if isinstance(event, e.ToolsOffered):
                tools = event.tools
            elif isinstance(event, e.HistoryCompacted):
                cut = event.cut
            elif isinstance(event, e.PromptTooLong):
                cut = answered
            elif isinstance(event, e.ModelReplied):
                answered = cut
                replies.append((index, (run.start.instructions, tools, cut)))
    while replies and replies[-1][1] == (conversation[-1].start.instructions, tools, cut):
        replies.pop()
    return cut, Counter(index for index, _ in replies)
