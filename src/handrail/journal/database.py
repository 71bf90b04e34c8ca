"""What the journal needs of a database."""

import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, Protocol

import sqlalchemy as sa

from handrail.core.errors import JournalError


class Unavailable(JournalError):
    """The database is at fault, and not what it was given."""


class Disconnected(Unavailable):
    """The server cannot be reached. A commit that was under way may have landed."""


class Cursor(Protocol):
    """The driver's own, with `?` for each value. SQLAlchemy would triple an append's cost."""

    def execute(self, statement: str, values: Sequence[Any], /) -> Any: ...


class Database(ABC):
    """Opens on first use, and raises JournalError for whatever goes wrong."""

    location: str
    """It holds no password."""
    was_reached = False
    """It has been opened once, so its address is right."""
    is_local = False
    """It can be written to with no network in between, and without waiting for a lock."""

    row_locks: Sequence[str] = ("",)
    """The clauses to try in turn, so that a SELECT gets a row that no other writer holds."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        """Held by whoever appends, and across a fork."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def transaction(self, *, write: bool) -> contextlib.AbstractContextManager[sa.Connection]:
        """A reader sees one moment throughout. A writer is the only one."""

    @abstractmethod
    def appending(
        self, names: Collection[str], may_wait: bool
    ) -> contextlib.AbstractContextManager[Cursor]:
        """A transaction that is the only writer of the runs and accounts of these names."""

    @abstractmethod
    def cursor(self, connection: sa.Connection) -> Cursor:
        """For use within the transaction of `connection`."""

    @abstractmethod
    def scrub(self) -> None:
        """Get rid of what deleted rows have left behind."""

    @abstractmethod
    def close(self) -> None: ...
