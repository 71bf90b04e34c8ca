"""Calls as they come out of someone else's loop, and results in the shape that it wants back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from handrail.core.errors import UsageError
from handrail.core.messages import ToolCall, ToolResult
from handrail.core.values import ToolSpec
from handrail.formats import adapt, chat, messages, parsed, responses
from handrail.formats.aliases import CLAUDE_NAMES, Aliases
from handrail.formats.memo import Memo
from handrail.formats.wire import Dialect, Format, Json
from handrail.text import exact_json

Shape = Literal["anthropic", "openai", "chat"]

_FORMATS: dict[str, Format] = {"anthropic": messages, "openai": responses, "chat": chat}
_DIALECT = Dialect("foreign")
_FOR_CLAUDE = Dialect("foreign", parameter_names=CLAUDE_NAMES)
_ALIASES = Memo[ToolSpec, Aliases | None](lambda spec: Aliases.of(spec.input_schema, CLAUDE_NAMES))
_ITEM_FIELDS = ("tool_calls", "output", "content")
_STOP_FIELDS = ("stop_reason", "finish_reason", "done_reason", "stopReason", "status", "type")
_UNFINISHED = {
    *("length", "max_tokens", "model_length", "model_context_window_exceeded"),
    *("content_filter", "refusal", "schema_enforcement_failed"),
    *("incomplete", "in_progress", "failed", "cancelled", "error"),
}
_WHAT_TO_GIVE = (
    "Give a list of calls, or the reply that holds them: as the SDK's object, a dict or JSON text."
)


@dataclass(frozen=True)
class ForeignCall:
    """A request for a tool, as someone else's loop hands it over."""

    name: str
    arguments: Any
    """The text that the model wrote, or what another program has parsed from it."""
    wire_id: str = ""
    is_cut_off: bool = False
    """Its reply was cut off or withheld."""

    @property
    def text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else parsed.as_text(self.arguments)


def definitions(specs: Iterable[ToolSpec], shape: Shape) -> list[Json]:
    if shape not in _FORMATS:
        raise UsageError(f'The shape must be "anthropic", "openai" or "chat", not {shape!r}.')
    dialect = _FOR_CLAUDE if shape == "anthropic" else _DIALECT
    return [_FORMATS[shape].tool(adapt.offered(spec, dialect)) for spec in specs]


def with_own_keys(call: ForeignCall, spec: ToolSpec) -> ForeignCall:
    """The call without the aliases that `definitions` gave to its tool's parameters."""
    if (aliases := _ALIASES.map([spec])[0]) is None:
        return call
    if isinstance(call.arguments, str):
        return replace(call, arguments=aliases.rename(call.arguments, to_wire=False))
    own = aliases.renamed(call.arguments, [spec.input_schema], to_wire=False)
    return replace(call, arguments=own)


def read(given: Any) -> tuple[list[ForeignCall], Shape]:
    """From a whole reply or a list of its items: as an SDK's objects, as dicts, or as JSON text.

    Text, reasoning and other items are passed over.
    """
    items, is_cut_off = _items_of(given)
    calls: list[ForeignCall] = []
    shape: Shape = "chat"
    for each in items or ():
        if isinstance(each, ToolCall):
            calls.append(ForeignCall(each.name, each.arguments, each.wire_id))
            continue
        item = _fields(each)
        is_cut_off = is_cut_off or says_cut_off(item)
        kind, wire_id = item.get("type"), item.get("call_id") or item.get("id") or ""
        if kind in ("tool_use", "function_call"):
            shape = "anthropic" if kind == "tool_use" else "openai"
        elif kind not in (None, "function", "tool_call"):
            continue
        function = _fields(item.get("function")) or item
        if not isinstance(function.get("name"), str):
            raise UsageError(f"This is not a tool call: it has no name ({type(each).__name__}).")
        written = next(
            (function[key] for key in ("arguments", "input", "args") if key in function), None
        )
        calls.append(ForeignCall(function["name"], written, str(wire_id)))
    if is_cut_off or (calls and exact_json.is_cut_short(calls[-1].text)):
        calls = [replace(call, is_cut_off=True) for call in calls]
    return calls, shape


def says_cut_off(fields: Mapping[str, Any]) -> bool:
    """Whether a reply, or one of its items, says that it was cut off or withheld."""
    reasons = (str(fields.get(key)).lower() for key in _STOP_FIELDS)
    return any(reason in _UNFINISHED or reason.startswith("incomplete_") for reason in reasons)


def _items_of(given: Any) -> tuple[Iterable[Any] | None, bool]:
    """A reply's items, and whether it was cut off."""
    if isinstance(given, str | bytes):
        try:
            given = exact_json.loads(given if isinstance(given, str) else given.decode())
        except ValueError:
            raise UsageError(_WHAT_TO_GIVE) from None
    if not (reply := _fields(given)) and not isinstance(given, Mapping | str | float | int):
        return given, False
    if reply.get("choices"):
        reply = _fields(reply["choices"][0])
    message = _fields(reply.get("message")) or reply
    if not message.keys() & set(_ITEM_FIELDS):
        raise UsageError(_WHAT_TO_GIVE)
    lists = (message[key] for key in _ITEM_FIELDS if isinstance(message.get(key), list))
    about = (reply, _fields(reply.get("response_metadata")))
    return next(lists, None), any(map(says_cut_off, about))


def _fields(given: Any) -> Mapping[str, Any]:
    if isinstance(given, Mapping):
        return given
    return dict(given) if hasattr(given, "model_dump") else {}


def to_append(results: Sequence[ToolResult], shape: Shape) -> list[Json]:
    """What to add to the history, after the model's own message."""
    format = _FORMATS[shape]
    return format.joined((item for x in results for item in format.items(x, _DIALECT)), _DIALECT)
