"""The one driver behind `run`, `stream` and `step`."""

import asyncio
import contextlib
import time
from dataclasses import dataclass

from handrail.agent import replies
from handrail.core import events as e
from handrail.core import history
from handrail.core.errors import JournalError, ModelError
from handrail.core.messages import Request
from handrail.core.run import Run
from handrail.core.text import clean
from handrail.core.values import Limits
from handrail.gate import execute
from handrail.gate.assess import Assessor
from handrail.gate.ledger import Draft, Ledger
from handrail.models.base import Model

MAX_WASTED_STEPS = 4


@dataclass(frozen=True)
class Loop:
    ledger: Ledger
    model: Model
    assessor: Assessor
    deps: object
    deltas: bool

    async def drive(self, *, once: bool = False) -> Run:
        """Go on until the run ends or needs someone else."""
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
            with contextlib.suppress(JournalError):
                await self._fail(f"The run was {cause}.")
            raise
        return self.ledger.run

    async def _advance(self) -> bool:
        """Run one batch of calls, or ask the model once. False when there is nothing to do."""
        run, limits = self.ledger.run, self.assessor.limits
        batch = execute.next_batch(run)
        if run.is_over or run.error or (run.open_calls and not batch):
            return False
        if reason := _out_of_time(run, limits) or (not batch and _out_of_steps(run, limits)):
            await self._fail(reason)
        elif batch:
            await execute.run_batch(batch, self.ledger, self.assessor, self.deps)
        else:
            await self._ask_model(run)
        return True

    async def _ask_model(self, run: Run) -> None:
        conversation = (*self.assessor.earlier, run)
        messages = tuple(message for each in conversation for message in history.messages(each))
        request = Request(run.start.instructions, messages, run.start.tools)
        await self.model.prepare(self.ledger.emit)  # a first download is not the run's time
        began = time.monotonic()
        try:
            async with asyncio.timeout(self.assessor.limits.seconds - run.seconds) as deadline:
                reply = await self.model.reply(request, self._emit_text if self.deltas else None)
        except TimeoutError:
            if not deadline.expired():
                raise
            raise ModelError(_limit("seconds", self.assessor.limits.seconds)) from None
        seconds = time.monotonic() - began

        def record(draft: Draft) -> None:
            # Another process may have resumed the same run and been answered first.
            if draft.run.steps == run.steps and not draft.run.is_over:
                replies.record(draft, reply, seconds, self.assessor)

        await self.ledger.arecord(record)

    def _emit_text(self, text: str) -> None:
        if text:
            self.ledger.emit(e.TextDelta(clean(text)))

    async def _fail(self, error: str) -> None:
        def record(draft: Draft) -> None:
            if not draft.run.is_over:
                draft.add(e.RunFailed(draft.now, clean(error)))

        await self.ledger.arecord(record)


def _out_of_time(run: Run, limits: Limits) -> str | None:
    return _limit("seconds", limits.seconds) if run.seconds >= limits.seconds else None


def _out_of_steps(run: Run, limits: Limits) -> str | None:
    if run.steps >= limits.steps:
        return _limit("steps", limits.steps)
    if len(run.calls) > limits.calls:
        return _limit("calls", limits.calls)
    if run.usage.total_tokens >= limits.tokens:
        return _limit("tokens", limits.tokens)
    if run.wasted_steps >= MAX_WASTED_STEPS:
        return (
            f"The model reached the limit of {MAX_WASTED_STEPS} replies in a row with neither an "
            "answer nor an acceptable call. Resume to let it try again, or use a stronger model."
        )
    return None


def _limit(name: str, value: float) -> str:
    return (
        f"The run reached its limit of {value:,.10g} {name}. "
        f"To go on, resume it with a higher Limits({name}=...)."
    )
