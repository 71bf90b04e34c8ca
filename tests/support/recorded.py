"""The meaning of recorded requests and responses, read without Handrail's codecs."""

import json


def _text(content):
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def _arguments(given):
    return json.loads(given or "{}") if not isinstance(given, dict) else given


def _flat(message):
    """(kind, ...) entries for a message or item in any of the three formats."""
    role, kind, content = message.get("role"), message.get("type"), message.get("content")
    if kind in ("function_call", "tool_use"):
        given = message.get("arguments") or message.get("input")
        yield "call", message.get("call_id") or message["id"], message["name"], _arguments(given)
    elif kind in ("function_call_output", "tool_result") or role == "tool":
        pair = message.get("call_id") or message.get("tool_use_id") or message["tool_call_id"]
        yield "result", pair, _text(message.get("output", content)), bool(message.get("is_error"))
    elif kind == "reasoning":
        yield "reasoning", message.get("encrypted_content") or _text(content)
    elif kind in ("thinking", "redacted_thinking"):
        yield "reasoning", message.get("signature", "") + str(message.get("thinking"))
    elif role in ("user", "assistant"):
        if thought := message.get("reasoning_content") or message.get("reasoning"):
            yield "reasoning", thought
        for part in content if isinstance(content, list) else [{"text": content}]:
            yield from [(role, part["text"].strip())] if part.get("text") else _flat(part)
        for call in message.get("tool_calls") or ():
            yield (
                "call",
                call["id"],
                call["function"]["name"],
                _arguments(call["function"].get("arguments")),
            )


def history(request):
    given = request.get("messages") or request["input"]
    messages = [{"role": "user", "content": given}] if isinstance(given, str) else given
    return [entry for message in messages for entry in _flat(message) if entry != ("assistant", "")]


def instructions(request):
    messages = request.get("messages") or request["input"]
    system = [
        m["content"]
        for m in messages
        if isinstance(m, dict) and m.get("role") in ("system", "developer")
    ]
    return "\n".join(
        map(_text, filter(None, [request.get("system"), request.get("instructions"), *system]))
    )


def tools(request):
    found = [tool.get("function", tool) for tool in request.get("tools") or ()]
    return {
        tool["name"]: (
            tool.get("description") or "",
            tool.get("parameters") or tool.get("input_schema") or {},
        )
        for tool in found
        if "name" in tool
        and tool.get("type", "function") in ("function", "custom")  # not the provider's own
    }


def choice(request):
    given = request.get("tool_choice") or "auto"
    if isinstance(given, dict):
        given = given.get("function", given).get("name") or given["type"]
    return "any" if given == "required" else given


def outcome(response):
    """The text, the calls, the input and output tokens, and the error's message, if any."""
    lines = response.splitlines() if isinstance(response, str) else []
    chunks = [
        json.loads(line[5:]) for line in lines if line.startswith("data:") and "[DONE]" not in line
    ]
    chunks = chunks or [response]
    if failure := next(
        (c.get("error") or c["detail"] for c in chunks if c.get("error") or "detail" in c), None
    ):
        return None, None, None, failure if isinstance(failure, str) else failure["message"]
    whole = chunks[-1].get("response", chunks[-1])
    text, calls, usage = "", {}, {}
    for chunk in [whole] if "output" in whole else chunks:
        usage |= (
            chunk.get("usage")
            or chunk.get("x_groq", {}).get("usage")
            or chunk.get("message", {}).get("usage")
            or {}
        )
        for choice in chunk.get("choices", ()):
            message = choice.get("message") or choice["delta"]
            text += _text(message.get("content"))
            for at, call in enumerate(message.get("tool_calls") or ()):
                key = at if "message" in choice else call["index"]
                entry = calls.setdefault(key, [call["function"].get("name"), ""])
                entry[1] += call["function"].get("arguments") or ""
        for at, block in enumerate(
            chunk.get("output") or chunk.get("content") or [chunk.get("content_block", {})]
        ):
            text += block.get("text", "") + (
                _text(block["content"]) if block.get("type") == "message" else ""
            )
            if block.get("type") in ("tool_use", "function_call"):
                calls[chunk.get("index", at)] = [
                    block["name"],
                    block.get("arguments") or block.get("input") or "",
                ]
        text += chunk.get("delta", {}).get("text", "")
        if "partial_json" in chunk.get("delta", {}) and chunk["index"] in calls:
            calls[chunk["index"]][1] += chunk["delta"]["partial_json"]
    inputs = (
        "prompt_tokens",
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
    )
    sent = sum(usage.get(key) or 0 for key in inputs)
    made = (
        usage["total_tokens"] - sent if "total_tokens" in usage else usage.get("output_tokens", 0)
    )
    return text, [(name, _arguments(given)) for name, given in calls.values()], (sent, made), None
