"""A PostgreSQL database, shared between machines."""

import contextlib
import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from types import MappingProxyType
from typing import Any

import psycopg
import sqlalchemy as sa

from handrail.core.errors import JournalError, UsageError
from handrail.journal import forks, upgrades
from handrail.journal.database import Cursor, Database, Disconnected, Row, Unavailable
from handrail.journal.tables import TABLES
from handrail.text.strings import shorten

_CONNECTIONS = 5
# A peer that vanishes must not hold a run's lock, or our commit, until the system gives up on it.
_PATIENCE = {"connect_timeout": "10", "keepalives_idle": "15", "tcp_user_timeout": "30000"}
_DEFAULTS = _PATIENCE | {"client_encoding": "utf8"}
_PUBLIC_KEYS = {  # any other may be a password, even if it is misspelt
    *("host", "hostaddr", "port", "dbname", "user", "service", "options", "target_session_attrs"),
    *("passfile", "sslmode", "sslrootcert", "sslcert", "sslkey"),
}
_SETTINGS = """
    SET jit = off;
    SET lock_timeout = '30s';
    SET idle_in_transaction_session_timeout = '60s';
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
_SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
# A server that stands still in mid-transaction must not keep others from taking its claims.
_TRANSIENT = """
    SELECT set_config('synchronous_commit', 'off', true),
    set_config('idle_in_transaction_session_timeout', '4s', true)
"""
# Everyone takes locks in one order: the whole journal's, then the others by number.
_WHOLE = int.from_bytes(b"handrail")
_LOCK_WHOLE = f"SELECT pg_advisory_xact_lock({_WHOLE})"
_LOCK_SOME = f"""
    SELECT CASE number WHEN {_WHOLE} THEN pg_advisory_xact_lock_shared(number)
    ELSE pg_advisory_xact_lock(number) END FROM unnest(%s::bigint[]) number
"""


class Postgres(Database):
    """SQLAlchemy reads the URL and keeps the pool of connections."""

    dialect = "postgresql"
    # The C collation gives text one order everywhere.
    types = MappingProxyType(
        {"text": 'TEXT COLLATE "C"', "bytes": "BYTEA", "compact": "", "transient": "UNLOGGED TABLE"}
    )
    row_locks = ("FOR UPDATE SKIP LOCKED", "FOR UPDATE")

    def __init__(self, address: str) -> None:
        super().__init__()
        if address.count("@") > 1:  # or the rest of a password would be shown as the host
            raise UsageError("In the journal's URL, write each @ but the one before HOST as %40.")
        try:
            url = sa.make_url(address)
            self._engine = sa.create_engine(
                url.set(drivername="postgresql+psycopg", query={**_DEFAULTS, **url.query}),
                pool_size=_CONNECTIONS,
                max_overflow=0,
                pool_timeout=60,
                hide_parameters=True,
            )
        except (sa.exc.ArgumentError, ValueError):
            raise UsageError("Write the journal's URL as postgresql://USER@HOST/NAME.") from None
        public = url.difference_update_query([x for x in url.query if x not in _PUBLIC_KEYS])
        self.location = public._replace(password=None).render_as_string()
        sa.event.listen(self._engine, "connect", _configure)
        forks.closed_first.add(self)

    def exists(self) -> bool:
        if self.was_reached:
            return True
        with self._explained("read"), self._engine.connect() as connection:
            return self.has_table(_Cursor(connection), "handrail_format")

    @contextlib.contextmanager
    def transaction(self, *, write: bool, only: Collection[str] = ()) -> Iterator[Cursor]:
        first: tuple[Any, ...] = (_LOCK_WHOLE if write else _SNAPSHOT,)
        if only:
            first = _LOCK_SOME, [_WHOLE, *sorted(set(map(_number, only)))]
        with self._explained("write to" if write else "read"), self._begun(*first) as connection:
            yield _Cursor(connection)
            connection.commit()

    @contextlib.contextmanager
    def transient(self) -> Iterator[Cursor]:
        with self._explained("write to"), self._begun(_TRANSIENT) as connection:
            yield _Cursor(connection)
            connection.commit()

    def has_table(self, cursor: Cursor, name: str) -> bool:
        # A query sees what another process has just created, which a cached lookup may not.
        query = "SELECT 1 FROM pg_class WHERE relname = ? AND pg_table_is_visible(oid)"
        return bool(cursor.execute(query, (name,)).fetchall())

    def stream(self, cursor: Any, query: str) -> Iterable[Row]:
        with cursor.driver.cursor("handrail_stream") as on_the_server:
            yield from on_the_server.execute(query)

    def scrub(self) -> None:
        with self._explained("scrub"), self._engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            tables = [
                x for x in (*TABLES, "handrail_search") if self.has_table(_Cursor(connection), x)
            ]
            connection.exec_driver_sql(f"VACUUM {', '.join(tables)}")

    def close(self) -> None:
        self._engine.dispose()

    def _begun(self, statement: str, *values: Any) -> sa.Connection:
        self._upgrade()
        try:
            return self._connected(statement, values)
        except sa.exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
        return self._connected(statement, values)  # that one had been closed while it lay idle

    def _connected(self, statement: str, values: tuple[Any, ...] = ()) -> sa.Connection:
        with contextlib.ExitStack() as on_failure:
            connection = on_failure.enter_context(self._engine.connect())
            connection.exec_driver_sql(statement, values)
            on_failure.pop_all()
        return connection

    def _upgrade(self) -> None:
        if not self.was_reached:
            with self._engine.begin() as connection:
                if not upgrades.is_current(self, _Cursor(connection)):
                    connection.exec_driver_sql(_LOCK_WHOLE)
                    upgrades.migrate(self, _Cursor(connection))
            self.was_reached = True

    @contextlib.contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, psycopg.Error) as error:
            cause = getattr(error, "orig", error)
            # Only the first line: the others can quote a row.
            reason = shorten(str(cause).partition("\n")[0].rstrip("."), 300)
            raise _kind(cause)(f"Cannot {action} the journal {self.location}: {reason}.") from None


class _Cursor:
    def __init__(self, connection: sa.Connection) -> None:
        self.driver: Any = connection.connection.driver_connection

    def execute(self, statement: str, values: Sequence[Any] = ()) -> Any:
        return self.driver.execute(statement.replace("?", "%s"), values)


def _configure(connection: Any, _: object) -> None:
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        raise JournalError(f"The journal's database is in {encoding}. Make one in UTF8.")
    connection.execute(_SETTINGS)
    connection.commit()


def _number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(ascii(name).encode()).digest()[:8], signed=True)


def _kind(error: Exception) -> type[JournalError]:
    state = getattr(error, "sqlstate", None) or ""
    if isinstance(error, psycopg.OperationalError) and state[:3] in ("", "080", "57P"):
        return Disconnected
    return (
        JournalError if isinstance(error, psycopg.DataError) or state[:2] == "54" else Unavailable
    )
