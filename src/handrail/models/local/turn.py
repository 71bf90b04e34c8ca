"""A request, seen as one question and what has been done about it so far."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from handrail.core import exact_json, notices
from handrail.core.grounding import gathering
from handrail.core.grounding.evidence import Evidence
from handrail.core.local_notices import CallForm
from handrail.core.messages import Message, Reply, Request, ToolResult, UserMessage
from handrail.core.values import ToolSpec
from handrail.models.local import relevance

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
        """A search that found nothing."""
        fields = self.value if isinstance(self.value, dict) else {"": self.value}
        found = (part for key, part in fields.items() if key not in _REMARKS)
        return [] in fields.values() and all(not x or x in self.arguments.values() for x in found)


class Turn:
    def __init__(self, request: Request, form: CallForm) -> None:
        self.request, self.form, messages = request, form, request.messages
        start = max((at for at, each in enumerate(messages) if _is_question(each)), default=0)
        self.question, self.earlier, own = messages[start].text, messages[:start], messages[start:]
        calls = calls_in(own)
        self.done = [each for each in calls if each.name != notices.SEARCH_TOOLS]
        self.succeeded = [each for each in self.done if not each.is_error]
        self.failed = [each for each in self.done if each.is_error and not self._was_redone(each)]
        reached = max((each.step for each in self.succeeded if not each.is_empty), default=0)
        self.unresolved = [
            each for each in self.failed if each.step >= reached or each.name in request.effects
        ]
        """Without the lookups that were only a wrong turning."""
        self.returned = [each.text for each, after in itertools.pairwise(own) if sends_back(after)]
        """The answers that were sent back."""
        self.was_just_returned = sends_back(messages[-1])
        self.asked = relevance.stems(self.question)
        self.listed = relevance.shortlist(request.tools, self.question, request.tool_choice)
        """The tools in the prompt."""
        unasked = {notices.FINAL_ANSWER, notices.READ_RESULT}
        unasked |= {notices.SEARCH_TOOLS} & {each.name for each in calls}
        self.tools = [spec for spec in self.listed if spec.name not in unasked]
        """Those that the model may propose."""
        self.reads = [spec for spec in self.tools if spec.name not in request.effects]
        self.effects = [spec for spec in self.tools if spec.name in request.effects]
        self.lookups = [spec for spec in self.reads if relevance.is_lookup(spec)]
        self.pointed = [spec for spec in self.tools if self.asked & relevance.about(spec)]
        self.untried = [x for x in self.tools if all(x.name != each.name for each in self.done)]
        self.untried_reads = [spec for spec in self.untried if spec in self.reads]
        self.untried_lookups = [spec for spec in self.untried if spec in self.lookups]

    @functools.cached_property
    def evidence(self) -> Evidence:
        return gathering.from_messages(self.request)

    @functools.cached_property
    def said(self) -> str:
        """By anyone but Handrail."""
        messages = (x for x in self.request.messages if not getattr(x, "is_notice", False))
        return " ".join([self.request.instructions, *(each.text for each in messages)])

    def with_specs(self, calls: Sequence[Done]) -> list[tuple[ToolSpec, Done]]:
        return [(spec, call) for call in calls for spec in self.tools if spec.name == call.name]

    def _was_redone(self, call: Done) -> bool:
        """Paying a second invoice does not make up for the first."""
        later = [each for each in self.done if each.name == call.name and each.step > call.step]
        if call.name in self.request.effects and not notices.was_invalid(call.text):
            return any(each.arguments == call.arguments for each in later)
        return bool(later)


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


def sends_back(message: Message | None) -> bool:
    return isinstance(message, UserMessage) and bool(message.unsourced)


def _is_question(message: Message) -> bool:
    return isinstance(message, UserMessage) and not message.is_notice
