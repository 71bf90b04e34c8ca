"""Creating the tables, and the steps that bring an older journal up to today's format."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

from handrail.core.errors import HandrailError, JournalError
from handrail.core.events import Earlier
from handrail.core.fold import fold
from handrail.core.run import Run
from handrail.journal import index, roster, store
from handrail.journal.database import Cursor, Database, first_column
from handrail.journal.keys import Keys
from handrail.journal.search import SearchIndex
from handrail.journal.tables import INDEXES, LANES, TABLES, TRANSIENT, insert, moment


def _to_format_2(database: Database, cursor: Cursor) -> None:
    """Format 1 was SQLite's alone. It kept events in two tables, and had less to search."""
    for column in ("served_by", "words", "outcomes", "moved_to"):
        cursor.execute(f"ALTER TABLE handrail_runs ADD COLUMN {column} TEXT")
    for statement in (
        "DROP INDEX ix_handrail_runs_principal",
        "DROP INDEX ix_handrail_runs_has_open_calls",
        "ALTER TABLE handrail_runs DROP COLUMN has_open_calls",
        "ALTER TABLE handrail_events RENAME TO handrail_links",
        """CREATE TABLE handrail_events (
            run_id TEXT NOT NULL, seq INTEGER NOT NULL, kind TEXT NOT NULL, link BLOB NOT NULL,
            digest TEXT, tools TEXT, salt BLOB, body TEXT, PRIMARY KEY (run_id, seq)
        )""",
        """INSERT INTO handrail_events
        SELECT run_id, seq, kind, link, CASE WHEN body IS NULL THEN digest END, NULL, salt, body
        FROM handrail_links LEFT JOIN handrail_payloads USING (run_id, seq)""",
        "DROP TABLE handrail_links",
        "DROP TABLE handrail_payloads",
    ):
        cursor.execute(statement)


def _to_format_3(database: Database, cursor: Cursor) -> None:
    """Format 2 had no roster or tenants, and did not index conversations or approvers' roles."""
    cursor.execute("ALTER TABLE handrail_format ADD COLUMN erasures BIGINT DEFAULT 0")
    cursor.execute("ALTER TABLE handrail_format ADD COLUMN roster_since TEXT")
    cursor.execute("UPDATE handrail_format SET roster_since = ?", (moment(datetime.now(UTC)),))
    tenant = f"tenant {database.types['text']} NOT NULL DEFAULT ''"
    of_turns = ("continues", "conversation", "chat_with", "title")
    added = {
        "runs": [
            tenant,
            *(f"{name} {database.types['text']}" for name in of_turns),
            "is_indexed INTEGER NOT NULL DEFAULT 0",
        ],
        "calls": ["roles TEXT", tenant, f"reference {database.types['text']}", "refusal TEXT"],
        "tokens": [tenant, "attributes TEXT"],
    }
    for table, columns in added.items():  # format 1 had only the first of these tables
        for column in columns if database.has_table(cursor, f"handrail_{table}") else ():
            cursor.execute(f"ALTER TABLE handrail_{table} ADD COLUMN {column}")
    cursor.execute("ALTER TABLE handrail_runs DROP COLUMN words")
    for name in ("ix_handrail_runs_own", "ix_handrail_calls_usage"):  # they gain the tenant
        cursor.execute(f"DROP INDEX IF EXISTS {name}")
    _create_missing(database, cursor)
    run_ids = first_column(cursor.execute("SELECT id FROM handrail_runs ORDER BY started_at"))
    roster.enrol(cursor, run_ids, database.row_locks)
    for run in _sound_runs(cursor, f"{index.WITH_OPEN_CALLS} OR status = 'refused'"):
        for call in run.calls:
            update = "UPDATE handrail_calls SET roles = ?, refusal = ? WHERE run_id = ? AND id = ?"
            cursor.execute(update, (index.roles_needed(call), call.refusal, run.id, call.id))
    _index_conversations(cursor, run_ids)


