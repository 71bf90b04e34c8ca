"""One SQLite database, shared safely between threads and processes."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from types import MappingProxyType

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

    dialect = "sqlite"
    types = MappingProxyType(
        {"text": "TEXT", "bytes": "BLOB", "compact": "WITHOUT ROWID", "transient": "TABLE"}
    )
    row_locks = ("",)

    def __init__(self, path: Path | None) -> None:
        super().__init__()
        self.path, self.location = path, str(path or ":memory:")
        self._connection: sqlite3.Connection | None = None
        if path:
            forks.closed_first.add(self)

    def exists(self) -> bool:
        with self._explained("read"):
            return self._connection is not None or (self.path is not None and self.path.exists())

    @contextlib.contextmanager
    def transaction(self, *, write: bool, only: Collection[str] = ()) -> Iterator[Cursor]:
        # Leaving a connection's block commits, or rolls back.
        with self.lock, self._explained("write to" if write else "read"), self._opened() as cursor:
            # A writer takes its lock at once: upgrading a read lock fails instead of waiting.
            cursor.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield cursor

    @contextlib.contextmanager
    def transient(self) -> Iterator[Cursor]:
        with self.lock, self._explained("write to"):
            self._opened().execute("PRAGMA synchronous=NORMAL")
            try:
                with self.transaction(write=True) as cursor:
                    yield cursor
            finally:
                try:
                    self._opened().execute("PRAGMA synchronous=FULL")
                except BaseException:
                    self.close()  # its commits would not be durable
                    raise

    def has_table(self, cursor: Cursor, name: str) -> bool:
        return bool(
            cursor.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchall()
        )

    def scrub(self) -> None:
        """Leave no trace of deleted rows, in free pages or in the write-ahead log."""
        with self.lock, self._explained("scrub"):
            self._opened().execute("VACUUM")
            ((is_busy, *_),) = self._opened().execute("PRAGMA wal_checkpoint(TRUNCATE)")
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

    def _opened(self) -> sqlite3.Connection:
        if self._connection is None:
            with contextlib.ExitStack() as on_failure:
                connection = on_failure.enter_context(contextlib.closing(self._connect()))
                if not upgrades.is_current(self, connection):
                    with connection:
                        connection.execute("BEGIN IMMEDIATE")
                        upgrades.migrate(self, connection)
                on_failure.pop_all()
            self._connection = connection
        return self._connection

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
        except (sqlite3.Error, OSError) as cause:
            code = "_".join(getattr(cause, "sqlite_errorname", "").split("_")[:2])
            remedy = _REMEDIES.get(code, f"Check the path and its permissions, {_ELSEWHERE}")
            reason = getattr(cause, "strerror", None) or cause
            kind = JournalError if isinstance(cause, sqlite3.DataError) else Unavailable
            raise kind(
                f"Cannot {action} the journal {self.location}: {reason}. {remedy}."
            ) from None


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
