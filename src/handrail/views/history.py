"""The request that a conversation's events amount to.

It depends on the events alone, so a resumed run sends exactly what an unbroken one would.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from msgspec import structs

from handrail.core import events as e
from handrail.core.choice import choice_at
from handrail.core.family import Lineage
from handrail.core.messages import Message, PastStep, Reply, Request, ToolResult, UserMessage
from handrail.core.run import Call, News, Run
from handrail.core.values import Cut, ToolSpec
from handrail.text import notices
from handrail.text.paging import page
from handrail.views import news

_SMALLEST_RESULT = 500
_BYTES_IN_A_TOKEN = 4
_RESHAPING = e.ToolsOffered | e.HistoryCompacted | e.PromptTooLong | e.ChoiceSpelledOut


@dataclass(frozen=True)
class Shown:
    """What the model is shown next, and what it takes to bring that up to date."""

    request: Request
    run: Run
    cut: Cut
    """The part of the cut that applies to this run."""
    in_words: frozenset[str]
    """The choices of tool that the model is told in words."""

    def after(self, run: Run) -> "Shown | None":
        """For the same run later on, from its new events alone. None if they change the rest."""
        if any(isinstance(event, _RESHAPING) for event in run.events[len(self.run.events) :]):
            return None
        messages = self.request.messages + tuple(_messages(run, self.cut, 0, 0, self.run))
        request = replace(self.request, messages=messages, tool_choice=_choice(run, self.in_words))
        return Shown(request, run, self.cut, self.in_words)


class _Shape(NamedTuple):
    """How the requests of a conversation have been cut and framed."""

    turns: int = 0
    cut: Cut = Cut()
    """The cut in the last request that got a reply. One that got none has not helped."""
    frame: object = None
    """The instructions, tools and cut of that request."""
    stale: tuple[int, int] = (0, 0)
    """The turn and step of the last reply that was given in another frame."""
    latest: tuple[int, int] = (0, 0)
    """The turn and step of the last reply."""


class _Told(NamedTuple):
    turns: int = 0
    calls: int = 0
    messages: tuple[Message, ...] = ()


def request(conversation: Sequence[Run]) -> Request:
    *turns, run = conversation
    return shown(run, Lineage(tuple(turns), news=run.news)).request


def shown(
    run: Run,
    earlier: Lineage,
    effects: frozenset[str] = frozenset(),
    assumed: frozenset[str] = frozenset(),
) -> Shown:
    """The next request of `run`, whose conversation began with the `earlier` turns."""
    shape, cut = _followed(earlier.reduce(_with_shape, _Shape()), run)
    stale = (
        shape.stale if shape.frame == (run.start.instructions, offered(run), cut) else shape.latest
    )
    past = earlier.reduce(_with_past_turn, _Told(), cut, stale)
    told = _with_turn(past, run, earlier.news, cut, stale)
    notice = [UserMessage(notices.COMPACTED, True)] if cut.runs or cut.steps or cut.history else []
    in_words = frozenset(x.choice for x in run.events if isinstance(x, e.ChoiceSpelledOut))
    messages, choice = (*notice, *told.messages), _choice(run, in_words)
    asked = Request(run.start.instructions, messages, offered(run), choice, effects, assumed)
    return Shown(asked, run, cut if cut.runs == len(earlier.turns) else Cut(), in_words)


def offered(run: Run) -> tuple[ToolSpec, ...]:
    lists = (x.tools for x in reversed(run.events) if isinstance(x, e.ToolsOffered))
    return next(lists, run.start.tools)


def left_out(run: Run, earlier: Lineage) -> Cut:
    return _followed(earlier.reduce(_with_shape, _Shape()), run)[1]


def given(run: Run, earlier: Lineage) -> tuple[PastStep, ...]:
    """The history that the application gave when the conversation began."""
    return (earlier.turns[0] if earlier.turns else run).start.history


def first_shown(run: Run) -> tuple[PastStep, ...]:
    """The history of `run`, without what was left out before the model had seen it."""
    skipped = 0
    for event in itertools.takewhile(lambda x: not isinstance(x, e.ModelReplied), run.events):
        if isinstance(event, e.HistoryCompacted | e.PromptTooLong):
            skipped = event.cut.history if isinstance(event, e.HistoryCompacted) else 0
    return run.start.history[skipped:]


def estimated_tokens(messages: Iterable[Message]) -> int:
    """For messages that no provider has counted yet. Files are not included."""
    texts = []
    for message in messages:
        calls = message.calls if isinstance(message, Reply) else ()
        texts += [message.text, *(call.arguments for call in calls)]
    return sum(len(text.encode()) for text in texts) // _BYTES_IN_A_TOKEN


def shorter(run: Run, earlier: Lineage) -> Cut | None:
    """A cut that loses about half of the request, the oldest part first."""
    cut = left_out(run, earlier)
    if cut.runs or not (steps := given(run, earlier)[cut.history :]):
        return _shorter_runs(run, earlier, cut)
    size = estimated_tokens(x for step in steps for x in step.messages)
    if 2 * size >= estimated_tokens(shown(run, earlier).request.messages):
        return replace(cut, history=cut.history + (len(steps) + 1) // 2)
    cut = replace(cut, history=cut.history + len(steps))  # it is too small a part to be enough
    return _shorter_runs(run, earlier, cut) or cut


def _shorter_runs(run: Run, earlier: Lineage, cut: Cut) -> Cut | None:
    """Without half of the earlier turns, else of the steps, else of each result."""
    if turns := len(earlier.turns) - cut.runs:
        return replace(cut, runs=cut.runs + (turns + 1) // 2, steps=0, result_bytes=None)
    if spare := (run.steps - cut.steps) // 2:
        return replace(cut, steps=cut.steps + spare)
    calls = [call for call in run.calls if call.step > cut.steps]
    calls += (call for _, call in news.changed(earlier.news))
    sizes = [len((call.result or "").encode()) for call in calls]
    largest = max(sizes, default=0)
    half = min(largest, cut.result_bytes or largest) // 2
    return replace(cut, result_bytes=half) if half >= _SMALLEST_RESULT else None


def without_files(run: Run, earlier: Lineage) -> Cut | None:
    """A cut that names each file so far instead of sending it."""
    cut, turns = left_out(run, earlier), (*earlier.turns, run)
    bare = replace(cut, files=sum(len(turn.calls) for turn in turns))
    if any(turn.start.all_attachments for turn in turns):
        bare = replace(bare, given_files=len(turns))
    return bare if bare != cut else None


def with_stale_reasoning(history: Iterable[Message]) -> Iterator[Message]:
    for message in history:
        if isinstance(message, Reply) and message.opaque:
            message = replace(message, opaque=replace(message.opaque, is_stale=True))
        yield message


def _choice(run: Run, in_words: frozenset[str]) -> str:
    choice = choice_at(run, run.steps + 1)
    return "auto" if choice in in_words else choice


def _messages(
    run: Run, cut: Cut, stale: int, bare_calls: int, since: Run | None = None
) -> Iterator[Message]:
    """What follows a run's prompt: each call has exactly one result, in the order asked.

    The first `stale` replies have stale reasoning, and the first `bare_calls` lose their files.
    """
    step, seen = (since.steps, len(since.events)) if since else (0, 0)
    for event in run.events[seen:]:
        match event:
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
                if call.result is None:
                    call = structs.replace(call, result=news.so_far(call, run))
                if step > cut.steps:
                    yield result(call, cut.result_bytes, run.place(call.id) >= bare_calls)


def result(call: Call, limit: int | None = None, with_files: bool = True) -> ToolResult:
    text = notices.OUTCOME_UNKNOWN if call.result is None else call.result
    if limit and len(text.encode()) > limit:
        text = page(call.whole or text, 0, limit, call.id)
    is_error = call.status != "succeeded"
    told = ToolResult(call.wire_id, call.name, call.preface + text, is_error, call.attachments)
    return told.with_sendable_files(with_files)


def _opening(start: e.RunStarted, skipped: int, with_files: bool) -> list[Message]:
    """A run's history without the `skipped` steps, and last its prompt."""
    text = "\n\n".join(filter(None, [start.prompt, start.untrusted]))
    past = [message for step in start.history[skipped:] for message in step.messages]
    return [
        message if isinstance(message, Reply) else message.with_sendable_files(with_files)
        for message in (*past, UserMessage(text, attachments=start.attachments))
    ]