def _index_conversations(cursor: Cursor, run_ids: Sequence[str]) -> None:
    """An erased turn keeps its place. An altered one cannot be read, so it joins none."""
    before: dict[str, Earlier | None] = {}
    for run_id in run_ids:
        try:
            run = fold(stored.checked(Keys())) if (stored := store.load(cursor, run_id)) else None
        except store.Erased as erased:
            before[run_id] = erased.event.continues
        except HandrailError:
            continue
        else:
            if run and not run.start.parent:
                before[run_id], row = run.start.continues, index.run_row(run, ())
                update = "UPDATE handrail_runs SET chat_with = ?, title = ? WHERE id = ?"
                cursor.execute(update, (row["chat_with"], row["title"], run_id))
    heads: dict[str, store.Head] = {}
    for run_id in before:
        unplaced = {run_id: before[run_id]}  # by a skewed clock, a turn may seem the older
        while (link := unplaced[run_id]) and link.run_id in before:
            if (run_id := link.run_id) in heads or run_id in unplaced:
                break
            unplaced[run_id] = before[run_id]
        for each, link in reversed(unplaced.items()):
            heads[each] = store.Head(each, conversation=index.conversation(each, link, heads))
    for head in heads.values():
        update = "UPDATE handrail_runs SET conversation = ? WHERE id = ?"
        cursor.execute(update, (head.conversation, head.id))


# Step n takes a journal from format n to n + 1. New tables and indexes need no step of their own.
# Never edit a released step: add one, and freeze a journal in the new format under tests/journal.
UPGRADES: Sequence[Callable[[Database, Cursor], None]] = (_to_format_2, _to_format_3)


def is_current(database: Database, cursor: Cursor) -> bool:
    return _version(database, cursor) == len(UPGRADES) + 1


def migrate(database: Database, cursor: Cursor) -> None:
    """Create or upgrade the tables, inside the caller's transaction: all of it or none."""
    found, current = _version(database, cursor), len(UPGRADES) + 1
    if found == current:  # another process came first
        return
    if found and found > current:
        raise JournalError(
            f"The journal has format {found}, and this Handrail reads up to {current}. "
            "Upgrade Handrail."
        )
    for upgrade in UPGRADES[found - 1 :] if found else ():
        upgrade(database, cursor)
    _create_missing(database, cursor)
    _fill_index(cursor)
    if found:  # or the first search would wait for it
        SearchIndex(database).build(cursor)
    if not cursor.execute("UPDATE handrail_format SET version = ?", (current,)).rowcount:
        cursor.execute("INSERT INTO handrail_format (version) VALUES (?)", (current,))


def _create_missing(database: Database, cursor: Cursor) -> None:
    for name in [name for name in TABLES if not database.has_table(cursor, name)]:
        kind = database.types["transient"] if name in TRANSIENT else "TABLE"
        cursor.execute(f"CREATE {kind} {name} {TABLES[name].format(**database.types)}")
        if name == "handrail_lanes":
            insert(cursor, f"INSERT INTO {name} VALUES {{}}", [(x, 0, "") for x in range(LANES)])
    for each in INDEXES:
        cursor.execute(f"CREATE INDEX IF NOT EXISTS {each}")


def _fill_index(cursor: Cursor) -> None:
    """Add only what is missing, so that `verify` still finds an entry that was altered."""
    update = "UPDATE handrail_runs SET served_by = ?, outcomes = ? WHERE id = ?"
    for run in _sound_runs(cursor, "SELECT id FROM handrail_runs WHERE outcomes IS NULL"):
        row = index.run_row(run, run.calls)
        cursor.execute(update, (row["served_by"], row["outcomes"], run.id))
        insert(cursor, "INSERT INTO handrail_calls VALUES {}", index.call_rows(run, run.calls))


def _sound_runs(cursor: Cursor, query: str) -> Iterator[Run]:
    for run_id in first_column(cursor.execute(query)):
        with contextlib.suppress(HandrailError):  # erased or altered
            if stored := store.load(cursor, run_id):
                yield fold(stored.checked(Keys()))


def _version(database: Database, cursor: Cursor) -> int | None:
    if not database.has_table(cursor, "handrail_format"):
        return None
    if (row := cursor.execute("SELECT version FROM handrail_format").fetchone()) is None:
        raise JournalError("The journal does not say what its format is. Restore it from a backup.")
    return int(row[0])
