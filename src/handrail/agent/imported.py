"""An application's own messages, as a history that any model takes.

Reasoning is left out, since it is signed for another conversation, and so is the work of a
provider's own tools. Whatever has no safe place of its own is quoted as data.
"""

import itertools
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from handrail.agent.attachments import Inputs
from handrail.agent.replies import MAX_CALLS_PER_REPLY, normalised
from handrail.core.errors import UsageError
from handrail.core.messages import PastStep, Reply, ToolCall, ToolResult, UserMessage
from handrail.core.values import Attachment
from handrail.formats import transcript
from handrail.formats.transcript import Part, mapping, text_of
from handrail.text import exact_json, notices
from handrail.tools.results import File

MAX_MESSAGES = 10_000


@dataclass
class _Step:
    told: list[UserMessage] = field(default_factory=list)
    said: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    results: dict[int, tuple[str, bool, tuple[Attachment, ...]]] = field(default_factory=dict)
    """By the place of the call."""


def read_history(given: Any, inputs: Inputs) -> tuple[PastStep, ...]:
    is_one = isinstance(given, str | bytes | Mapping) or hasattr(given, "model_dump")
    if is_one or not isinstance(given, Iterable):
        raise UsageError(f"history= takes a list of messages, not {type(given).__name__}.")
    if len(messages := list(itertools.islice(given, MAX_MESSAGES + 1))) > MAX_MESSAGES:
        raise UsageError(f"history= takes up to {MAX_MESSAGES:,} messages. Give the latest.")
    reader = _Reader(inputs)
    try:
        for part in transcript.parts(transcript.as_data(messages)):
            reader.add(part)
    except RecursionError:
        raise UsageError("Cannot read history=. A message is nested too deeply.") from None
    except (TypeError, ValueError) as error:
        raise UsageError(f"Cannot read history=. {error}") from None
    return reader.steps()


class _Reader:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs, self._steps = inputs, [_Step()]
        self._unanswered: dict[str, tuple[_Step, deque[int]]] = {}
        """The calls with each id. An id that is used again means its latest reply."""

    def add(self, part: Part) -> None:
        kind = part.raw.get("type")
        self._inputs.count(part.kind, part.role)
        if kind in ("item_reference", "message") and not part.role:
            raise UsageError(f"Message {part.at} has no role or content: give the item in full.")
        if part.kind == "call":
            self._call(part)
        elif part.kind == "result":
            self._result(part)
        elif part.role in ("assistant", ""):
            if (text := part.said).strip():
                self._replying().said.append(self._inputs.text(text))
        elif part.kind == "other" or part.said != part.text or part.role in ("tool", "function"):
            content = _content(part.raw, part.at)
            shown = self._inputs.file(content) if isinstance(content, File) else None
            self._quote(*shown or self._inputs.result([content]))
        elif part.text.strip() and part.role == "user":
            self._telling().told.append(UserMessage(self._inputs.text(part.text)))
        elif part.text.strip():
            self._quote(f"{notices.EARLIER_SYSTEM_MESSAGE}\n{self._inputs.text(part.text)}")

    def steps(self) -> tuple[PastStep, ...]:
        steps, taken = list[PastStep](), set[str]()
        for step in self._steps:
            reply = normalised(Reply("\n".join(step.said), tuple(step.calls)), taken)
            taken.update([call.wire_id for call in reply.calls])
            results = tuple(
                ToolResult(
                    call.wire_id, call.name, *step.results.get(at, (notices.NO_RESULT, True))
                )
                for at, call in enumerate(reply.calls)
            )
            if step.said or step.calls:
                if not (steps or step.told):  # many servers refuse a reply that comes first
                    step.told.append(UserMessage(notices.HISTORY_BEGINS, is_notice=True))
                steps.append(PastStep(tuple(step.told), reply, results))
            elif step.told:
                steps.append(PastStep(tuple(step.told)))
        return tuple(steps)

    def _telling(self) -> _Step:
        if self._steps[-1].said or self._steps[-1].calls:
            self._steps.append(_Step())
        return self._steps[-1]

    def _replying(self) -> _Step:
        """The texts and calls up to the next result or message are one reply."""
        if self._steps[-1].results:
            self._steps.append(_Step())
        return self._steps[-1]

    def _quote(self, text: str, files: tuple[Attachment, ...] = ()) -> None:
        quoted = UserMessage(notices.untrusted([text]), is_notice=True, attachments=files)
        self._telling().told.append(quoted)

    def _call(self, part: Part) -> None:
        step, arguments = self._replying(), part.arguments
        if len(step.calls) == MAX_CALLS_PER_REPLY:
            raise UsageError(f"Message {part.at} makes over {MAX_CALLS_PER_REPLY:,} calls at once.")
        if not part.is_function:
            arguments = exact_json.dumps({"input": part.function.get("input")})
        if self._unanswered.get(part.id, (None,))[0] is not step:
            self._unanswered[part.id] = step, deque()
        self._unanswered[part.id][1].append(len(step.calls))
        step.calls.append(ToolCall(*map(self._inputs.text, (part.name, arguments, part.id))))

    def _result(self, part: Part) -> None:
        self._inputs.count(part.id, str(part.is_error))
        blocks = part.content if isinstance(part.content, list) else [part.content]
        if part.is_raw_data or part.content == []:
            blocks = [exact_json.dumps(part.content)]
        text, files = self._inputs.result([_content(block, part.at) for block in blocks])
        step, places = self._unanswered.get(part.id) or (self._steps[-1], deque())
        if not places:
            return self._quote(f"{notices.STRAY_RESULT}\n{text}", files)
        name = part.raw.get("name") or part.raw.get("tool_name")  # some servers give no ids
        place = next((at for at in places if step.calls[at].name == name), places[0])
        places.remove(place)
        step.results[place] = text, part.is_error, files


def _content(block: Any, at: int) -> str | File:
    if mapping(block).get("type") not in transcript.FILES:
        return text_of(block)
    try:
        name, media_type, data = transcript.file_in(block)
    except (TypeError, ValueError):
        raise UsageError(f"Message {at} has a file whose data is not base64.") from None
    # A file that is only a link, or a provider's id, is named. It is never fetched.
    return File(data, media_type, name) if data else notices.unseen_file(name or block["type"])
