"""Calls that a model wrote as text. A call that is only quoted in prose stays text."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Literal

from handrail.core.messages import Reply, ToolCall
from handrail.formats.wire import arguments_text
from handrail.text import exact_json

_THINKING = re.compile(r"\s*<think>.*?(?:</think>\s*|\Z)", re.DOTALL)
_OPENERS = ("```json", "```", "<tool_call>", "[TOOL_CALLS]", "<|python_tag|>")
_WRAPPING = re.compile(rf"(?:\s|</tool_call>|{'|'.join(map(re.escape, _OPENERS))})*")
_ASKED_FORM = re.compile(r'\{\s*"tool_call"')
_KEYS = {"name", "arguments", "parameters", "id", "type"}


def _without_thinking(reply: Reply) -> Reply:
    thinking = _THINKING.match(reply.text)
    return replace(reply, text=reply.text[thinking.end() :]) if thinking else reply


def from_native(reply: Reply, names: Iterable[str]) -> Reply:
    """On a server with native tools: recognise a reply that is nothing but calls of `names`."""
    reply = _without_thinking(reply)
    if reply.calls:
        return reply
    calls: list[ToolCall | None] = []
    rest = _unwrapped(reply.text)
    while rest:
        try:
            value, rest = exact_json.loads_prefix(rest)
        except ValueError:
            return reply
        calls += map(_as_call, value if isinstance(value, list) else [value])
        rest = _unwrapped(rest)
    read = tuple(filter(None, calls))
    if not read or len(read) < len(calls) or not {call.name for call in read}.issubset(names):
        return reply
    return replace(reply, text="", calls=read, opaque=None)


def from_prompted(reply: Reply, names: Iterable[str]) -> Reply:
    """Read the form that the prompt asked for: calls, one straight after another.

    What follows them is dropped: it is the model's guess at the result.
    """
    reply = replace(_without_thinking(reply), calls=(), opaque=None)
    rest, calls = _unwrapped(reply.text), []
    if not _ASKED_FORM.match(rest):
        return from_native(reply, names)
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


class HeldText:
    """Passes streamed text on, but holds back thinking and what may turn out to be a call."""

    def __init__(self, emit: Callable[[str], None]) -> None:
        self._emit = emit
        self._state: Literal["undecided", "thinking", "text", "call"] = "undecided"
        self._held, self._has_thought = "", False

    def add(self, piece: str) -> None:
        if self._state == "text":
            self._emit(piece)
        elif self._state != "call":
            self._held += piece
            self._decide()

    def finish(self, reply: Reply) -> None:
        if self._state != "text" and reply.stop != "malformed":
            self._emit(reply.text)

    def _decide(self) -> None:
        if not self._has_thought and self._held.lstrip().startswith("<think>"):
            self._state, self._has_thought = "thinking", True
        if self._state == "thinking":
            _, closed, after = self._held.partition("</think>")
            if not closed:
                self._held = self._held[-len("</think>") :]  # the mark may come in pieces
                return
            self._state, self._held = "undecided", after
        text = self._held.lstrip() if self._has_thought else self._held
        start = _unwrapped(text)
        if start.startswith(("{", "[{", "[ ", "[\n")):
            self._state = "call"
        elif not any(mark.startswith(start) for mark in (*_OPENERS, "json", "<think>")):
            self._state = "text"
            self._emit(text)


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
