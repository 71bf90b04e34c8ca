"""A process that exits would stop an effect half-way, so it first waits a little."""

import atexit
import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator

GRACE_SECONDS = 5  # short, because a hung tool must not keep the process alive
_QUIET_SECONDS = 1

_log = logging.getLogger("handrail")
_running: dict[threading.Event, tuple[int, str]] = {}


@contextlib.contextmanager
def delayed_for(what: str) -> Iterator[None]:
    ended = threading.Event()
    _running[ended] = (os.getpid(), what)  # a forked child inherits the entry, but not the thread
    try:
        yield
    finally:
        del _running[ended]
        ended.set()


def is_delayed() -> bool:
    return any(pid == os.getpid() for pid, _ in list(_running.values()))


def start_thread(what: str, work: Callable[..., None], *arguments: object) -> None:
    """Work in the background, and be waited for from this moment on."""
    delay = contextlib.ExitStack()
    delay.enter_context(delayed_for(what))

    def run() -> None:
        with delay:
            work(*arguments)

    threading.Thread(target=run, daemon=True).start()


@atexit.register
def wait_for_effects() -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    with contextlib.suppress(KeyboardInterrupt):
        # One piece of work can hand over to another, so the list is read again after each.
        while waits := [
            (x, what) for x, (pid, what) in _running.copy().items() if pid == os.getpid()
        ]:
            ended, what = waits[0]
            if not ended.wait(_QUIET_SECONDS):
                _log.warning("Waiting up to %s s for %s to finish.", GRACE_SECONDS, what)
                ended.wait(max(0, deadline - time.monotonic()))
            if time.monotonic() >= deadline:
                _log.warning("Exiting, so %s is stopped part-way.", what)
                return atexit.unregister(wait_for_effects)  # once is enough
