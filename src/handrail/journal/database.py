"""What the journal needs of a database."""

import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Protocol

from handrail.core.errors import JournalError

Row = tuple[Any, ...]


class Unavailable(JournalError):
    """The database is at fault, and not the data that it was given."""


class Disconnected(Unavailable):
    """The server cannot be reached. A commit that was under way may have landed."""


class Cursor(Protocol):
    """Runs SQL that both databases take, with `?` for each value."""

    def execute(self, statement: str, values: Sequence[Any] = (), /) -> Any: ...


class Database(ABC):
    """It opens on first use, and raises JournalError for whatever goes wrong."""

    dialect: ClassVar[str]
    types: ClassVar[Mapping[str, str]]
    """Its own words for the placeholders in the tables' definitions."""
    row_locks: ClassVar[Sequence[str]]
    """The clauses to try in turn, so that a SELECT gets a row that no other writer holds."""
    location: str
    """Its path or URL, without any password."""
    was_reached = False
    """It has been opened once, so its address is right."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        """Held by the thread that appends, and across a fork."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def transaction(
        self, *, write: bool, only: Collection[str] = ()
    ) -> contextlib.AbstractContextManager[Cursor]:
        """A reader sees one moment throughout. A writer excludes all other writers.

        A writer that names the `only` runs and accounts that it changes need exclude no others.
        """

    @abstractmethod
    def transient(self) -> contextlib.AbstractContextManager[Cursor]:
        """A write that does not wait for the disk, and excludes no other writer unless it must."""

    @abstractmethod
    def has_table(self, cursor: Cursor, name: str) -> bool: ...

    def stream(self, cursor: Cursor, query: str) -> Iterable[Row]:
        """The rows of a query that may be too many to hold at once."""
        rows: Iterable[Row] = cursor.execute(query)
        return rows

    @abstractmethod
    def scrub(self) -> None:
        """Get rid of what deleted rows have left behind."""

    @abstractmethod
    def close(self) -> None: ...


def marks(values: Collection[Any]) -> str:
    """A `?` for each value, or NULL if there are none, since `IN ()` is not SQL."""
    return ",".join("?" * len(values)) or "NULL"


def first_column(rows: Iterable[Row]) -> list[Any]:
    return [row[0] for row in rows]
