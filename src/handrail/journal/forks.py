"""A connection carried across fork() can corrupt a database, so none is open at that moment."""

import contextlib
import os
import threading
import weakref

from handrail.journal.database import Database

closed_first: weakref.WeakSet[Database] = weakref.WeakSet()
_during_fork = threading.local()


def _before() -> None:
    _during_fork.locks = locks = contextlib.ExitStack()
    for database in sorted(closed_first, key=id):
        locks.enter_context(database.lock)
        database.close()


def _after() -> None:
    _during_fork.locks.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_after)
