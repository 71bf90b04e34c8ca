"""What the wire formats have in common, and the ways in which their servers differ."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import msgspec

from handrail.core.messages import Message, Opaque, Reply, Request, ToolCall, ToolResult
from handrail.core.values import ToolSpec
from handrail.text import exact_json, notices

Json = dict[str, Any]
DONE: Json = {"type": "[DONE]"}
"""The event that a `Stream` is given for the line `data: [DONE]`."""


@dataclass(frozen=True)
class Dialect:
    """One provider's differences from the format that it speaks."""

    provider: str
    """Opaque parts of a reply go back only to the provider of the same name."""
    takes_choice: bool = True
    """Whether `tool_choice` is understood at all."""
    unforceable: str | None = None
    """A pattern for the names of the models that refuse a forced tool."""
    any_choice: str = "required"
    short_ids: bool = False
    """Call ids must be nine letters or digits."""
    always_reasoning: bool = False
    """Every assistant message must have `reasoning_content`, if only an empty one."""
    bridges_results: bool = False
    """A user message may not follow a result directly."""
    unsigned_call: str | None = None
    """What stands in for the signature of a call that another model made."""
    asks_stream_usage: bool = True
    takes_pdf: bool = True
    inlines_references: bool = False
    keywords: frozenset[str] = frozenset()
    """The only schema keywords that it reads, if it does not read them all."""
    is_openapi: bool = False
    """Its schemas are those of OpenAPI 3.0."""
    parameter_names: str | None = None
    """A pattern that the name of every parameter must match, at any depth."""

    def takes(self, request: Request, model: str) -> bool:
        if request.tool_choice == "auto" or not request.tools:
            return True
        refuses = request.is_forced and self.unforceable and re.search(self.unforceable, model)
        return self.takes_choice and not refuses

    def wire_id(self, given: str) -> str:
        fits = not self.short_ids or (len(given) == 9 and given.isalnum())
        return given if fits else hashlib.sha256(given.encode()).hexdigest()[:9]

    def keep(self, parts: Any) -> Opaque:
        return Opaque(self.provider, json.dumps(parts, ensure_ascii=False))

    def kept(self, reply: Reply) -> Any:
        """A fresh copy of what `keep` stored, or None if it is another provider's."""
        is_ours = reply.opaque and reply.opaque.provider == self.provider
        return json.loads(reply.opaque.json) if reply.opaque and is_ours else None


class Stream(Protocol):
    """Puts a streamed reply together."""

    def add(self, event: Json) -> str:
        """Take one event, and return the text that it adds."""

    def body(self) -> Json | None:
        """The reply as if it had not been streamed, or None if the stream broke off."""


class Format(Protocol):
    """What each of `chat`, `messages`, `ollama` and `responses` offers."""

    NAME: str
    PATH: str

    @property
    def Stream(self) -> Callable[[], Stream]: ...

    def tool(self, spec: ToolSpec) -> Json: ...

    def choice(self, choice: str, dialect: Dialect) -> Any:
        """The `tool_choice` for `any`, `none` or a tool's name."""

    def items(self, message: Message, dialect: Dialect) -> list[Json]:
        """One message in wire form. It is remembered, so later steps must not change it."""

    def joined(self, items: Iterable[Json], dialect: Dialect) -> list[Json]:
        """The items of successive messages, merged and ordered as the format requires."""

    def completed(
        self, body: Json, instructions: str, history: list[Json], dialect: Dialect
    ) -> Json:
        """Add the conversation and the format's defaults to the fields that all formats share."""

    def decode(self, body: Json, dialect: Dialect) -> Reply: ...


class Reported(Exception):
    """The provider reported a failure. `status` is None if its response began as a success."""

    def __init__(self, body: Any, status: int | None = None) -> None:
        self.body, self.status = body, status


def arguments_text(given: Any) -> str:
    """Servers send arguments as JSON text, as an object, as null or not at all."""
    return given if isinstance(given, str) else exact_json.dumps({} if given is None else given)


def replayable(call: ToolCall) -> str:
    """Servers refuse a history with unreadable arguments. The result says what was wrong."""
    return "{}" if exact_json.plain_object(call.arguments) is None else call.arguments


def as_object(call: ToolCall) -> msgspec.Raw:
    """The arguments, with every digit, for a format that replays them as an object."""
    return msgspec.Raw(replayable(call).strip().encode())


def labelled(result: ToolResult) -> str:
    """The text of a result, which says if it is an error, for formats that have no error flag."""
    return (notices.ERROR_LABEL if result.is_error else "") + (result.text or notices.EMPTY_RESULT)
