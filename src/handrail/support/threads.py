"""The two bridges between blocking and async code.

Both use daemon threads, because a hung tool must not keep the process from exiting.
"""

import asyncio
import atexit
import collections
import contextlib
import contextvars
import functools
import os
import queue
import threading
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from concurrent.futures import Future
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")
_IDLE_SECONDS = 10
_Job = Callable[[], Callable[[], None]]
"""Does its work, and returns what tells of the end."""
_Inbox = queue.SimpleQueue[_Job | None]
_MAX_IDLE = 64
_idle: dict[_Inbox, str] = {}
"""The inbox and owner of each idle thread. Starting a thread costs as much as a commit."""
_idle_lock = threading.Lock()


class _News:
    """What is on its way to one event loop, which is woken once for all of it."""

    def __init__(self) -> None:
        self._waiting: collections.deque[Callable[[], None]] = collections.deque()
        self._is_announced = False

    def tell(self, loop: asyncio.AbstractEventLoop, item: Callable[[], None]) -> None:
        self._waiting.append(item)
        try:
            if not self._is_announced or loop.is_closed():
                self._is_announced = True
                loop.call_soon_threadsafe(self._read)
        except RuntimeError:  # the loop has closed
            self._waiting.clear()

    def _read(self) -> None:
        self._is_announced = False
        while self._waiting:
            self._waiting.popleft()()


_news: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, _News] = weakref.WeakKeyDictionary()


class Promise(Generic[T]):
    """An outcome that any thread gives to this event loop."""

    def __init__(self) -> None:
        self._loop, self._is_kept = asyncio.get_running_loop(), False
        self._thread = threading.get_ident()
        self._news = _news.get(self._loop) or _news.setdefault(self._loop, _News())
        self.future: asyncio.Future[T] = self._loop.create_future()

    def keep(self, value: Any = None, error: BaseException | None = None) -> None:
        if threading.get_ident() == self._thread and self._loop.is_running():
            return self._end(value, error)
        self._news.tell(self._loop, functools.partial(self._end, value, error))

    async def to_completion(self) -> T:
        """If cancelled, wait for the outcome first: for commits, which are short."""
        try:
            return await self.future
        except asyncio.CancelledError:
            if not self._is_kept:
                self.future = self._loop.create_future()
                await asyncio.gather(self.future, return_exceptions=True)
            raise

    def _end(self, value: T, error: BaseException | None) -> None:
        self._is_kept = True
        if isinstance(error, StopIteration):  # which a future refuses
            error = RuntimeError("A thread raised StopIteration.")
        if not self.future.done():
            self.future.set_exception(error) if error else self.future.set_result(value)


def in_thread(work: Callable[[], T], owner: str = "") -> asyncio.Future[T]:
    """Start `work` in a thread. Cancelling the future does not stop it."""
    return _promised(work, owner).future


async def to_completion(work: Callable[[], T], owner: str = "") -> T:
    """Run `work` in a thread. If cancelled, let it finish first."""
    return await _promised(work, owner).to_completion()


def without_loop(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that blocks instead of suspending, so that one body serves both ways."""
    try:
        work.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    raise RuntimeError("The coroutine needs an event loop.")


def start(job: _Job, owner: str = "") -> None:
    """Begin the job at once, in a thread that does nothing else meanwhile.

    A thread serves one `owner` for its whole life. Users' code runs with its run as the owner, so
    that what it leaves in a `threading.local` never reaches another run.
    """
    with _idle_lock:
        inbox = next((each for each in reversed(_idle) if _idle[each] == owner), None)
        if inbox:
            del _idle[inbox]
    if inbox is None:
        inbox = _Inbox()
        threading.Thread(target=_serve, args=(inbox, owner), daemon=True).start()
    inbox.put(job)


def _promised(work: Callable[[], T], owner: str) -> Promise[T]:
    promise: Promise[T]
    promise, context = Promise(), contextvars.copy_context()

    def job() -> Callable[[], None]:
        try:
            return functools.partial(promise.keep, context.run(work))
        except BaseException as error:
            return functools.partial(promise.keep, error=error)

    start(job, owner)
    return promise


def _serve(inbox: _Inbox, owner: str) -> None:
    while job := _next_job(inbox):
        tell = job()
        with _idle_lock:  # first, so that what follows from the job finds this thread free
            _idle[inbox] = owner
            if len(_idle) > _MAX_IDLE:
                del _idle[oldest := next(iter(_idle))]
                oldest.put(None)
        tell()
        del job, tell


def _next_job(inbox: _Inbox) -> _Job | None:
    try:
        return inbox.get(timeout=_IDLE_SECONDS)
    except queue.Empty:
        with _idle_lock:
            was_idle = _idle.pop(inbox, None) is not None
        return None if was_idle else inbox.get()  # it has just been given a job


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

    _loop: asyncio.AbstractEventLoop | None
    _thread: threading.Thread | None

    def __init__(self) -> None:
        self._forget()
        atexit.register(self._close_connections)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._thread = threading.Thread(
                    target=self._loop.run_forever, name="handrail", daemon=True
                )
                self._thread.start()
            return self._loop

    def call(self, start: Callable[[], Awaitable[T]]) -> T:
        if threading.current_thread() is self._thread:
            raise RuntimeError("An async tool cannot block on Handrail. Await arun or aresume.")

        async def on_loop() -> T:
            return await start()  # begun on the loop, which then owns any generator in it

        handover = Handover(on_loop(), self.loop)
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
        global _idle_lock
        _idle.clear()  # no thread comes through a fork
        _idle_lock = threading.Lock()
        self._lock = threading.Lock()
        self._loop = self._thread = None


portal = _Portal()
