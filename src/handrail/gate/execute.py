"""Running calls. `_Attempt._invoke` is the only code in Handrail that calls a tool."""

import asyncio
import contextlib
import inspect
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any

from handrail.core import events as e
from handrail.core import family
from handrail.core.copies import changed
from handrail.core.errors import ToolError
from handrail.core.run import Call, Run
from handrail.core.values import Attachment, Lease
from handrail.gate import crashes, leases, sequence
from handrail.gate.assess import Assessor
from handrail.gate.ledger import Draft, Ledger, now
from handrail.journal.database import Unavailable
from handrail.support import shutdown
from handrail.support.threads import Handover, in_thread, without_loop
from handrail.text import notices
from handrail.text.strings import clean, shorten
from handrail.tools import lazy, results
from handrail.tools.context import Context
from handrail.tools.options import DEFAULT_TIMEOUT

Outcome = e.CallSucceeded | e.CallFailed | e.CallLost
_under_way: set[asyncio.Future[None]] = set()  # a loop holds its tasks only weakly


def next_batch(run: Run, paused: Collection[str] = (), step: int | None = None) -> list[Call]:
    """The calls to take up now: reads together, effects alone and in the order asked.

    `paused` holds the ids of delegated calls that have gone as far as they can.
    With `step`, only the calls of that reply count.
    """
    open_calls = [call for call in run.open_calls if step in (None, call.step)]
    if run.is_over or any(call.status == "started" for call in open_calls):
        return []
    reads: list[Call] = []
    effect_waits = False
    for call in open_calls:
        if call.declaration.effect == "read":
            reads += [call] if call.may_start else []
        elif not effect_waits and call.id not in paused and (call.may_start or call.delegate_id):
            return reads or [call]
        else:
            effect_waits = True
    return reads


async def run_calls(
    choose: Callable[[Draft], Iterable[Call]], ledger: Ledger, assessor: Assessor, deps: object
) -> None:
    """Start the calls that `choose` names, in one commit with whatever it adds, and run them.

    Each ends on record, whatever becomes of the others.
    """
    attempts: list[_Attempt] = []

    def start(draft: Draft) -> None:
        attempts.clear()
        for call in choose(draft):
            lease = held.enter_context(leases.hold(_timeout(call, draft.run, assessor)))
            if assessor.start(draft, e.CallStarted(draft.now, call.id, lease)):
                attempts.append(_Attempt(call, lease, ledger, assessor, deps, loop))

    loop = asyncio.get_running_loop()
    with contextlib.ExitStack() as held:
        try:
            # Only the writer that commits a start goes on, and the commit is on disk first.
            await ledger.arecord(start, is_quick=assessor.toolset.is_quick)
        except asyncio.CancelledError:
            for attempt in attempts:
                await attempt.interrupt()
            raise
        if len(attempts) == 1:
            return await attempts[0].run()
        for outcome in await asyncio.gather(*(x.run() for x in attempts), return_exceptions=True):
            if outcome is not None:
                raise outcome


def _timeout(call: Call, run: Run, assessor: Assessor) -> float:
    tool = assessor.tools.get(call.name)
    timeout = tool.timeout if tool else DEFAULT_TIMEOUT
    left = assessor.limits.seconds - family.spent(run, assessor.earlier).seconds
    # An effect gets its whole time: hurrying it would only make its outcome unknown.
    return min(timeout, left) if call.declaration.effect == "read" else timeout


