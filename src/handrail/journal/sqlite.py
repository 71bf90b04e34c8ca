"""One SQLite database, shared safely between threads and processes."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import cast

import sqlalchemy as sa

from handrail.core.errors import JournalError
from handrail.journal import forks, upgrades
from handrail.journal.database import Cursor, Database, Unavailable

_BUSY_SECONDS = 30
_ELSEWHERE = "or choose another place with --journal, journal= or HANDRAIL_JOURNAL"
_REMEDIES = {
    "SQLITE_FULL": "Free some disk space and try again",
    "SQLITE_IOERR": "The disk may be full. Free some space and try again",
    "SQLITE_BUSY": "Another program holds it locked. Close that program and try again",
    "SQLITE_NOTADB": f"Move that file away, {_ELSEWHERE}",
    "SQLITE_CORRUPT": "Restore it from a backup",
}


class Sqlite(Database):
    """A `path` of None is in memory."""

    is_local = True

    def __init__(self, path: Path | None) -> None:
        super().__init__()
        self.path, self.location = path, str(path or ":memory:")
        self._connection: sa.Connection | None = None
        self._may_wait = True
        self._engine = sa.create_engine(
            "sqlite://", creator=self._connect, poolclass=sa.NullPool, hide_parameters=True
        )
        if path:
            forks.closed_first.add(self)

    def exists(self) -> bool:
        with self._explained("read"):
            return self._connection is not None or (self.path is not None and self.path.exists())

    @contextlib.contextmanager
    def transaction(self, *, write: bool) -> Iterator[sa.Connection]:
        action = "write to" if write else "read"
        with self.lock, self._explained(action), _begun(connection := self._opened(), write):
            yield connection

    @contextlib.contextmanager
    def appending(self, names: Collection[str], may_wait: bool) -> Iterator[Cursor]:
        with self.lock, self._explained("write to"), self.cursor(self._opened(may_wait)) as driver:
            driver.execute("BEGIN IMMEDIATE")  # leaving the block commits, or rolls back
            yield driver

    def cursor(self, connection: sa.Connection) -> sqlite3.Connection:
        return cast(sqlite3.Connection, connection.connection.dbapi_connection)

    def scrub(self) -> None:
        """Leave no trace of deleted rows, in free pages or in the write-ahead log."""
        with self.lock, self._explained("scrub"), (connection := self._opened()).begin():
            connection.exec_driver_sql("VACUUM")
            is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        if is_busy:
            raise JournalError(
                f"Another program is reading {self.path}, so erased content is still in its files. "
                "Close that program, and erase again."
            )

    def close(self) -> None:
        with self.lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def _opened(self, may_wait: bool = True) -> sa.Connection:
        if self._connection is None:
            self._connection, self._may_wait = self._open(), True
        if may_wait != self._may_wait:
            milliseconds = round(1000 * _BUSY_SECONDS * may_wait)
            self.cursor(self._connection).execute(f"PRAGMA busy_timeout={milliseconds}").close()
            self._may_wait = may_wait
        return self._connection

    def _open(self) -> sa.Connection:
        with contextlib.ExitStack() as on_failure:
            connection = on_failure.enter_context(self._engine.connect())
            with _begun(connection, write=False):
                is_current = upgrades.is_current(connection)
            if not is_current:
                with _begun(connection, write=True):
                    upgrades.migrate(connection)
            on_failure.pop_all()
        return connection

    def _connect(self) -> sqlite3.Connection:
        if self.path:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Only when new: closing any descriptor of the file drops this process's locks on it.
            with contextlib.suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
        connection = sqlite3.connect(
            self.path or ":memory:",
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        # A damaged byte then fails its own run's digest, instead of every query that meets it.
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.execute("PRAGMA page_size=2048")  # a commit changes a few bytes in each of many
        _use_wal(connection)
        # A commit must be on the disk before the effect that it announces. macOS needs both.
        connection.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON")
        return connection

    @contextlib.contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error, OSError) as error:
            cause = getattr(error, "orig", error)
            code = "_".join(getattr(cause, "sqlite_errorname", "").split("_")[:2])
            remedy = _REMEDIES.get(code, f"Check the path and its permissions, {_ELSEWHERE}")
            reason = getattr(cause, "strerror", None) or cause
            kind = JournalError if isinstance(cause, sqlite3.DataError) else Unavailable
            raise kind(
                f"Cannot {action} the journal {self.location}: {reason}. {remedy}."
            ) from None


@contextlib.contextmanager
def _begun(connection: sa.Connection, write: bool) -> Iterator[None]:
    with connection.begin():
        # A writer takes its lock at once: upgrading a read lock fails instead of waiting.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
        yield


def _use_wal(connection: sqlite3.Connection) -> None:
    """When processes switch a new file to WAL together, SQLite answers "busy" without waiting."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL").close()
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
