"""The journal's one writer. Appends that wait together share one commit."""

import collections
import functools
import itertools
import logging
import os
import time
from collections.abc import Callable
from concurrent.futures import Future

from handrail.journal import writing
from handrail.journal.database import Database, Disconnected, Unavailable
from handrail.journal.keys import Keys
from handrail.journal.writing import Append
from handrail.support import threads

_MAX_TOGETHER = 64
_RECONNECT_SECONDS = 30  # long enough for a server to restart
_log = logging.getLogger("handrail")


class Writer:
    def __init__(self, database: Database, keys: Keys) -> None:
        self._database, self._keys = database, keys
        self._waiting: collections.deque[tuple[Append, Future[None]]] = collections.deque()
        self._draining_in: int | None = None
        """The process, if any, in which a thread will come to the appends that wait."""

    def submit(self, append: Append) -> Future[None]:
        """The future ends once the append is on the disk, or has been refused."""
        self._waiting.append((append, landing := Future[None]()))
        if self._draining_in != os.getpid():
            self._draining_in = os.getpid()
            threads.start(self._drain)
        return landing

    def commit_together(self, appends: list[Append]) -> None:
        """Write all of the appends, or else none and raise. It blocks."""
        with self._database.lock:
            self._commit(appends, all_or_none=True)

    def _drain(self) -> Callable[[], None]:
        while True:
            with self._database.lock:
                count = min(len(self._waiting), _MAX_TOGETHER)
                together = [self._waiting.popleft() for _ in range(count)]
                errors = self._errors([append for append, _ in together]) if together else []
            tell = functools.partial(_tell, [landing for _, landing in together], errors)
            self._draining_in = None  # before looking, so that a newcomer is never missed
            if not self._waiting:
                return tell
            self._draining_in = os.getpid()
            tell()

    def _errors(self, appends: list[Append]) -> list[Exception | None]:
        try:
            return self._commit(appends)
        except Exception as error:
            if len(appends) == 1 or isinstance(error, Unavailable):
                return [error] * len(appends)
        # It was one append's fault, and the others may land.
        return [error for each in appends for error in self._errors([each])]

    def _commit(self, appends: list[Append], all_or_none: bool = False) -> list[Exception | None]:
        database, began = self._database, time.monotonic()
        names = [x.run.id for x in appends] + [b.account for x in appends for b in x.balances]
        for tries in itertools.count():
            try:
                with database.transaction(write=True, only=names) as cursor:
                    errors = writing.write(cursor, appends, self._keys, database.row_locks)
                    for refusal in filter(None, errors) if all_or_none else ():
                        raise refusal
                break
            except Disconnected as error:
                if time.monotonic() - began > _RECONNECT_SECONDS or not database.was_reached:
                    raise
                if not tries:
                    _log.warning("%s Trying again for %d s.", error, _RECONNECT_SECONDS)
                time.sleep(0.2)
        return errors


def _tell(landings: list[Future[None]], errors: list[Exception | None]) -> None:
    for landing, error in zip(landings, errors, strict=True):
        landing.set_exception(error) if error else landing.set_result(None)
