"""Calls as they come out of someone else's loop, and results in the shape that it wants back."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from handrail.core.errors import UsageError
from handrail.core.messages import Request, ToolCall, ToolResult
from handrail.core.values import ToolSpec
from handrail.formats import adapt, chat, messages, responses
from handrail.formats.wire import Dialect, Format, Json, arguments_text

Shape = Literal["anthropic", "openai", "chat"]

_FORMATS: dict[str, Format] = {"anthropic": messages, "openai": responses, "chat": chat}
_DIALECT = Dialect("foreign")


def definitions(specs: Iterable[ToolSpec], shape: Shape) -> list[Json]:
    if shape not in _FORMATS:
        raise UsageError(f'The shape must be "anthropic", "openai" or "chat", not {shape!r}.')
    request = Request(".", (), adapt.offered(specs, _DIALECT))
    tools: list[Json] = _FORMATS[shape].envelope(request, _DIALECT, False).get("tools", [])
    return tools


def read(items: Iterable[Any] | None) -> tuple[list[ToolCall], Shape]:
    """From an SDK's objects or from dicts. Text, reasoning and other items are passed over."""
    if isinstance(items, Mapping | str) or hasattr(items, "model_dump"):
        raise UsageError(
            "Give a list: a message's content, its tool_calls, or a response's output."
        )
    calls: list[ToolCall] = []
    shape: Shape = "chat"
    for given in items or ():
        if isinstance(given, ToolCall):
            calls.append(given)
            continue
        item = (
            given
            if isinstance(given, Mapping)
            else dict(given)
            if hasattr(given, "model_dump")
            else {}
        )
        kind, wire_id = item.get("type"), item.get("call_id") or item.get("id") or ""
        if kind in ("tool_use", "function_call"):
            shape = "anthropic" if kind == "tool_use" else "openai"
        elif kind not in (None, "function", "tool_call"):
            continue
        function = dict(item.get("function") or item)
        if not isinstance(function.get("name"), str):
            raise UsageError(f"This is not a tool call: it has no name ({type(given).__name__}).")
        written = next(
            (function[key] for key in ("arguments", "input", "args") if key in function), None
        )
        calls.append(ToolCall(function["name"], arguments_text(written), str(wire_id)))
    return calls, shape


def to_append(results: Sequence[ToolResult], shape: Shape) -> list[Json]:
    """What to add to the history, after the model's own message."""
    return _FORMATS[shape].items(results, _DIALECT, is_end=False)  # cache points are the caller's
