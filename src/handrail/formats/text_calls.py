"""Calls that a model wrote as text.

Only a reply that is nothing but JSON calls goes to the gate. Any other attempt is asked for again,
so markup that the model copies from a result into its prose cannot become a call.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from handrail.core.messages import Reply, Request, ToolCall
from handrail.formats import markup, reasoning
from handrail.formats.held_text import HeldText as HeldText
from handrail.formats.quoting import NO_REQUEST
from handrail.formats.wire import arguments_text
from handrail.text import exact_json

_OPENERS = ("```json", "```", "<tool_call>", "[TOOL_CALLS]", "<|python_tag|>")
_WRAPPING = re.compile(rf"(?:\s|</tool_call>|{'|'.join(map(re.escape, _OPENERS))})*")
_ASKED_FORM = re.compile(r'\{\s*"tool_call"')
_KEYS = {"name", "arguments", "parameters", "id", "type"}


def from_native(reply: Reply, names: Iterable[str], request: Request = NO_REQUEST) -> Reply:
    """On a server with native tools: drop reasoning, and find calls of `names` left in the text.

    `request` tells the model's own markup from markup that it quotes.
    """
    text, names = reasoning.removed(reply.text, request), set(names)
    if not reply.calls and (calls := _only_calls(text, names)):
        return replace(reply, text="", calls=calls, opaque=None)
    may_be_answer = not reply.calls and reply.stop in ("complete", "truncated")
    if may_be_answer and markup.is_attempt(text or reply.text, names, request):
        return replace(reply, stop="unparsed", opaque=None)
    return reply if text == reply.text else replace(reply, text=text)


def _only_calls(text: str, names: Collection[str]) -> tuple[ToolCall, ...]:
    calls: list[ToolCall | None] = []
    rest = _unwrapped(text)
    while rest:
        try:
            value, rest = exact_json.loads_prefix(rest)
        except ValueError:
            return ()
        calls += map(_as_call, value if isinstance(value, list) else [value])
        rest = _unwrapped(rest)
    read = tuple(call for call in calls if call and call.name in names)
    return read if len(read) == len(calls) else ()


def from_prompted(reply: Reply, request: Request) -> Reply:
    """Read the form that the prompt asked for: calls, one straight after another.

    What follows them is dropped: it is the model's guess at the result.
    """
    if reply.stop == "malformed":
        return reply
    reply = replace(reply, calls=(), opaque=None)
    rest, calls = _unwrapped(reasoning.removed(reply.text, request)), []
    if not _ASKED_FORM.match(rest):
        return from_native(reply, (spec.name for spec in request.tools), request)
    while _ASKED_FORM.match(rest):
        try:
            value, after = exact_json.loads_prefix(rest)
        except ValueError:
            value, after = None, ""
        # A broken one is sent through the gate as it is, which records it and says what is wrong.
        written = rest[: len(rest) - len(after)]
        named = re.search(r'"name"\s*:\s*"([^"]*)"', written)
        calls.append(_as_call(value) or ToolCall(named[1] if named else "", written))
        rest = _unwrapped(after.lstrip().removeprefix(","))
    return replace(reply, text="", calls=tuple(calls))


def _unwrapped(text: str) -> str:
    wrapping = _WRAPPING.match(text)
    return text[wrapping.end() :] if wrapping else text


def _as_call(value: Any) -> ToolCall | None:
    if type(value) is dict and value.keys() == {"tool_call"}:
        value = value["tool_call"]
    elif type(value) is dict and not value.keys() & {"arguments", "parameters"}:
        return None
    if type(value) is not dict or not isinstance(value.get("name"), str):
        return None
    if value.keys() - _KEYS or {"arguments", "parameters"} <= value.keys():
        return None
    return ToolCall(value["name"], arguments_text(value.get("arguments", value.get("parameters"))))
