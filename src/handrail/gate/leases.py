"""Telling a call that runs elsewhere from one whose process died.

A wrong guess is safe either way: the call becomes `unknown`, never started again unasked, and
its result is still recorded if it comes. Only `has_stopped` must never guess.
"""

import contextlib
import os
import secrets
import socket
from collections.abc import Iterator
from concurrent.futures import Future
from datetime import datetime
from pathlib import Path
from typing import Any

from handrail.core.events import CallStarted
from handrail.core.values import Lease

_GRACE_SECONDS = 5  # for the holder to record its own timeout
_held: set[str] = set()
_at_work: set[str] = set()
"""The attempts that nobody waits for any more, and whose code still runs."""
_NAMESPACE = 0
with contextlib.suppress(OSError):
    _NAMESPACE = Path("/proc/self/ns/pid").stat().st_ino


@contextlib.contextmanager
def hold(seconds: float) -> Iterator[Lease]:
    lease = Lease(socket.gethostname(), os.getpid(), secrets.token_hex(8), seconds, _NAMESPACE)
    _held.add(lease.token)
    try:
        yield lease
    finally:
        _held.discard(lease.token)


def outlive(lease: Lease, work: Future[Any]) -> None:
    """Note that the attempt goes on after the wait for it has ended."""
    _at_work.add(lease.token)
    work.add_done_callback(lambda _: _at_work.discard(lease.token))


def has_stopped(lease: Lease) -> bool:
    """Whether the attempt is known to run no more. Only a process that can see it knows that."""
    if (lease.host, lease.namespace) != (socket.gethostname(), _NAMESPACE):
        return False
    if lease.pid == os.getpid():
        return lease.token not in _held and lease.token not in _at_work
    return not _process_exists(lease.pid)


def is_same_process(one: Lease, other: Lease) -> bool:
    return (one.host, one.namespace, one.pid) == (other.host, other.namespace, other.pid)


def is_alive(attempt: CallStarted, now: datetime) -> bool:
    return is_held(attempt.lease, attempt.at, now)


def is_held(lease: Lease, since: datetime, now: datetime) -> bool:
    if (now - since).total_seconds() > lease.seconds + _GRACE_SECONDS:
        return False
    if lease.host != socket.gethostname():
        return True
    if lease.pid == os.getpid():
        return lease.token in _held
    return _process_exists(lease.pid)


def _process_exists(pid: int) -> bool:
    if os.name != "posix":  # on Windows, signal 0 is Ctrl-C
        return True
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
