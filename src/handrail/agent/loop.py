"""The one driver behind `run`, `stream` and `step`."""

import asyncio
import contextlib
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any

from handrail.agent import delegation, grounding, limits, output
from handrail.agent.asking import ask_model
from handrail.agent.setup import Setup
from handrail.core import events as e
from handrail.core import family
from handrail.core.errors import JournalError, ModelError
from handrail.core.run import Call, Run
from handrail.core.text import clean
from handrail.gate import execute
from handrail.gate.assess import Assessor
from handrail.gate.ledger import Draft, Ledger
from handrail.threads import to_completion

_CANCEL_CHECK_SECONDS = 0.25


class Loop:
    """Reads the journal when it is made, so make it off the event loop."""

    def __init__(
        self,
        setup: Setup,
        ledger: Ledger,
        deps: object,
        deltas: bool = False,
        kind: Any = None,
        is_served: bool = False,
    ) -> None:
        self._is_served = is_served or ledger.run.start.is_served  # a delegate is, if its caller is
        if (cap := setup.model.result_bytes) and cap < setup.limits.result_bytes:
            tighter = replace(setup.limits, result_bytes=cap)
            setup = replace(setup, equipment=replace(setup.equipment, limits=tighter))
        self._setup, self._ledger, self._deps, self._deltas = setup, ledger, deps, deltas
        self._output = output.for_run(ledger.run, kind)
        self._paused: set[str] = set()
        earlier = setup.journal.earlier(ledger.run)
        tools = setup.catalogue.runnable(
            lambda: family.conversation(ledger.run, earlier),
            setup.limits.result_bytes,
            setup.equipment.usable_by(ledger.run.principal),
        )
        if spec := ledger.run.start.output:
            tools[spec.name] = output.answer_tool(spec, self._output)
        self._assessor = Assessor(setup.equipment, tools, earlier, setup.journal.spent)

    async def drive(self, *, once: bool = False) -> Run:
        """Go on until the run ends or needs someone else."""
        with self._setup.journal.working_on(lambda: self._ledger.run):
            await self._drive(once)
        return self._output.typed(self._ledger.run) if self._output else self._ledger.run

    async def _drive(self, once: bool) -> None:
        try:
            while await self._advance() and not once:
                pass
        except ModelError as error:
            await self._fail(str(error))
        except JournalError:
            raise
        except BaseException as error:
            was_cancelled = isinstance(error, asyncio.CancelledError)
            cause = "interrupted" if was_cancelled else f"stopped by {type(error).__name__}"
            if not (was_cancelled and self._is_served):  # the next server goes on
                with contextlib.suppress(JournalError):
                    await self._fail(f"The run was {cause}.")
            raise

    async def _advance(self) -> bool:
        """Take up one batch of calls, or ask the model once. False when there is nothing to do."""
        ledger, assessor, run = self._ledger, self._assessor, self._ledger.run
        batch = execute.next_batch(run, self._paused)
        if run.is_over or run.error or (run.open_calls and not batch):
            return False
        spent = family.spent(run, assessor.earlier)
        if answer := output.given_answer(run):
            await self._finish(answer)
        elif reason := limits.exceeded(run, spent, assessor.limits):
            await self._fail(reason)
        elif not batch:
            await self._unless_cancelled(ask_model(self._setup, ledger, assessor, self._deltas))
        elif batch[0].declaration.delegates:
            await self._delegate(batch[0])
        elif batch[0].declaration.effect == "read":
            await self._unless_cancelled(execute.run_batch(batch, ledger, assessor, self._deps))
        else:
            await execute.run_batch(batch, ledger, assessor, self._deps)
        return True

    async def _delegate(self, call: Call) -> None:
        def open_loop() -> Loop | None:
            opened = delegation.hand_over(call, self._setup, self._ledger, self._assessor)
            return Loop(*opened, self._deps, is_served=self._is_served) if opened else None

        if loop := await to_completion(open_loop):
            delegate = await loop.drive()
            await self._ledger.arecord(
                lambda draft: delegation.report(draft, call.id, delegate, self._setup.limits)
            )
        self._paused.add(call.id)

    async def _unless_cancelled(self, work: Coroutine[Any, Any, None]) -> None:
        """Do work that has no effect, and drop it if any process cancels the run meanwhile."""
        task, journal, run_id = asyncio.create_task(work), self._setup.journal, self._ledger.run.id
        try:
            while not (await asyncio.wait([task], timeout=_CANCEL_CHECK_SECONDS))[0]:
                if await to_completion(lambda: journal.is_cancelled(run_id)):
                    return await to_completion(self._ledger.refresh)
            return task.result()
        finally:
            if task.cancel():
                await asyncio.gather(task, return_exceptions=True)

    async def _finish(self, typed: str) -> None:
        """Typed output is only flagged: a score or a rank in it is the model's to give."""

        def record(draft: Draft) -> None:
            if not draft.run.is_over:
                conversation = family.conversation(draft.run, self._assessor.earlier)
                draft.add(grounding.conclusion(draft.now, clean(typed), conversation, "flag"))

        await self._ledger.arecord(record)

    async def _fail(self, reason: str) -> None:
        def record(draft: Draft) -> None:
            if not draft.run.is_over:
                draft.add(e.RunFailed(draft.now, clean(reason)))

        await self._ledger.arecord(record)
