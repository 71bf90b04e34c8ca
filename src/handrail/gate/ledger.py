"""One run, kept in step with the journal while others write to it too."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from types import CoroutineType
from typing import Any, Self, TypeVar, overload

from msgspec.structs import replace

from handrail.core.events import Event, RunStarted, Update
from handrail.core.fold import advanced, fold, with_events
from handrail.core.run import Run
from handrail.journal import Conflict, Journal
from handrail.journal.spending import Balance
from handrail.policy.default import Verdict
from handrail.support.threads import blocking, completion, to_completion
from handrail.tools.context import EarlierCall

T = TypeVar("T")
Emit = Callable[[Update], None]


def now() -> datetime:
    return datetime.now(UTC)


@dataclass
class Draft:
    """A run with events that are not yet committed."""

    run: Run
    """The state after the added events. Its `events` are still only the committed ones."""
    now: datetime = field(default_factory=now)
    thread_owner: object = field(default_factory=object)
    balances: list[Balance] = field(default_factory=list)
    """The totals of the budgets that the events rely on."""
    added: list[Event] = field(default_factory=list)
    allowed: dict[str, Verdict] = field(default_factory=dict)
    """The calls that were judged in this draft, and so need not be judged again to start in it."""
    hung: set[str] = field(default_factory=set)
    """The fingerprints of users' functions that gave no answer in time."""

    def add(self, event: Event) -> None:
        self.run = advanced(self.run, event)
        self.added.append(event)

    def whole(self) -> Run:
        return with_events(self.run, self.added) if self.added else self.run


class Ledger:
    def __init__(self, journal: Journal, run: Run, emit: Emit = lambda _: None) -> None:
        self.journal, self.run = journal, run
        self.emit = emit
        """It is told of each event once that is committed, and of progress from any thread."""
        self.thread_owner = object()
        """Users' code for this run gets threads that never serve another run."""
        self.known_calls: dict[str, EarlierCall] = {}
        """The calls that rules have read, so that each session need not read them again."""
        self._lock = asyncio.Lock()

    @classmethod
    async def begin(cls, journal: Journal, start: RunStarted, emit: Emit = lambda _: None) -> Self:
        """Record a new run. Raises Conflict if there is a run with its id."""
        ledger = cls(journal, replace(run := fold([start]), events=()), emit)
        await ledger._append(run, [])
        return ledger

    @overload
    async def commit(self, decide: Callable[[Draft], Coroutine[Any, Any, T]]) -> T: ...
    @overload
    async def commit(self, decide: Callable[[Draft], T]) -> T: ...
    async def commit(self, decide: Callable[[Draft], Any]) -> Any:
        """Commit the events that `decide` adds to a draft, all or nothing.

        If someone else wrote first, `decide` is called again on what they wrote. So whatever it
        checks still holds when its events land.
        """
        async with self._lock:
            while True:
                made = decide(draft := self.draft())
                result = await made if isinstance(made, CoroutineType) else made
                try:
                    await self._append(draft.whole(), draft.balances)
                except Conflict:
                    self._move_to(await to_completion(partial(self.journal.run, self.run.id)))
                else:
                    return result

    def draft(self) -> Draft:
        return Draft(self.run, now(), self.thread_owner)

    def commit_blocking(self, decide: Callable[[Draft], T]) -> T:
        """The same for a caller that is not async, and has this ledger to itself."""
        return blocking(self.commit(decide))

    async def refresh(self) -> None:
        """Take in what others have written."""
        async with self._lock:
            self._move_to(await to_completion(partial(self.journal.latest, self.run)))

    async def _append(self, run: Run, balances: list[Balance]) -> None:
        if not (added := run.events[len(self.run.events) :]):
            return self._move_to(run)
        landing = self.journal.submit(run, len(self.run.events), balances)
        try:
            await completion(landing)
        finally:  # it may have landed although this task was cancelled
            if landing.done() and not landing.exception():
                self._move_to(run)
                if self.journal.has_readers:
                    announce = partial(self.journal.announce, run, added)
                    await to_completion(announce, self.thread_owner)

    def _move_to(self, run: Run) -> None:
        known, self.run = len(self.run.events), run
        for event in run.events[known:]:
            self.emit(event)
