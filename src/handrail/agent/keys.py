"""Callers that come with the same key. One works on the run, and the others wait for it.

A lease only saves a second request to the model. If two callers do work on one run, the journal
still lets each call start only once.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from handrail.agent.loop import INTERRUPTED
from handrail.agent.opening import Opening
from handrail.agent.setup import Setup
from handrail.core import events as e
from handrail.core.run import Run
from handrail.core.values import Lease
from handrail.gate import leases, upkeep
from handrail.gate.ledger import Draft, Emit, Ledger
from handrail.journal import Conflict
from handrail.support.threads import to_completion

SILENT_SECONDS = 120
"""A caller that records nothing for this long, outside a tool, is taken for dead."""
_POLL_SECONDS = 0.05
_ENDS_A_LEASE = e.CallHeld | e.CallLost | e.CallDeferred | e.DelegatePaused | e.RunFailed


@dataclass(frozen=True)
class KeyedCaller:
    setup: Setup
    drive: Callable[[Ledger], Awaitable[Run]]
    deps: object
    emit: Emit
    deltas: bool

    async def see_through(self, opening: Opening) -> Run:
        """Return the key's run once it has ended, failed or come to wait for a person."""
        journal, ledger, run = self.setup.journal, None, opening.begun
        if run is None:
            with leases.hold(SILENT_SECONDS) as lease:
                with contextlib.suppress(Conflict):
                    start = replace(opening.start, lease=lease)
                    ledger = await Ledger.begin(journal, start, self.emit)
                if ledger and (run := await self.drive(ledger)).status != "running":
                    return run
        if ledger is None:
            ledger = await self._join(run or await to_completion(opening.record))
        had_failed = bool(ledger.run.error)
        while True:
            with leases.hold(SILENT_SECONDS) as lease:
                if await ledger.commit(partial(self._claim, lease, had_failed)):
                    if self.deltas and ledger.run.text and not ledger.run.start.output:
                        self.emit(e.TextDelta(ledger.run.text))  # another caller got the pieces
                    if (run := await self.drive(ledger)).status != "running":
                        return run
            had_failed = False
            await asyncio.sleep(_POLL_SECONDS)
            await ledger.refresh()

    async def _join(self, run: Run) -> Ledger:
        self.setup.check_owns(run)
        self.setup.check_can_resume(run, self.deps)
        if not run.is_over:
            await to_completion(partial(self.setup.journal.check_may_append, run.id))
        for event in run.events:
            self.emit(event)
        return Ledger(self.setup.journal, run, self.emit)

    def _claim(self, lease: Lease, had_failed: bool, draft: Draft) -> bool:
        """Take the run over. Returns False if another caller is at work on it."""
        if not draft.run.is_over and _is_worked_on(draft.run, draft.now):
            return False
        upkeep.recover(draft)
        # A retry tries again. But a failure that came while it waited is its answer too.
        may_retry = had_failed or draft.run.error == INTERRUPTED
        if draft.run.status == "running" or (draft.run.status == "failed" and may_retry):
            draft.add(e.RunResumed(draft.now, self.setup.model.name, lease=lease))
        return True


def _is_worked_on(run: Run, now: datetime) -> bool:
    calls = (call for each in run.tree() for call in each.open_calls if call.status == "started")
    if any(call.attempt and leases.is_alive(call.attempt, now) for call in calls):
        return True
    for event in reversed(run.events):
        if isinstance(event, _ENDS_A_LEASE):
            return False
        if isinstance(event, e.RunStarted | e.RunResumed) and event.lease:
            last_sign = max(each.events[-1].at for each in run.tree())
            return run.status == "running" and leases.is_held(event.lease, last_sign, now)
    return False
