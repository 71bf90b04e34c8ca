"""A conversation as questions, each with its calls and its answer."""

import functools
import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from handrail.core.messages import Message, Reply, ToolResult, UserMessage
from handrail.text import exact_json, notices

_REMARKS = {"note", "message", "hint", "detail", "page", "limit", "ok", "success"}


@dataclass(frozen=True)
class Done:
    """A call, with its result."""

    name: str
    arguments: dict[str, Any]
    text: str
    is_error: bool
    step: int
    wire_id: str

    @functools.cached_property
    def value(self) -> Any:
        try:
            return exact_json.loads(self.text)
        except ValueError:
            return self.text

    @property
    def is_empty(self) -> bool:
        """Whether the result is that of a search that found nothing."""
        fields = self.value if isinstance(self.value, dict) else {"": self.value}
        found = (part for key, part in fields.items() if key not in _REMARKS)
        return [] in fields.values() and all(not x or x in self.arguments.values() for x in found)


@dataclass(frozen=True)
class Exchange:
    messages: Sequence[Message]
    """The user's message, and everything up to the user's next message."""

    @property
    def said(self) -> str:
        return self.messages[0].text

    @functools.cached_property
    def calls(self) -> list[Done]:
        own = (notices.SEARCH_TOOLS, notices.FINAL_ANSWER)
        return [each for each in calls_in(self.messages) if each.name not in own]

    @property
    def succeeded(self) -> list[Done]:
        return [each for each in self.calls if not each.is_error]

    @property
    def answer(self) -> str:
        """The text of the answer or, for a typed answer, its JSON."""
        last = next((x for x in reversed(self.messages) if isinstance(x, Reply)), Reply())
        typed = [call.arguments for call in last.calls if call.name == notices.FINAL_ANSWER]
        return "".join(typed) if last.calls else last.text

    def telling(self, effects: Collection[str]) -> list[Done]:
        """Return the calls, without the failed lookups if another call succeeded."""
        return [x for x in self.calls if not (x.is_error and self.succeeded) or x.name in effects]


def exchanges_in(messages: Sequence[Message]) -> list[Exchange]:
    # A call that had waited is read with the result that a later notice gave it.
    newer = {x.wire_id: x for m in messages if isinstance(m, UserMessage) for x in m.results}
    messages = [newer.get(x.wire_id, x) if isinstance(x, ToolResult) else x for x in messages]
    starts = [at for at, each in enumerate(messages) if _is_question(each)] or [0]
    return [Exchange(messages[a:b]) for a, b in itertools.pairwise([*starts, len(messages)])]


def calls_in(messages: Sequence[Message]) -> list[Done]:
    asked: dict[str, str] = {}
    done, step = [], 0
    for message in messages:
        if isinstance(message, Reply):
            asked, step = {call.wire_id: call.arguments for call in message.calls}, step + 1
        elif isinstance(message, ToolResult):
            arguments = exact_json.plain_object(asked.get(message.wire_id, "")) or {}
            done.append(
                Done(message.name, arguments, message.text, message.is_error, step, message.wire_id)
            )
    return done


def sends_back(message: Message) -> bool:
    return isinstance(message, UserMessage) and bool(message.unsourced)


def _is_question(message: Message) -> bool:
    return isinstance(message, UserMessage) and not message.is_notice
