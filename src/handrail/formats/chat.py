"""OpenAI's Chat Completions, which most servers speak."""

import functools
import itertools
from collections.abc import Iterable
from typing import Any

from handrail.core.messages import Message, Reply, ToolCall, UserMessage
from handrail.core.values import Attachment, ToolSpec, Usage
from handrail.formats import finish_reasons
from handrail.formats.chat_stream import Stream as Stream
from handrail.formats.wire import Dialect, Json, Reported, arguments_text, labelled, replayable
from handrail.text import exact_json, notices

NAME = "Chat Completions"
PATH = "/chat/completions"

_KEPT = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")


def tool(spec: ToolSpec) -> Json:
    function = {"name": spec.name, "description": spec.description, "parameters": spec.input_schema}
    return {"type": "function", "function": function}


def choice(choice: str, dialect: Dialect) -> Any:
    named = {"type": "function", "function": {"name": choice}}
    return {"any": dialect.any_choice, "none": "none"}.get(choice, named)


def items(message: Message, dialect: Dialect) -> list[Json]:
    if isinstance(message, UserMessage):
        files = [_file(attachment, dialect) for attachment in message.attachments]
        content = [_text(message.text), *files] if files else message.text
        return [{"role": "user", "content": content}]
    if isinstance(message, Reply):
        return [_assistant(message, dialect)]
    wire_id = dialect.wire_id(message.wire_id)
    result = {"role": "tool", "tool_call_id": wire_id, "content": labelled(message)}
    if files := [_file(attachment, dialect) for attachment in message.attachments]:
        # A result holds text only, so its files go in a user message.
        return [
            result,
            {"role": "user", "content": [_text(notices.files_of(message.name)), *files]},
        ]
    return [result]


def joined(items: Iterable[Json], dialect: Dialect) -> list[Json]:
    # User content is gathered into one message before the next reply. Nothing may come between
    # results, and many chat templates refuse two user messages in a row.
    messages: list[Json] = []
    gathered: list[Json] = []

    def add_gathered() -> None:
        if dialect.bridges_results and messages and messages[-1]["role"] == "tool":
            messages.append({"role": "assistant", "content": notices.BRIDGE})
        messages.append(functools.reduce(_merged, gathered))
        gathered.clear()

    for item in items:
        if gathered and item["role"] == "assistant":
            add_gathered()
        (gathered if item["role"] == "user" else messages).append(item)
    if gathered:
        add_gathered()
    return messages


def completed(body: Json, instructions: str, history: list[Json], dialect: Dialect) -> Json:
    if body.get("stream") and dialect.asks_stream_usage:
        body = {"stream_options": {"include_usage": True}} | body
    system = [{"role": "system", "content": instructions}] if instructions else []
    return body | {"messages": system + history}


def _merged(first: Json, second: Json) -> Json:
    both = first["content"], second["content"]
    if all(isinstance(content, str) for content in both):
        return first | {"content": "\n\n".join(both)}
    return first | {"content": [p for c in both for p in ([_text(c)] if isinstance(c, str) else c)]}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _file(attachment: Attachment, dialect: Dialect) -> Json:
    if attachment.is_image:
        return {"type": "image_url", "image_url": {"url": attachment.data_url}}
    if not dialect.takes_pdf:
        return _text(notices.unseen_file(attachment.name))
    return {"type": "file", "file": {"filename": attachment.name, "file_data": attachment.data_url}}


def _assistant(reply: Reply, dialect: Dialect) -> Json:
    kept = dialect.kept(reply) or {}
    extras = kept.pop("calls", [])
    if reply.calls and not extras and dialect.unsigned_call:
        extras = [{"google": {"thought_signature": dialect.unsigned_call}}]
    message: Json = {"role": "assistant", "content": reply.text or None, **kept}
    if dialect.always_reasoning:
        message.setdefault("reasoning_content", "")
    for call, extra in itertools.zip_longest(reply.calls, extras):
        function = {"name": call.name, "arguments": replayable(call)}
        written = {"id": dialect.wire_id(call.wire_id), "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(
            written | ({"extra_content": extra} if extra else {})
        )
    return message


def decode(body: Json, dialect: Dialect) -> Reply:
    if body.get("error"):
        raise Reported(body)
    choice = body["choices"][0]
    if choice.get("error"):
        raise Reported(choice["error"])
    # OpenRouter gives the provider's own reason too, which may say more than its `stop` or `error`.
    stop = finish_reasons.fault(choice.get("native_finish_reason"))
    stop = stop or finish_reasons.read(choice.get("finish_reason"))
    usage = _usage(body.get("usage") or {})
    if stop == "malformed":
        return Reply(notices.CALL_NOT_PARSED, (), stop, usage)
    message = choice["message"] if stop == "complete" else choice.get("message") or {}
    written = message.get("tool_calls") or []
    calls = tuple(
        ToolCall(
            str(call["function"].get("name") or ""),
            arguments_text(call["function"].get("arguments")),
            str(call.get("id") or ""),
        )
        for call in written
    )
    kept = {key: message[key] for key in _KEPT if message.get(key)}
    if any(extras := [call.get("extra_content") for call in written]):
        kept["calls"] = extras
    if isinstance(message.get("content"), list):  # Mistral puts its thinking among the text
        kept["content"] = message["content"]
    stop = "declined" if message.get("refusal") else stop
    if stop == "complete" and calls and exact_json.is_cut_short(calls[-1].arguments):
        stop = "truncated"  # whatever the server calls it
    text = _text_of(message.get("content")) or message.get("refusal") or ""
    return Reply(text, calls, stop, usage, dialect.keep(kept) if kept else None)


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return "" if content is None else str(content)


def _usage(usage: Json) -> Usage:
    sent, written = (int(usage.get(f"{side}_tokens") or 0) for side in ("prompt", "completion"))
    inputs, outputs = (usage.get(f"{x}_tokens_details") or {} for x in ("prompt", "completion"))
    # Gemini counts thinking in the total only.
    made = max(written, int(usage.get("total_tokens") or 0) - sent)
    # DeepSeek and Mistral have names of their own for the cached part.
    cached = usage.get("prompt_cache_hit_tokens") or usage.get("num_cached_tokens")
    return Usage(
        sent,
        made,
        int(inputs.get("cached_tokens") or cached or 0),
        int(inputs.get("cache_write_tokens") or 0),
        reasoning_tokens=int(outputs.get("reasoning_tokens") or made - written),
    )
