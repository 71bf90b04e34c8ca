"""Hearing that any process has cancelled a run. One query serves all the runs that are watched."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator

from handrail.core.errors import JournalError
from handrail.journal.database import Database, first_column, marks

_CHECK_SECONDS = 0.25
_IDS_IN_A_QUERY = 1000


class Cancellations:
    _is_checking: bool

    def __init__(self, database: Database) -> None:
        self._database = database
        self._forget()

    @contextlib.contextmanager
    def watching(self, run_id: str, tell: Callable[[], None]) -> Iterator[None]:
        """`tell` is called from another thread, and again at each check."""
        if self._pid != os.getpid():  # the thread did not come through a fork
            self._forget()
        with self._lock:
            self._watched[tell] = run_id
            if not self._is_checking:
                threading.Thread(target=self._check_while_watched, daemon=True).start()
                self._is_checking = True
        try:
            yield
        finally:
            self._watched.pop(tell, None)

    def _forget(self) -> None:
        self._pid, self._lock, self._is_checking = os.getpid(), threading.Lock(), False
        self._watched: dict[Callable[[], None], str] = {}

    def _check_while_watched(self) -> None:
        while True:
            time.sleep(_CHECK_SECONDS)
            with self._lock:
                if not (watched := self._watched.copy()):
                    self._is_checking = False
                    return
            with contextlib.suppress(JournalError):  # the runs meet it at their next commit
                cancelled = set(self._cancelled(list(watched.values())))
                for tell in (tell for tell, run_id in watched.items() if run_id in cancelled):
                    tell()

    def _cancelled(self, run_ids: list[str]) -> Iterator[str]:
        query = "SELECT id FROM handrail_runs WHERE status = 'cancelled' AND id IN ({})"
        with self._database.transaction(write=False) as cursor:
            for start in range(0, len(run_ids), _IDS_IN_A_QUERY):
                some = run_ids[start : start + _IDS_IN_A_QUERY]
                yield from first_column(cursor.execute(query.format(marks(some)), some))
