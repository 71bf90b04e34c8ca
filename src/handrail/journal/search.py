"""The full-text index of runs: FTS5 on SQLite, and a GIN index on PostgreSQL.

A commit only leaves its run marked as not indexed. The index catches up before each search, so
it costs a run nothing, and a journal that is never searched does not even have its tables.
"""

import contextlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from handrail.journal import store
from handrail.journal.database import Cursor, Database, Row, first_column, marks
from handrail.journal.scope import Scope
from handrail.text import terms
from handrail.text.words import folded

_MOST_WORDS = 12
_TEXT_CHARACTERS = 100_000
_RUN_BYTES = 500_000  # PostgreSQL takes up to 1 MB, with its own overhead
_RUNS_AT_ONCE = 128

# Only what the person who asked can read on the run's page: a search must tell them no more.
# That leaves out tracebacks, instructions, and replies that were not given as the answer.
_ENDED = ("result", "whole", "by", "notice")
_FIELDS = {
    "RunStarted": ("run_id", "prompt", "untrusted"),
    "RunFinished": ("text",),
    "RunFailed": ("error",),
    "RunCancelled": ("by",),
    "CallsSubmitted": ("prompt", "untrusted"),
    "CallRequested": ("name", "arguments"),
    "CallValidated": ("arguments",),
    "CallEdited": ("by", "arguments"),
    "CallSigned": ("by", "note"),
    "CallApproved": ("by", "note"),
    "CallRefused": ("by", "result"),
    "CallDeferred": ("reference",),
    "CallSucceeded": _ENDED,
    "CallFailed": _ENDED,
    "CallLost": ("reason",),
    "GrantRevoked": ("by",),
    "RetryOrdered": ("by", "note"),
    "LateOutcome": ("detail",),
}
_CALL_NUMBER = re.compile(r"(?<=[0-9a-f]{16})-\d+\b")

# The filters' columns are repeated in the index, so that counting 100,000 hits needs no join.
_REPEATED = ("id", "started_at", "tenant", "principal", "status", "outcomes")
_COLUMNS = ", ".join(f"{name} {{text}}" for name in (*_REPEATED, "person")) + ", UNIQUE (id)"
_ADD = f"INSERT INTO handrail_search ({', '.join(_REPEATED)}, person"
_NUMBER = "(SELECT number FROM handrail_search WHERE id = ?)"
FORGET_MARKS = "UPDATE handrail_runs SET is_indexed = 0 WHERE is_indexed != 0"


class _Sql(ABC):
    """What differs between the databases."""

    create: Sequence[str]
    scrub: str
    """Deleting a row leaves its terms in the index until this is run."""
    read: str
    every_run = "handrail_search run"

    @abstractmethod
    def add(self, cursor: Cursor, row: Row, found: str) -> None: ...

    def remove(self, cursor: Cursor, run_ids: Sequence[str]) -> None:
        cursor.execute(f"DELETE FROM handrail_search WHERE id IN ({marks(run_ids)})", run_ids)

    @abstractmethod
    def matching(self, cursor: Cursor, wanted: Sequence[terms.Term]) -> tuple[str, str]:
        """A table named `run` of the runs that have each term, and the value for its `?`."""


