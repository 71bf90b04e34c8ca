"""A process that exits would stop an effect half-way, so it first waits a little."""

import atexit
import contextlib
import logging
import os
import threading
import time
from collections.abc import Iterator

GRACE_SECONDS = 5  # short, because a hung tool must not keep the process alive

_log = logging.getLogger("handrail")
_running: dict[threading.Event, tuple[int, str]] = {}


@contextlib.contextmanager
def delayed_for(tool: str) -> Iterator[None]:
    ended = threading.Event()
    _running[ended] = (os.getpid(), tool)  # a forked child inherits the entry, but not the thread
    try:
        yield
    finally:
        del _running[ended]
        ended.set()


@atexit.register
def _wait() -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    with contextlib.suppress(KeyboardInterrupt):
        for ended, (pid, tool) in list(_running.items()):
            if pid == os.getpid():
                _log.warning("Waiting up to %s s for %s to finish.", GRACE_SECONDS, tool)
                if not ended.wait(max(0, deadline - time.monotonic())):
                    _log.warning("%s is stopped part-way. Its outcome stays unknown.", tool)
