"""The one driver behind `run`, `stream` and `step`: it takes each reply to the gate."""

import asyncio
import contextlib
import time
from functools import partial
from typing import Any

from handrail.agent import (
    continuation,
    delegation,
    due,
    grounding,
    limits,
    output,
    replies,
    withdrawal,
)
from handrail.agent.cancellation import dropped_if_cancelled
from handrail.agent.metering import Meter
from handrail.agent.request import Requests
from handrail.agent.setup import Setup
from handrail.core import events as e
from handrail.core import family
from handrail.core.errors import Cause, JournalError, ModelError, NotFoundError, RuleError
from handrail.core.family import Lineage
from handrail.core.messages import Reply, Request, SentRequest
from handrail.core.run import Call, Run
from handrail.core.values import Charge, Usage
from handrail.gate import sequence
from handrail.gate.ledger import Ledger, now
from handrail.gate.session import Proposal, Session
from handrail.models import sending
from handrail.support.threads import to_completion
from handrail.text.strings import clean

INTERRUPTED = "The run was interrupted."
_WAITS = e.CallHeld | e.CallDeferred | e.CallLost


class Loop:
    def __init__(
        self,
        setup: Setup,
        ledger: Ledger,
        earlier: Lineage,
        deps: object,
        deltas: bool = False,
        kind: Any = None,
        is_served: bool = False,
    ) -> None:
        """With `deltas`, the model's text is streamed. `kind` is the type of the answer."""
        self._is_served = is_served or ledger.run.start.is_served  # a delegate is, if its caller is
        self._server_is_stopping = due.server_is_stopping.get()
        setup = setup.within(ledger.run.limits)
        self._setup, self._deps, self._deltas = setup, deps, deltas
        self._output = output.for_run(ledger.run, kind)
        self._written = 0
        """How many characters of the present reply have been streamed."""
        self._paused: set[str] = set()
        """The calls to other agents that have gone as far as they can."""
        own_tools = setup.catalogue.own_tools(
            lambda: (*earlier.shown.reduce_told(_with_run, tuple[Run, ...]()), ledger.run),
            setup.limits.result_bytes,
            setup.toolset.usable_by(ledger.run.principal),
        )
        if spec := ledger.run.start.output:
            own_tools[spec.name] = output.answer_tool(spec, self._output)
        if withdrawal.is_offered(ledger.run, shown := earlier.shown):
            own_tools[withdrawal.SPEC.name] = withdrawal.tool(setup.journal, ledger.run, shown)
        self._open_session = partial(Session, ledger, setup.toolset, deps=deps, own_tools=own_tools)
        self._session = self._open_session(earlier)
        has_waited = any(isinstance(x, _WAITS) for run in ledger.run.tree() for x in run.events)
        self._has_company = has_waited or bool(earlier.open_turns) or earlier.meanwhile is not None
        """Other turns of the conversation may be at work, or may have followed this one."""
        self._requests = Requests(setup, ledger.run, self._session.earlier)
        self._meter = Meter(setup, ledger.run)

    async def drive(self, *, once: bool = False) -> Run:
        """Go on until the run ends or needs someone else."""
        session = self._session
        with self._setup.journal.working_on(lambda: session.run):
            try:
                async with dropped_if_cancelled(session.ledger):
                    await session.reconcile(again=session.run.open_calls)
                    while await self._advance(once) and not once:
                        pass
            except ModelError as error:
                if not self._must_stop():  # or it would fail a run that another server drives
                    await self._fail(str(error), error.cause)
            except RuleError as error:
                await self._fail(str(error), "rule")
            except JournalError:
                raise
            except BaseException as error:
                was_cancelled = isinstance(error, asyncio.CancelledError)
                said = f"The run was stopped by {type(error).__name__}."
                cause: Cause = "internal" if isinstance(error, Exception) else "interrupted"
                if not (was_cancelled and self._is_served):  # the next server goes on
                    with contextlib.suppress(JournalError):
                        await self._fail(INTERRUPTED if was_cancelled else said, cause)
                raise
        return self._output.typed(session.run) if self._output else session.run

    async def _advance(self, once: bool) -> bool:
        """Ask the model, take up one batch of calls, or both. False when there is nothing to do."""
        session, run = self._session, self._session.run
        batch = sequence.next_batch(run, self._paused)
        self._has_company = self._has_company or continuation.is_left_open(run)
        if run.is_over or run.error or (run.open_places and not batch) or self._must_stop():
            return False
        if answer := output.given_answer(run):
            # Typed output is only flagged: a score or a rank in it is the model's to give.
            end = grounding.conclusion(now(), clean(answer), run, session.earlier, {}, "flag")
            await session.submit(Proposal(end))
        elif excess := limits.exceeded(run, family.spent(run, session.earlier), self._setup.limits):
            await self._fail(*excess)
        elif not batch:
            await self._ask(run, once)
        elif batch[0].declaration.delegates:
            await self._delegate(batch[0])
        else:
            await (await self._caught_up()).run_calls(batch)
        return True

    async def _caught_up(self) -> Session:
        """The session in which to judge calls: its rules see what other turns have done by now."""
        if self._has_company:
            journal, session = self._setup.journal, self._session
            look = partial(continuation.caught_up, journal, session.run, session.earlier)
            self._session = self._open_session(await to_completion(look))
        return self._session

    async def _ask(self, run: Run, once: bool) -> None:
        setup, session = self._setup, self._session
        if not isinstance(request := self._requests.next(run), Request):
            await session.submit(Proposal(request, seen=run))
            return
        await setup.model.prepare(session.ledger.emit)  # a first download is not the run's time
        left = setup.limits.seconds - family.spent(run, session.earlier).seconds
        async with self._meter.admitted(left):
            if not self._must_stop():  # it may have waited for its turn
                await self._exchange(run, request, left, once)

    async def _exchange(self, run: Run, request: Request, left: float, once: bool) -> None:
        """Send the request, with `left` seconds to answer it, and submit the reply."""
        setup, session, meter = self._setup, self._session, self._meter
        began, sent = time.monotonic(), list[SentRequest]()
        self._written = 0
        try:
            reply = await self._reply(request, left, sent)
        except BaseException as error:
            was_billed = not isinstance(error, ModelError) or error.cause in ("slow", "cut")
            guess = meter.estimate(request, self._written, sent) if was_billed else Usage()
            await self._record_unused(sent, run, meter.charges(guess))
            if not isinstance(error, ModelError):
                raise
            await session.submit(self._requests.after_refusal(error, run, request))
            return
        reply = replies.normalised(meter.priced(reply, sent), self._requests.wire_ids)
        charges = meter.charges(reply.usage)
        replied = e.ModelReplied(now(), reply, time.monotonic() - began, tuple(sent), charges)
        try:
            meter.check_is_charged(reply)
            session = await self._caught_up() if reply.calls else session
            may_start = replied.seconds < left and not (once or self._must_stop())
            await session.submit(
                replies.proposal(replied, run, session.earlier, setup), start=may_start
            )
        finally:  # the run may have been cancelled, or another process may have been quicker
            if replied not in session.run.events[len(run.events) :]:
                await self._record_unused(sent, run, charges, reply.usage)
        if self._deltas and setup.grounding == "strict":
            self._emit_text(session.run.text)

    async def _record_unused(
        self,
        sent: list[SentRequest],
        run: Run,
        charges: tuple[Charge, ...],
        usage: Usage | None = None,
    ) -> None:
        """Record requests that were made from `run`, and led to no reply in the journal."""
        if sent:
            asked = e.ModelAsked(now(), tuple(sent), len(run.events), usage, charges)
            with contextlib.suppress(JournalError, NotFoundError):  # do not hide what went wrong
                await self._session.ledger.commit(lambda draft: draft.add(asked))

    async def _reply(self, request: Request, seconds: float, sent: list[SentRequest]) -> Reply:
        on_text = self._emit_text if self._deltas else None
        if on_text and self._setup.grounding == "strict":  # streamed text cannot be taken back
            on_text = _ignore
        try:
            async with asyncio.timeout(seconds) as deadline:
                with sending.noted_in(sent):
                    return await sending.ask(self._setup.model, request, on_text)
        except TimeoutError:
            if deadline.expired():
                reason = limits.reached("seconds", self._setup.limits)
                raise ModelError(reason, cause="slow") from None
            raise

    async def _delegate(self, call: Call) -> None:
        session = await self._caught_up()
        if opened := await delegation.hand_over(call, self._setup, session):
            earlier = session.earlier.with_caller(session.run)
            delegate = await Loop(*opened, earlier, self._deps, is_served=self._is_served).drive()
            await delegation.report(session, call.id, delegate)
        self._paused.add(call.id)

    async def _fail(self, reason: str, cause: Cause) -> None:
        await self._session.submit(Proposal(e.RunFailed(now(), clean(reason), cause)))

    def _must_stop(self) -> bool:
        return self._is_served and self._server_is_stopping()

    def _emit_text(self, text: str) -> None:
        if text:
            self._written += len(text)
            self._session.ledger.emit(e.TextDelta(clean(text)))


def _with_run(known: tuple[Run, ...], turn: Run) -> tuple[Run, ...]:
    return (*known, turn)


def _ignore(text: str) -> None:
    pass
