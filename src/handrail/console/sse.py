"""A run as server-sent events. Stored events carry their number, so a reconnection loses none."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import fields, replace
from typing import Any

from handrail.console import streams
from handrail.core import events as e
from handrail.views import plain

_LEFT_OUT = (
    "traceback",
    "lease",
    "attachments",
    "whole",
    "origin",
    "history",
    "whole_texts",
    "sent",
)


async def formatted(updates: AsyncGenerator[streams.Update, None]) -> AsyncIterator[str]:
    async with contextlib.aclosing(updates):
        yield "retry: 1000\n\n"
        async for update in updates:
            yield _format(update)


def _format(update: streams.Update) -> str:
    match update:
        case streams.Stored(number, event):
            return f"id: {number}\n{_event('event', _shown(event))}"
        case streams.Changed(run):
            return _event("run", plain.run_data(run))
        case streams.Text(text, offset):
            return _event("delta", {"text": text, "offset": offset})
        case e.Progress():
            return _event("progress", update)
        case streams.Heartbeat():
            return ":\n\n"
        case streams.End(status):
            return _event("end", {"status": status})


def _shown(event: e.Event) -> dict[str, Any]:
    if isinstance(event, e.ModelReplied):
        event = replace(event, reply=replace(event.reply, opaque=None))
    names = (each.name for each in fields(event) if each.name not in _LEFT_OUT)
    return {"kind": type(event).__name__} | {name: getattr(event, name) for name in names}


def _event(name: str, data: Any) -> str:
    return f"event: {name}\ndata: {plain.as_json(data)}\n\n"