class _Sqlite(_Sql):
    create = (
        f"CREATE TABLE handrail_search (number INTEGER PRIMARY KEY, {_COLUMNS})",
        """CREATE VIRTUAL TABLE handrail_terms
        USING fts5 (terms, detail = none, columnsize = 0, tokenize = "ascii tokenchars '.'")""",
        "CREATE VIRTUAL TABLE handrail_vocabulary USING fts5vocab (handrail_terms, instance)",
    )
    scrub = "INSERT INTO handrail_terms (handrail_terms) VALUES ('optimize')"
    read = "(SELECT terms FROM handrail_terms WHERE rowid = number)"
    # Newest first, roughly, so that sorting a page discards most rows at once.
    every_run = "(SELECT * FROM handrail_search ORDER BY number DESC LIMIT -1) run"

    def add(self, cursor: Cursor, row: Row, found: str) -> None:
        number = cursor.execute(f"{_ADD}) VALUES ({marks(row)})", row).lastrowid
        cursor.execute("INSERT INTO handrail_terms (rowid, terms) VALUES (?, ?)", (number, found))

    def remove(self, cursor: Cursor, run_ids: Sequence[str]) -> None:
        for run_id in run_ids:
            cursor.execute(f"DELETE FROM handrail_terms WHERE rowid = {_NUMBER}", (run_id,))
        super().remove(cursor, run_ids)

    def matching(self, cursor: Cursor, wanted: Sequence[terms.Term]) -> tuple[str, str]:
        hits = "SELECT rowid hit FROM handrail_terms(?) ORDER BY rowid DESC LIMIT -1"
        query = " ".join(f'"{each.text}"{"*" * self._begins(cursor, each)}' for each in wanted)
        return f"({hits}) CROSS JOIN handrail_search run ON number = hit", query

    def _begins(self, cursor: Cursor, term: terms.Term) -> bool:
        """Whether it begins a longer term. If not, it is much quicker to look it up whole."""
        query = "SELECT 1 FROM handrail_vocabulary WHERE term >= ? AND term <= ? LIMIT 1"
        longer = f"{term.text}.", f"{term.text}\U0010ffff"
        return term.is_prefix and bool(cursor.execute(query, longer).fetchall())


class _Postgres(_Sql):
    create = (
        f"CREATE TABLE handrail_search (terms tsvector, {_COLUMNS})",
        "ALTER TABLE handrail_search ALTER terms SET STATISTICS 0",  # they would outlive an erasure
        "CREATE INDEX ix_handrail_search ON handrail_search USING gin (terms)",
    )
    scrub = "REINDEX INDEX ix_handrail_search"
    read = "array_to_string(tsvector_to_array(terms), ' ')"

    def add(self, cursor: Cursor, row: Row, found: str) -> None:
        values = f"{marks(row)}, array_to_tsvector(string_to_array(?, ' '))"
        cursor.execute(f"{_ADD}, terms) VALUES ({values})", (*row, found))

    def matching(self, cursor: Cursor, wanted: Sequence[terms.Term]) -> tuple[str, str]:
        cursor.execute("SET LOCAL enable_seqscan = off")  # a scan would unpack every run's terms
        query = " & ".join(f"'{each.text}'{':*' * each.is_prefix}" for each in wanted)
        return "(SELECT * FROM handrail_search WHERE terms @@ ?::tsquery) run", query


_SQL = {"sqlite": _Sqlite(), "postgresql": _Postgres()}


