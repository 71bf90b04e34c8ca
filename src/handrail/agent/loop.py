"""The one driver behind `run`, `stream` and `step`."""

import asyncio
import contextlib
from dataclasses import replace
from typing import Any

from handrail.agent import delegation, due, grounding, limits, output
from handrail.agent.asking import Asker, Change
from handrail.agent.cancellation import dropped_if_cancelled
from handrail.agent.setup import Setup
from handrail.core import events as e
from handrail.core import family
from handrail.core.errors import JournalError, ModelError
from handrail.core.run import Call, Run
from handrail.gate import execute
from handrail.gate.assess import Assessor
from handrail.gate.ledger import Draft, Ledger
from handrail.support.threads import to_completion
from handrail.text.strings import clean


class Loop:
    """It reads any runs that its own follows from, so make such a one off the event loop."""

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
        self._server_is_stopping = due.server_is_stopping.get()
        if (cap := setup.model.result_bytes) and cap < setup.limits.result_bytes:
            tighter = replace(setup.limits, result_bytes=cap)
            setup = replace(setup, toolset=replace(setup.toolset, limits=tighter))
        self._setup, self._ledger, self._deps = setup, ledger, deps
        self._output = output.for_run(ledger.run, kind)
        self._paused: set[str] = set()
        earlier = setup.journal.earlier(ledger.run)
        tools = setup.catalogue.runnable(
            lambda: family.conversation(ledger.run, earlier),
            setup.limits.result_bytes,
            setup.toolset.usable_by(ledger.run.principal),
        )
        if spec := ledger.run.start.output:
            tools[spec.name] = output.answer_tool(spec, self._output)
        self._assessor = Assessor(setup.toolset, tools, earlier, setup.journal.spent)
        self._asker = Asker(setup, ledger, self._assessor, deltas)

    async def drive(self, *, once: bool = False) -> Run:
        """Go on until the run ends or needs someone else."""
        with self._setup.journal.working_on(lambda: self._ledger.run):
            await self._drive(once)
        return self._output.typed(self._ledger.run) if self._output else self._ledger.run

    async def _drive(self, once: bool) -> None:
        try:
            async with dropped_if_cancelled(self._ledger):
                while await self._advance(once) and not once:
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

    async def _advance(self, once: bool) -> bool:
        """Ask the model, take up one batch of calls, or both. False when there is nothing to do."""
        run = self._ledger.run
        batch = execute.next_batch(run, self._paused)
        if run.is_over or run.error or (run.open_calls and not batch) or self._must_stop():
            return False
        if answer := output.given_answer(run):
            await self._finish(answer)
        elif reason := self._exceeded(run):
            await self._fail(reason)
        elif not batch:
            record_reply = await self._asker.ask()
            await (self._ledger.arecord(record_reply) if once else self._run_calls(record_reply))
            self._asker.release_held_text()
        elif batch[0].declaration.delegates:
            await self._delegate(batch[0])
        else:
            await self._run_calls()
        return True

    async def _run_calls(self, first: Change = lambda _: None) -> None:
        """A reply and the start of its calls are one commit."""

        def choose(draft: Draft) -> list[Call]:
            first(draft)
            batch = [] if draft.run.error else execute.next_batch(draft.run, self._paused)
            is_due = batch and not (batch[0].declaration.delegates or self._exceeded(draft.run))
            return batch if is_due and not self._must_stop() else []

        await execute.run_calls(choose, self._ledger, self._assessor, self._deps)

    def _must_stop(self) -> bool:
        return self._is_served and self._server_is_stopping()

    def _exceeded(self, run: Run) -> str | None:
        spent = family.spent(run, self._assessor.earlier)
        return limits.exceeded(run, spent, self._assessor.limits)

    async def _delegate(self, call: Call) -> None:
        def open_loop() -> Loop | None:
            opened = delegation.hand_over(call, self._setup, self._ledger, self._assessor)
            return Loop(*opened, self._deps, is_served=self._is_served) if opened else None

        if loop := await to_completion(open_loop, self._ledger.run.id):
            delegate = await loop.drive()
            await self._ledger.arecord(
                lambda draft: delegation.report(draft, call.id, delegate, self._setup.limits)
            )
        self._paused.add(call.id)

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
