"""One run at the gate: assess its calls, commit their start, execute them, record the outcome.

The agent's loop, the standalone Gate and the MCP gateway all bring their calls to a Session.
"""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from handrail.core import events as e
from handrail.core import family
from handrail.core.errors import RuleError
from handrail.core.family import Lineage
from handrail.core.messages import ToolCall
from handrail.core.run import Call, Run
from handrail.core.values import Lease
from handrail.gate import leases, outcomes, reconciling, sequence, upkeep
from handrail.gate.assess import Assessor
from handrail.gate.conversation import Conversation
from handrail.gate.execute import Attempt
from handrail.gate.judging import Judge
from handrail.gate.ledger import Draft, Ledger
from handrail.gate.toolset import Toolset
from handrail.gate.triage import Triage
from handrail.journal.database import Unavailable
from handrail.support import shutdown
from handrail.text import notices
from handrail.tools.options import DEFAULT_TIMEOUT
from handrail.tools.tool import Tool

# These change nothing that a model is shown, or that a submission's key refers to.
_HARMLESS = (
    e.RunResumed
    | e.RunFailed
    | e.ModelAsked
    | e.LateOutcome
    | e.DecisionRefused
    | e.GrantRevoked
    | e.CallEscalated
)


@dataclass(frozen=True)
class Proposal:
    """Events to record in one commit, usually a model's reply with its calls."""

    opening: e.Event
    calls: Sequence[tuple[ToolCall, str | None]] = ()
    """Each call, with the reason if it is to be refused unread."""
    closing: e.Event | None = None
    seen: Run | None = None
    """The state that it was made for. It is dropped if the run has changed since."""


