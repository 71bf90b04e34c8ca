"""Appending on condition. Appends that wait together share one commit."""

import collections
import functools
import os
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from handrail import threads
from handrail.core.errors import JournalError
from handrail.core.events import CallEvent
from handrail.core.run import Run
from handrail.journal import chain, index, spending, store
from handrail.journal.database import Cursor, Database, Disconnected, Unavailable

_MAX_TOGETHER = 64
_RECONNECT_SECONDS = 30  # long enough for a server to restart
_HEAD = "SELECT id, length, head, signature, outcomes, moved_to FROM handrail_runs WHERE id = ?"
_SALT = "SELECT salt FROM handrail_events WHERE run_id = ? AND seq = ?"
_ADD_EVENT = """
    INSERT INTO handrail_events (run_id, seq, kind, salt, body, link, tools)
    VALUES (?, ?, ?, ?, ?, ?, ?)
"""
_ADD_TOOLS = "INSERT INTO handrail_tool_lists (digest, body) VALUES (?, ?) ON CONFLICT DO NOTHING"


class Conflict(Exception):
    """Someone else appended first. Read the run again, and decide again."""


class _Head(NamedTuple):
    id: str
    length: int = 0
    head: str = ""
    signature: str | None = None
    outcomes: str | None = None
    moved_to: str | None = None


class Append:
    """The events of `run` after the first `expected`, ready to be written."""

    def __init__(self, run: Run, expected: int, balances: Sequence[spending.Balance]) -> None:
        self.run, self.expected, self.balances = run, expected, balances
        self.added = run.events[expected:]
        self.sealed = list(map(chain.seal, self.added))
        ids = dict.fromkeys(event.call_id for event in self.added if isinstance(event, CallEvent))
        self.calls = list(map(run.call, ids))
        self.is_over = False
        self.error: Exception | None = None
        self.then: Callable[[Exception | None], None] | None = None


class Writer:
    def __init__(self, database: Database, key: bytes | None) -> None:
        self._database, self._key = database, key
        self._waiting: collections.deque[Append] = collections.deque()
        self._draining_in: int | None = None
        """The process, if any, in which a thread will come to whatever waits."""

    def append(self, append: Append) -> None:
        """Whoever gets the lock commits for all who wait."""
        self._waiting.append(append)
        with self._database.lock:
            while not append.is_over:
                _tell(self._settle_some(append))
        if append.error:
            raise append.error

    def append_soon(self, append: Append, then: Callable[[Exception | None], None]) -> None:
        """Another thread calls `then`, with the error if there is one."""
        append.then = then
        self._waiting.append(append)
        if self._draining_in != os.getpid():
            self._draining_in = os.getpid()
            threads.start(self._drain)

    def _drain(self) -> Callable[[], None]:
        while True:
            with self._database.lock:
                settled = self._settle_some()
            self._draining_in = None  # before looking, so that a newcomer is never missed
            if not self._waiting:
                return functools.partial(_tell, settled)
            self._draining_in = os.getpid()
            _tell(settled)

    def _settle_some(self, own: Append | None = None) -> list[Append]:
        together = [self._waiting.popleft() for _ in range(min(len(self._waiting), _MAX_TOGETHER))]
        try:
            if together:
                self._settle(together)
        except BaseException:  # a Ctrl-C in this thread is not the others' failure
            _tell([each for each in together if each.is_over])
            self._waiting += (each for each in together if not each.is_over and each is not own)
            threads.start(self._drain)
            raise
        return together

    def _settle(self, together: list[Append]) -> None:
        errors: list[Exception | None]
        try:
            errors = self._commit(together)
        except Exception as error:
            if len(together) > 1 and not isinstance(error, Unavailable):
                for each in together:  # it was one append's fault, and the others may land
                    self._settle([each])
                return
            errors = [error] * len(together)
        for each, found in zip(together, errors, strict=True):
            each.error, each.is_over = found, True

    def _commit(self, together: list[Append]) -> list[Exception | None]:
        names = [x.run.id for x in together] + [b.account for x in together for b in x.balances]
        deadline = time.monotonic() + _RECONNECT_SECONDS
        while True:
            try:
                with self._database.appending(names) as cursor:
                    return [self._write(cursor, each) for each in together]
            except Disconnected:
                if time.monotonic() > deadline or not self._database.was_reached:
                    raise
                time.sleep(0.2)

    def _write(self, cursor: Cursor, append: Append) -> Exception | None:
        """All that can refuse an append comes before its first write."""
        run, expected = append.run, append.expected
        found = _Head(*cursor.execute(_HEAD, (run.id,)).fetchone() or (run.id,))
        if found.length != expected:
            salt = cursor.execute(_SALT, (run.id, expected + 1)).fetchone()
            if salt and salt[0] == bytes.fromhex(append.sealed[0].salt):
                return None  # it had landed, and only the answer was lost
            return Conflict(f"Run {run.id} has {found.length} events, not {expected}.")
        for account, since, total in append.balances:
            if spending.total(cursor, account, since) != total:
                return Conflict("Another run has spent from the same budget.")
        if expected and (objection := self._objection(found)):
            return objection

        rows, link = [], found.head
        for seq, each in enumerate(append.sealed, start=expected + 1):
            link = chain.link(link, run.id, seq, each.kind, each.digest)
            salt, linked = bytes.fromhex(each.salt), bytes.fromhex(link)
            rows.append((run.id, seq, each.kind, salt, each.body, linked, each.tools))
            if each.tools:
                cursor.execute(_ADD_TOOLS, (each.tools, each.tool_list))
        cursor.executemany(_ADD_EVENT, rows)
        head = len(run.events), link, store.signature(link, self._key)
        index.update_run(cursor, run, head, append.calls, found.outcomes if expected else None)
        index.update_calls(cursor, run, append.calls)
        spending.update(cursor, append.calls)
        return None

    def _objection(self, found: _Head) -> JournalError | None:
        try:
            store.check_may_extend(found, self._key)
        except JournalError as error:
            return error
        if found.moved_to:
            return JournalError(
                f"Run {found.id} was copied to {found.moved_to}. Go on with it there."
            )
        return None


def _tell(settled: list[Append]) -> None:
    for each in settled:
        if each.then:
            each.then(each.error)
