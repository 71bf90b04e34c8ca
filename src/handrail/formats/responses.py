"""OpenAI's Responses API, used without state: nothing is stored at the provider."""

from collections.abc import Iterable
from typing import Any

from handrail.core.messages import Message, Reply, Stop, ToolCall, ToolResult, UserMessage
from handrail.core.values import Attachment, ToolSpec, Usage
from handrail.formats import finish_reasons
from handrail.formats.wire import Dialect, Json, Reported, arguments_text, labelled, replayable
from handrail.text import exact_json, notices

NAME = "OpenAI Responses"
PATH = "/responses"

_STRICT_KEYWORDS = {
    *("type", "description", "enum", "properties", "required", "additionalProperties"),
    *("items", "anyOf", "minimum", "maximum", "minItems", "maxItems"),
}


def tool(spec: ToolSpec) -> Json:
    function = {"name": spec.name, "description": spec.description, "parameters": spec.input_schema}
    # Without `strict`, the server makes the schema strict and fills in optional parameters.
    return {"type": "function", **function, "strict": _is_strict(spec.input_schema)}


def choice(choice: str, dialect: Dialect) -> Any:
    return {"any": "required", "none": "none"}.get(choice, {"type": "function", "name": choice})


def joined(items: Iterable[Json], dialect: Dialect) -> list[Json]:
    return list(items)


def completed(body: Json, instructions: str, history: list[Json], dialect: Dialect) -> Json:
    if instructions:
        body["instructions"] = instructions
    return {"store": False} | body | {"input": history}


def _is_strict(schema: Any, depth: int = 0) -> bool:
    """Whether strict mode takes the schema as it is. Rewriting one would change its meaning."""
    if not isinstance(schema, dict) or schema.keys() - _STRICT_KEYWORDS or depth > 8:
        return False
    properties, kind = schema.get("properties", {}), schema.get("type", "")
    if "object" in kind and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != properties.keys()
    ):
        return False
    parts = [*properties.values(), *schema.get("anyOf", ())]
    parts += [schema.get("items")] if "array" in kind else []
    is_small = len(properties) <= 50 and len(schema.get("enum", ())) <= 100
    is_typed = bool(kind) or ("anyOf" in schema and not properties)
    return is_typed and is_small and all(_is_strict(part, depth + 1) for part in parts)


def items(message: Message, dialect: Dialect) -> list[Json]:
    if isinstance(message, UserMessage):
        parts = [{"type": "input_text", "text": message.text}, *map(_file, message.attachments)]
        return [{"role": "user", "content": parts if message.attachments else message.text}]
    if isinstance(message, ToolResult):
        text = labelled(message)
        files = [_file(attachment) for attachment in message.attachments]
        output = [{"type": "input_text", "text": text}, *files] if files else text
        return [{"type": "function_call_output", "call_id": message.wire_id, "output": output}]
    said = [{"role": "assistant", "content": message.text}] if message.text else []
    items: list[Json] = dialect.kept(message) or [
        *said,
        *({"type": "function_call"} for _ in message.calls),
    ]
    written = (item for item in items if item.get("type") == "function_call")
    for item, call in zip(written, message.calls, strict=True):
        item |= {"call_id": call.wire_id, "name": call.name, "arguments": replayable(call)}
    return items


def _file(attachment: Attachment) -> Json:
    if attachment.is_image:
        return {"type": "input_image", "image_url": attachment.data_url}
    return {"type": "input_file", "filename": attachment.name, "file_data": attachment.data_url}


def decode(body: Json, dialect: Dialect) -> Reply:
    status = body.get("status") or "completed"
    if body.get("error") or status not in ("completed", "incomplete"):
        raise Reported(body.get("error") or f"the response is {status}")
    items = body["output"]
    calls = tuple(
        ToolCall(
            str(item["name"]), arguments_text(item.get("arguments")), str(item.get("call_id") or "")
        )
        for item in items
        if item["type"] == "function_call"
    )
    said = [item for item in items if item["type"] == "message"]
    answer = [item for item in said if item.get("phase") != "commentary"] or said
    parts = [part for item in answer for part in item["content"]]
    text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
    stop = _stop(status, (body.get("incomplete_details") or {}).get("reason"))
    is_cut = any(item.get("status") == "incomplete" for item in answer)
    if any(part["type"] == "refusal" for part in parts):
        stop = "declined"
    elif stop == "complete" and (
        is_cut or (calls and exact_json.is_cut_short(calls[-1].arguments))
    ):
        stop = "truncated"
    usage = _usage(body.get("usage") or {})
    if stop == "malformed":
        return Reply(notices.CALL_NOT_PARSED, (), stop, usage)
    return Reply(text, calls, stop, usage, dialect.keep(_replayable(items)))


def _usage(usage: Json) -> Usage:
    inputs, outputs = (usage.get(f"{side}_tokens_details") or {} for side in ("input", "output"))
    return Usage(
        int(usage.get("input_tokens") or 0),
        int(usage.get("output_tokens") or 0),
        int(inputs.get("cached_tokens") or 0),
        int(inputs.get("cache_write_tokens") or 0),
        reasoning_tokens=int(outputs.get("reasoning_tokens") or 0),
    )


def _stop(status: str, reason: str | None) -> Stop:
    """Some servers call a response completed, and still say why it is not."""
    stop = finish_reasons.read(reason)
    return "truncated" if status == "incomplete" and stop == "complete" else stop


def _replayable(items: list[Json]) -> list[Json]:
    """Reasoning is refused if nothing follows it, or if it is only an id that was never stored."""
    last = max((at for at, item in enumerate(items) if item["type"] != "reasoning"), default=-1)
    items = [
        item | {"arguments": ""} if "arguments" in item else item for item in items[: last + 1]
    ]
    kept = [
        item
        for item in items
        if item["type"] != "reasoning" or item.get("encrypted_content") or item.get("content")
    ]
    if len(kept) == len(items):
        return kept
    # An id ties an item to the reasoning before it.
    return [{key: value for key, value in item.items() if key != "id"} for item in kept]


class Stream:
    def __init__(self) -> None:
        self._items: list[Json] = []
        self._response: Json | None = None

    def add(self, event: Json) -> str:
        match event.get("type"):
            case "response.output_text.delta":
                return str(event["delta"])
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                self._response = {"status": event["type"].partition(".")[2]} | event["response"]
            case "error":
                raise Reported(event)
        return ""

    def body(self) -> Json | None:
        if self._response is None:
            return None
        output = self._response.get("output") or []
        return self._response | {
            "output": output if len(output) > len(self._items) else self._items
        }
