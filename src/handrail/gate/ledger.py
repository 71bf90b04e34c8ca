"""One run, kept in step with the journal while others write to it too."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self, TypeVar

from handrail.core.copies import changed
from handrail.core.errors import HandrailError
from handrail.core.events import Event, RunStarted, Update
from handrail.core.fold import advanced, fold, with_events
from handrail.core.run import Run
from handrail.journal import Conflict, Journal
from handrail.journal.database import Unavailable
from handrail.journal.spending import Balance
from handrail.policy.default import Verdict
from handrail.support.threads import Promise, to_completion

T = TypeVar("T")
_RETRY_SECONDS = 0.25
_log = logging.getLogger("handrail")


def now() -> datetime:
    return datetime.now(UTC)


@dataclass
class Draft:
    """A run with events that are not yet committed."""

    run: Run
    """Its `events` are still only those that have been committed."""
    now: datetime = field(default_factory=now)
    balances: list[Balance] = field(default_factory=list)
    """Budget totals that the events rely on."""
    added: list[Event] = field(default_factory=list)
    allowed: dict[str, Verdict] = field(default_factory=dict)
    """The calls that have been judged in this very draft, and may start in it as they are."""

    def add(self, event: Event) -> None:
        self.run = advanced(self.run, event)
        self.added.append(event)

    def whole(self) -> Run:
        return with_events(self.run, self.added) if self.added else self.run


class Ledger:
    def __init__(
        self, journal: Journal, run: Run, emit: Callable[[Update], None] = lambda _: None
    ) -> None:
        self.journal = journal
        self.run = run
        self.emit = emit
        """Hears of each event once it is committed, from any thread."""
        self._lock = threading.Lock()

    @classmethod
    async def begin(
        cls, journal: Journal, start: RunStarted, emit: Callable[[Update], None]
    ) -> Self:
        ledger = cls(journal, changed(fold([start]), events=()), emit)
        await ledger.arecord(lambda draft: draft.added.append(start), is_quick=True)
        return ledger

    def record(self, change: Callable[[Draft], T]) -> T:
        """Commit what `change` adds, all or nothing.

        If someone else wrote first, `change` runs again on what they wrote. So whatever it
        checks still holds when its events land, and it must do nothing but add them.
        """
        with self._lock:
            while True:
                draft = Draft(self.run)
                result, run = change(draft), draft.whole()
                try:
                    if draft.added:
                        self.journal.append(run, len(self.run.events), draft.balances)
                except Conflict:
                    self._move_to(self.journal.run(self.run.id))
                else:
                    self._move_to(run)
                    return result

    def record_in_the_end(self, change: Callable[[Draft], None]) -> None:
        """Try for as long as the journal is unavailable."""
        while True:
            time.sleep(_RETRY_SECONDS)
            try:
                return self.record(change)
            except Unavailable:
                continue
            except HandrailError as error:  # such as a run that was erased or copied elsewhere
                return _log.error("%s", error)

    async def arecord(self, change: Callable[[Draft], T], *, is_quick: bool = False) -> T:
        """A change that `is_quick` reads no budget and waits for nothing, so it needs no thread."""
        if is_quick and not self.journal.has_readers and self._lock.acquire(blocking=False):
            with contextlib.suppress(Conflict):
                return await self._try_once(change).to_completion()
        return await to_completion(lambda: self.record(change), self.run.id)

    def refresh(self) -> None:
        with self._lock:
            self._move_to(self.journal.run(self.run.id))

    def _try_once(self, change: Callable[[Draft], T]) -> Promise[T]:
        """Takes over the lock, and frees it whatever becomes of the event loop."""

        def end(error: Exception | None) -> None:
            if error is None:
                self._move_to(run)
            self._lock.release()
            promise.keep(result, error)

        promise: Promise[T] = Promise()
        try:
            draft = Draft(self.run)
            result, run = change(draft), draft.whole()
            if draft.added:
                self.journal.append_soon(run, len(self.run.events), end)
                return promise
        except BaseException:
            self._lock.release()
            raise
        end(None)
        return promise

    def _move_to(self, run: Run) -> None:
        known, self.run = len(self.run.events), run
        for event in run.events[known:]:
            self.emit(event)
