"""Stopping work on a run that any process has cancelled."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from handrail.gate.ledger import Ledger


@contextlib.asynccontextmanager
async def dropped_if_cancelled(ledger: Ledger) -> AsyncIterator[None]:
    """A request to the model, or a read, is dropped. An effect is first left to finish."""
    loop, is_open = asyncio.get_running_loop(), True

    def drop() -> None:
        under_way = (x for x in ledger.run.open_calls if x.status in ("started", "delegated"))
        is_harmless = all(call.declaration.effect == "read" for call in under_way)
        if is_open and is_harmless and not dropping.expired():
            dropping.reschedule(0)

    def on_cancel() -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(drop)

    try:
        async with asyncio.timeout(None) as dropping:
            with ledger.journal.watching(ledger.run.id, on_cancel):
                yield
    except TimeoutError:
        if not dropping.expired():
            raise
    finally:
        is_open = False
    if dropping.expired():
        await ledger.refresh()