def _is_replayed(reply: Reply) -> bool:
    """Providers refuse an empty turn, and half an answer would be taken for a whole one."""
    if reply.calls or reply.stop == "paused":
        return True
    return reply.stop == "complete" and bool(reply.text.strip())


def _with_past_turn(told: _Told, turn: Run, cut: Cut, stale: tuple[int, int]) -> _Told:
    if not turn.steps and any(isinstance(event, e.PromptTooLong) for event in turn.events):
        *history, _ = _opening(turn.start, cut.history, not cut.given_files)
        kept = [] if cut.runs else history
        if told.turns >= cut.runs:  # later turns are not told this again
            kept += news.notice(turn.news, _SMALLEST_RESULT)
        return _Told(told.turns + 1, told.calls, (*told.messages, *kept))
    return _with_turn(told, turn, turn.news, cut, stale)


def _with_turn(
    told: _Told, run: Run, heard: Sequence[News], cut: Cut, stale: tuple[int, int]
) -> _Told:
    at, added = told.turns, tuple[Message, ...]()
    if at >= cut.runs:
        stale_steps = run.steps if at < stale[0] else stale[1] if at == stale[0] else 0
        own_cut = cut if at == cut.runs else Cut()
        opening = _opening(run.start, cut.history, at >= cut.given_files)
        opening[:0] = news.notice(heard, own_cut.result_bytes)
        added = (*opening, *_messages(run, own_cut, stale_steps, cut.files - told.calls))
    return _Told(at + 1, told.calls + len(run.calls), told.messages + added)


def _with_shape(shape: _Shape, turn: Run) -> _Shape:
    return _followed(shape, turn)[0]


def _followed(shape: _Shape, run: Run) -> tuple[_Shape, Cut]:
    """The shape after `run`, and the cut for its next request."""
    tools, cut, step = run.start.tools, shape.cut, 0
    for event in run.events:
        if isinstance(event, e.ToolsOffered):
            tools = event.tools
        elif isinstance(event, e.HistoryCompacted):
            cut = event.cut
        elif isinstance(event, e.PromptTooLong):
            cut = shape.cut
        elif isinstance(event, e.ModelReplied):
            frame, step = (run.start.instructions, tools, cut), step + 1
            stale = shape.stale if frame == shape.frame else shape.latest
            shape = _Shape(shape.turns, cut, frame, stale, (shape.turns, step))
    return shape._replace(turns=shape.turns + 1), cut
