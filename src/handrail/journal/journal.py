"""Reading runs, and appending to them on condition that nobody else has."""

import contextlib
import functools
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs
import sqlalchemy as sa

from handrail.core.errors import NotFoundError, UsageError
from handrail.core.events import Event
from handrail.core.fold import fold, with_delegate
from handrail.core.run import Run, RunStatus
from handrail.core.text import clean
from handrail.journal import chain
from handrail.journal.sqlite import Database
from handrail.journal.tables import events, payloads, runs

Reader = Callable[[Run, tuple[Event, ...]], None]
Around = Callable[[Callable[[], Run]], contextlib.AbstractContextManager[None]]

_log = logging.getLogger("handrail")
_HEAD = sa.select(runs.c.length, runs.c.head).where(runs.c.id == sa.bindparam("run"))
_ADVANCE = runs.update().where(runs.c.id == sa.bindparam("run"))
_ENTRIES = (
    sa.select(
        *events.c["run_id", "seq", "kind"], *payloads.c["salt", "body"], *events.c["digest", "link"]
    )
    .outerjoin(payloads, (payloads.c.run_id == events.c.run_id) & (payloads.c.seq == events.c.seq))
    .where(events.c.run_id == sa.bindparam("run"))
    .order_by(events.c.seq)
)


class Conflict(Exception):
    """Someone else appended first. Read the run again, and decide again."""


class Journal:
    """The record of every run. Safe to share between threads and processes.

    `location` is a path, a `sqlite:///` URL or `":memory:"`. The default is `HANDRAIL_JOURNAL`,
    or else a file in the user's data folder.
    """

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        self._database = Database(_path_of(location or os.environ.get("HANDRAIL_JOURNAL")))
        self._readers: list[Reader] = []
        self._arounds: list[Around] = []

    @property
    def location(self) -> str:
        return str(self._database.path or ":memory:")

    def run(self, run_id: str, length: int | None = None) -> Run:
        """The run as it stands, or after its first `length` events. Its chain is checked."""
        run_id, head, rows = clean(run_id), None, []
        if self._database.exists():
            with self._database.transaction(write=False) as connection:
                head = connection.execute(_HEAD, {"run": run_id}).first()
                rows = list(connection.execute(_ENTRIES, {"run": run_id}))
        if head is None:
            raise NotFoundError(f"There is no run {run_id} in the journal {self.location}.")
        link, read = "", []
        for row in rows:
            read.append(chain.unseal(chain.Entry(*row), link))
            link = row.link
        if (len(read), link) != tuple(head):
            raise chain.altered(run_id, len(read) + 1)
        run = fold(read[:length])
        delegate_ids = (call.delegate_id for call in run.calls if call.delegate_id)
        return functools.reduce(with_delegate, map(self.run, delegate_ids), run)

    def root(self, run: Run) -> Run:
        """The run that the user started, if `run` is that of an agent called as a tool."""
        return self.root(self.run(run.start.parent.run_id)) if run.start.parent else run

    def is_cancelled(self, run_id: str) -> bool:
        with self._database.transaction(write=False) as connection:
            status = connection.scalar(sa.select(runs.c.status).where(runs.c.id == run_id))
        return bool(status == "cancelled")

    def earlier(self, run: Run) -> tuple[Run, ...]:
        """The runs that `run` continues or serves, oldest first, each as it stood at the time."""
        found = []
        while link := run.start.continues or run.start.parent:
            run = self.run(link.run_id, link.events)
            found.append(run)
        return tuple(reversed(found))

    def run_ids(
        self, *, limit: int | None = None, status: RunStatus | None = None, open_calls: bool = False
    ) -> list[str]:
        """Newest first. With `open_calls`, only runs that have a call with no result yet."""
        if not self._database.exists():
            return []
        query = sa.select(runs.c.id).order_by(runs.c.started_at.desc()).limit(limit)
        if status:
            query = query.where(runs.c.status == status)
        if open_calls:
            query = query.where(runs.c.has_open_calls)
        with self._database.transaction(write=False) as connection:
            return list(connection.scalars(query))

    def runs(
        self, *, limit: int | None = None, status: RunStatus | None = None, open_calls: bool = False
    ) -> Iterator[Run]:
        """Newest first. An altered run is logged as an error, and does not hide the others."""
        for run_id in self.run_ids(limit=limit, status=status, open_calls=open_calls):
            try:
                yield self.run(run_id)
            except chain.Altered as error:
                _log.error("%s", error)

    def append(self, run: Run, expected: int) -> None:
        """Store the events of `run` after the first `expected`, if it has exactly those so far.

        They are on the disk when this returns. Raises Conflict.
        """
        with self._database.transaction(write=True) as connection:
            length, link = connection.execute(_HEAD, {"run": run.id}).first() or (0, "")
            if length != expected:
                raise Conflict(f"Run {run.id} has {length} events, not {expected}.")
            entries = []
            for seq, event in enumerate(run.events[expected:], start=expected + 1):
                entry = chain.seal(event, run.id, seq, link)
                entries.append(entry._asdict())
                link = entry.link
            state = {
                "status": run.status,
                "has_open_calls": bool(run.open_calls),
                "length": len(run.events),
                "head": link,
            }
            if expected:
                connection.execute(_ADVANCE, {"run": run.id, **state})
            else:
                started_at = run.start.at.isoformat(timespec="microseconds")
                connection.execute(runs.insert(), {"id": run.id, "started_at": started_at, **state})
            for table in (events, payloads):
                rows = [
                    {column.name: entry[column.name] for column in table.c} for entry in entries
                ]
                connection.execute(table.insert(), rows)
        for reader in self._readers:
            try:
                reader(run, run.events[expected:])
            except Exception:
                _log.exception("A reader of events failed. The run goes on.")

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
        """Release the file. The journal opens it again when it is next used."""
        self._database.close()

    def __repr__(self) -> str:
        return f"Journal({self.location!r})"


def _path_of(location: str | os.PathLike[str] | None) -> Path | None:
    if not location:
        return platformdirs.user_data_path("handrail") / "journal.db"
    text = os.fspath(location)
    if "://" in text:
        scheme, _, rest = text.partition("://")
        if scheme != "sqlite" or "?" in rest or not rest.startswith("/"):
            # The rest of the URL is not repeated: it may hold a password.
            raise UsageError(
                f"Cannot use this {scheme} URL as a journal. "
                'Give a path, sqlite:///PATH or ":memory:".'
            )
        text = rest[1:]
    return None if text == ":memory:" else Path(text).expanduser().absolute()
