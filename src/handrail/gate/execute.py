"""Running one call. `Attempt._invoke` is the only code in Handrail that calls a tool."""

import asyncio
import copy
import inspect
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Any

from handrail.core.events import Progress, StateChanges
from handrail.core.run import Call
from handrail.core.values import Lease, Principal
from handrail.gate import conversation, leases
from handrail.gate.ledger import Emit, now
from handrail.gate.outcomes import Outcome, Teller
from handrail.support import threads
from handrail.text import notices
from handrail.tools import lazy
from handrail.tools.context import Calls, Context
from handrail.tools.deferred import Deferred
from handrail.tools.tool import Tool

_tasks: set[asyncio.Task[None]] = set()  # a loop holds its tasks only weakly


async def awaited(pending: Any) -> Any:
    return await (asyncio.wrap_future(pending) if isinstance(pending, Future) else pending)


@dataclass(eq=False)
class Attempt:
    """One start of one call. An effect outlives the wait for it, and is never cut off."""

    tool: Tool[..., Any]
    call: Call
    lease: Lease
    teller: Teller
    principal: Principal | None
    deps: object
    emit: Emit
    calls: Calls = field(default=Calls())
    state: dict[str, Any] = field(default_factory=dict)
    """The conversation's state when the call started."""
    outcome: Future[Outcome | None] = field(default_factory=Future)
    """What the tool gave in the end. It is None if the tool was a read that was cancelled."""
    is_kept: bool = False
    """A thread has been left to record the outcome."""
    _began: float | None = None
    _is_abandoned: bool = False
    _cancellable: threads.Handover[Any] | asyncio.Task[None] | None = None

    @property
    def is_read(self) -> bool:
        return self.call.declaration.effect == "read"

    @property
    def is_async(self) -> bool:
        return self.tool.is_async

    @property
    def has_begun(self) -> bool:
        return self._began is not None

    async def execute(self, thread_owner: object) -> Outcome:
        """Run the tool. If its time is up first, the outcome says so."""
        self._began, loop = time.monotonic(), asyncio.get_running_loop()
        if self.is_async:
            _tasks.add(task := loop.create_task(self._work_on_loop()))
            task.add_done_callback(_tasks.discard)
            self._cancellable = task
        else:
            threads.submit(partial(self._work_in_thread, loop), thread_owner, self.outcome)
        await threads.waited(self.outcome, timeout=(seconds := self.lease.seconds))
        return self._so_far(notices.timed_out(seconds), f"it gave no result within {seconds:g} s")

    def interrupted(self) -> Outcome:
        return self._so_far(notices.INTERRUPTED, "it was interrupted")

    def has_given(self, outcome: Outcome) -> bool:
        """False if `outcome` only says that the wait for the tool has ended."""
        return self.outcome.done() and self.outcome.result() is outcome

    def _so_far(self, notice: str, reason: str) -> Outcome:
        if self.outcome.done() and (outcome := self.outcome.result()):
            return outcome
        self._is_abandoned = True
        if self.is_read and self._cancellable:
            self._cancellable.cancel()
        if self.is_read or not self.has_begun:
            return self.teller.failed(notice, self._seconds())
        leases.outlive(self.lease, self.outcome)
        return self.teller.lost(reason, self._seconds(), "tool")

    def _context(self, state: dict[str, Any]) -> Context:
        call, deadline = self.call, now() + timedelta(seconds=self.lease.seconds)
        whose = self.principal, self.deps, call.id, deadline, call.run_id
        return Context(*whose, self.calls, state, self._report)

    def _invoke(self, context: Context) -> Any:
        return self.tool.invoke(self.call.arguments_json, context)

    def _returned(self, value: Any, state: StateChanges) -> Outcome:
        return self.teller.returned(value, self._seconds(), state)

    async def _work_on_loop(self) -> None:
        consumer = lazy.Consumer(awaited, partial(asyncio.sleep, 0))
        self.outcome.set_result(await self._work(consumer, awaited))

    def _work_in_thread(self, loop: asyncio.AbstractEventLoop) -> Outcome | None:
        async def wait(pending: Any) -> Any:
            if isinstance(pending, Future):
                return pending.result()
            self._cancellable = handover = threads.Handover(pending, loop)
            if self._is_abandoned and self.is_read:
                handover.cancel()
            return handover.result()

        async def pause() -> None:
            if self._is_abandoned and self.is_read:
                raise asyncio.CancelledError

        return threads.without_loop(self._work(lazy.Consumer(wait, pause), wait))

    async def _work(self, consumer: lazy.Consumer, wait: Callable[[Any], Any]) -> Outcome | None:
        has_returned, state = False, copy.deepcopy(self.state) if self.state else {}
        try:
            value = self._invoke(self._context(state))
            if inspect.isawaitable(value):  # a plain function may give one
                value = await wait(value)
            has_returned = True
            value = value if isinstance(value, Deferred) else await consumer.consumed(value)
            changes = conversation.changes(self.state, state, self.teller.secrets)
            return self._returned(value, changes)
        except GeneratorExit:  # the loop has closed, so nothing more can be awaited
            raise
        except BaseException as error:  # even SystemExit, which would stop the whole loop
            if self._is_abandoned and isinstance(error, asyncio.CancelledError):
                return None
            return self.teller.raised(error, self._seconds(), has_returned)

    def _report(self, progress: Progress) -> None:
        self.emit(replace(progress, label=self.teller.secrets.removed_from(str(progress.label))))

    def _seconds(self) -> float:
        return 0 if self._began is None else time.monotonic() - self._began
