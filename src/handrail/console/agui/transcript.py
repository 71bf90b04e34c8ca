"""The events that bring a client's messages into line with the journal.

What is new is streamed. The protocol cannot take anything back, so a snapshot of all the messages
follows whenever one has changed or gone, such as a reply that was retried or sent back.
"""

from collections.abc import Iterator

from ag_ui import core as ag

from handrail.console.agui import messages
from handrail.console.agui.messages import Message
from handrail.console.agui.threads import Thread
from handrail.core.run import Run

# Without this, the official client would keep a summary that a snapshot leaves out.
_OWNS_SUMMARIES = {"@ag-ui/client": {"authoritativeActivityTypes": [messages.SUMMARY]}}


class Transcript:
    """The messages that the client has been given."""

    def __init__(self, thread: Thread, is_strict: bool) -> None:
        self._is_strict = is_strict
        self._turns: dict[str, list[Message]] = {
            turn.id: list(messages.of_turn(turn.run, is_strict))
            if turn.run
            else [messages.notice(turn.id, turn.problem)]
            for turn in thread.turns
        }
        self._draft_id, self._draft = "", ""
        """The reply that is being written, and its text so far."""

    def snapshot(self) -> ag.BaseEvent:
        every = [message for turn in self._turns.values() for message in turn]
        return ag.MessagesSnapshotEvent(messages=[*every], metadata=_OWNS_SUMMARIES)

    def tell(self, notice: ag.AssistantMessage) -> Iterator[ag.BaseEvent]:
        self._turns[notice.id] = [notice]
        yield from _streamed(notice)

    def begin_draft(self, run: Run, text: str) -> Iterator[ag.BaseEvent]:
        """Begin the reply that follows the stored replies of `run`."""
        self._draft_id = messages.reply_id(run, run.steps + 1)
        yield ag.TextMessageStartEvent(message_id=self._draft_id, role="assistant")
        yield from self.write(text)

    def write(self, text: str) -> Iterator[ag.BaseEvent]:
        if self._draft_id:
            self._draft += text
            yield ag.TextMessageContentEvent(message_id=self._draft_id, delta=text)

    def drop_draft(self) -> Iterator[ag.BaseEvent]:
        if self._draft_id:
            yield self._end_draft()
            yield self.snapshot()

    def update(self, run: Run) -> Iterator[ag.BaseEvent]:
        had = {message.id: message for message in self._turns[run.id]}
        now = {message.id: message for message in messages.of_turn(run, self._is_strict)}
        if any(now.get(name) != message for name, message in had.items()):
            self._turns[run.id] = [now[name] for name in had if name in now]
            yield from [self._end_draft()] if self._draft_id else ()
            yield self.snapshot()
        is_written = self._draft_id == messages.reply_id(run, run.steps + 1)
        if not (is_written and run.status == "running") and not self._leads_to(now):
            yield from self.drop_draft()
        for message in (x for x in now.values() if x.id not in had):
            if isinstance(message, ag.AssistantMessage) and message.id == self._draft_id:
                if rest := (message.content or "").removeprefix(self._draft):
                    yield ag.TextMessageContentEvent(message_id=message.id, delta=rest)
                yield self._end_draft()
                yield from _tool_calls(message)
            else:
                yield from _streamed(message)
        self._turns[run.id] = list(now.values())

    def _leads_to(self, stored: dict[str, Message]) -> bool:
        reply = stored.get(self._draft_id)
        return isinstance(reply, ag.AssistantMessage) and (reply.content or "").startswith(
            self._draft
        )

    def _end_draft(self) -> ag.BaseEvent:
        ended = ag.TextMessageEndEvent(message_id=self._draft_id)
        self._draft_id = self._draft = ""
        return ended


def _streamed(message: Message) -> Iterator[ag.BaseEvent]:
    match message:
        case ag.AssistantMessage():
            if message.content:
                yield ag.TextMessageStartEvent(
                    message_id=message.id, role="assistant", name=message.name
                )
                yield ag.TextMessageContentEvent(message_id=message.id, delta=message.content)
                yield ag.TextMessageEndEvent(message_id=message.id)
            yield from _tool_calls(message)
        case ag.ToolMessage():
            yield ag.ToolCallResultEvent(
                message_id=message.id,
                tool_call_id=message.tool_call_id,
                content=message.content,
                role="tool",
                metadata=message.metadata,
            )
        case ag.ActivityMessage():
            yield ag.ActivitySnapshotEvent(
                message_id=message.id, activity_type=message.activity_type, content=message.content
            )


def _tool_calls(message: ag.AssistantMessage) -> Iterator[ag.BaseEvent]:
    for call in message.tool_calls or ():
        yield ag.ToolCallStartEvent(
            tool_call_id=call.id, tool_call_name=call.function.name, parent_message_id=message.id
        )
        yield ag.ToolCallArgsEvent(tool_call_id=call.id, delta=call.function.arguments)
        yield ag.ToolCallEndEvent(tool_call_id=call.id)
