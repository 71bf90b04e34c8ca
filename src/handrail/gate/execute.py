"""Running calls. `_Attempt._invoke` is the only code in Handrail that calls a tool."""

import asyncio
import contextlib
import inspect
import time
from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta
from typing import Any

from handrail.core import events as e
from handrail.core import family, notices
from handrail.core.errors import ToolError
from handrail.core.run import Call, Run
from handrail.core.text import clean
from handrail.core.values import Attachment, Lease
from handrail.gate import crashes, leases, shutdown
from handrail.gate.assess import Assessor
from handrail.gate.ledger import Draft, Ledger, now
from handrail.threads import Handover, in_thread
from handrail.tools import results
from handrail.tools.context import Context
from handrail.tools.options import DEFAULT_TIMEOUT

Outcome = e.CallSucceeded | e.CallFailed | e.CallLost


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


async def run_batch(batch: list[Call], ledger: Ledger, assessor: Assessor, deps: object) -> None:
    """Each call ends on record, whatever becomes of the others."""
    attempts = [_Attempt(call, ledger, assessor, deps).run() for call in batch]
    for outcome in await asyncio.gather(*attempts, return_exceptions=True):
        if outcome is not None:
            raise outcome


class _Attempt:
    """One start of one call."""

    def __init__(self, call: Call, ledger: Ledger, assessor: Assessor, deps: object) -> None:
        self._call, self._ledger, self._assessor, self._deps = call, ledger, assessor, deps
        self._is_read = call.declaration.effect == "read"
        self._secrets = assessor.equipment.secrets
        self._loop = asyncio.get_running_loop()
        self._awaited: Handover[Any] | None = None
        self._abandoned = False

    async def run(self) -> None:
        with leases.hold(self._timeout()) as lease:
            began: float | None = None
            try:
                # Only the writer that commits the start goes on, and the commit is on disk first.
                if not await self._ledger.arecord(
                    lambda draft: self._assessor.start(
                        draft, e.CallStarted(draft.now, self._call.id, lease)
                    )
                ):
                    return
                began = time.monotonic()
                work = in_thread(lambda: self._work(lease))
                if await _ends_within(work, lease.seconds):
                    return work.result()
            except asyncio.CancelledError:
                await self._give_up(lease, began, notices.INTERRUPTED, "it was interrupted")
                raise
            reason = f"it gave no result within {lease.seconds:g} s"
            await self._give_up(lease, began, notices.timed_out(lease.seconds), reason)

    def _timeout(self) -> float:
        tool = self._assessor.tools.get(self._call.name)
        timeout = tool.timeout if tool else DEFAULT_TIMEOUT
        spent = family.spent(self._ledger.run, self._assessor.earlier)
        left = self._assessor.limits.seconds - spent.seconds
        # An effect gets its whole time: hurrying it would only make its outcome unknown.
        return min(timeout, left) if self._is_read else timeout

    async def _give_up(self, lease: Lease, began: float | None, notice: str, reason: str) -> None:
        """Stop waiting. An effect is left to finish, and records its own result if it does."""
        seconds = 0 if began is None else time.monotonic() - began

        def record(draft: Draft) -> None:
            if _is_under(draft.run.call(self._call.id), lease, "started"):
                harmless = self._is_read or began is None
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

    def _work(self, lease: Lease) -> None:
        """In a thread of its own, which outlives the run, and even its event loop, if need be."""
        with contextlib.nullcontext() if self._is_read else shutdown.delayed_for(self._call.name):
            self._invoke_and_record(lease)

    def _invoke_and_record(self, lease: Lease) -> None:
        began = time.monotonic()
        try:
            outcome = self._returned(self._invoke(lease))
        except ToolError as error:
            outcome = self._ended(
                e.CallFailed, self._secrets.removed_from(clean(str(error))) or notices.TOOL_FAILED
            )
        except BaseException as error:
            if self._abandoned and isinstance(error, asyncio.CancelledError):
                return
            outcome = self._crashed(error)
        outcome = replace(outcome, seconds=time.monotonic() - began)
        self._ledger.record(lambda draft: self._conclude(draft, lease, outcome))

    def _invoke(self, lease: Lease) -> Any:
        run, call = self._ledger.run, self._call
        deadline = now() + timedelta(seconds=lease.seconds)
        context = Context(run.principal, self._deps, call.id, deadline, run.id, self._report)
        value = self._assessor.tools[call.name].invoke(call.arguments_json, context)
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

    def _conclude(self, draft: Draft, lease: Lease, outcome: Outcome) -> None:
        call = draft.run.call(self._call.id)
        is_news = isinstance(outcome, e.CallEnded) and _is_under(call, lease, "unknown")
        if is_news or _is_under(call, lease, "started"):
            draft.add(replace(outcome, at=draft.now))
        elif not self._is_read:
            draft.add(_too_late(draft, outcome))


async def _ends_within(work: asyncio.Future[None], seconds: float) -> bool:
    try:
        done, _ = await asyncio.wait([work], timeout=seconds)
        return bool(done)
    finally:
        work.cancel()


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
