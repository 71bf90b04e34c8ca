"""The bridges between blocking and async code.

They use daemon threads, because a hung tool must not keep the process from exiting.
"""

import asyncio
import atexit
import collections
import contextlib
import contextvars
import functools
import os
import queue
import sys
import threading
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from concurrent.futures import Future
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")
_IDLE_SECONDS = 10
_WAKE_SECONDS = 0.1 if sys.platform == "win32" else None  # there, Ctrl-C does not end a wait
_Job = Callable[[], Callable[[], None]]
"""A job does its work, and returns a function that announces its end."""
_Inbox = queue.SimpleQueue[_Job | None]
_MAX_IDLE = 64
_idle: dict[_Inbox, object] = {}
"""The inbox and owner of each idle thread. Starting a thread costs as much as a commit."""
_idle_lock = threading.Lock()


class _News:
    """Callbacks on their way to one event loop, which is woken once for all of them."""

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


def waited(future: Future[T], timeout: float | None = None) -> asyncio.Future[None]:
    """A future of this event loop that ends when `future` does, or when the time is up.

    Cancelling it leaves `future` alone.
    """
    loop, thread = asyncio.get_running_loop(), threading.get_ident()
    news = _news.get(loop) or _news.setdefault(loop, _News())
    waiter: asyncio.Future[None] = loop.create_future()

    def wake() -> None:
        if timer:
            timer.cancel()
        if not waiter.done():
            waiter.set_result(None)

    def on_done(_: object) -> None:
        is_here = threading.get_ident() == thread and loop.is_running()
        wake() if is_here else news.tell(loop, wake)

    timer = None if timeout is None else loop.call_later(timeout, wake)
    future.add_done_callback(on_done)
    return waiter


async def completion(future: Future[T]) -> T:
    """The future's result. If cancelled, wait for its end first: for commits, which are short."""
    try:
        await waited(future)
    except asyncio.CancelledError:
        await waited(future)
        raise
    return future.result()


async def in_thread(work: Callable[[], T]) -> T:
    """Run `work` in a thread. If cancelled, leave it running."""
    await waited(future := submit(work))
    return future.result()


async def to_completion(work: Callable[[], T], owner: object = None) -> T:
    """Run `work` in a thread. If cancelled, let it finish first."""
    return await completion(submit(work, owner))


def blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run a short coroutine on a loop of its own, which is safe from any thread or loop."""
    return submit(functools.partial(asyncio.run, work), owner=object()).result()


def without_loop(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that blocks instead of suspending, so that one body serves both ways."""
    try:
        work.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    raise RuntimeError("The coroutine needs an event loop.")


def submit(work: Callable[[], T], owner: object = None, into: Future[T] | None = None) -> Future[T]:
    """Start `work` in a thread, with the caller's context variables."""
    future, context = into or Future[T](), contextvars.copy_context()

    def job() -> Callable[[], None]:
        try:
            return functools.partial(future.set_result, context.run(work))
        except BaseException as error:
            return functools.partial(future.set_exception, error)

    start(job, owner)
    return future


def start(job: _Job, owner: object = None) -> None:
    """Begin the job at once, in a thread that does nothing else meanwhile.

    A thread serves one `owner` for its whole life. Users' code runs with an owner of its run's, so
    that what it leaves in a `threading.local` never reaches another run.
    """
    with _idle_lock:
        inbox = next((each for each in reversed(_idle) if _idle[each] is owner), None)
        if inbox:
            del _idle[inbox]
    if inbox is None:
        try:
            threading.Thread(target=_serve, args=(inbox := _Inbox(), owner), daemon=True).start()
        except RuntimeError:  # the process can have no more threads, and a commit must still land
            if owner is None:
                return job()()
            raise
    inbox.put(job)


def _serve(inbox: _Inbox, owner: object) -> None:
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
        while not self._outcome.done():
            with contextlib.suppress(TimeoutError):
                self._outcome.exception(_WAKE_SECONDS)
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