@dataclass
class _Attempt:
    """One start of one call."""

    _call: Call
    _lease: Lease
    _ledger: Ledger
    _assessor: Assessor
    _deps: object
    _loop: asyncio.AbstractEventLoop
    _began: float | None = None
    _awaited: Handover[Any] | asyncio.Task[None] | None = None
    _abandoned: bool = False
    _outcome: Outcome | None = None

    def __post_init__(self) -> None:
        self._is_read = self._call.declaration.effect == "read"
        self._secrets = self._assessor.toolset.secrets

    async def run(self) -> None:
        self._began, seconds = time.monotonic(), self._lease.seconds
        _under_way.add(work := self._begin())
        work.add_done_callback(_forget)
        try:
            if (await asyncio.wait([work], timeout=seconds))[0]:
                with contextlib.suppress(Unavailable):  # the outcome gets one more try below
                    return work.result()
        except asyncio.CancelledError:
            await self.interrupt()
            raise
        await self._give_up(notices.timed_out(seconds), f"it gave no result within {seconds:g} s")

    async def interrupt(self) -> None:
        await self._give_up(notices.INTERRUPTED, "it was interrupted")

    def _seconds(self) -> float:
        return 0 if self._began is None else time.monotonic() - self._began

    async def _give_up(self, notice: str, reason: str) -> None:
        """Stop waiting. An effect is left to finish, and records its own result if it does."""
        seconds = self._seconds()

        def record(draft: Draft) -> None:
            if self._outcome:  # it is only the journal that is slow
                return self._conclude(draft)
            # It is not there at all if it came in the commit that was interrupted.
            found = (call for call in draft.run.open_calls if call.id == self._call.id)
            if any(_is_under(call, self._lease, "started") for call in found):
                harmless = self._is_read or self._began is None
                failed = e.CallFailed(draft.now, self._call.id, notice, seconds)
                draft.add(
                    failed if harmless else e.CallLost(draft.now, self._call.id, reason, seconds)
                )

        self._abandoned = True
        try:
            await self._ledger.arecord(record)
        finally:
            if self._is_read and self._awaited:
                self._awaited.cancel()

    def _begin(self) -> asyncio.Future[None]:
        """The work outlives the run if need be and, in a thread, even its event loop."""
        if not self._assessor.tools[self._call.name].is_async:
            return in_thread(self._work, self._call.run_id)
        self._awaited = self._loop.create_task(self._awork())
        return self._awaited

    def _work(self) -> None:
        with self._delaying_exit():
            try:
                value = self._waited_for(self._invoke())
                outcome = without_loop(self._completed(value, self._blocked_on, self._stop_if_due))
            except BaseException as error:
                outcome = self._raised(error)
            with self._keeping(outcome):
                self._ledger.record(self._conclude)

    async def _awork(self) -> None:
        with self._delaying_exit():
            try:
                value = await self._invoke()
                outcome = await self._completed(value, _awaited, partial(asyncio.sleep, 0))
            except GeneratorExit:  # the loop has closed, so nothing more can be awaited
                raise
            except BaseException as error:  # even SystemExit, which would stop the whole loop
                outcome = self._raised(error)
            with self._keeping(outcome):
                await self._ledger.arecord(self._conclude, is_quick=True)

    @contextlib.contextmanager
    def _keeping(self, outcome: Outcome | None) -> Iterator[None]:
        """An effect's outcome exists nowhere else, so it is offered until the journal takes it."""
        self._outcome = outcome and changed(outcome, seconds=self._seconds())
        try:
            yield
        except Unavailable:
            if not self._is_read:
                what = f"the recording of call {self._call.id}"
                shutdown.start_thread(what, self._ledger.record_in_the_end, self._conclude)
            raise

    async def _completed(
        self,
        value: Any,
        wait: Callable[[Any], Awaitable[Any]],
        pause: Callable[[], Awaitable[None]],
    ) -> Outcome | None:
        try:
            value = await lazy.Consumer(wait, pause).consumed(value)
        except lazy.TooLarge:
            if self._is_read:
                raise ToolError(notices.result_too_large(lazy.MAX_BYTES)) from None
            raise results.Unanswered("its result did not end within the limit on size") from None
        except ToolError as error:
            if self._is_read:
                raise
            # Whatever the error says, the steps before it may have had their effects.
            raise results.Unanswered(f"it stopped part-way: {shorten(str(error), 300)}") from None
        return self._returned(value)

    async def _blocked_on(self, pending: Any) -> Any:
        return pending.result() if isinstance(pending, Future) else self._waited_for(pending)

    async def _stop_if_due(self) -> None:
        if self._abandoned and self._is_read:
            raise asyncio.CancelledError

    def _delaying_exit(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if self._is_read else shutdown.delayed_for(self._call.name)

    def _raised(self, error: BaseException) -> Outcome | None:
        if isinstance(error, ToolError):
            return self._failed(error)
        if isinstance(error, results.Unanswered):
            return e.CallLost(now(), self._call.id, self._secrets.removed_from(clean(str(error))))
        is_our_doing = self._abandoned and isinstance(error, asyncio.CancelledError)
        return None if is_our_doing else self._crashed(error)

    def _invoke(self) -> Any:
        run, call = self._ledger.run, self._call
        deadline = now() + timedelta(seconds=self._lease.seconds)
        context = Context(run.principal, self._deps, call.id, deadline, run.id, self._report)
        return self._assessor.tools[call.name].invoke(call.arguments_json, context)

    def _waited_for(self, value: Any) -> Any:
        """A plain function may turn out to wrap an async one."""
        if not inspect.isawaitable(value):
            return value
        self._awaited = Handover(value, self._loop)
        if self._abandoned and self._is_read:
            self._awaited.cancel()
        return self._awaited.result()

    def _report(self, progress: e.Progress) -> None:
        self._ledger.emit(replace(progress, label=self._secrets.removed_from(str(progress.label))))

    def _returned(self, value: Any) -> Outcome:
        try:
            return self._ended(e.CallSucceeded, *results.render(value, self._secrets))
        except Exception as error:
            if self._is_read:
                raise
            # The effect has happened. To call it failed would invite a second one.
            trace = crashes.report(error, self._call.name, self._call.id, self._secrets)
            return e.CallSucceeded(
                now(), self._call.id, notices.DONE_WITHOUT_RESULT, traceback=trace
            )

    def _failed(self, error: ToolError) -> Outcome:
        text, files = results.render(str(error), self._secrets)
        if isinstance(error, results.Failure):
            with contextlib.suppress(ValueError):  # its files are too large
                text, files = results.render(error.result, self._secrets)
        failed = self._ended(e.CallFailed, text or notices.TOOL_FAILED, files)
        is_in_doubt = isinstance(error, results.RemoteError) and not self._is_read
        return changed(failed, may_have_acted=is_in_doubt)

    def _ended(
        self,
        kind: type[e.CallSucceeded | e.CallFailed],
        text: str,
        files: tuple[Attachment, ...] = (),
    ) -> Outcome:
        pageable = self._call.id if notices.READ_RESULT in self._assessor.tools else None
        shown, whole = results.cap(text, self._assessor.limits.result_bytes, pageable)
        return kind(now(), self._call.id, shown, whole=whole, attachments=files)

    def _crashed(self, error: BaseException) -> Outcome:
        call = self._call
        trace = crashes.report(error, call.name, call.id, self._secrets)
        if self._is_read:
            return e.CallFailed(now(), call.id, notices.crashed(call.id), traceback=trace)
        return e.CallLost(now(), call.id, f"it raised {type(error).__name__}", traceback=trace)

    def _conclude(self, draft: Draft) -> None:
        if (outcome := self._outcome) is None:
            return
        call = draft.run.call(self._call.id)
        is_news = isinstance(outcome, e.CallEnded) and _is_under(call, self._lease, "unknown")
        if is_news or _is_under(call, self._lease, "started"):
            draft.add(changed(outcome, at=draft.now))
            if isinstance(outcome, e.CallFailed):
                sequence.skip_stranded(draft)
        elif not self._is_read:
            late = _too_late(draft, outcome)
            # An earlier try at recording it may have landed.
            if not any(changed(x, at=y.at) == y for y in draft.run.events for x in (outcome, late)):
                draft.add(late)


async def _awaited(pending: Any) -> Any:
    return await (asyncio.wrap_future(pending) if isinstance(pending, Future) else pending)


def _forget(work: asyncio.Future[None]) -> None:
    _under_way.discard(work)
    if not work.cancelled():
        work.exception()  # nobody else asks after a late result that could not be recorded


def _is_under(call: Call, lease: Lease, status: str) -> bool:
    return call.status == status and call.attempt is not None and call.attempt.lease == lease


def _too_late(draft: Draft, outcome: Outcome) -> e.LateOutcome:
    if isinstance(outcome, e.CallLost):
        return e.LateOutcome(
            draft.now, outcome.call_id, "unknown", outcome.reason, outcome.traceback
        )
    succeeded = isinstance(outcome, e.CallSucceeded)
    detail = outcome.whole or outcome.result
    return e.LateOutcome(draft.now, outcome.call_id, "succeeded" if succeeded else "failed", detail)
