"""A run as server-sent events. Stored events carry their number, so a reconnection loses none."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import fields, replace
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from handrail.console.desk import Desk
from handrail.console.driver import Live
from handrail.core import events as e
from handrail.core.errors import HandrailError
from handrail.core.run import Run
from handrail.core.values import Principal
from handrail.views import plain

_TICK, _POLL, _HEARTBEAT = 0.05, 0.2, 10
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


async def follow(
    desk: Desk, request: Request, person: Principal, run: Run, seen: int
) -> AsyncIterator[str]:
    """Stream a run's events until it is done, failed or cancelled, even while it waits."""
    desk.streams[person.id] += 1
    try:
        yield "retry: 1000\n\n"
        reply, written, progress, changed = -1, 0, None, True
        polled = beaten = checked = time.monotonic()
        door = request.app.state.office.door
        between_checks = _POLL if door.takes_tokens else 1  # an application's own check may be slow
        while not desk.driver.is_closing:
            live = desk.driver.live.get(run.id)
            if changed:
                for text in _stored(run, seen):
                    yield text
                seen = max(seen, len(run.events))
                yield _event("run", plain.run_data(run))
            if run.is_over or (run.status == "failed" and not live):
                yield _event("end", {"status": run.status})
                return
            if live and live.text and (live.replies, len(live.text)) != (reply, written):
                written = written if live.replies == reply else 0
                delta = {"text": live.text[written:], "offset": written}
                reply, written = live.replies, len(live.text)
                yield _event("delta", delta)
            if live and live.progress and live.progress != progress:
                yield _event("progress", progress := live.progress)
            await _pause(live)
            if (now := time.monotonic()) - checked >= between_checks:
                if await door.person(request) != person:  # revoked since
                    return
                checked = now
            if now - beaten > _HEARTBEAT:
                beaten = now
                yield ":\n\n"
            changed = False
            if now - polled >= _POLL or (live and live.ended.is_set()):
                newer, polled = await run_in_threadpool(_newer, desk, person, run), now
                run, changed = newer or run, newer is not None
    except (HandrailError, HTTPException):  # erased, or no longer theirs to see
        yield _event("end", {"status": None})
    finally:
        desk.streams[person.id] -= 1


async def _pause(live: Live | None) -> None:
    """Text goes out in ticks, so that a quick model does not flood the client. An end does not."""
    if live is None:
        return await asyncio.sleep(_POLL)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_TICK):
            await live.ended.wait()


def _newer(desk: Desk, person: Principal, run: Run) -> Run | None:
    return None if desk.journal.latest(run) is run else desk.run(person, run.id)


def _stored(run: Run, seen: int) -> Iterator[str]:
    for number, event in enumerate(run.events[seen:], start=seen + 1):
        if isinstance(event, e.ModelReplied):
            event = replace(event, reply=replace(event.reply, opaque=None))
        names = (each.name for each in fields(event) if each.name not in _LEFT_OUT)
        data = {"kind": type(event).__name__} | {name: getattr(event, name) for name in names}
        yield f"id: {number}\n{_event('event', data)}"


def _event(name: str, data: Any) -> str:
    return f"event: {name}\ndata: {plain.as_json(data)}\n\n"
