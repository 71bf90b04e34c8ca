"""Stored messages as a flat list of parts, whatever their format and however broken."""

import base64
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from handrail.core.errors import UsageError
from handrail.formats.wire import Json, arguments_text
from handrail.text import exact_json
from handrail.text.strings import clean, shorten

Format = Literal["messages", "chat", "responses"]

CALL_ID = {"messages": "id", "chat": "id", "responses": "call_id"}
RESULT_ID = {"messages": "tool_use_id", "chat": "tool_call_id", "responses": "call_id"}
_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_FOREIGN = ("toolUse", "toolResult", "tool-call", "tool-result", "functionCall", "functionResponse")
_SAID = {"text": "text", "output_text": "text", "input_text": "text", "refusal": "refusal"}
_SAID["compaction"] = "content"  # Anthropic's summary, which stands for the messages before it
FILES = ("image", "image_url", "input_image", "document", "file", "input_file", "input_audio")


@dataclass(eq=False)
class Part:
    kind: Literal["call", "result", "text", "other"]
    at: int
    """The index of the message that holds the part."""
    role: str
    raw: Json
    format: Format = "chat"
    """The wire format in which a call or a result is written."""

    @property
    def id(self) -> str:
        given = self.raw.get((CALL_ID if self.kind == "call" else RESULT_ID)[self.format])
        return "" if given is None else str(given)

    @property
    def shown_id(self) -> str:
        return f'"{shorten(self.id, 60)}"'

    @property
    def function(self) -> Json:
        return mapping(self.raw.get("function") or self.raw.get("custom")) or self.raw

    @property
    def name(self) -> str:
        return shorten(str(self.function.get("name") or ""), 200)

    @property
    def is_function(self) -> bool:
        """False for a call of a custom tool, whose input is free text."""
        return self.raw.get("type") not in ("custom", "custom_tool_call")

    @property
    def arguments(self) -> str:
        key = "input" if self.format == "messages" else "arguments"
        return arguments_text(self.function.get(key))

    @property
    def content(self) -> Any:
        return self.raw.get("output" if self.format == "responses" else "content")

    @property
    def text(self) -> str:
        return text_of(self.content if self.kind == "result" else self.raw)

    @property
    def said(self) -> str:
        """The text of a model's block or item. Reasoning and a provider's own tools have none."""
        kind = str(self.raw.get("type") or "text")
        said = self.raw.get(_SAID[kind]) if kind in _SAID else None
        return said if isinstance(said, str) else ""

    @property
    def is_raw_data(self) -> bool:
        """Whether the result is raw data that was never turned into text or blocks."""
        if isinstance(self.content, list):
            return not all("type" in mapping(block) for block in self.content)
        return not isinstance(self.content, str | None)

    @property
    def is_error(self) -> bool:
        return self.raw.get("is_error") is True or self.raw.get("status") == "failed"

    @property
    def has_file(self) -> bool:
        return any(mapping(x).get("type") in FILES for x in (self.raw, *listed(self.content)))


def parts(messages: list[Any]) -> list[Part]:
    return [part for at, message in enumerate(messages) for part in _parts(at, message)]


def as_data(given: Any) -> Any:
    """With dicts and lists in place of an SDK's objects, at any depth."""
    if isinstance(given, Mapping) or hasattr(given, "model_dump"):
        return {key: as_data(value) for key, value in dict(given).items()}
    return list(map(as_data, given)) if isinstance(given, list | tuple) else given


def file_in(block: Json) -> tuple[str, str, bytes]:
    """The name, media type and data of a file's block. A link or an id has no data."""
    inner = block.get("source") or block.get("file") or block.get("image_url")
    fields = block | (inner if isinstance(inner, dict) else {"url": inner})
    name = str(fields.get("filename") or fields.get("title") or "")
    if fields["type"] in ("text", "content"):
        text = text_of(fields.get("data") or fields.get("content"))
        return name, "text/plain", clean(text).encode()
    media_type, data = fields.get("media_type"), fields.get("data") or fields.get("file_data") or ""
    if (link := str(data or fields.get("url"))).startswith("data:"):
        media_type, _, data = link.removeprefix("data:").partition(",")
    decoded = base64.b64decode("".join(str(data).split()), validate=True)
    is_pdf = decoded.startswith(b"%PDF")
    return (
        name,
        str(media_type or ("application/pdf" if is_pdf else "application/octet-stream")),
        decoded,
    )


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(map(text_of, content))
    if isinstance(content, dict) and isinstance(content.get("text"), str):
        return str(content["text"])
    if content is None or mapping(content).get("type") in FILES:
        return ""
    return content if isinstance(content, str) else exact_json.dumps(content)


def _parts(at: int, message: Any) -> Iterator[Part]:
    kind, role = mapping(message).get("type"), mapping(message).get("role")
    if role not in _ROLES and (role or not isinstance(kind, str) or kind in ("human", "ai")):
        instead = f', not "{shorten(str(role), 40)}"' if role else ""
        raise UsageError(f"Message {at} needs a role: system, user, assistant or tool{instead}.")
    if message.get("function_call"):
        raise UsageError(f"Message {at} has the retired function_call. Use tool_calls.")
    if kind in ("function_call", "custom_tool_call"):
        yield Part("call", at, role or "assistant", message, "responses")
    elif kind in ("function_call_output", "custom_tool_call_output"):
        yield Part("result", at, role or "", message, "responses")
    elif kind == "tool_result":
        yield Part("result", at, "", message, "messages")
    elif not role:
        yield Part("other", at, "", message)
    else:
        yield from _inside(at, role, message)


def _inside(at: int, role: str, message: Json) -> Iterator[Part]:
    content, calls = message.get("content"), message.get("tool_calls") or []
    blocks = content if isinstance(content, list) else [content or message.get("refusal") or ""]
    if not isinstance(calls, list) or not all(isinstance(call, dict) for call in calls):
        raise UsageError(f"The tool_calls of message {at} must be a list of objects.")
    for block in map(mapping, blocks):
        if foreign := next((x for x in _FOREIGN if x in block or x == block.get("type")), None):
            raise UsageError(f"Message {at} has a {foreign}, of a format that is not supported.")
    has_blocks = any(mapping(block).get("type") in ("tool_result", "tool_use") for block in blocks)
    is_result = role in ("tool", "function") or message.get("tool_call_id")
    if is_result and not has_blocks and not calls:
        yield Part("result", at, role, message)
        return
    for given in blocks or [""]:
        block = given if isinstance(given, dict) else {"type": "text", "text": text_of(given)}
        if block.get("type") == "tool_use":
            yield Part("call", at, role, block, "messages")
        elif block.get("type") == "tool_result":
            yield Part("result", at, role, block, "messages")
        else:
            yield Part("text" if isinstance(block.get("text"), str) else "other", at, role, block)
    yield from (Part("call", at, role, call) for call in calls)
