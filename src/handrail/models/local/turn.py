"""A request, seen as questions, each with the model's replies and their results."""

import functools
import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from handrail.core.messages import Message, Reply, Request, ToolResult, UserMessage, without_files
from handrail.core.values import ToolSpec
from handrail.grounding import gathering
from handrail.grounding.evidence import Evidence
from handrail.text import exact_json, notices
from handrail.text.references import resolved
from handrail.tools.search import ToolIndex

PROVIDER = "local"
_MAX_LISTED = 24
_PART = re.compile(r"\w[\w.,]{2,}\w")
_REMARKS = {"note", "message", "hint", "detail", "page", "limit", "ok", "success"}
"""Fields of a result that say nothing of what was found."""


@dataclass(frozen=True)
class Done:
    """A call, with its result."""

    name: str
    arguments: dict[str, Any]
    text: str
    is_error: bool

    @functools.cached_property
    def value(self) -> Any:
        try:
            return exact_json.loads(self.text)
        except ValueError:
            return self.text

    @property
    def is_empty(self) -> bool:
        """Whether the result is that of a search that found nothing."""
        found = (part for key, part in self._fields.items() if key not in _REMARKS)
        is_bare = all(not x or x in self.arguments.values() for x in found)
        return is_bare and [] in self._fields.values()

    @property
    def remarks(self) -> str:
        said = (part for key, part in self._fields.items() if key in _REMARKS)
        return " ".join(part for part in said if isinstance(part, str))

    @property
    def _fields(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else {"": self.value}


@dataclass(frozen=True)
class Step:
    reply: Reply
    done: list[Done]

    @property
    def reasoning(self) -> str:
        """The lines that the model wrote before its calls or its answer."""
        own = self.reply.opaque
        return str(json.loads(own.json)) if own and own.provider == PROVIDER else ""


@dataclass(frozen=True)
class Exchange:
    """The user's message, and the replies up to the user's next message."""

    said: str
    steps: list[Step]


def exchanges_in(messages: Sequence[Message]) -> list[Exchange]:
    # A call that had waited is read with the result that a later notice gave it.
    told = (x for each in messages for x in getattr(each, "results", [each]))
    results = {x.wire_id: x for x in told if isinstance(x, ToolResult)}
    exchanges: list[Exchange] = []
    for message in messages:
        if isinstance(message, UserMessage) and not (message.is_notice and exchanges):
            exchanges.append(Exchange(message.text, []))
        elif isinstance(message, Reply) and exchanges:
            done = [
                Done(x.name, exact_json.plain_object(x.arguments) or {}, got.text, got.is_error)
                for x in message.calls
                if (got := results.get(x.wire_id))
            ]
            steps = exchanges[-1].steps  # an answer that another reply follows was never shown
            steps[:] = [*(step for step in steps if step.done), Step(message, done)]
    return exchanges or [Exchange("", [])]


class Turn:
    def __init__(self, request: Request) -> None:
        asked = [x for x in request.messages if isinstance(x, UserMessage) and not x.is_notice]
        self.unseen = [file.name for each in asked[-1:] for file in each.attachments]
        """The files that came with the question. The model reads only text."""
        self.request = replace(request, messages=tuple(map(without_files, request.messages)))
        *self.earlier, current = exchanges_in(self.request.messages)
        self.current = Exchange(current.said, [step for step in current.steps if step.done])
        self.done = [call for step in self.current.steps for call in step.done]
        self.is_fruitless = bool(self.done) and all(x.is_error or x.is_empty for x in self.done)
        self.misses = [
            step
            for step in self.current.steps
            if all(x.is_error or x.is_empty for x in step.done)
            and any(map(self._is_a_miss, step.done))
        ]
        """The steps whose lookups all found nothing."""
        self.has_just_missed = any(x in self.misses for x in self.current.steps[-1:])
        is_sent_back = bool(current.steps and getattr(request.messages[-1], "unsourced", ()))
        self.sent_back = current.steps[-1].reply.text if is_sent_back else ""
        """The answer, if grounding has just refused it."""
        self.tools = self._shortlist()

    @functools.cached_property
    def evidence(self) -> Evidence:
        return gathering.from_messages(self.request)

    @property
    def reasoning(self) -> str:
        return "".join(step.reasoning for step in self.current.steps)

    @property
    def has_just_erred(self) -> bool:
        """Whether the last call is the first to fail, with an error that quotes a part of it."""
        failed = [x for x in self.done if x.is_error]
        if not failed or failed != self.done[-1:] or self.has_just_missed:
            return False
        parts = (x for value in failed[0].arguments.values() for x in _PART.findall(str(value)))
        return not self.acts(failed[0].name) and any(x in failed[0].text for x in parts)

    def acts(self, tool: str) -> bool:
        """Whether the tool is known to change something. One that declares nothing may not."""
        return tool in self.request.effects and tool not in self.request.assumed

    def nearest(self, text: str) -> ToolSpec | None:
        """Return the lookup whose definition best matches the words of `text`."""
        reads = {spec.name for spec in self.tools if not self.acts(spec.name)}
        return next(iter(ToolIndex(self.tools).search(text, reads, 1)), None)

    def _is_a_miss(self, call: Done) -> bool:
        """An error that quotes the call is taken to say "not found", and any other as a fault."""
        if self.acts(call.name) or notices.was_invalid(call.text):
            return False
        schema = next((x.input_schema for x in self.request.tools if x.name == call.name), {})
        sought = (
            value
            for name, value in call.arguments.items()
            if "enum" not in resolved(schema.get("properties", {}).get(name, {}), schema)
        )
        quoted = (str(value).lower() in call.text.lower() for value in sought)
        return any(quoted) if call.is_error else call.is_empty

    def _shortlist(self) -> list[ToolSpec]:
        """Pick the tools to list. They keep their order, so that the prompt changes little."""
        unused = (notices.READ_RESULT, notices.WITHDRAW)
        tools = {spec.name: spec for spec in self.request.tools if spec.name not in unused}
        if len(tools) <= _MAX_LISTED:
            return list(tools.values())
        recent = [*self.earlier[-1:], self.current]
        used = (x.name for each in recent for step in each.steps for x in step.done)
        near = ToolIndex(tools.values()).search(self.current.said, tools, _MAX_LISTED // 2)
        ranked = [self.request.tool_choice, *notices.OWN_TOOLS, *used, *(x.name for x in near)]
        known = dict.fromkeys(name for name in (*ranked, *tools) if name in tools)
        kept = set(itertools.islice(known, _MAX_LISTED))
        return [spec for name, spec in tools.items() if name in kept]
