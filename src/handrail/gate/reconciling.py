"""Asking a tool's `reconcile` function what became of a call whose outcome is unknown.

A result ends the call. "It did not happen" ends it only if the attempt had stopped before the
question was put. No answer starts the call again.
"""

import asyncio
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from handrail.core import events as e
from handrail.core.run import Call
from handrail.gate import leases, outcomes
from handrail.gate.callbacks import Callback
from handrail.gate.execute import Attempt
from handrail.gate.ledger import Draft, Ledger, now
from handrail.policy.conditions import Facts
from handrail.tools.context import Context
from handrail.tools.results import Unanswered


@dataclass(eq=False)
class Lookup(Attempt):
    """One run of `reconcile`. Like a read, it is dropped when its time is up."""

    callback: Callback = field(kw_only=True)

    @property
    def is_read(self) -> bool:
        return True

    @property
    def is_async(self) -> bool:
        return self.callback.is_async

    def _invoke(self, context: Context) -> Any:
        facts = Facts(self.tool.values(self.call.arguments_json), self.principal, self.calls.values)
        return self.callback(facts, lambda: context)

    def _returned(self, value: Any, state: e.StateChanges) -> outcomes.Outcome:
        if not value:  # a forgotten return, or a search that found nothing, is no success
            raise Unanswered(f"it returned {value!r}")
        return super()._returned(value, state)


async def ask(ledger: Ledger, call: Call, lookup: Attempt | None) -> None:
    """Put the question, and record the answer. Without a `lookup`, a person must find out."""
    why = "the tool is gone or has changed"
    answer: outcomes.Outcome = e.CallLost(now(), call.id, why)
    if lookup:
        # First, since an attempt that stops meanwhile may act just after the lookup.
        has_stopped = call.at_work != "tool" or leases.has_stopped(lookup.lease)
        try:
            answer = await lookup.execute(ledger.thread_owner)
        except asyncio.CancelledError:
            lookup.interrupted()
            raise
        if isinstance(answer, e.CallFailed):
            answer = _denial(answer, call, lookup.has_given(answer), has_stopped)
    await ledger.commit(partial(_record, call, answer))


def _denial(answer: e.CallFailed, call: Call, is_own: bool, has_stopped: bool) -> outcomes.Outcome:
    """What "it did not happen" amounts to."""
    lost = partial(e.CallLost, answer.at, call.id)
    if not is_own:
        return lost("it gave no answer within the tool's timeout")
    if answer.may_have_acted:  # another system's error is the lookup's failure, and no finding
        return lost("its lookup failed")
    if not has_stopped:
        return lost("it found no effect, but the attempt may still be running")
    return replace(answer, may_have_acted=call.at_work == "service")


def _record(asked: Call, answer: outcomes.Outcome, draft: Draft) -> None:
    call = draft.run.call(asked.id)
    is_open = call.status == "unknown" and call.attempt == asked.attempt
    if isinstance(answer, e.CallLost):
        if is_open and call.awaits_reconcile:  # people are told only once
            draft.add(outcomes.unreconciled(call, draft.now, answer.reason, answer.traceback))
    elif isinstance(answer, e.CallDeferred):
        if is_open:
            outcomes.leave_open(draft, replace(answer, seconds=0))
    elif is_open:
        outcomes.end(draft, replace(answer, seconds=0, source="reconcile"))
    elif isinstance(answer, e.CallSucceeded) and call.changed_nothing:
        draft.add(outcomes.too_late(answer))