@dataclass(frozen=True)
class SearchIndex:
    database: Database

    @property
    def _sql(self) -> _Sql:
        return _SQL[self.database.dialect]

    def exists(self, cursor: Cursor) -> bool:
        return self.database.has_table(cursor, "handrail_search")

    def source(self, cursor: Cursor, text: str) -> Row:
        """A table named `run` of the runs that have each word of `text`, and then its values."""
        wanted = terms.sought(_CALL_NUMBER.sub("", text))  # an error's reference is a call's id
        if len(wanted) > _MOST_WORDS:  # keep the longest, which are the likeliest to be rare
            wanted = sorted(wanted, key=lambda term: -len(term.text))[:_MOST_WORDS]
        if wanted:
            return self._sql.matching(cursor, wanted)
        return ("(SELECT * FROM handrail_search LIMIT 0) run" if text else self._sql.every_run,)

    def catch_up(self, scope: Scope, at_least: int = 0, at_most: int | None = None) -> int:
        """Index the runs that have changed, if there are `at_least` so many. Returns how many."""
        with self.database.transaction(write=False) as cursor:
            exists, run_ids = self.exists(cursor), _behind(cursor, scope, at_most)
        if len(run_ids) < at_least:
            return 0
        if not exists:
            with self.database.transaction(write=True) as cursor:
                self._create(cursor)
                run_ids = _behind(cursor, scope, at_most)
        for some in _batches(run_ids):
            with self.database.transaction(write=False) as cursor:
                stored = store.load_many(cursor, some)
            found = [(each.head, _terms_of(each)) for each in stored]  # while writers go on
            with self.database.transaction(write=True, only=some) as cursor:
                self._store(cursor, found)
        return len(run_ids)

    def build(self, cursor: Cursor) -> None:
        """Index every run inside the caller's transaction."""
        self._create(cursor)
        for some in _batches(_behind(cursor, Scope(), None)):
            self._store(cursor, [(x.head, _terms_of(x)) for x in store.load_many(cursor, some)])

    def forget(self, cursor: Cursor, run_ids: Sequence[str]) -> None:
        if self.exists(cursor):
            self._sql.remove(cursor, run_ids)

    def scrub(self, cursor: Cursor) -> None:
        if self.exists(cursor):
            cursor.execute(self._sql.scrub)

    def entry(self, cursor: Cursor, run_id: str) -> Row | None:
        """What the index holds of a run, for `is_intact`. None if there is no index."""
        if not self.exists(cursor):
            return None
        columns = ", ".join([*_REPEATED, "person", self._sql.read])
        rows = cursor.execute(f"SELECT {columns} FROM handrail_search WHERE id = ?", (run_id,))
        return tuple(rows.fetchone() or ())

    def _create(self, cursor: Cursor) -> None:
        if not self.exists(cursor):
            for statement in self._sql.create:
                cursor.execute(statement.format(**self.database.types))
            cursor.execute(FORGET_MARKS)

    def _store(self, cursor: Cursor, found: Sequence[tuple[store.Head, str]]) -> None:
        """Since it was read, a run may have grown, been erased, or been indexed by another."""
        heads = store.heads(cursor, [read.id for read, _ in found])
        due = [(x, text) for x, text in found if x.id in heads and not heads[x.id].is_indexed]
        self._sql.remove(cursor, [read.id for read, _ in due])
        for read, text in due:
            if heads[read.id].status != "erased":
                self._sql.add(cursor, _row(heads[read.id]), text)
        done = [read.id for read, _ in due if heads[read.id].length == read.length]
        cursor.execute(f"UPDATE handrail_runs SET is_indexed = 1 WHERE id IN ({marks(done)})", done)


def is_intact(stored: store.Stored, entry: Row | None) -> bool:
    if stored.head.status == "erased":
        return not entry
    if entry is None or not stored.head.is_indexed:  # it is made afresh before it is next used
        return True
    return entry == (*_row(stored.head), _terms_of(stored))


def _behind(cursor: Cursor, scope: Scope, limit: int | None) -> list[str]:
    reach, *tenant = scope.test()
    query = f"SELECT id FROM handrail_runs WHERE is_indexed = 0 AND {reach}"
    query += " ORDER BY tenant, started_at"
    return first_column(cursor.execute(query + (f" LIMIT {limit:d}" if limit else ""), tenant))


def _batches(run_ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (run_ids[at : at + _RUNS_AT_ONCE] for at in range(0, len(run_ids), _RUNS_AT_ONCE))


def _row(head: store.Head) -> Row:
    return (*(getattr(head, name) for name in _REPEATED), folded(str(head.principal or "")))


def _terms_of(stored: store.Stored) -> str:
    """The shortest texts come first, so that a huge result cannot crowd out a name or a note."""
    found: set[str] = set()
    room = _RUN_BYTES
    for text in sorted(set(_texts(stored)), key=lambda text: (len(text), text)):
        for term in sorted(terms.indexed(text[:_TEXT_CHARACTERS]) - found):
            if (room := room - len(term.encode()) - 1) < 0:
                return " ".join(sorted(found))
            found.add(term)
    return " ".join(sorted(found))


def _texts(stored: store.Stored) -> Iterable[str]:
    """The events are not checked, so that an altered run can be found too."""
    for entry in stored.entries:
        if entry.body and (names := _FIELDS.get(entry.kind)):
            with contextlib.suppress(ValueError, AttributeError, TypeError, RecursionError):
                data = json.loads(entry.body)
                yield from [text for name in names if isinstance(text := data.get(name), str)]
