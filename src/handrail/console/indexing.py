"""Keeping the search index nearly up to date, so that no search waits for a backlog."""

import asyncio
import logging

from handrail.core.errors import HandrailError
from handrail.journal import Journal
from handrail.support.threads import in_thread

_PAUSE_SECONDS = 2
_BACKLOG = 128
"""A search indexes fewer runs than this without a wait that anyone would notice."""
_AT_ONCE = 1024
_log = logging.getLogger("handrail")


async def keep_indexed(journal: Journal) -> None:
    while True:
        await asyncio.sleep(_PAUSE_SECONDS)
        try:
            while await in_thread(
                lambda: journal.index_for_search(at_least=_BACKLOG, at_most=_AT_ONCE)
            ):
                pass
        except HandrailError as error:
            _log.error("%s", error)
