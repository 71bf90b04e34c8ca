"""Appends that wait together share one commit."""

import collections
import functools
import itertools
import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass

from handrail.core.errors import JournalError
from handrail.journal import writing
from handrail.journal.database import Database, Disconnected, Unavailable
from handrail.journal.writing import Append
from handrail.support import threads

Then = Callable[[Exception | None], None]
_MAX_TOGETHER = 64
_QUICK_SECONDS = 0.005
_RECONNECT_SECONDS = 30  # long enough for a server to restart
_log = logging.getLogger("handrail")


@dataclass
class _Ticket:
    append: Append
    then: Then | None = None
    is_over: bool = False
    error: Exception | None = None


class Writer:
    def __init__(self, database: Database, key: bytes | None) -> None:
        self._database, self._key = database, key
        self._waiting: collections.deque[_Ticket] = collections.deque()
        self._draining_in: int | None = None
        """The process, if any, in which a thread will come to whatever waits."""
        self._quick_for: str | None = None
        """The run that had the last commit to itself, if that was quick."""

    def append(self, append: Append) -> None:
        """Whoever gets the lock commits for all who wait."""
        self._waiting.append(ticket := _Ticket(append))
        with self._database.lock:
            while not ticket.is_over:
                _tell(self._settle_some(ticket))
        if ticket.error:
            raise ticket.error

    def append_soon(self, append: Append, then: Then) -> None:
        """`then` is called from any thread, with the error if there is one."""
        if errors := self._commit_here(append):
            return then(*errors)
        self._waiting.append(_Ticket(append, then))
        if self._draining_in != os.getpid():
            self._draining_in = os.getpid()
            try:
                threads.start(self._drain)
            except RuntimeError:  # the process can have no more threads
                self._drain()()

    def _commit_here(self, append: Append) -> list[Exception | None]:
        """A quick commit that nobody could share is not worth two switches between threads."""
        is_alone = append.run.id == self._quick_for and not self._waiting
        if is_alone and self._database.lock.acquire(blocking=False):
            try:
                return self._commit([append], may_wait=False)
            except JournalError:  # such as another process's lock
                pass
            finally:
                self._database.lock.release()
        return []

    def _drain(self) -> Callable[[], None]:
        while True:
            with self._database.lock:
                settled = self._settle_some()
            self._draining_in = None  # before looking, so that a newcomer is never missed
            if not self._waiting:
                return functools.partial(_tell, settled)
            self._draining_in = os.getpid()
            _tell(settled)

    def _settle_some(self, own: _Ticket | None = None) -> list[_Ticket]:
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

    def _settle(self, together: list[_Ticket]) -> None:
        errors: list[Exception | None]
        try:
            errors = self._commit([each.append for each in together])
        except Exception as error:
            if len(together) > 1 and not isinstance(error, Unavailable):
                for each in together:  # it was one append's fault, and the others may land
                    self._settle([each])
                return
            errors = [error] * len(together)
        for each, found in zip(together, errors, strict=True):
            each.error, each.is_over = found, True

    def _commit(self, appends: list[Append], may_wait: bool = True) -> list[Exception | None]:
        database = self._database
        names = [x.run.id for x in appends] + [b.account for x in appends for b in x.balances]
        began, self._quick_for = time.monotonic(), None
        for tries in itertools.count():
            try:
                with database.appending(names, may_wait) as cursor:
                    errors = writing.write(cursor, appends, self._key, database.row_locks)
                break
            except Disconnected as error:
                if time.monotonic() - began > _RECONNECT_SECONDS or not database.was_reached:
                    raise
                if not tries:
                    _log.warning("%s Trying again for %d s.", error, _RECONNECT_SECONDS)
                time.sleep(0.2)
        if database.is_local and len(appends) == 1 and time.monotonic() - began < _QUICK_SECONDS:
            self._quick_for = appends[0].run.id
        return errors


def _tell(settled: list[_Ticket]) -> None:
    for each in settled:
        if each.then:
            each.then(each.error)
