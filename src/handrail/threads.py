"""The two bridges between blocking and async code.

Both use daemon threads, because a hung tool must not keep the process from exiting.
"""

import asyncio
import atexit
import contextlib
import contextvars
import os
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

T = TypeVar("T")


def in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """Start `work` in a new thread. Cancelling the future does not stop it."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return asyncio.wrap_future(outcome)


async def to_completion(work: Callable[[], T]) -> T:
    """Run `work` in a thread. If cancelled, let it finish first: for commits, which are short."""
    future = in_thread(work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.gather(future, return_exceptions=True)
        raise


class Handover(Generic[T]):
    """An awaitable that runs on an event loop while another thread waits for it."""

    def __init__(self, work: Awaitable[T], loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._outcome: Future[T] = Future()
        self._task: asyncio.Task[None] | None = None
        loop.call_soon_threadsafe(self._start, work)

    def result(self) -> T:
        return self._outcome.result()

    def cancel(self) -> None:
        # Twice deferred, so that the task has begun and reports its own cancellation.
        with contextlib.suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._loop.call_soon, self._cancel)

    def _start(self, work: Awaitable[T]) -> None:
        self._task = self._loop.create_task(self._run(work))

    def _cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def _run(self, work: Awaitable[T]) -> None:
        try:
            self._outcome.set_result(await work)
        except BaseException as error:  # even SystemExit, which would stop the whole loop
            self._outcome.set_exception(error)


class _Portal:
    """One background event loop for all blocking calls, so that they also work in a notebook."""

    def __init__(self) -> None:
        self._forget()
        atexit.register(self._close_connections)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def call(self, start: Callable[[], Awaitable[T]]) -> T:
        if threading.current_thread() is self._thread:
            raise RuntimeError("An async tool cannot block on Handrail. Await arun or aresume.")

        async def on_loop() -> T:
            return await start()  # begun on the loop, which then owns any generator in it

        handover = Handover(on_loop(), self._running_loop())
        try:
            return handover.result()
        except KeyboardInterrupt:
            handover.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                handover.result()  # lets the run record that it was interrupted
            raise

    def iterate(self, items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
        end: Any = object()
        try:
            while (item := self.call(lambda: anext(items, end))) is not end:
                yield item
        finally:
            if threading.main_thread().is_alive():  # at exit, the loop's thread no longer runs
                self.call(items.aclose)

    def _close_connections(self) -> None:
        if self._loop is not None:
            closing = asyncio.run_coroutine_threadsafe(self._loop.shutdown_asyncgens(), self._loop)
            with contextlib.suppress(TimeoutError):
                closing.result(timeout=1)

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None

    def _running_loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._thread = threading.Thread(
                    target=self._loop.run_forever, name="handrail", daemon=True
                )
                self._thread.start()
            return self._loop


portal = _Portal()
