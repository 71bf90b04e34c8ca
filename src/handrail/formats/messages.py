"""Anthropic's Messages API."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from handrail.core.messages import Message, Reply, Stop, ToolCall, ToolResult, UserMessage
from handrail.core.values import Attachment, ToolSpec, Usage
from handrail.formats.wire import Dialect, Json, Reported, arguments_text, as_object
from handrail.text import exact_json, notices

NAME = "Anthropic Messages"
PATH = "/v1/messages"
VERSION = "2026-10-21"

_MAX_TOKENS = 32_000  # required, and includes thinking
_THINKING = ("thinking", "redacted_thinking")
_STOPS: dict[str, Stop] = {
    "end_turn": "complete",
    "tool_use": "complete",
    "stop_sequence": "complete",
    "max_tokens": "truncated",
    "refusal": "declined",
    "pause_turn": "paused",
}
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


def tool(spec: ToolSpec) -> Json:
    return {"name": spec.name, "description": spec.description, "input_schema": spec.input_schema}


def choice(choice: str, dialect: Dialect) -> Any:
    return {"type": choice} if choice in ("any", "none") else {"type": "tool", "name": choice}


def items(message: Message, dialect: Dialect) -> list[Json]:
    role = "assistant" if isinstance(message, Reply) else "user"
    return [{"role": role, "content": blocks}] if (blocks := _blocks(message, dialect)) else []


def joined(items: Iterable[Json], dialect: Dialect) -> list[Json]:
    messages: list[Json] = []
    for item in items:
        if messages and messages[-1]["role"] == item["role"]:
            item = item | {"content": messages.pop()["content"] + item["content"]}
        messages.append(item)
    return messages


def completed(body: Json, instructions: str, history: list[Json], dialect: Dialect) -> Json:
    # There are two cache points: after what every run shares, and after the last user message.
    # They go on blocks, which Bedrock and Vertex take too.
    if instructions.strip():
        body["system"] = _cached([_text(instructions)])
    elif "tools" in body:
        body["tools"] = _cached(body["tools"])
    at = -1 if history[-1]["role"] == "user" else -2
    history[at] = history[at] | {"content": _cached(history[at]["content"])}
    return {"max_tokens": _MAX_TOKENS} | body | {"messages": history}


def _cached(blocks: list[Json]) -> list[Json]:
    return [*blocks[:-1], blocks[-1] | {"cache_control": {"type": "ephemeral"}}]


def _blocks(message: Message, dialect: Dialect) -> list[Json]:
    if isinstance(message, UserMessage):
        return [_text(message.text), *map(_file, message.attachments)]
    if isinstance(message, ToolResult):
        text = message.text if message.text.strip() else notices.EMPTY_RESULT
        files = [_file(attachment) for attachment in message.attachments]
        content = [_text(text), *files] if files else text
        result = {"type": "tool_result", "tool_use_id": message.wire_id, "content": content}
        return [result | ({"is_error": True} if message.is_error else {})]
    blocks = dialect.kept(message) or [
        _text(message.text),
        *({"type": "tool_use"} for _ in message.calls),
    ]
    uses = (block for block in blocks if block["type"] == "tool_use")
    for block, call in zip(uses, message.calls, strict=True):
        block |= {"id": call.wire_id, "name": call.name, "input": as_object(call)}
    # Thinking is bound to all that came before it, and is refused once any of that has changed.
    dropped = _THINKING if message.opaque and message.opaque.is_stale else ()
    return [
        block
        for block in blocks
        if block["type"] not in dropped and (block["type"] != "text" or block["text"].strip())
    ]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _file(attachment: Attachment) -> Json:
    source = {"type": "base64", "media_type": attachment.media_type, "data": attachment.base64}
    return {"type": "image" if attachment.is_image else "document", "source": source}


def decode(body: Json, dialect: Dialect) -> Reply:
    if body.get("type") == "error":
        raise Reported(body)
    blocks, reason = body["content"], body.get("stop_reason") or "end_turn"
    usage = _usage(body.get("usage") or {})
    if reason == "model_context_window_exceeded":
        raise Reported("the reply filled the context window")
    if reason == "schema_enforcement_failed":
        return Reply(notices.SCHEMA_NOT_MET, (), "malformed", usage)
    if reason not in _STOPS:
        raise Reported(f"the reply ended for an unknown reason ({reason})")
    uses = [block for block in blocks if block["type"] == "tool_use"]
    calls = tuple(
        ToolCall(str(use["name"]), arguments_text(use.get("input")), str(use.get("id") or ""))
        for use in uses
    )
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    stop = _STOPS[reason]
    if stop == "declined":
        text = text or (body.get("stop_details") or {}).get("explanation") or ""
    if stop == "complete" and calls and exact_json.is_cut_short(calls[-1].arguments):
        stop = "truncated"
    # The blocks are kept whole, in order. A call's input comes back from the call itself.
    kept = [block | {"input": {}} if block["type"] == "tool_use" else block for block in blocks]
    return Reply(text, calls, stop, usage, dialect.keep(kept))


def _usage(usage: Json) -> Usage:
    fresh, written, read, made = (
        int(usage.get(f"{kind}_tokens") or 0)
        for kind in ("input", "cache_creation_input", "cache_read_input", "output")
    )
    for_an_hour = int((usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0)
    thought = int((usage.get("output_tokens_details") or {}).get("thinking_tokens") or 0)
    return Usage(fresh + written + read, made, read, written, for_an_hour, thought)


class Stream:
    def __init__(self) -> None:
        self._message: Json = {"usage": {}}
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def add(self, event: Json) -> str:
        delta = event.get("delta") or {}
        match event.get("type"):
            case "message_start":
                self._message["usage"] = event["message"].get("usage") or {}
                self._message["model"] = event["message"].get("model")
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
                return str(event["content_block"].get("text") or "")
            case "content_block_delta" if field := _DELTA_FIELDS.get(delta["type"]):
                self._pieces[event["index"], field].append(delta[field])
                return str(delta.get("text") or "")
            case "content_block_delta" if delta["type"] == "citations_delta":
                block = self._blocks[event["index"]]
                block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
            case "message_delta":
                self._message |= delta
                counts = (event.get("usage") or {}).items()
                self._message["usage"] |= {key: count for key, count in counts if count is not None}
        return ""

    def body(self) -> Json | None:
        if not self._message.get("stop_reason"):
            return None
        for (index, field), pieces in self._pieces.items():
            block, whole = self._blocks[index], "".join(pieces)
            if field != "partial_json":
                block[field] = (block.get(field) or "") + whole
            elif whole:
                block["input"] = _input(block, whole)
        return self._message | {"content": list(self._blocks.values())}


def _input(block: Json, text: str) -> Any:
    """Our own calls stay text, for the gate to parse strictly."""
    return text if block["type"] == "tool_use" else exact_json.plain_object(text) or {}