class Session:
    def __init__(
        self,
        ledger: Ledger,
        toolset: Toolset,
        earlier: Lineage | None = None,
        deps: object = None,
        own_tools: Mapping[str, Tool[..., Any]] | None = None,
    ) -> None:
        """`own_tools` are Handrail's, such as the one that pages through a long result."""
        self.ledger, self.toolset, self.earlier = ledger, toolset, earlier or Lineage()
        self._tools = {**own_tools, **toolset.tools} if own_tools else toolset.tools
        self._conversation = Conversation(self.earlier, toolset.read, ledger.known_calls)
        judge = Judge(toolset, self._conversation, ledger.journal.spent, deps)
        self._assessor = Assessor(judge, self._tools, Triage(judge, ledger.journal))
        self._deps = deps

    @property
    def run(self) -> Run:
        return self.ledger.run

    async def submit(self, proposal: Proposal, *, start: bool = False) -> bool:
        """Record a proposal, with each of its calls assessed. Returns False if it was dropped.

        With `start`, the first of the calls that may run are started in the same commit, and run.
        """
        return await self._take(proposal, None if start else ())

    async def run_calls(self, calls: Sequence[Call]) -> None:
        """Check these calls again, start those that pass, and run them. Raises RuleError."""
        await self._take(None, calls)

    async def run_step(self, step: int) -> None:
        """Run the calls of one reply, until each has ended or must wait."""
        while calls := sequence.next_batch(self.run, step=step):
            await self.run_calls(calls)

    async def catch_up(self) -> None:
        """Record lapses, and reconcile the outcomes that they leave unknown."""
        await self.ledger.commit(partial(upkeep.notice_lapses, will_reconcile=True))
        await self.reconcile()

    async def recover(self, step: int) -> None:
        """Take up the unknown calls of one reply: order the safe retries, and reconcile again."""
        await self.ledger.commit(partial(upkeep.recover, step=step))
        await self.reconcile(again=[x for x in self.run.open_calls if x.step == step])

    async def reconcile(self, again: Sequence[Call] = ()) -> None:
        """Ask about each call that awaits it, and once more about the unknown ones in `again`."""
        for call in self.run.open_calls:
            is_stuck = call.status == "unknown" and call.needs_person and call in again
            if call.awaits_reconcile or is_stuck:
                await reconciling.ask(self.ledger, call, self._lookup(call))

    async def trial(self, proposal: Proposal) -> Run:
        """The run as the proposal would leave it. Nothing is recorded."""
        await self._assess(draft := self.ledger.draft(), proposal)
        return draft.whole()

    async def delegate(self, call: Call, run_id: str) -> None:
        """Check a call to an agent again, and record that the run `run_id` now serves it."""

        async def claim(draft: Draft) -> Draft:
            await self._assessor.start(draft, call.id, partial(e.CallDelegated, run_id=run_id))
            return draft

        _raise_if_unchecked(await self.ledger.commit(claim))

    async def _take(self, proposal: Proposal | None, calls: Sequence[Call] | None) -> bool:
        attempts: list[Attempt] = []
        with contextlib.ExitStack() as held:

            async def decide(draft: Draft) -> Draft | None:
                attempts.clear()
                if proposal and not await self._assess(draft, proposal):
                    return None
                batch = sequence.first_batch(draft.run) if calls is None else calls
                for call in self._with_one_stateful(batch):
                    lease = held.enter_context(leases.hold(self._timeout(call, draft.run)))
                    claim = self._claim(call, lease)
                    if await self._assessor.start(draft, call.id, claim):
                        attempts.append(self._attempt(draft.run, call.id, lease))
                return draft

            try:
                # Only the writer that commits a start goes on, and the commit is on disk first.
                landed = await self.ledger.commit(decide)
            except asyncio.CancelledError:
                for attempt in attempts:
                    await self._record(attempt, attempt.interrupted())
                raise
            await _all(list(map(self._execute, attempts)))
        if self.run.open_places and attempts:
            await self.reconcile()
        if landed and calls:
            _raise_if_unchecked(landed)
        return landed is not None

    async def _assess(self, draft: Draft, proposal: Proposal) -> bool:
        since = draft.run.events[len(proposal.seen.events) :] if proposal.seen else ()
        if draft.run.is_over or not all(isinstance(event, _HARMLESS) for event in since):
            return False
        draft.add(proposal.opening)
        for call, objection in proposal.calls:
            await self._assessor.request(draft, call, objection)
        if proposal.closing:
            draft.add(proposal.closing)
        return True

    async def _execute(self, attempt: Attempt) -> None:
        def if_loop_has_stopped(_: object) -> None:
            if not loop.is_running():
                upkeep.record_later(self.ledger, attempt)

        loop, name = asyncio.get_running_loop(), attempt.call.name
        attempt.outcome.add_done_callback(if_loop_has_stopped)
        with contextlib.nullcontext() if attempt.is_read else shutdown.delayed_for(name):
            try:
                await self._record(attempt, await attempt.execute(self.ledger.thread_owner))
            except asyncio.CancelledError:
                await self._record(attempt, attempt.interrupted())
                raise

    async def _record(self, attempt: Attempt, outcome: outcomes.Outcome) -> None:
        """An effect that still runs, or whose outcome the journal refuses, is recorded later."""
        if not (has_ended := attempt.has_given(outcome)):
            upkeep.record_later(self.ledger, attempt)
        conclude = partial(outcomes.conclude, attempt.lease, outcome, has_ended)
        try:
            await self.ledger.commit(conclude)
        except Unavailable:
            upkeep.record_later(self.ledger, attempt)
            await self.ledger.commit(conclude)  # one more try, before the run raises

    def _claim(self, call: Call, lease: Lease) -> Callable[..., e.CallStarted]:
        tool, limit = self._tools.get(call.name), self.toolset.limits.seconds
        is_long = bool(tool and tool.declares_timeout) and (
            lease.seconds > DEFAULT_TIMEOUT or lease.seconds >= limit
        )
        reconciles = bool(tool and tool.reconcile) and call.declaration.effect != "read"
        return partial(e.CallStarted, lease=lease, reconciles=reconciles, has_own_time=is_long)

    def _lookup(self, call: Call) -> Attempt | None:
        tool, start = self._tools.get(call.name), call.attempt
        if not (start and tool and tool.reconcile and tool.has_fingerprint(call.fingerprint)):
            return None
        kind = partial(reconciling.Lookup, callback=self.toolset.callbacks[id(tool.reconcile)])
        return self._attempt(self.run, call.id, replace(start.lease, seconds=tool.timeout), kind)

    def _with_one_stateful(self, batch: Sequence[Call]) -> Sequence[Call]:
        """Tools that use the state take turns, or one would write over another's count."""
        stateful = [x.id for x in batch if x.name in self.toolset.stateful] if batch[1:] else []
        return [call for call in batch if call.id not in stateful[1:]]

    def _attempt(
        self, run: Run, call_id: str, lease: Lease, kind: Callable[..., Attempt] = Attempt
    ) -> Attempt:
        call, is_pageable = run.call(call_id), notices.READ_RESULT in self._tools
        teller = outcomes.Teller(call, self.toolset.secrets, self.toolset.limits, is_pageable)
        tool = self._tools[call.name]
        attempt = kind(tool, call, lease, teller, run.principal, self._deps, self.ledger.emit)
        if tool.takes_context or kind is not Attempt:
            attempt.calls = self._conversation.calls(run, call)
            attempt.state = self._conversation.state(run)
        return attempt

    def _timeout(self, call: Call, run: Run) -> float:
        tool = self._tools.get(call.name)
        timeout = tool.timeout if tool else DEFAULT_TIMEOUT
        left = self.toolset.limits.seconds - family.spent(run, self.earlier).seconds
        # An effect gets its whole time: hurrying it would only make its outcome unknown.
        may_be_cut = call.declaration.effect == "read" and not (tool and tool.declares_timeout)
        return min(timeout, left) if may_be_cut else timeout


def _raise_if_unchecked(draft: Draft) -> None:
    for event in draft.added:
        if isinstance(event, e.CheckFailed):
            raise RuleError(
                f'Call {event.call_id} has not started, because "{event.rule}" raised an error or '
                "gave no answer in time. Its approval stands, so try again once the cause is gone. "
                f"For the traceback: handrail show {event.call_id} --errors"
            )


async def _all(work: Sequence[Coroutine[Any, Any, None]]) -> None:
    """Each runs to its end, whatever becomes of the others."""
    if len(work) == 1:
        return await work[0]
    for error in await asyncio.gather(*work, return_exceptions=True):
        if error:
            raise error
