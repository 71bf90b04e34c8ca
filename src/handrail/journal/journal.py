"""Reading runs, and appending to them on condition that nobody else has."""

import contextlib
import functools
import itertools
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Unpack

import sqlalchemy as sa

from handrail.core.errors import NotFoundError, UsageError
from handrail.core.events import Event
from handrail.core.fold import fold, with_delegate
from handrail.core.run import Run, RunStatus
from handrail.core.values import Principal
from handrail.journal import (
    appending,
    chain,
    copying,
    erasure,
    index,
    integrity,
    spending,
    store,
    writing,
)
from handrail.journal.cancellations import Cancellations
from handrail.journal.locations import database_at
from handrail.journal.tables import moment, runs
from handrail.journal.tokens import Tokens
from handrail.text.strings import clean
from handrail.views.audit import Filter, Record, records

Reader = Callable[[Run, tuple[Event, ...]], None]
Around = Callable[[Callable[[], Run]], contextlib.AbstractContextManager[None]]

_SHORTEST_KEY = 16
_log = logging.getLogger("handrail")


class Journal:
    """The record of every run. Safe to share between threads and processes.

    `location` is a path, a `sqlite:///` or `postgresql://` URL, or `":memory:"`. The default is
    `HANDRAIL_JOURNAL`, or else a file in the user's data folder.

    With a `key`, or `HANDRAIL_JOURNAL_KEY`, each run is signed, and one that is not is refused.
    """

    def __init__(
        self, location: str | os.PathLike[str] | None = None, *, key: str | None = None
    ) -> None:
        self._database = database_at(location or os.environ.get("HANDRAIL_JOURNAL"))
        key = (key or os.environ.get("HANDRAIL_JOURNAL_KEY", "")).strip()
        if 0 < len(key) < _SHORTEST_KEY:
            raise UsageError(f"The journal's key must have at least {_SHORTEST_KEY} characters.")
        self._key = key.encode() or None
        self.tokens = Tokens(self._database, self._key)
        self._writer = appending.Writer(self._database, self._key)
        self._cancellations = Cancellations(self._database)
        self._readers: list[Reader] = []
        self._arounds: list[Around] = []

    @property
    def location(self) -> str:
        return self._database.location

    @property
    def is_signed(self) -> bool:
        return self._key is not None

    @property
    def has_readers(self) -> bool:
        return bool(self._readers)

    def run(self, run_id: str, length: int | None = None) -> Run:
        """The run as it stands, or after its first `length` events. Its chain is checked."""
        run_id, stored = clean(run_id), None
        if self._database.exists():
            with self._database.transaction(write=False) as connection:
                stored = store.load(connection, run_id)
        if stored is None:
            raise NotFoundError(f"There is no run {run_id} in the journal {self.location}.")
        run = fold(stored.checked(self._key)[:length])
        delegate_ids = (call.delegate_id for call in run.calls if call.delegate_id)
        return functools.reduce(with_delegate, map(self.run, delegate_ids), run)

    def root(self, run: Run) -> Run:
        """The run that the user started, if `run` is that of an agent called as a tool."""
        return self.root(self.run(run.start.parent.run_id)) if run.start.parent else run

    def length(self, run_id: str) -> int:
        """How many events it has, unchecked: a cheap way to learn that there are new ones."""
        with self._database.transaction(write=False) as connection:
            return connection.scalar(sa.select(runs.c.length).where(runs.c.id == run_id)) or 0

    def watching(
        self, run_id: str, on_cancel: Callable[[], None]
    ) -> contextlib.AbstractContextManager[None]:
        """Meanwhile, another thread calls `on_cancel` soon after any process cancels the run."""
        return self._cancellations.watching(run_id, on_cancel)

    def earlier(self, run: Run) -> tuple[Run, ...]:
        """The runs that `run` continues or serves, oldest first, each as it stood at the time."""
        found = []
        while link := run.start.continues or run.start.parent:
            try:
                run = self.run(link.run_id, link.events)
            except store.Erased as erased:
                run = erasure.stand_in(link.run_id, erased.event)
            found.append(run)
        return tuple(reversed(found))

    def run_ids(self, *, limit: int | None = None, **wanted: Unpack[index.Search]) -> list[str]:
        """Newest first."""
        return self._ids(index.matching(wanted).limit(limit))

    def pending_run_ids(self, now: datetime, person: Principal) -> list[str]:
        """Those that may have a call for `person` to decide on, the longest waiting first."""
        with self._database.transaction(write=False) as connection:
            return index.with_pending_calls(connection, now, person)

    def served_run_ids(self, agent: str, now: datetime) -> list[str]:
        """Those that were left to a server of `agent`, and that may be able to go on."""
        return self._ids(index.left_to(agent, now))

    def usage(self, agent: str, tool: str, days: Sequence[date]) -> list[index.Day]:
        with self._database.transaction(write=False) as connection:
            return index.usage(connection, agent, tool, days)

    def runs(
        self,
        *,
        limit: int | None = None,
        status: RunStatus | None = None,
        open_calls: bool = False,
        **wanted: Unpack[Filter],
    ) -> Iterator[Run]:
        """Newest first. An altered run is logged as an error, and does not hide the others."""
        of_calls = Filter(tool=wanted.pop("tool", None), outcome=wanted.pop("outcome", None))
        of_runs: dict[str, Any] = {**wanted, **of_calls}
        found = self._readable(self.run_ids(status=status, open_calls=open_calls, **of_runs))
        if any(of_calls.values()):
            found = (run for run in found if any(records(run, of_calls)))
        return itertools.islice(found, limit)

    def audit(self, **wanted: Unpack[Filter]) -> Iterator[Record]:
        """One record for each call, oldest run first. Raises at an altered run."""
        if unknown := wanted.keys() - Filter.__annotations__.keys():
            raise TypeError(f"There is no filter {', '.join(unknown)}.")
        if since := wanted.get("since"):
            moment(since)
        # A run may begin long before its calls, so `since` cannot narrow the runs.
        for run_id in reversed(
            self.run_ids(principal=wanted.get("principal"), until=wanted.get("until"))
        ):
            yield from records(self.run(run_id), wanted)

    def spent(self, account: str, since: datetime | None) -> Decimal:
        with self._database.transaction(write=False) as connection:
            return spending.total(self._database.cursor(connection), account, since)

    def heads(self) -> dict[str, Any]:
        """Each run's length and last link, as JSON data. Keep them elsewhere, for `verify`."""
        return integrity.heads(self._database)

    def verify(self, heads: integrity.Heads | None = None) -> integrity.Verification:
        return integrity.verify(self._database, self._key, {} if heads is None else heads)

    def adopt(self) -> int:
        """Sign the runs that have no signature, trusting them as they stand. Returns how many."""
        return integrity.adopt(self._database, self._key)

    def copy_to(self, target: "Journal") -> int:
        """Copy all into an empty journal, and return the number of runs.

        Those that are unfinished can then go on only there, so that no call starts in both.
        """
        return copying.copy(self._database, target._database)

    def erase(
        self,
        *,
        by: str,
        run_id: str | None = None,
        principal: str | None = None,
        before: datetime | None = None,
        unfinished: bool = False,
    ) -> erasure.Erasure:
        """Erase for good one run, or a principal's, or those with no event since `before`.

        A run that can still go on is kept, unless it is the `run_id` or `unfinished` is true.
        """
        # An empty value, as from an unset variable, must not widen the choice.
        if (
            "" in (run_id, principal)
            or not (run_id or principal or before)
            or (run_id and (principal or before))
        ):
            raise UsageError("Say what to erase: one run, or else a principal, an age or both.")
        if run_id:
            with contextlib.suppress(store.Erased, chain.Altered):
                self.run(run_id)
        chosen = [run_id] if run_id else self.run_ids(principal=principal, until=before)
        unfinished = unfinished or bool(run_id)
        return erasure.erase(self._database, self._key, chosen, clean(by), before, unfinished)

    def check_may_append(self, run_id: str) -> None:
        """Raises JournalError if the run needs a key, or has gone to another journal."""
        with self._database.transaction(write=False) as connection:
            store.check_may_append(store.head_of(connection, run_id), self._key)

    def append(self, run: Run, expected: int, balances: Sequence[spending.Balance] = ()) -> None:
        """Store the events of `run` after the first `expected`, if it has exactly those so far.

        They are on the disk when this returns. Raises Conflict, also if a balance has changed.
        """
        self._writer.append(append := writing.Append(run, expected, balances))
        for reader in self._readers:
            try:
                reader(run, append.added)
            except Exception:
                _log.exception("A reader of events failed. The run goes on.")

    def append_soon(
        self, run: Run, expected: int, then: Callable[[Exception | None], None]
    ) -> None:
        """The same without waiting, for a journal with no readers, which might hold up the others.

        `then` is called from any thread, with the error if there is one.
        """
        self._writer.append_soon(writing.Append(run, expected, ()), then)

    def subscribe(self, reader: Reader, around: Around | None = None) -> None:
        """Call `reader(run, new_events)` after each commit made through this object.

        It is called in the writer's thread, so keep it quick. It cannot change the run.
        `around(latest)` is entered while an agent works on a run, which `latest()` gives.
        """
        self._readers.append(reader)
        self._arounds += [around] if around else []

    @contextlib.contextmanager
    def working_on(self, latest: Callable[[], Run]) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for around in self._arounds:
                stack.enter_context(around(latest))
            yield

    def exists(self) -> bool:
        return self._database.exists()

    def close(self) -> None:
        """Release the database. The journal opens it again when it is next used."""
        self._database.close()

    def _ids(self, query: sa.Executable) -> list[str]:
        if not self._database.exists():
            return []
        with self._database.transaction(write=False) as connection:
            return list(connection.scalars(query))

    def _readable(self, run_ids: list[str]) -> Iterator[Run]:
        for run_id in run_ids:
            try:
                yield self.run(run_id)
            except (chain.Altered, NotFoundError) as error:
                _log.error("%s", error)

    def __repr__(self) -> str:
        return f"Journal({self.location!r})"
