"""One run, kept in step with the journal while others write to it too."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeVar

from handrail.core.events import Event, Update
from handrail.core.fold import fold
from handrail.core.run import Run
from handrail.journal import Conflict, Journal
from handrail.journal.spending import Balance
from handrail.threads import to_completion

T = TypeVar("T")


def now() -> datetime:
    return datetime.now(UTC)


@dataclass
class Draft:
    """A run with events that are not yet committed."""

    run: Run
    now: datetime = field(default_factory=now)
    balances: list[Balance] = field(default_factory=list)
    """Budget totals that the events rely on."""

    def add(self, event: Event) -> None:
        self.run = fold([event], self.run)


class Ledger:
    def __init__(
        self, journal: Journal, run: Run, emit: Callable[[Update], None] = lambda _: None
    ) -> None:
        self.journal = journal
        self.run = run
        self.emit = emit
        """Hears of each event once it is committed, from any thread."""
        self._lock = threading.Lock()

    def record(self, change: Callable[[Draft], T]) -> T:
        """Commit what `change` adds, all or nothing.

        If someone else wrote first, `change` runs again on what they wrote. So whatever it
        checks still holds when its events land, and it must do nothing but add them.
        """
        with self._lock:
            while True:
                draft = Draft(self.run)
                result = change(draft)
                try:
                    if len(draft.run.events) > len(self.run.events):
                        self.journal.append(draft.run, len(self.run.events), draft.balances)
                except Conflict:
                    self._move_to(self.journal.run(self.run.id))
                else:
                    self._move_to(draft.run)
                    return result

    async def arecord(self, change: Callable[[Draft], T]) -> T:
        return await to_completion(lambda: self.record(change))

    def refresh(self) -> None:
        with self._lock:
            self._move_to(self.journal.run(self.run.id))

    def _move_to(self, run: Run) -> None:
        known, self.run = len(self.run.events), run
        for event in run.events[known:]:
            self.emit(event)
