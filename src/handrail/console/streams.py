"""Following a run: its updates as values, for each kind of stream to put in its own format."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from handrail.console import limits
from handrail.console.activity import Activity
from handrail.console.desk import Desk
from handrail.console.driver import Live
from handrail.core.errors import HandrailError
from handrail.core.events import Event, Progress
from handrail.core.run import Run, RunStatus
from handrail.core.values import Principal

_TICK, _POLL, _HEARTBEAT = 0.05, 0.2, 10


@dataclass(frozen=True)
class Stored:
    """An event of the journal, whole. Not all of its fields are meant for a client."""

    number: int
    """Its place in the run, from 1."""
    event: Event


@dataclass(frozen=True)
class Changed:
    """The run as it stands. It follows the stored events, at first and after each change."""

    run: Run


@dataclass(frozen=True)
class Text:
    """More of the reply that is being written. Only the stored reply is sure to be whole."""

    text: str
    offset: int
    """How many characters of this reply came before."""

    @property
    def begins_anew(self) -> bool:
        """Whether this begins a reply, so that the earlier pieces are no part of it."""
        return self.offset == 0


@dataclass(frozen=True)
class Heartbeat:
    """Time has passed. Send something, so that a proxy keeps the connection open."""


@dataclass(frozen=True)
class End:
    """The last update of a run that is done, failed or cancelled."""

    status: RunStatus | None
    """None if the run was erased, or the person may not see it any more."""


Update = Stored | Changed | Text | Progress | Heartbeat | End


def follow(
    desk: Desk, request: Request, person: Principal, run: Run, seen: int = 0
) -> AsyncGenerator[Update, None]:
    """Return the updates of `run` after its first `seen` events. They go on while it waits.

    They stop without an `End` when the server stops or the person's access is revoked. Close the
    generator if you leave it early. If the person has too many streams, this raises a 429 at once.
    """
    if desk.streams[person.id] >= limits.STREAMS:
        raise HTTPException(429, f"One person may follow {limits.STREAMS} runs at once.")
    return _updates(desk, request, person, run, seen)


async def _updates(
    desk: Desk, request: Request, person: Principal, run: Run, seen: int
) -> AsyncGenerator[Update, None]:
    desk.streams[person.id] += 1
    try:
        reply, written, progress, changed = "", 0, None, True
        activity = await run_in_threadpool(desk.driver.activity, run)
        polled = beaten = checked = time.monotonic()
        door = request.app.state.office.door
        between_checks = _POLL if door.takes_tokens else 1  # an application's own check may be slow
        while not desk.driver.is_closing:
            live = desk.driver.live.get(run.id)
            if changed:
                for number, event in enumerate(run.events[seen:], start=seen + 1):
                    yield Stored(number, event)
                seen = max(seen, len(run.events))
                yield Changed(run)
            if run.is_over or (run.status == "failed" and not live):
                yield End(run.status)
                return
            activity = live.activity if live and live.held else activity
            if activity and (text := activity.text_after(run)):
                offset = written if activity.reply == reply else 0
                reply, written = activity.reply, len(text)
                if written > offset:
                    yield Text(text[offset:], offset)
            if activity and activity.progress and activity.progress != progress:
                yield (progress := activity.progress)
            await _pause(live)
            if (now := time.monotonic()) - checked >= between_checks:
                if await door.person(request) != person:  # revoked since
                    return
                checked = now
            if now - beaten > _HEARTBEAT:
                beaten = now
                yield Heartbeat()
            changed = False
            if now - polled >= _POLL or (live and live.ended.is_set()):
                latest, activity = await run_in_threadpool(_poll, desk, person, run)
                run, changed, polled = latest, latest is not run, now
    except (HandrailError, HTTPException):  # erased, or no longer theirs to see
        yield End(None)
    finally:
        desk.streams[person.id] -= 1


async def _pause(live: Live | None) -> None:
    """Text goes out in ticks, so that a quick model does not flood the client. An end does not."""
    if live is None:
        return await asyncio.sleep(_POLL)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_TICK):
            await live.ended.wait()


def _poll(desk: Desk, person: Principal, run: Run) -> tuple[Run, Activity | None]:
    latest = run if desk.journal.latest(run) is run else desk.run(person, run.id)
    return latest, desk.driver.activity(latest)
